//! AzureMachines and their AzureCluster. The upstream files named here are in
//! kubernetes-sigs/cluster-api-provider-azure, unless another repository is given.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::{Condition, Status, replay};
use super::names::{
    KUBERNETES, azure_machine_identity, cluster_identity, cluster_labels, cluster_name, machine_identity,
};
use super::object::{AZURE_CLUSTER, uid_of};
use super::site::Site;
use super::vm::{Phase, Vm};

const INVALID: &str = "A node needs two vCPUs, and this size has one";
const VANISHED: &str = "The VM no longer exists in Azure";

/// How a request to Azure stands. See `UpdatePutStatus` in azure/scope/machine.go.
#[derive(Clone, Copy)]
enum Request {
    Pending(&'static str),
    Succeeded,
    Failed(&'static str),
}

pub fn azure_machine(site: &Site, vm: &Vm, now: Timestamp) -> Value {
    let (phase, failure) = (vm.phases.at(now), terminal_failure(vm.phases.at(now)));
    let has_run = vm.phases.reached(Phase::Bootstrapping, now).is_some();
    // These move `lastTransitionTime` on a new reason or message too. See `Set` in kubernetes-sigs/cluster-api,
    // util/deprecated/v1beta1/conditions/setter.go.
    let conditions: Value = replay(vm.phases.until(now), conditions)
        .iter()
        .map(|dated| v1beta1_condition(dated.condition, dated.changed))
        .collect();
    azure_machine_identity(site, vm).complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": machine_identity(site, vm).as_owner()},
        "spec": {
            "vmSize": vm.size,
            "failureDomain": vm.zone(),
            "providerID": has_run.then(|| vm.provider_id(site)),
            "identity": "None",
            "image": {
                "computeGallery": {"gallery": "fleet-images", "name": "ubuntu-2404", "version": &KUBERNETES[1..]},
            },
            "osDisk": {
                "osType": "Linux",
                "diskSizeGB": 128,
                "cachingType": "None",
                "managedDisk": {"storageAccountType": "Premium_LRS"},
            },
            "networkInterfaces": [{"subnetName": "node-subnet", "privateIPConfigs": 1}],
            "additionalTags": {"site": site.name, "cost-centre": format!("edge-{}", site.region())},
            "spotVMOptions": (vm.slot == 4).then(|| json!({"evictionPolicy": "Delete", "maxPrice": "80m"})),
        },
        "status": {
            "ready": matches!(phase, Phase::Ready | Phase::Node),
            "vmState": vm_state(phase),
            "addresses": has_run.then(|| vm.addresses(site)),
            "longRunningOperationStates": pending_operations(site, vm, phase),
            "failureReason": failure.map(|(reason, _)| reason),
            "failureMessage": failure.map(|(_, message)| message),
            "conditions": conditions,
        },
    }))
}

/// The reason and the message of a failure that the controller does not retry. Neither a refusal by Azure nor a failed
/// bootstrap is one. See `reconcileNormal` in controllers/azuremachine_controller.go.
pub fn terminal_failure(phase: Phase) -> Option<(&'static str, &'static str)> {
    match phase {
        Phase::Invalid => Some(("CreateError", INVALID)),
        Phase::Vanished => Some(("UpdateError", VANISHED)),
        _ => None,
    }
}

/// There is none until Azure returns a VM or the failure is terminal. See `Reconcile` in
/// azure/services/virtualmachines/virtualmachines.go.
fn vm_state(phase: Phase) -> Option<&'static str> {
    match phase {
        Phase::Creating | Phase::Refused(_) => None,
        Phase::Bootstrapping | Phase::BootstrapFailed | Phase::Ready | Phase::Node => Some("Succeeded"),
        Phase::Invalid => Some("Failed"),
        Phase::Vanished => Some("Deleted"),
    }
}

/// The requests for the VM, and for the extension that waits for its bootstrap. For the latter, see `Reconcile` in
/// azure/services/vmextensions/vmextensions.go.
fn requests(phase: Phase) -> (Request, Option<Request>) {
    use Request::{Failed, Pending, Succeeded};
    match phase {
        Phase::Creating => (Pending("Azure is creating the VM"), None),
        Phase::Refused(answer) => (Failed(answer), None),
        Phase::Invalid => (Failed(INVALID), None),
        Phase::Bootstrapping => (Succeeded, Some(Pending("The VM is running kubeadm"))),
        Phase::BootstrapFailed => (Succeeded, Some(Failed("kubeadm could not reach the control plane"))),
        Phase::Ready | Phase::Node => (Succeeded, Some(Succeeded)),
        Phase::Vanished => (Failed(VANISHED), Some(Succeeded)),
    }
}

/// It sums up the other conditions. See `PatchObject` in azure/scope/machine.go.
pub fn ready_condition(phase: Phase) -> Condition {
    match requests(phase) {
        (Request::Succeeded, Some(bootstrap)) => bootstrap.condition("Ready"),
        (vm, _) => vm.condition("Ready"),
    }
}

fn conditions(phase: Phase) -> Vec<Condition> {
    let (vm, bootstrap) = requests(phase);
    let mut conditions = vec![ready_condition(phase)];
    conditions.extend(bootstrap.map(|request| request.condition("BootstrapSucceeded")));
    conditions.extend([vm.condition("DisksReady"), vm.condition("VMRunning")]);
    conditions
}

impl Request {
    fn condition(self, name: &'static str) -> Condition {
        match self {
            Self::Pending(message) => Condition::new(name, (Status::False, "Creating"), message),
            Self::Succeeded => Condition::new(name, (Status::True, ""), ""),
            Self::Failed(message) => Condition::new(name, (Status::False, "Failed"), message),
        }
    }
}

/// A true condition has no reason or message, and a false one has a severity.
fn v1beta1_condition(condition: Condition, since: Timestamp) -> Value {
    if condition.status == Status::True {
        return json!({"type": condition.name, "status": "True", "lastTransitionTime": since});
    }
    let mut written = condition.since(since);
    written["severity"] = if condition.reason == "Failed" { "Error" } else { "Info" }.into();
    written
}

/// See `CreateOrUpdateResource` in azure/services/async/async.go.
fn pending_operations(site: &Site, vm: &Vm, phase: Phase) -> Option<Value> {
    let (service, name) = match phase {
        Phase::Creating => ("virtualmachine", vm.name(site)),
        Phase::Bootstrapping => ("vmextensions", "CAPZ.Linux.Bootstrapping".into()),
        _ => return None,
    };
    let group = cluster_name(site);
    Some(json!([{"type": "PUT", "serviceName": service, "name": name, "resourceGroup": group, "data": "bWFkZS11cA=="}]))
}

pub fn azure_cluster(site: &Site) -> Value {
    AZURE_CLUSTER.named(&site.name, &cluster_name(site), site.opened).complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": cluster_identity(site).as_owner()},
        "spec": {
            "location": site.azure_location(),
            "resourceGroup": cluster_name(site),
            "subscriptionID": uid_of(site.region()),
        },
        "status": {
            "ready": true,
            "conditions": [v1beta1_condition(Request::Succeeded.condition("Ready"), site.opened)],
        },
    }))
}
