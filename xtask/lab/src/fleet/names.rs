//! The names, labels and versions by which a site's objects refer to one another.

use serde_json::{Value, json};

use super::object::{
    AZURE_MACHINE, CLUSTER, CLUSTER_DEPLOYMENT, CONTROL_PLANE, Identity, MACHINE, MACHINE_DEPLOYMENT, MACHINE_SET,
    MANAGED_CLUSTER, name_suffix, rng_of, uid_of,
};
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

/// How the provider ids of the site's VMs begin.
pub fn resource_group_id(site: &Site) -> String {
    format!("azure:///subscriptions/{}/resourceGroups/{}", uid_of(site.region()), cluster_name(site))
}

pub(super) fn cluster_identity(site: &Site) -> Identity {
    CLUSTER.named(&site.name, &cluster_name(site), site.opened)
}

pub(super) fn control_plane_identity(site: &Site) -> Identity {
    CONTROL_PLANE.named(&site.name, &format!("{}-control-plane", cluster_name(site)), site.opened)
}

pub(super) fn machine_deployment_identity(site: &Site) -> Identity {
    MACHINE_DEPLOYMENT.named(&site.name, &format!("{}-md-0", cluster_name(site)), site.opened)
}

pub(super) fn machine_set_identity(site: &Site) -> Identity {
    let deployment = machine_deployment_identity(site).name;
    MACHINE_SET.named(&site.name, &format!("{deployment}-{}", name_suffix(&mut rng_of(&deployment))), site.opened)
}

pub(super) fn machine_identity(site: &Site, vm: &Vm) -> Identity {
    MACHINE.named(&site.name, &vm.name(site), vm.created())
}

pub(super) fn azure_machine_identity(site: &Site, vm: &Vm) -> Identity {
    AZURE_MACHINE.named(&site.name, &vm.name(site), vm.created())
}

pub(super) fn managed_cluster_identity(site: &Site) -> Identity {
    MANAGED_CLUSTER.named("", &site.name, site.install.created())
}

pub(super) fn deployment_identity(site: &Site) -> Identity {
    CLUSTER_DEPLOYMENT.named(&site.name, &site.name, site.install.created())
}

impl Vm {
    pub fn name(&self, site: &Site) -> String {
        format!("{}-{}-{}", cluster_name(site), if self.slot == 0 { "control-plane" } else { "md-0" }, self.suffix)
    }

    pub fn provider_id(&self, site: &Site) -> String {
        format!("{}/providers/Microsoft.Compute/virtualMachines/{}", resource_group_id(site), self.name(site))
    }

    pub fn addresses(&self, site: &Site) -> Value {
        let address = format!("{}.{}", site.subnet(), 100 + self.slot);
        json!([{"type": "InternalDNS", "address": self.name(site)}, {"type": "InternalIP", "address": address}])
    }
}
