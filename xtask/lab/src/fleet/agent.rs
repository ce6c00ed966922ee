//! Agents, and the InfraEnv whose image they booted.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::hardware::Server;
use super::install::{Host, Install};
use super::object::{AGENT, INFRA_ENV, Identity, condition, parts, signed_url};
use super::site::Site;
use super::validation::{complaint, validations};

pub fn agent(site: &Site, slot: usize, now: Timestamp) -> Value {
    let (server, install) = (Server::of(site, slot), &site.install);
    let host = install.hosts.get(slot);
    let mut labels = site.labels();
    labels["infraenvs.agent-install.openshift.io"] = site.name.as_str().into();
    labels["agent-install.openshift.io/bmh"] = server.hostname.as_str().into();
    labels["agent-install.openshift.io/clusterdeployment-namespace"] = host.map_or("", |_| &site.name).into();
    labels["inventory.agent-install.openshift.io/cpu-architecture"] = "x86_64".into();
    let spec = json!({
        "approved": host.is_some() || !site.number.is_multiple_of(3),
        "hostname": server.hostname,
        "role": host.map_or("auto-assign", Host::role),
        "installation_disk_id": server.disk_id(0),
        "clusterDeploymentName": host.map(|_| json!({"namespace": site.name, "name": site.name})),
    });
    let mut status = host.map_or_else(|| spare_status(site.opened), |host| bound_status(install, host, now));
    status["inventory"] = server.inventory();
    status["ntpSources"] = json!([{"sourceName": format!("{}.1", site.subnet()), "sourceState": "synced"}]);
    status["debugInfo"]["eventsURL"] = signed_url(&format!("hosts/{}/events", server.id)).into();

    let created = host.map_or(site.opened, |_| install.created);
    let metadata = json!({"labels": labels, "ownerReferences": infra_env_identity(site).as_owner()});
    AGENT.named(&site.host_namespace(), &server.id, created).complete(parts(metadata, spec, status))
}

fn spare_status(since: Timestamp) -> Value {
    let mut status = json!({
        "role": "auto-assign",
        "progress": {},
        "debugInfo": {"state": "known-unbound", "stateInfo": "The host is ready to join a cluster"},
        "conditions": [
            condition("SpecSynced", true, "SyncOK", "The spec is applied", since),
            condition("Connected", true, "AgentIsConnected", "The agent is in touch with the service", since),
            condition("Validated", true, "ValidationsPassing", "Every validation passes", since),
            condition("Bound", false, "Unbound", "The host belongs to no cluster", since),
        ],
    });
    status["validationsInfo"] = validations(None);
    status
}

fn bound_status(install: &Install, host: &Host, now: Timestamp) -> Value {
    let (created, is_checked) = (install.created, install.validated <= now);
    let (stage, fault) = (host.stage(now), host.fault.filter(|_| is_checked));
    let (state, info, installed) = match (stage.map(|stage| stage.name), fault.and_then(complaint)) {
        (Some("Done"), _) => ("installed", "The host has joined its cluster", "InstallationCompleted"),
        (Some("Failed"), _) => ("error", "Writing the image failed: the disk reports I/O errors", "InstallationFailed"),
        (Some(name @ "Starting installation"), _) => ("installing", name, "InstallationInProgress"),
        (Some(name), _) => ("installing-in-progress", name, "InstallationInProgress"),
        (None, Some(complaint)) => ("insufficient", complaint, "InstallationNotStarted"),
        (None, None) if is_checked => ("known", "The host is ready to be installed", "InstallationNotStarted"),
        (None, None) => ("discovering", "The host is being examined", "InstallationNotStarted"),
    };
    let (validated, ready) = match fault {
        _ if !is_checked => ("ValidationsUnknown", "AgentNotReady"),
        Some(_) => ("ValidationsFailing", "AgentNotReady"),
        None => ("ValidationsPassing", "AgentIsReady"),
    };
    let is_valid = is_checked && fault.is_none();
    let (valid_since, verdict) =
        if is_valid { (install.validated, "Every validation passes") } else { (created, info) };
    let done = stage.filter(|stage| stage.name == "Done");
    let mut status = json!({
        "role": host.role(),
        "bootstrap": host.is_bootstrap().then_some(true),
        "debugInfo": {"state": state, "stateInfo": info},
        "progress": {
            "currentStage": stage.map(|stage| stage.name),
            "stageStartTime": stage.map(|stage| stage.start),
            "stageUpdateTime": stage.map(|stage| stage.start),
            "installationPercentage": stage.map(|_| host.percentage(now)),
            "progressInfo": (state == "error").then_some(info),
            "progressStages": host.route(),
        },
        "conditions": [
            condition("SpecSynced", true, "SyncOK", "The spec is applied", created),
            condition("Connected", true, "AgentIsConnected", "The agent is in touch with the service", created),
            condition("RequirementsMet", is_valid, ready, verdict, valid_since),
            condition("Validated", is_valid, validated, verdict, valid_since),
            condition("Installed", done.is_some(), installed, info, done.map_or(created, |stage| stage.start)),
            condition("Bound", true, "Bound", "The host belongs to a cluster", created),
        ],
    });
    if is_checked {
        status["validationsInfo"] = validations(fault);
    }
    status
}

pub fn infra_env(site: &Site) -> Value {
    infra_env_identity(site).complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {
            "cpuArchitecture": "x86_64",
            "agentLabels": site.labels(),
            "additionalNTPSources": [format!("{}.1", site.subnet())],
            "pullSecretRef": {"name": "pull-secret"},
        },
        "status": {
            "createdTime": site.opened,
            "isoDownloadURL": signed_url(&format!("images/{}.iso", site.name)),
            "conditions": [condition("ImageCreated", true, "ImageCreated", "The image is ready", site.opened)],
        },
    }))
}

fn infra_env_identity(site: &Site) -> Identity {
    INFRA_ENV.named(&site.host_namespace(), &site.name, site.opened)
}
