//! The names, labels and versions by which a site's objects refer to one another.

use serde_json::{Value, json};

use super::object::{CLUSTER, CLUSTER_DEPLOYMENT, Identity, MACHINE, uid_of};
use super::site::{Health, Site};
use super::vm::Vm;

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
    MACHINE.named(&site.name, &vm.name(site), vm.created())
}

pub(super) fn deployment_identity(site: &Site) -> Identity {
    CLUSTER_DEPLOYMENT.named(&site.name, &site.name, site.install.created())
}

impl Vm {
    pub fn name(&self, site: &Site) -> String {
        format!("{}-{}-{}", cluster_name(site), if self.slot == 0 { "control-plane" } else { "md-0" }, self.suffix)
    }

    pub fn provider_id(&self, site: &Site) -> String {
        let group = format!("subscriptions/{}/resourceGroups/{}", uid_of(site.region()), cluster_name(site));
        format!("azure:///{group}/providers/Microsoft.Compute/virtualMachines/{}", self.name(site))
    }

    pub fn addresses(&self, site: &Site) -> Value {
        let address = format!("{}.{}", site.subnet(), 100 + self.slot);
        json!([{"type": "InternalDNS", "address": self.name(site)}, {"type": "InternalIP", "address": address}])
    }
}
