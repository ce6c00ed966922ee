//! The ClusterInstance that describes a site's bare-metal cluster, and is created anew with each installation.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::Status::{False, True};
use super::condition::{Condition, Dated, replay};
use super::deployment::DOMAIN;
use super::hardware::Server;
use super::install::State;
use super::object::CLUSTER_INSTANCE;
use super::site::Site;

pub fn cluster_instance(site: &Site, now: Timestamp) -> Value {
    let install = &site.install;
    let nodes = install.hosts.iter().enumerate().filter(|(_, host)| host.is_bound(now));
    let nodes =
        nodes.map(|(slot, host)| json!({"hostName": Server::of(site, slot).hostname, "role": host.role.name()}));
    let conditions = replay(install.states.until(now), conditions);
    CLUSTER_INSTANCE.named(&site.name, &site.name, install.created()).complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {
            "clusterName": site.name,
            "baseDomain": DOMAIN,
            "clusterImageSetNameRef": format!("openshift-{}", install.release),
            "nodes": nodes.collect::<Value>(),
        },
        "status": {
            "clusterDeploymentRef": {"name": site.name},
            "conditions": conditions.iter().map(Dated::to_json).collect::<Value>(),
        },
    }))
}

/// See `updateCIProvisionedStatus` in stolostron/siteconfig, internal/controller/clusterdeployment_reconciler.go.
fn conditions(state: State) -> Vec<Condition> {
    let (provisioned, message) = match state {
        State::Installed | State::AddingHosts => ((True, "Completed"), "The cluster is installed"),
        State::Error => ((False, "Failed"), "The installation failed"),
        _ => ((False, "InProgress"), "The cluster is being installed"),
    };
    vec![
        Condition::new("ClusterInstanceValidated", (True, "Completed"), "The spec is valid"),
        Condition::new("RenderedTemplatesApplied", (True, "Completed"), "Its objects exist"),
        Condition::new("Provisioned", provisioned, message),
    ]
}
