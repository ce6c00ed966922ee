//! The Cluster API providers that are installed on the hub.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::object::PROVIDER;
use super::{Detail, Part};

/// Namespace, object name, `providerName`, `type` and minor version.
const PROVIDERS: [(&str, &str, &str, &str, u32); 4] = [
    ("capi-system", "cluster-api", "cluster-api", "CoreProvider", 11),
    ("capi-kubeadm-bootstrap-system", "bootstrap-kubeadm", "kubeadm", "BootstrapProvider", 11),
    ("capi-kubeadm-control-plane-system", "control-plane-kubeadm", "kubeadm", "ControlPlaneProvider", 11),
    ("capz-system", "infrastructure-azure", "azure", "InfrastructureProvider", 21),
];

#[derive(Clone, PartialEq)]
pub struct Provider {
    index: usize,
    created: Timestamp,
    pub patch: u32,
}

impl Provider {
    pub fn all(created: Timestamp) -> Vec<Self> {
        (0..PROVIDERS.len()).map(|index| Self { index, created, patch: 0 }).collect()
    }
}

impl Part for Provider {
    fn objects(&self, _: Timestamp, _: Detail) -> Vec<Value> {
        let (namespace, name, provider_name, role, minor) = PROVIDERS[self.index];
        vec![PROVIDER.named(namespace, name, self.created).complete(json!({
            "metadata": {
                "labels": {"cluster.x-k8s.io/provider": name, "clusterctl.cluster.x-k8s.io/core": "inventory"},
            },
            "providerName": provider_name,
            "type": role,
            "version": format!("v1.{minor}.{}", self.patch),
        }))]
    }

    fn moments(&self) -> Vec<Timestamp> {
        Vec::new()
    }
}
