//! What counts as wrong with an object, and which of the fleet's clusters it belongs to, as the rules write it.

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::path::Path;
use crate::time::Period;

/// Rules by name. A null one switches the built-in rule of that name off.
pub type ProblemRules = IndexMap<String, Option<ProblemRule>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProblemRule {
    /// The message, where the object has none.
    pub description: String,
    /// The named report that lists these problems.
    pub report: Option<String>,
    #[serde(rename = "where")]
    pub condition: Value,
    /// Exceptions. Unlike `where`, they may read kinds that are hidden from a caller, or not mirrored.
    pub unless: Value,
    #[serde(rename = "for")]
    pub time_limit: Option<Period>,
    pub since: FirstOf,
    pub message: FirstOf,
    /// The ways in which the problem can show, of which one must hold besides `where`.
    pub cases: Vec<ProblemCase>,
}

/// What a case leaves out, it takes from its rule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ProblemCase {
    pub description: Option<String>,
    #[serde(rename = "where")]
    pub condition: Value,
    #[serde(rename = "for")]
    pub time_limit: Option<Period>,
    pub since: Option<FirstOf>,
    pub message: Option<FirstOf>,
    /// Names of ManagedClusters. The object then has one problem for each.
    pub clusters: Option<Path>,
    /// A relation to an object of the same kind. The problem is shown as that object's, in the place of the one
    /// that it has itself for the same cluster.
    pub reported_as: Option<String>,
}

/// Which entry of `fleetClusters` an object belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemberOf {
    pub kind: ClusterKind,
    pub name: FirstOf,
    /// The cluster's namespace, if it is not the object's own.
    pub namespace: Option<Path>,
    /// Objects that fail this belong to no cluster.
    #[serde(default, rename = "where")]
    pub condition: Value,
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

/// One path or several, of which the first with a value counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FirstOf(pub Vec<Path>);

impl<'de> Deserialize<'de> for FirstOf {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let paths = match Value::deserialize(deserializer)? {
            Value::Array(paths) => paths,
            one => vec![one],
        };
        let paths: Result<_, _> = paths.into_iter().map(Path::deserialize).collect();
        paths.map(Self).map_err(serde::de::Error::custom)
    }
}
