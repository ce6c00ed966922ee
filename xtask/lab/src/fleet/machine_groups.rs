//! What owns a site's Machines: a KubeadmControlPlane, and a MachineDeployment with its MachineSet. The upstream files
//! named here are in kubernetes-sigs/cluster-api.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::Status::{False, True};
use super::condition::{Condition, Dated, replay};
use super::names::{
    KUBERNETES, cluster_identity, cluster_labels, cluster_name, control_plane_identity, machine_deployment_identity,
    machine_set_identity,
};
use super::object::AZURE_MACHINE;
use super::site::Site;
use super::timeline::Timeline;
use super::vm::{Phase, Vm};

const DEPLOYMENT_LABEL: &str = "cluster.x-k8s.io/deployment-name";
const SET_LABEL: &str = "cluster.x-k8s.io/set-name";

/// The labels and the owner that a Machine gets from its group. See `computeDesiredMachine` in
/// core/reconcilers/machineset/machineset_controller.go.
pub fn member_metadata(site: &Site, vm: &Vm) -> Value {
    if vm.slot > 0 {
        return json!({"labels": set_labels(site), "ownerReferences": machine_set_identity(site).as_controller()});
    }
    let (owner, mut labels) = (control_plane_identity(site), cluster_labels(site));
    labels["cluster.x-k8s.io/control-plane"] = "".into();
    labels["cluster.x-k8s.io/control-plane-name"] = owner.name.as_str().into();
    json!({"labels": labels, "ownerReferences": owner.as_controller()})
}

/// See `setReplicas` and `setAvailableCondition` in controlplane/kubeadm/reconcilers/kubeadmcontrolplane/status.go.
pub fn control_plane(site: &Site, now: Timestamp) -> Value {
    let identity = control_plane_identity(site);
    let mut status = status(site, &[&site.vms[0]], now, |all_ready| {
        let initialized = Condition::new("Initialized", (True, "Initialized"), "");
        vec![available(all_ready), initialized, machines_ready(all_ready)]
    });
    status["version"] = KUBERNETES.into();
    status["initialization"] = json!({"controlPlaneInitialized": true});
    identity.complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": cluster_identity(site).as_controller()},
        "spec": {
            "replicas": 1,
            "version": KUBERNETES,
            "machineTemplate": {"spec": {"infrastructureRef": azure_template(&identity.name)}},
        },
        "status": status,
    }))
}

/// Its phase counts Machines whether or not they are ready, so it stays `Running` when a VM fails. See `setPhase` and
/// `setAvailableCondition` in core/reconcilers/machinedeployment/machinedeployment_status.go.
pub fn machine_deployment(site: &Site, now: Timestamp) -> Value {
    let (identity, workers) = (machine_deployment_identity(site), site.workers(now));
    let mut status = status(site, &workers, now, |all_ready| vec![available(all_ready), machines_ready(all_ready)]);
    status["phase"] = "Running".into();
    identity.complete(json!({
        "metadata": {"labels": deployment_labels(site), "ownerReferences": cluster_identity(site).as_owner()},
        "spec": worker_spec(site, site.wanted_workers(now), DEPLOYMENT_LABEL, &identity.name),
        "status": status,
    }))
}

/// See `setReplicas` and `setMachinesReadyCondition` in core/reconcilers/machineset/machineset_controller_status.go.
pub fn machine_set(site: &Site, now: Timestamp) -> Value {
    let (identity, workers) = (machine_set_identity(site), site.workers(now));
    identity.complete(json!({
        "metadata": {"labels": set_labels(site), "ownerReferences": machine_deployment_identity(site).as_controller()},
        "spec": worker_spec(site, workers.len(), SET_LABEL, &identity.name),
        "status": status(site, &workers, now, |all_ready| vec![machines_ready(all_ready)]),
    }))
}

fn deployment_labels(site: &Site) -> Value {
    let mut labels = cluster_labels(site);
    labels[DEPLOYMENT_LABEL] = machine_deployment_identity(site).name.into();
    labels
}

fn set_labels(site: &Site) -> Value {
    let mut labels = deployment_labels(site);
    labels[SET_LABEL] = machine_set_identity(site).name.into();
    labels
}

/// The group selects the Machines that have its name in `label`.
fn worker_spec(site: &Site, replicas: usize, label: &str, name: &str) -> Value {
    json!({
        "clusterName": cluster_name(site),
        "replicas": replicas,
        "selector": {"matchLabels": {label: name}},
        "template": {
            "spec": {
                "version": KUBERNETES,
                "infrastructureRef": azure_template(&machine_deployment_identity(site).name),
            },
        },
    })
}

/// Templates are not mirrored, so the fleet has none.
fn azure_template(name: &str) -> Value {
    json!({"apiGroup": AZURE_MACHINE.group, "kind": "AzureMachineTemplate", "name": name})
}

/// `conditions_of` is told whether all the VMs are nodes.
fn status(site: &Site, vms: &[&Vm], now: Timestamp, conditions_of: fn(bool) -> Vec<Condition>) -> Value {
    let ready = vms.iter().filter(|vm| vm.phases.at(now) == Phase::Node).count();
    let conditions = replay(readiness(site, vms).until(now), conditions_of);
    json!({
        "replicas": vms.len(),
        "readyReplicas": ready,
        "availableReplicas": ready,
        "upToDateReplicas": vms.len(),
        "conditions": conditions.iter().map(Dated::to_json).collect::<Value>(),
    })
}

/// When all of the VMs were nodes. Before a VM was created, the one that it replaced is taken to have been a node.
fn readiness(site: &Site, vms: &[&Vm]) -> Timeline<bool> {
    let mut moments: Vec<Timestamp> = vms.iter().flat_map(|vm| vm.phases.moments()).collect();
    moments.sort();
    let mut readiness = Timeline::starting(site.opened, true);
    for moment in moments {
        readiness.push(moment, vms.iter().all(|vm| moment < vm.created() || vm.phases.at(moment) == Phase::Node));
    }
    readiness
}

/// By default a group may have no unavailable Machine.
fn available(all_ready: bool) -> Condition {
    if all_ready {
        Condition::new("Available", (True, "Available"), "")
    } else {
        Condition::new("Available", (False, "NotAvailable"), "Too few Machines are available")
    }
}

fn machines_ready(all_ready: bool) -> Condition {
    if all_ready {
        Condition::new("MachinesReady", (True, "Ready"), "")
    } else {
        Condition::new("MachinesReady", (False, "NotReady"), "Some Machines are not ready")
    }
}
