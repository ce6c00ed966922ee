//! What all objects of the fleet share: kinds and identities.

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind {
    pub name: &'static str,
    /// Empty for the core group, whose kinds have no CRD.
    pub group: &'static str,
    pub version: &'static str,
    pub plural: &'static str,
}

const fn kind(name: &'static str, plural: &'static str, group: &'static str, version: &'static str) -> Kind {
    Kind { name, group, version, plural }
}

const ASSISTED: &str = "agent-install.openshift.io";
const AZURE: &str = "infrastructure.cluster.x-k8s.io";
const CLUSTER_API: &str = "cluster.x-k8s.io";
const GOVERNANCE: &str = "policy.open-cluster-management.io";
const HYPERSHIFT: &str = "hypershift.openshift.io";

pub const AGENT: Kind = kind("Agent", "agents", ASSISTED, "v1beta1");
pub const INFRA_ENV: Kind = kind("InfraEnv", "infraenvs", ASSISTED, "v1beta1");
pub const BARE_METAL_HOST: Kind = kind("BareMetalHost", "baremetalhosts", "metal3.io", "v1alpha1");
pub const CLUSTER_DEPLOYMENT: Kind = kind("ClusterDeployment", "clusterdeployments", "hive.openshift.io", "v1");
pub const CLUSTER_INSTALL: Kind =
    kind("AgentClusterInstall", "agentclusterinstalls", "extensions.hive.openshift.io", "v1beta1");
pub const MANAGED_CLUSTER: Kind = kind("ManagedCluster", "managedclusters", "cluster.open-cluster-management.io", "v1");
pub const CLUSTER: Kind = kind("Cluster", "clusters", CLUSTER_API, "v1beta2");
pub const MACHINE: Kind = kind("Machine", "machines", CLUSTER_API, "v1beta2");
pub const AZURE_CLUSTER: Kind = kind("AzureCluster", "azureclusters", AZURE, "v1beta1");
pub const AZURE_MACHINE: Kind = kind("AzureMachine", "azuremachines", AZURE, "v1beta1");
pub const PROVIDER: Kind = kind("Provider", "providers", "clusterctl.cluster.x-k8s.io", "v1alpha3");
pub const POLICY: Kind = kind("Policy", "policies", GOVERNANCE, "v1");
pub const AUTOMATION: Kind = kind("PolicyAutomation", "policyautomations", GOVERNANCE, "v1beta1");
pub const ANSIBLE_JOB: Kind = kind("AnsibleJob", "ansiblejobs", "tower.ansible.com", "v1alpha1");
pub const MAPPING: Kind =
    kind("OperatorResourceMapping", "operatorresourcemappings", "devops.turbonomic.io", "v1alpha1");
pub const CONTROL_PLANE: Kind =
    kind("KubeadmControlPlane", "kubeadmcontrolplanes", "controlplane.cluster.x-k8s.io", "v1beta2");
pub const MACHINE_DEPLOYMENT: Kind = kind("MachineDeployment", "machinedeployments", CLUSTER_API, "v1beta2");
pub const MACHINE_SET: Kind = kind("MachineSet", "machinesets", CLUSTER_API, "v1beta2");
pub const MACHINE_POOL: Kind = kind("MachinePool", "machinepools", CLUSTER_API, "v1beta2");
pub const AZURE_MACHINE_POOL: Kind = kind("AzureMachinePool", "azuremachinepools", AZURE, "v1beta1");
pub const AZURE_POOL_MACHINE: Kind = kind("AzureMachinePoolMachine", "azuremachinepoolmachines", AZURE, "v1beta1");
pub const CLUSTER_INSTANCE: Kind =
    kind("ClusterInstance", "clusterinstances", "siteconfig.open-cluster-management.io", "v1alpha1");
pub const GROUP_UPGRADE: Kind = kind("ClusterGroupUpgrade", "clustergroupupgrades", "ran.openshift.io", "v1alpha1");
pub const NM_STATE_CONFIG: Kind = kind("NMStateConfig", "nmstateconfigs", ASSISTED, "v1beta1");
pub const HOSTED_CLUSTER: Kind = kind("HostedCluster", "hostedclusters", HYPERSHIFT, "v1beta1");
pub const NODE_POOL: Kind = kind("NodePool", "nodepools", HYPERSHIFT, "v1beta1");
pub const AGENT_MACHINE: Kind =
    kind("AgentMachine", "agentmachines", "capi-provider.agent-install.openshift.io", "v1beta1");
pub const PLACEMENT: Kind = kind("Placement", "placements", "cluster.open-cluster-management.io", "v1beta1");
pub const PLACEMENT_BINDING: Kind = kind("PlacementBinding", "placementbindings", GOVERNANCE, "v1");
pub const POLICY_SET: Kind = kind("PolicySet", "policysets", GOVERNANCE, "v1beta1");
pub const EVENT: Kind = kind("Event", "events", "", "v1");

