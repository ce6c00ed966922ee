//! A site's bare-metal cluster: its ClusterDeployment, AgentClusterInstall and ManagedCluster.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::install::Progress;
use super::object::{CLUSTER_DEPLOYMENT, CLUSTER_INSTALL, Identity, MANAGED_CLUSTER, condition, signed_url};
use super::site::Site;

const DOMAIN: &str = "edge.example.com";

pub fn cluster_deployment(site: &Site, now: Timestamp) -> Value {
    let (name, install, completed) = (&site.name, &site.install, completed(site, now));
    let mut conditions = install_conditions(site, now, "ClusterInstall");
    for condition in &mut conditions {
        condition["lastProbeTime"] = json!(site.probed);
    }
    let mut labels = site.labels();
    labels["hive.openshift.io/cluster-platform"] = "agent-baremetal".into();
    labels["hive.openshift.io/version"] = json!(completed.map(|_| install.release));
    let kind = CLUSTER_INSTALL;
    identity(site).complete(json!({
        "metadata": {"labels": labels},
        "spec": {
            "clusterName": name,
            "baseDomain": DOMAIN,
            "installed": completed.is_some(),
            "clusterInstallRef": {"group": kind.group, "version": kind.version, "kind": kind.name, "name": name},
            "platform": {"agentBareMetal": {"agentSelector": {"matchLabels": {"site": name}}}},
            "pullSecretRef": {"name": "pull-secret"},
        },
        "status": {
            "conditions": conditions,
            "installVersion": install.release,
            "installStartedTimestamp": install.started(now),
            "installedTimestamp": completed,
            "powerState": completed.map(|_| "Running"),
            "apiURL": completed.map(|_| api_url(site)),
            "webConsoleURL": completed.map(|_| format!("https://console.apps.{name}.{DOMAIN}")),
        },
    }))
}

pub fn cluster_install(site: &Site, now: Timestamp) -> Value {
    let install = &site.install;
    let (state, info, _) = describe(site, now);
    let masters = install.hosts.iter().filter(|host| host.role() == "master").count();
    let percentage = install.hosts.iter().map(|host| host.percentage(now)).sum::<usize>() / install.hosts.len();
    CLUSTER_INSTALL.named(&site.name, &site.name, install.created).complete(json!({
        "metadata": {"labels": site.labels(), "ownerReferences": identity(site).as_owner()},
        "spec": {
            "clusterDeploymentRef": {"name": site.name},
            "imageSetRef": {"name": format!("openshift-{}", install.release)},
            "platformType": "BareMetal",
            "apiVIPs": [format!("{}.5", site.subnet())],
            "ingressVIPs": [format!("{}.6", site.subnet())],
            "provisionRequirements": {"controlPlaneAgents": masters, "workerAgents": install.hosts.len() - masters},
            "networking": {
                "networkType": "OVNKubernetes",
                "machineNetwork": [{"cidr": format!("{}.0/24", site.subnet())}],
            },
        },
        "status": {
            "conditions": install_conditions(site, now, ""),
            "progress": {"totalPercentage": percentage},
            "debugInfo": {
                "state": state,
                "stateInfo": info,
                "eventsURL": signed_url(&format!("clusters/{}/events", site.name)),
            },
        },
    }))
}

pub fn managed_cluster(site: &Site, now: Timestamp) -> Value {
    let (install, joined) = (&site.install, completed(site, now));
    let mut labels = site.labels();
    labels["name"] = site.name.as_str().into();
    labels["vendor"] = "OpenShift".into();
    labels["openshiftVersion"] = json!(joined.map(|_| install.release));
    let mut conditions = vec![condition(
        "HubAcceptedManagedCluster",
        true,
        "HubClusterAdminAccepted",
        "The hub accepts it",
        site.opened,
    )];
    if let Some(since) = joined {
        conditions.push(condition(
            "ManagedClusterJoined",
            true,
            "ManagedClusterJoined",
            "It has joined the hub",
            since,
        ));
        conditions.push(condition(
            "ManagedClusterConditionAvailable",
            true,
            "ManagedClusterAvailable",
            "It answers",
            since,
        ));
    }
    let kubernetes = if install.release.starts_with("4.19") { "v1.32.8" } else { "v1.33.5" };
    MANAGED_CLUSTER.named("", &site.name, site.opened).complete(json!({
        "metadata": {"labels": labels},
        "spec": {
            "hubAcceptsClient": true,
            "leaseDurationSeconds": 60,
            "managedClusterClientConfigs": joined.map(|_| json!([{"url": api_url(site)}])),
        },
        "status": {"conditions": conditions, "version": joined.map(|_| json!({"kubernetes": kubernetes}))},
    }))
}

/// Hive copies these from the AgentClusterInstall, with a prefix.
fn install_conditions(site: &Site, now: Timestamp, prefix: &str) -> Vec<Value> {
    let install = &site.install;
    let (_, info, reason) = describe(site, now);
    let ready = (!install.is_blocked() && install.validated <= now).then_some(install.validated);
    let failed = if let Progress::Failed(time) = install.progress(now) { Some(time) } else { None };
    let completed = completed(site, now);
    [
        ("RequirementsMet", ready, if ready.is_some() { "ClusterIsReady" } else { "InsufficientAgents" }),
        ("Completed", completed, reason),
        ("Failed", failed, if failed.is_some() { reason } else { "InstallationNotFailed" }),
        (
            "Stopped",
            completed.or(failed),
            if completed.or(failed).is_some() { reason } else { "InstallationNotStopped" },
        ),
    ]
    .map(|(name, since, reason)| {
        condition(&format!("{prefix}{name}"), since.is_some(), reason, info, since.unwrap_or(install.created))
    })
    .into()
}

/// The installation's state, its explanation, and the reason that its conditions give.
fn describe(site: &Site, now: Timestamp) -> (&'static str, &'static str, &'static str) {
    match site.install.progress(now) {
        Progress::Waiting if site.install.is_blocked() || now < site.install.validated => {
            ("insufficient", "Not every host is ready", "InstallationNotStarted")
        }
        Progress::Waiting => ("preparing-for-installation", "The hosts are about to start", "InstallationNotStarted"),
        Progress::Installing => ("installing", "The hosts are installing", "InstallationInProgress"),
        Progress::Failed(_) => ("error", "A host failed to install", "InstallationFailed"),
        Progress::Completed(_) => ("adding-hosts", "The cluster is installed", "InstallationCompleted"),
    }
}

fn completed(site: &Site, now: Timestamp) -> Option<Timestamp> {
    if let Progress::Completed(time) = site.install.progress(now) { Some(time) } else { None }
}

fn api_url(site: &Site) -> String {
    format!("https://api.{}.{DOMAIN}:6443", site.name)
}

fn identity(site: &Site) -> Identity {
    CLUSTER_DEPLOYMENT.named(&site.name, &site.name, site.install.created)
}
