//! Tracked lists: those that may have thousands of items, of which few change at a time. They are not stored with each
//! revision. An item's stay is written when it comes, changes its state or goes.
//!
//! They are the links of relations to many, and a root policy's clusters with their compliance.

use serde_json::Value;

use super::Kind;

/// The name of the list of a root policy's clusters. Any other list has its link's name.
pub const COMPLIANCE: &str = "compliance";
/// Only a replica has this label, whose value is `NAMESPACE.NAME`.
pub const ROOT_POLICY_LABEL: &str = "policy.open-cluster-management.io/root-policy";
/// A key is cut to this, which fits an index entry and is more than any object's namespace and name.
const MAX_KEY_BYTES: usize = 700;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub key: String,
    pub state: Option<String>,
}

impl Item {
    pub(super) fn new(key: &str, state: Option<String>) -> Self {
        Self { key: key[..key.floor_char_boundary(MAX_KEY_BYTES)].into(), state }
    }
}

impl Kind {
    /// The names of its tracked lists.
    pub fn tracked_lists(&self) -> Vec<&str> {
        let links = self.links.iter().filter(|link| link.is_tracked()).map(|link| link.name.as_str());
        links.chain(self.is_policy().then_some(COMPLIANCE)).collect()
    }

    pub fn has_tracked_link(&self, name: &str) -> bool {
        self.links.iter().any(|link| link.is_tracked() && link.name == name)
    }

    pub(super) fn is_policy(&self) -> bool {
        self.resource.plural == "policies" && self.resource.group == "policy.open-cluster-management.io"
    }
}

/// Each cluster of a root policy, with its state.
pub(super) fn compliance(policy: &Value) -> Vec<Item> {
    if policy["metadata"]["labels"].get(ROOT_POLICY_LABEL).is_some() {
        return Vec::new();
    }
    let item = |entry: &Value| {
        let state = match &entry["compliant"] {
            Value::Null => None,
            Value::String(state) => Some(state.clone()),
            other => Some(other.to_string()),
        };
        Some(Item::new(entry["clustername"].as_str()?, state))
    };
    policy["status"]["status"].as_array().into_iter().flatten().filter_map(item).collect()
}