/// The kinds of a rich fleet. It has Events only within an hour of something happening.
pub const KINDS: [Kind; 31] = [
    AGENT,
    INFRA_ENV,
    BARE_METAL_HOST,
    CLUSTER_DEPLOYMENT,
    CLUSTER_INSTALL,
    MANAGED_CLUSTER,
    CLUSTER,
    MACHINE,
    AZURE_CLUSTER,
    AZURE_MACHINE,
    PROVIDER,
    POLICY,
    AUTOMATION,
    ANSIBLE_JOB,
    MAPPING,
    CONTROL_PLANE,
    MACHINE_DEPLOYMENT,
    MACHINE_SET,
    MACHINE_POOL,
    AZURE_MACHINE_POOL,
    AZURE_POOL_MACHINE,
    CLUSTER_INSTANCE,
    GROUP_UPGRADE,
    NM_STATE_CONFIG,
    HOSTED_CLUSTER,
    NODE_POOL,
    AGENT_MACHINE,
    PLACEMENT,
    PLACEMENT_BINDING,
    POLICY_SET,
    EVENT,
];

impl Kind {
    pub fn api_version(self) -> String {
        if self.group.is_empty() { self.version.into() } else { format!("{}/{}", self.group, self.version) }
    }

    /// In an import, it says that the input has all objects of this kind, even if there are none.
    pub fn empty_list(self) -> Value {
        json!({"apiVersion": self.api_version(), "kind": format!("{}List", self.name), "items": []})
    }

    /// The namespace of a cluster-scoped object is empty.
    pub(super) fn named(self, namespace: &str, name: &str, created: Timestamp) -> Identity {
        Identity { kind: self, namespace: namespace.into(), name: name.into(), created }
    }
}

/// One life of an object. Its uid follows from the rest, so one that is created again has another.
pub(super) struct Identity {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
    pub created: Timestamp,
}

impl Identity {
    pub fn uid(&self) -> String {
        uid_of(&format!("{}/{}/{}/{}", self.kind.name, self.namespace, self.name, self.created.as_second()))
    }

    pub fn reference(&self) -> Value {
        json!({"apiVersion": self.kind.api_version(), "kind": self.kind.name, "name": self.name, "uid": self.uid()})
    }

    /// The `ownerReferences` of what it owns.
    pub fn as_owner(&self) -> Value {
        json!([self.reference()])
    }

    /// The `ownerReferences` of what it owns and manages.
    pub fn as_controller(&self) -> Value {
        let mut reference = self.reference();
        reference["controller"] = true.into();
        reference["blockOwnerDeletion"] = true.into();
        json!([reference])
    }

    /// Completes `object` with this identity, and drops its nulls as the API server would.
    pub fn complete(&self, mut object: Value) -> Value {
        object["apiVersion"] = self.kind.api_version().into();
        object["kind"] = self.kind.name.into();
        let metadata = &mut object["metadata"];
        metadata["name"] = self.name.as_str().into();
        metadata["namespace"] = json!(Some(&self.namespace).filter(|namespace| !namespace.is_empty()));
        metadata["uid"] = self.uid().into();
        metadata["creationTimestamp"] = json!(self.created);
        metadata["generation"] = 1.into();
        drop_nulls(&mut object);
        object
    }
}

/// An object of the given parts. `json!` would copy them, which is most of the cost of a large fleet.
pub(super) fn parts(metadata: Value, spec: Value, status: Value) -> Value {
    Value::from_iter([("metadata", metadata), ("spec", spec), ("status", status)])
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// A version 4 UUID that depends on `text` alone.
pub fn uid_of(text: &str) -> String {
    let mut rng = rng_of(text);
    let (first, second, third) = (rng.u32(..), rng.u16(..), rng.u16(0x4000..0x5000));
    format!("{first:08x}-{second:04x}-{third:04x}-{:04x}-{:012x}", rng.u16(0x8000..0xc000), rng.u64(..1 << 48))
}

/// FNV-1a, since the standard hasher may change between releases of Rust.
pub(super) fn rng_of(text: &str) -> Rng {
    Rng::with_seed(
        text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)),
    )
}

/// The five characters that end a generated name.
pub(super) fn name_suffix(rng: &mut Rng) -> String {
    const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
    (0..5).map(|_| char::from(LETTERS[rng.usize(..LETTERS.len())])).collect()
}

/// Stands for the signed token in a download URL, which gives redaction something to do.
pub(super) fn signed_url(path: &str) -> String {
    format!("https://assisted.hub.example.com/{path}?api_key=made-up.{}", uid_of(path))
}
