//! The rules that say which cluster an object names, and what that cluster's tree shows of it.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::path::Path;
use super::problems::FirstOf;

/// The link with the cluster that an object names itself, as a [`ClusterName`] is written.
pub const MEMBER_OF: &str = "memberOf";
/// The link with that cluster's name alone.
pub const MEMBER_OF_NAME: &str = "memberOf:name";
/// Kubernetes allows no longer name.
const MAX_NAME_BYTES: usize = 253;

/// Which entry of `fleetClusters` an object belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct MemberOf {
    /// What `name` is the name of.
    pub kind: Option<ClusterKind>,
    pub name: FirstOf,
    /// The cluster's namespace, if it is not the object's own.
    pub namespace: Option<Path>,
    /// `name` counts only if this has a value.
    pub only_if: Option<Path>,
    /// `name` counts only if this has none.
    pub unless: Option<Path>,
    /// Relations. An object that names no cluster belongs to the first one that these lead to a member of.
    pub through: Vec<String>,
}

/// Where an object has the state that its cluster's tree shows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct StateRule {
    /// What people call the object, if that is not its name.
    pub title: FirstOf,
    pub phase: FirstOf,
    /// A condition that is true of a healthy object.
    pub condition: FirstOf,
    /// For where that condition has none.
    pub message: FirstOf,
    pub ready_replicas: FirstOf,
    pub desired_replicas: FirstOf,
}

impl Default for StateRule {
    fn default() -> Self {
        let at = |paths: &[&str]| FirstOf(paths.iter().filter_map(|path| path.parse().ok()).collect());
        Self {
            title: FirstOf::default(),
            phase: at(&["status.phase"]),
            condition: at(&["status.conditions[?(@.type=='Ready')]", "status.conditions[?(@.type=='Available')]"]),
            message: FirstOf::default(),
            ready_replicas: at(&["status.readyReplicas"]),
            desired_replicas: at(&["spec.replicas"]),
        }
    }
}

/// The kinds that an entry of `fleetClusters` can stand on, in the order in which it prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum ClusterKind {
    ClusterDeployment,
    Cluster,
    ManagedCluster,
}

impl ClusterKind {
    pub const ALL: [Self; 3] = [Self::ClusterDeployment, Self::Cluster, Self::ManagedCluster];

    /// Its name in the catalog.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClusterDeployment => "ClusterDeployment",
            Self::Cluster => "Cluster",
            Self::ManagedCluster => "ManagedCluster",
        }
    }
}

/// An entry of `fleetClusters`, as an object names it. It is written `KIND/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClusterName {
    pub kind: ClusterKind,
    /// Empty for a ManagedCluster.
    pub namespace: String,
    pub name: String,
}

impl ClusterName {
    pub fn read(text: &str) -> Option<Self> {
        let (kind, address) = text.split_once('/')?;
        let (namespace, name) = address.split_once('/')?;
        let kind = ClusterKind::ALL.into_iter().find(|known| known.name() == kind)?;
        Some(Self { kind, namespace: namespace.into(), name: name.into() })
    }
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.kind.name(), self.namespace, self.name)
    }
}

impl MemberOf {
    /// The cluster that an object names itself.
    pub(super) fn named_by(&self, object: &Value) -> Option<ClusterName> {
        let has = |path: &Path| path.first(object).is_some_and(|value| !value.is_null());
        if !self.only_if.as_ref().is_none_or(has) || self.unless.as_ref().is_some_and(has) {
            return None;
        }
        let (kind, name) = (self.kind?, self.name.text(object)?);
        let namespace = match (kind, &self.namespace) {
            (ClusterKind::ManagedCluster, _) => None,
            (_, Some(path)) => path.first(object).map(|value| value.into_owned()),
            (_, None) => object["metadata"].get("namespace").cloned(),
        };
        let namespace = namespace.as_ref().and_then(Value::as_str).unwrap_or_default();
        let cut = |text: &str| text[..text.floor_char_boundary(MAX_NAME_BYTES)].to_owned();
        Some(ClusterName { kind, namespace: cut(namespace), name: cut(&name) })
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.name.0.iter().chain(&self.namespace).chain(&self.only_if).chain(&self.unless)
    }
}

impl StateRule {
    /// Those that differ from the usual ones, which a kind need not have.
    pub(super) fn own_paths(&self) -> Vec<&Path> {
        let usual = Self::default();
        let own = self.parts().into_iter().zip(usual.parts()).filter(|(own, usual)| own != usual);
        own.flat_map(|(own, _)| &own.0).collect()
    }

    pub fn parts(&self) -> [&FirstOf; 6] {
        [&self.title, &self.phase, &self.condition, &self.message, &self.ready_replicas, &self.desired_replicas]
    }
}
