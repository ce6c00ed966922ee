//! Azure VMs: their plans, their AzureMachines and their AzureCluster.

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::cluster_api::{KUBERNETES, cluster_identity, cluster_labels, cluster_name, machine_identity};
use super::object::{AZURE_CLUSTER, AZURE_MACHINE, condition, name_suffix, uid_of};
use super::seconds;
use super::site::Site;

/// A size, and the seconds that it takes at least to come up.
const SIZES: [(&str, i64); 4] =
    [("Standard_D4s_v5", 100), ("Standard_D8s_v5", 130), ("Standard_E16s_v5", 190), ("Standard_NC8as_T4_v3", 330)];

const FAILURES: [(&str, &str); 3] = [
    ("CreateError", "ZonalAllocationFailed: the zone has no room for a VM of this size"),
    ("CreateError", "OperationNotAllowed: the subscription has used up its cores in this region"),
    ("InvalidConfiguration", "SkuNotAvailable: this size is not offered in the zone"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Joins,
    /// It runs, but never becomes a node.
    NeverJoins,
    Fails,
}

#[derive(Clone, PartialEq)]
pub struct Vm {
    pub slot: usize,
    pub fate: Fate,
    pub created: Timestamp,
    /// When Azure has started it, or given up.
    pub answered: Timestamp,
    /// When it has become a node, if it ever does.
    pub settled: Timestamp,
    suffix: String,
    size: &'static str,
    failure: (&'static str, &'static str),
}

impl Vm {
    pub fn new(slot: usize, created: Timestamp, fate: Fate, rng: &mut Rng) -> Self {
        let (size, least) = SIZES[if slot == 0 { 0 } else { rng.usize(..SIZES.len()) }];
        let answered = created + seconds(least + rng.i64(0..150));
        let (settled, failure) = (answered + seconds(rng.i64(60..200)), FAILURES[rng.usize(..FAILURES.len())]);
        Self { slot, fate, created, answered, settled, suffix: name_suffix(rng), size, failure }
    }

    pub fn name(&self, site: &Site) -> String {
        format!("{}-{}-{}", cluster_name(site), if self.slot == 0 { "control-plane" } else { "md-0" }, self.suffix)
    }

    pub fn moments(&self) -> [Timestamp; 2] {
        [self.answered, self.settled]
    }

    pub fn is_running(&self, now: Timestamp) -> bool {
        self.fate != Fate::Fails && self.answered <= now
    }

    pub fn is_node(&self, now: Timestamp) -> bool {
        self.fate == Fate::Joins && self.settled <= now
    }

    /// The reason and the message, once it has failed.
    pub fn failure(&self, now: Timestamp) -> Option<(&'static str, &'static str)> {
        (self.fate == Fate::Fails && self.answered <= now).then_some(self.failure)
    }

    pub fn zone(&self) -> String {
        (self.slot % 3 + 1).to_string()
    }

    pub fn provider_id(&self, site: &Site, now: Timestamp) -> Option<String> {
        let group = format!("subscriptions/{}/resourceGroups/{}", uid_of(site.region()), cluster_name(site));
        self.is_running(now)
            .then(|| format!("azure:///{group}/providers/Microsoft.Compute/virtualMachines/{}", self.name(site)))
    }

    pub fn addresses(&self, site: &Site, now: Timestamp) -> Option<Value> {
        let address = format!("{}.{}", site.subnet(), 100 + self.slot);
        let addresses =
            json!([{"type": "InternalDNS", "address": self.name(site)}, {"type": "InternalIP", "address": address}]);
        self.is_running(now).then_some(addresses)
    }
}

pub fn azure_machine(site: &Site, vm: &Vm, now: Timestamp) -> Value {
    let (is_running, failure) = (vm.is_running(now), vm.failure(now));
    let (state, reason, message) = match failure {
        Some((_, message)) => ("Failed", "VMProvisionFailed", message),
        None if is_running => ("Succeeded", "Succeeded", "The VM is running"),
        None => ("Creating", "VMCreating", "Azure is creating the VM"),
    };
    let since = if vm.answered <= now { vm.answered } else { vm.created };
    let mut conditions =
        ["Ready", "VMRunning"].map(|name| condition(name, is_running, reason, message, since)).to_vec();
    if is_running && vm.settled <= now {
        let (reason, message) = match vm.fate {
            Fate::Joins => ("Succeeded", "The node has joined"),
            _ => ("BootstrapFailed", "kubeadm could not reach the control plane"),
        };
        conditions.push(condition("BootstrapSucceeded", vm.is_node(now), reason, message, vm.settled));
    }
    AZURE_MACHINE.named(&site.name, &vm.name(site), vm.created).complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": machine_identity(site, vm).as_owner()},
        "spec": {
            "vmSize": vm.size,
            "failureDomain": vm.zone(),
            "providerID": vm.provider_id(site, now),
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
            "ready": is_running,
            "vmState": state,
            "addresses": vm.addresses(site, now),
            "failureReason": failure.map(|(reason, _)| reason),
            "failureMessage": failure.map(|(_, message)| message),
            "conditions": conditions,
        },
    }))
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
            "conditions": [condition("Ready", true, "Succeeded", "The network is ready", site.opened)],
        },
    }))
}
