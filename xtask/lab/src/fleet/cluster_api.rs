//! A site's Cluster API objects: its Cluster and its Machines.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Detail;
use super::azure::{ready_condition, terminal_failure};
use super::condition::Status::{False, True, Unknown};
use super::condition::{Condition, Dated, replay};
use super::machine_groups::member_metadata;
use super::names::{
    KUBERNETES, cluster_identity, cluster_labels, cluster_name, control_plane_identity, machine_identity,
    wanted_version,
};
use super::object::{AZURE_CLUSTER, AZURE_MACHINE, Identity};
use super::site::Site;
use super::vm::{Phase, Vm};

pub fn cluster(site: &Site, now: Timestamp, detail: Detail) -> Value {
    let name = cluster_name(site);
    let replicas = |vms: &[&Vm]| {
        let ready = vms.iter().filter(|vm| vm.phases.at(now) == Phase::Node).count();
        json!({"desiredReplicas": vms.len(), "replicas": vms.len(), "readyReplicas": ready, "availableReplicas": ready})
    };
    let available = Condition::new("Available", (True, "Available"), "");
    let control_plane = match detail {
        Detail::Lean => Value::Null,
        Detail::Rich => {
            let Identity { kind, name, .. } = control_plane_identity(site);
            json!({"apiGroup": kind.group, "kind": kind.name, "name": name})
        }
    };
    cluster_identity(site).complete(json!({
        "metadata": {"labels": cluster_labels(site)},
        "spec": {
            "infrastructureRef": {"apiGroup": AZURE_CLUSTER.group, "kind": AZURE_CLUSTER.name, "name": name},
            "controlPlaneRef": control_plane,
            "controlPlaneEndpoint": {"host": format!("{name}.{}.example.com", site.azure_location()), "port": 6443},
            "topology": {"classRef": {"name": "azure-edge"}, "version": wanted_version(site)},
        },
        "status": {
            "phase": "Provisioned",
            "initialization": {"infrastructureProvisioned": true, "controlPlaneInitialized": true},
            "controlPlane": replicas(&[&site.vms[0]]),
            "workers": replicas(&site.workers(now)),
            "conditions": [available.since(site.opened)],
        },
    }))
}

/// A Machine learns its provider id only once the AzureMachine is ready, which is after the bootstrap. See
/// `reconcileInfrastructure` in kubernetes-sigs/cluster-api, core/reconcilers/machine/machine_controller_phases.go.
pub fn machine(site: &Site, vm: &Vm, now: Timestamp, detail: Detail) -> Value {
    let name = vm.name(site);
    let (provisioned, joined) = (vm.phases.reached(Phase::Ready, now), vm.phases.reached(Phase::Node, now));
    // No phase stands for a failure, so a Machine whose VM is gone stays `Running`. See
    // `setMachinePhaseAndLastUpdated` in machine_controller_status.go, beside the file above.
    let (phase, since) = match (provisioned, joined) {
        (_, Some(joined)) => ("Running", joined),
        (Some(provisioned), None) => ("Provisioned", provisioned),
        (None, None) => ("Provisioning", vm.created()),
    };
    let failure = terminal_failure(vm.phases.at(now))
        .map(|(reason, message)| json!({"v1beta1": {"failureReason": reason, "failureMessage": message}}));
    let metadata = match detail {
        Detail::Lean => json!({"labels": cluster_labels(site), "ownerReferences": cluster_identity(site).as_owner()}),
        Detail::Rich => member_metadata(site, vm),
    };
    machine_identity(site, vm).complete(json!({
        "metadata": metadata,
        "spec": {
            "clusterName": cluster_name(site),
            "version": KUBERNETES,
            "failureDomain": vm.zone(),
            "providerID": provisioned.map(|_| vm.provider_id(site)),
            "bootstrap": {"dataSecretName": name},
            "infrastructureRef": {"apiGroup": AZURE_MACHINE.group, "kind": AZURE_MACHINE.name, "name": name},
        },
        "status": {
            "phase": phase,
            "lastUpdated": since,
            "initialization": {
                "bootstrapDataSecretCreated": true,
                "infrastructureProvisioned": provisioned.map(|_| true),
            },
            "addresses": provisioned.map(|_| vm.addresses(site)),
            "nodeRef": joined.map(|_| json!({"name": name})),
            "deprecated": failure,
            "conditions": replay(vm.phases.until(now), conditions).iter().map(Dated::to_json).collect::<Value>(),
        },
    }))
}

/// See `setInfrastructureReadyCondition`, `setNodeHealthyAndReadyConditions` and `setReadyCondition` in
/// kubernetes-sigs/cluster-api, core/reconcilers/machine/machine_controller_status.go.
fn conditions(phase: Phase) -> Vec<Condition> {
    let mut infrastructure = Condition { name: "InfrastructureReady", ..ready_condition(phase) };
    if infrastructure.status == True {
        infrastructure.reason = "Ready";
    }
    let (node, node_message) = match phase {
        Phase::Node => ((True, "NodeReady"), ""),
        Phase::Vanished => ((False, "NodeDeleted"), "The Node is gone"),
        Phase::Ready => ((Unknown, "InspectionFailed"), "No Node has this provider id yet"),
        _ => ((Unknown, "InspectionFailed"), "The AzureMachine has given no provider id"),
    };
    let (ready, message) = match phase {
        Phase::Node => ((True, "Ready"), ""),
        Phase::Ready => ((Unknown, "ReadyUnknown"), node_message),
        _ => ((False, "NotReady"), infrastructure.message),
    };
    let available = if phase == Phase::Node { (True, "Available") } else { (False, "NotReady") };
    vec![
        Condition::new("Available", available, ""),
        Condition::new("Ready", ready, message),
        infrastructure,
        Condition::new("NodeReady", node, node_message),
    ]
}
