//! A site's ClusterDeployment, as Hive writes it.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster_install::contract_conditions;
use super::condition::Status::{False, True, Unknown};
use super::condition::{Condition, replay};
use super::install::{Install, Scenario, State};
use super::names::deployment_identity;
use super::object::CLUSTER_INSTALL;
use super::site::Site;

pub const DOMAIN: &str = "edge.example.com";

pub fn cluster_deployment(site: &Site, now: Timestamp) -> Value {
    let (name, install) = (&site.name, &site.install);
    // For an adopted cluster this is the creation time. See `reconcile` in openshift/hive,
    // pkg/controller/clusterdeployment/clusterdeployment_controller.go.
    let installed = install.installed(now);
    let mut conditions = install_conditions(install, now);
    conditions.extend(installed.map(|since| unreachable(site, since, now)));
    let mut labels = site.labels();
    labels["hive.openshift.io/cluster-platform"] = "agent-baremetal".into();
    labels["hive.openshift.io/version"] = json!(installed.map(|_| install.release));
    let kind = CLUSTER_INSTALL;
    deployment_identity(site).complete(json!({
        "metadata": {"labels": labels},
        "spec": {
            "clusterName": name,
            "baseDomain": DOMAIN,
            "installed": installed.is_some(),
            "clusterInstallRef": {"group": kind.group, "version": kind.version, "kind": kind.name, "name": name},
            "platform": {"agentBareMetal": {"agentSelector": {"matchLabels": {"site": name}}}},
            "pullSecretRef": {"name": "pull-secret"},
        },
        "status": {
            "conditions": conditions,
            "installVersion": (install.scenario != Scenario::Adopted).then_some(install.release),
            // Hive takes the time at which the requirements were met.
            "installStartedTimestamp": install.states.reached(State::Ready, now),
            "installedTimestamp": installed,
            "powerState": installed.map(|_| "Running"),
            "apiURL": installed.map(|_| api_url(site)),
            "webConsoleURL": installed.map(|_| format!("https://console.apps.{name}.{DOMAIN}")),
        },
    }))
}

/// Hive follows the AgentClusterInstall only until the cluster is installed, and so never that of an adopted one. It
/// moves `lastProbeTime` when anything in a condition changes: see `SetClusterDeploymentConditionWithChangeCheck` in
/// openshift/hive, pkg/controller/utils/conditions.go.
fn install_conditions(install: &Install, now: Timestamp) -> Vec<Value> {
    let past = install.states.until(install.installed(now).unwrap_or(now));
    let conditions_of = if install.scenario == Scenario::Adopted { adopted_conditions } else { copied_conditions };
    replay(past, conditions_of).iter().map(|dated| probed(dated.to_json(), dated.changed)).collect()
}

/// See `reconcileExistingInstallingClusterInstall` in openshift/hive,
/// pkg/controller/clusterdeployment/clusterinstalls.go.
fn copied_conditions(state: State) -> Vec<Condition> {
    let [requirements, completed, failed, stopped] = contract_conditions(state);
    let provision_stopped = match state {
        State::Error => Condition { reason: "InstallAttemptsLimitReached", message: "No attempt is left", ..stopped },
        _ => stopped,
    };
    let (provisioned, outcome) = match state {
        State::Installed | State::AddingHosts => ((True, "Provisioned"), "The cluster runs"),
        State::Error => ((False, "ProvisionStopped"), "The installation failed for good"),
        _ => ((False, "Provisioning"), "The cluster does not run yet"),
    };
    vec![
        Condition { name: "ClusterInstallRequirementsMet", ..requirements },
        Condition { name: "ClusterInstallCompleted", ..completed },
        Condition { name: "ClusterInstallFailed", ..failed },
        Condition { name: "ClusterInstallStopped", ..stopped },
        Condition { name: "ProvisionFailed", ..failed },
        Condition { name: "ProvisionStopped", ..provision_stopped },
        Condition::new("Provisioned", provisioned, outcome),
    ]
}

/// All but `Provisioned` keep their first value. See `InitializeClusterDeploymentConditions` in openshift/hive,
/// pkg/controller/utils/conditions.go.
fn adopted_conditions(state: State) -> Vec<Condition> {
    let mut conditions = copied_conditions(state);
    for condition in conditions.iter_mut().filter(|condition| condition.name != "Provisioned") {
        *condition = Condition::new(condition.name, (Unknown, "Initialized"), "Nothing has set this yet");
    }
    conditions
}

/// Each probe that succeeds moves this condition's `lastProbeTime`. See `SetUnreachableCondition` in openshift/hive,
/// pkg/remoteclient/remoteclient.go.
fn unreachable(site: &Site, installed: Timestamp, now: Timestamp) -> Value {
    if let Some(lost) = site.install.lost().filter(|&lost| lost <= now) {
        let silent = Condition::new("Unreachable", (True, "ErrorConnectingToCluster"), "Its API does not answer");
        return probed(silent.since(lost), lost);
    }
    let reachable = Condition::new("Unreachable", (False, "ClusterReachable"), "Its API answers");
    probed(reachable.since(installed), site.probed.max(installed))
}

fn probed(mut condition: Value, time: Timestamp) -> Value {
    condition["lastProbeTime"] = json!(time);
    condition
}

pub fn api_url(site: &Site) -> String {
    format!("https://api.{}.{DOMAIN}:6443", site.name)
}
