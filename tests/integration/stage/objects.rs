//! Small objects of the built-in kinds.

use serde_json::{Value, json};

fn api_version(kind: &str) -> &'static str {
    match kind {
        "Agent" | "InfraEnv" => "agent-install.openshift.io/v1beta1",
        "AgentClusterInstall" => "extensions.hive.openshift.io/v1beta1",
        "AnsibleJob" => "tower.ansible.com/v1alpha1",
        "AzureCluster" | "AzureMachine" => "infrastructure.cluster.x-k8s.io/v1beta1",
        "BareMetalHost" => "metal3.io/v1alpha1",
        "Cluster" | "Machine" => "cluster.x-k8s.io/v1beta2",
        "ClusterDeployment" => "hive.openshift.io/v1",
        "ManagedCluster" => "cluster.open-cluster-management.io/v1",
        "OperatorResourceMapping" => "devops.turbonomic.io/v1alpha1",
        "Policy" => "policy.open-cluster-management.io/v1",
        "PolicyAutomation" => "policy.open-cluster-management.io/v1beta1",
        "Provider" => "clusterctl.cluster.x-k8s.io/v1alpha3",
        _ => panic!("{kind} is no built-in kind"),
    }
}

/// An object at `NAMESPACE/NAME`, or at `NAME` for a cluster-scoped kind, with `body`'s fields and metadata.
pub fn object(kind: &str, address: &str, mut body: Value) -> Value {
    if body.get("apiVersion").is_none() {
        body["apiVersion"] = api_version(kind).into();
    }
    body["kind"] = kind.into();
    body["metadata"]["name"] = address.rsplit('/').next().into();
    if let Some((namespace, _)) = address.split_once('/') {
        body["metadata"]["namespace"] = namespace.into();
    }
    body
}

/// How `{ metadata { name } }` comes back.
pub fn named(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}
