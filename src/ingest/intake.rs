//! Makes an object fit to store. Nothing reaches the database but through here.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use serde_json::Value;

use super::noise::{Noise, NoiseSettings};
use super::redact::{RedactionSettings, Redactor};
use crate::catalog::{Kind, KindRules};
use crate::json;
use crate::managers::ManagedFields;
use crate::store::Record;
use crate::time::Time;

/// Each holds a second copy of the spec, which would get past the redaction of single fields.
const COPIES_OF_THE_SPEC: [&str; 7] = [
    "kubectl.kubernetes.io/last-applied-configuration",
    "cluster.x-k8s.io/conversion-data",
    "kapp.k14s.io/original",
    "kapp.k14s.io/original-diff",
    "objectset.rio.cattle.io/applied",
    "banzaicloud.com/last-applied",
    "clusterinstance.siteconfig.open-cluster-management.io/last-observed-spec",
];
/// Kubernetes allows 253. This much still fits an index entry.
const MAX_NAME_BYTES: usize = 320;

pub struct Intake {
    redactor: Redactor,
    pub noise: Noise,
}

impl Intake {
    pub fn new(rules: &[KindRules], redaction: &RedactionSettings, noise: &NoiseSettings) -> Self {
        Self { redactor: Redactor::new(rules, redaction), noise: Noise::new(rules, noise) }
    }

    /// Normalises, redacts and indexes an object whose keys are sorted, or says why it cannot be stored.
    pub fn prepare(&self, kind: &Kind, mut object: Value) -> Result<Record, String> {
        clean(&mut object, 0)?;
        let metadata = object.get_mut("metadata").and_then(Value::as_object_mut).ok_or("it has no metadata")?;
        let managed_fields = ManagedFields::read(metadata.shift_remove("managedFields").unwrap_or_default());
        let identity = |key: &str| match metadata.get(key).and_then(Value::as_str).unwrap_or_default() {
            "" => Err(format!("it has no metadata.{key}")),
            text if text.len() > MAX_NAME_BYTES => Err(format!("its metadata.{key} is longer than Kubernetes allows")),
            text if text.contains('/') && key != "uid" => Err(format!("its metadata.{key} has a slash in it")),
            text => Ok(text.to_owned()),
        };
        // The object's word counts, since the catalog's scope may be a guess, or that of another source's CRD.
        let has_namespace = metadata.get("namespace").and_then(Value::as_str).is_some_and(|text| !text.is_empty());
        let namespace = if has_namespace { identity("namespace")? } else { String::new() };
        let (name, uid) = (identity("name")?, identity("uid")?);
        self.redactor.redact(kind, &mut object);
        let metadata = &object["metadata"];
        let created_at = metadata["creationTimestamp"].as_str().and_then(Time::from_rfc3339);
        let (body, index) = (json::to_vec(&object), kind.index(&object));
        self.noise.of(kind).strip(&mut object);
        let (hash, hash_without_noise) = (json::hash(&body), json::hash(&json::to_vec(&object)));
        let body = String::from_utf8(body).map_err(|error| error.to_string())?;
        Ok(Record { namespace, name, uid, created_at, body, hash, hash_without_noise, index, managed_fields })
    }
}

/// Keyed at random in each process, so that no input can be made to collide.
pub(super) fn address_hash(namespace: &str, name: &str) -> u64 {
    static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    HASHER.hash_one((namespace, name))
}

/// Replaces NUL, which PostgreSQL refuses, and drops the copies of the spec, in embedded objects too.
fn clean(value: &mut Value, depth: usize) -> Result<(), String> {
    let without_nul = |text: &str| text.replace('\0', "\u{fffd}");
    match value {
        Value::String(text) if memchr::memchr(0, text.as_bytes()).is_some() => *text = without_nul(text),
        Value::Array(_) | Value::Object(_) if depth >= json::MAX_DEPTH => {
            return Err(format!("it nests deeper than {} levels", json::MAX_DEPTH));
        }
        Value::Array(items) => items.iter_mut().try_for_each(|item| clean(item, depth + 1))?,
        Value::Object(map) => {
            if map.keys().any(|key| key.contains('\0')) {
                *map = std::mem::take(map).into_iter().map(|(key, value)| (without_nul(&key), value)).collect();
            }
            let mut emptied = false;
            for (key, child) in map.iter_mut() {
                if let (true, Value::Object(annotations)) = (key == "annotations", &mut *child) {
                    let dropped = COPIES_OF_THE_SPEC.iter().filter_map(|key| annotations.shift_remove(*key)).count();
                    emptied = dropped > 0 && annotations.is_empty();
                }
                clean(child, depth + 1)?;
            }
            if emptied {
                map.shift_remove("annotations");
            }
        }
        _ => {}
    }
    Ok(())
}
