//! Reads replies into k8s-openapi's types without failing on an odd field.
//!
//! One odd entry from an aggregated API server must not make a whole group look uninstalled, which would record its
//! objects as deleted. And serde's errors quote values, so they could not be shown.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use serde_path_to_error::{Path, Segment};

/// An item of a list, or the object of a watch event.
pub fn decode_item<T: DeserializeOwned + Default>(item: &RawValue) -> T {
    decode_leniently(serde_json::from_str(item.get()).unwrap_or_default())
}

/// Takes each value that does not fit its type as absent.
pub(super) fn decode_leniently<T: DeserializeOwned + Default>(mut reply: Value) -> T {
    // k8s-openapi refuses any other kind than its own, and a reply of metadata alone is a PartialObjectMetadata.
    if let Some(fields) = reply.as_object_mut() {
        fields.shift_remove("apiVersion");
        fields.shift_remove("kind");
    }
    loop {
        let error = match serde_path_to_error::deserialize(&reply) {
            Ok(decoded) => return decoded,
            Err(error) => error,
        };
        if remove(&mut reply, error.path()).is_none() {
            return T::default();
        }
    }
}

fn remove(root: &mut Value, path: &Path) -> Option<Value> {
    let mut segments = path.iter();
    let last = segments.next_back()?;
    let mut parent = root;
    for segment in segments {
        parent = match segment {
            Segment::Map { key } => parent.get_mut(key)?,
            Segment::Seq { index } => parent.get_mut(index)?,
            _ => return None,
        };
    }
    match (parent, last) {
        (Value::Object(fields), Segment::Map { key }) => fields.shift_remove(key),
        (Value::Array(items), Segment::Seq { index }) if *index < items.len() => Some(items.remove(*index)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Namespace;
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResourceList;
    use serde_json::json;

    use super::*;

    #[test]
    fn odd_values_cost_only_themselves() {
        let resources = json!([7, {"name": "things", "shortNames": "th", "verbs": [null, "watch"]}]);
        let list: APIResourceList = decode_leniently(json!({"resources": resources}));
        assert_eq!(list.resources.len(), 1);
        assert_eq!(list.resources[0].name, "things");
        assert_eq!(list.resources[0].verbs, ["watch"]);

        let metadata = json!({"uid": "1", "creationTimestamp": "soon"});
        let namespace: Namespace = decode_leniently(json!({"kind": "PartialObjectMetadata", "metadata": metadata}));
        assert_eq!(namespace.metadata.uid.as_deref(), Some("1"));

        assert_eq!(decode_leniently::<Namespace>(json!("text")), Namespace::default());
    }
}
