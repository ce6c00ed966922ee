//! Small objects of the built-in kinds.

use lab::fleet::{KINDS, Kind};
use serde_json::{Value, json};

fn built_in(kind: &str) -> Kind {
    KINDS.into_iter().find(|known| known.name == kind).unwrap_or_else(|| panic!("{kind} is no built-in kind"))
}

/// An import of this with `--prune` deletes the objects of the kind that it lacks, even if that is all of them.
pub fn no_more(kind: &str) -> Value {
    built_in(kind).empty_list()
}

/// An object at `NAMESPACE/NAME`, or at `NAME` for a cluster-scoped kind, with `body`'s fields and metadata.
pub fn object(kind: &str, address: &str, mut body: Value) -> Value {
    if body.get("apiVersion").is_none() {
        body["apiVersion"] = built_in(kind).api_version().into();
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
