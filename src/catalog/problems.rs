//! What counts as wrong with an object, as the rules write it.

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

/// One path or several, of which the first with a value counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct FirstOf(pub Vec<Path>);

impl FirstOf {
    /// The first string that is not empty.
    pub fn text(&self, object: &Value) -> Option<String> {
        let mut values = self.0.iter().filter_map(|path| path.first(object));
        values.find_map(|value| value.as_str().filter(|text| !text.is_empty()).map(String::from))
    }
}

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
