//! A site's Cluster API objects: its Cluster and its Machines.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::azure::Vm;
use super::mapping::Health;
use super::object::{AZURE_CLUSTER, AZURE_MACHINE, CLUSTER, Identity, MACHINE, condition};
use super::site::Site;

/// What every Machine runs.
pub const KUBERNETES: &str = "v1.34.2";

pub fn cluster_name(site: &Site) -> String {
    format!("{}-cloud", site.name)
}

pub fn cluster_labels(site: &Site) -> Value {
    let mut labels = site.labels();
    labels["cluster.x-k8s.io/cluster-name"] = cluster_name(site).into();
    labels
}

/// What the Cluster asks for. Where its mapping has drifted, the Machines have not followed.
pub fn wanted_version(site: &Site) -> &'static str {
    if site.mapping.as_ref().is_some_and(|mapping| mapping.health == Health::Drifted) { "v1.34.3" } else { KUBERNETES }
}

pub(super) fn cluster_identity(site: &Site) -> Identity {
    CLUSTER.named(&site.name, &cluster_name(site), site.opened)
}

pub(super) fn machine_identity(site: &Site, vm: &Vm) -> Identity {
    MACHINE.named(&site.name, &vm.name(site), vm.created)
}

pub fn cluster(site: &Site, now: Timestamp) -> Value {
    let name = cluster_name(site);
    let replicas = |vms: &[Vm]| {
        let ready = vms.iter().filter(|vm| vm.is_node(now)).count();
        json!({"desiredReplicas": vms.len(), "replicas": vms.len(), "readyReplicas": ready, "availableReplicas": ready})
    };
    cluster_identity(site).complete(json!({
        "metadata": {"labels": cluster_labels(site)},
        "spec": {
            "infrastructureRef": {"apiGroup": AZURE_CLUSTER.group, "kind": AZURE_CLUSTER.name, "name": name},
            "controlPlaneEndpoint": {"host": format!("{name}.{}.example.com", site.azure_location()), "port": 6443},
            "topology": {"classRef": {"name": "azure-edge"}, "version": wanted_version(site)},
        },
        "status": {
            "phase": "Provisioned",
            "initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true},
            "controlPlane": replicas(&site.vms[..1]),
            "workers": replicas(&site.vms[1..]),
            "conditions": [condition("Available", true, "Available", "The control plane answers", site.opened)],
        },
    }))
}

pub fn machine(site: &Site, vm: &Vm, now: Timestamp) -> Value {
    let (name, is_running, is_node) = (vm.name(site), vm.is_running(now), vm.is_node(now));
    // v1beta2 has no phase for a failure.
    let (phase, since) = match (is_running, is_node) {
        (_, true) => ("Running", vm.settled),
        (true, false) => ("Provisioned", vm.answered),
        (false, false) => ("Provisioning", vm.created),
    };
    let readiness = |name, holds, since| {
        let (reason, since) = if holds { ("Ready", since) } else { ("NotReady", vm.created) };
        condition(name, holds, reason, "", since)
    };
    let failure = vm
        .failure(now)
        .map(|(reason, message)| json!({"v1beta1": {"failureReason": reason, "failureMessage": message}}));
    machine_identity(site, vm).complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": cluster_identity(site).as_owner()},
        "spec": {
            "clusterName": cluster_name(site),
            "version": KUBERNETES,
            "failureDomain": vm.zone(),
            "providerID": vm.provider_id(site, now),
            "bootstrap": {"dataSecretName": name},
            "infrastructureRef": {"apiGroup": AZURE_MACHINE.group, "kind": AZURE_MACHINE.name, "name": name},
        },
        "status": {
            "phase": phase,
            "lastUpdated": since,
            "initialization": {"bootstrapDataSecretCreated": true, "infrastructureProvisioned": is_running},
            "addresses": vm.addresses(site, now),
            "nodeRef": is_node.then(|| json!({"name": name})),
            "deprecated": failure,
            "conditions": [
                readiness("Ready", is_node, vm.settled),
                readiness("InfrastructureReady", is_running, vm.answered),
            ],
        },
    }))
}
