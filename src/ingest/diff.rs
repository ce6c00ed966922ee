//! The leaves that differ between two revisions. List items are followed by their key, where they have one.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::noise::Noise;
use crate::catalog::{Comparison, Field, ItemTest, Kind, Path, Shape, Step};

/// Fields that name an item by convention, for lists whose CRD and rules give no key.
const USUAL_KEYS: [&str; 8] = ["type", "name", "id", "key", "uid", "path", "address", "ip"];

#[derive(Clone, Debug, PartialEq, Serialize, async_graphql::SimpleObject, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

pub fn diff(kind: &Kind, noise: &Noise, mut before: Value, mut after: Value) -> Vec<FieldChange> {
    noise.strip(kind, &mut before);
    noise.strip(kind, &mut after);
    let mut differ = Differ { kind, path: Path::default(), changes: Vec::new() };
    differ.compare(Sides { before: Some(&before), after: Some(&after) });
    differ.changes
}

/// One place in both revisions. A side that lacks it is None.
#[derive(Clone, Copy, Default)]
struct Sides<'a> {
    before: Option<&'a Value>,
    after: Option<&'a Value>,
}

impl<'a> Sides<'a> {
    fn present(self) -> impl Iterator<Item = &'a Value> {
        self.before.into_iter().chain(self.after).filter(|side| !side.is_null())
    }

    fn get(self, index: impl serde_json::value::Index + Copy) -> Self {
        Self {
            before: self.before.and_then(|side| side.get(index)),
            after: self.after.and_then(|side| side.get(index)),
        }
    }
}

struct Differ<'a> {
    kind: &'a Kind,
    /// The place that is being compared.
    path: Path,
    changes: Vec<FieldChange>,
}

impl Differ<'_> {
    fn compare(&mut self, sides: Sides) {
        if sides.before == sides.after {
            return;
        }
        let parts = if sides.present().all(Value::is_object) {
            fields(sides)
        } else if sides.present().all(Value::is_array) {
            self.items(sides)
        } else {
            Vec::new()
        };
        if parts.is_empty() {
            self.changes.push(FieldChange {
                path: format!("{:#}", self.path),
                before: sides.before.cloned().unwrap_or_default(),
                after: sides.after.cloned().unwrap_or_default(),
            });
        }
        for (step, part) in parts {
            self.path.0.push(step);
            self.compare(part);
            self.path.0.pop();
        }
    }

    /// Pairs two lists' items by the first key that is unique in both, or else by position.
    fn items<'v>(&self, lists: Sides<'v>) -> Vec<(Step, Sides<'v>)> {
        let from_crd = self.declared_field().map(|field| &field.list_keys);
        let from_rules = self.kind.list_keys.iter().filter(|(list, _)| is_same_list(list, &self.path));
        let declared = from_crd.into_iter().chain(from_rules.map(|(_, keys)| keys)).cloned();
        let usual = USUAL_KEYS.map(|key| vec![key.to_owned()]);
        declared.chain(usual).find_map(|keys| by_key(lists, &keys)).unwrap_or_else(|| by_position(lists))
    }

    /// The schema's field at the current path.
    fn declared_field(&self) -> Option<&Field> {
        let (first, rest) = self.path.0.split_first()?;
        let mut field = self.kind.body.by_key(first.key()?)?;
        let mut shape = &field.shape;
        for step in rest {
            shape = match shape {
                Shape::Object(object) => {
                    field = object.by_key(step.key()?)?;
                    &field.shape
                }
                Shape::List(inner) | Shape::Map { value: inner, .. } => inner,
                Shape::Leaf(_) | Shape::StringMap => return None,
            };
        }
        Some(field)
    }
}

/// Whether a rule's path, in which `[*]` stands for any item, leads to the list at `path`.
fn is_same_list(ruled: &Path, path: &Path) -> bool {
    let is_same = |(ruled, step): (&Step, &Step)| ruled == step || matches!(ruled, Step::Items | Step::Values);
    ruled.0.len() == path.0.len() && ruled.0.iter().zip(&path.0).all(is_same)
}

fn fields(objects: Sides<'_>) -> Vec<(Step, Sides<'_>)> {
    let keys: BTreeSet<_> = objects.present().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
    keys.into_iter().map(|key| (Step::Key(key.clone()), objects.get(key))).collect()
}

fn by_position(lists: Sides<'_>) -> Vec<(Step, Sides<'_>)> {
    let length = lists.present().filter_map(Value::as_array).map(Vec::len).max().unwrap_or_default();
    (0..length).map(|index| (Step::Index(index as i32), lists.get(index))).collect()
}

/// Pairs the items of two lists by their values at `keys`. None if an item lacks a key, or two in one list are alike.
fn by_key<'a>(lists: Sides<'a>, keys: &[String]) -> Option<Vec<(Step, Sides<'a>)>> {
    let items = |list: Option<&'a Value>| list.and_then(Value::as_array).into_iter().flatten();
    // A key that no item has, such as a port's `protocol` before the server defaults it, is ignored.
    let is_used = |key: &&String| items(lists.before).chain(items(lists.after)).any(|item| key_of(item, key).is_some());
    let keys = keys.iter().filter(is_used).collect_vec();
    if keys.is_empty() {
        return None;
    }
    let step_to = |item| Some(Step::Match(keys.iter().map(|key| key_of(item, key)).collect::<Option<_>>()?));
    let mut pairs: IndexMap<Step, Sides> = IndexMap::new();
    for item in items(lists.before) {
        if pairs.entry(step_to(item)?).or_default().before.replace(item).is_some() {
            return None;
        }
    }
    for item in items(lists.after) {
        if pairs.entry(step_to(item)?).or_default().after.replace(item).is_some() {
            return None;
        }
    }
    Some(pairs.into_iter().collect())
}

/// The test that finds an item by a key, which may have dots to reach into the item.
fn key_of(item: &Value, key: &str) -> Option<ItemTest> {
    let value = key.split('.').try_fold(item, |parent, part| parent.get(part))?;
    if !(value.is_string() || value.is_number() || value.is_boolean()) {
        return None;
    }
    let field = key.split('.').map(String::from).collect();
    Some(ItemTest { field, comparison: Some((Comparison::Equal, value.clone())) })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::{Catalog, Draft, Offer};
    use crate::ingest::NoiseSettings;

    fn changes(kind: &Kind, before: &Value, after: &Value) -> Vec<FieldChange> {
        diff(kind, &Noise::new(&[], &NoiseSettings::default()), before.clone(), after.clone())
    }

    fn lines(kind: &Kind, before: Value, after: Value) -> Vec<String> {
        let line = |change: &FieldChange| format!("{} {} {}", change.path, change.before, change.after);
        changes(kind, &before, &after).iter().map(line).collect()
    }

    #[test]
    fn a_diff_has_leaves_and_no_noise() {
        let before =
            json!({"metadata": {"resourceVersion": "1"}, "spec": {"a": 1, "list": [1, 2], "gone": {"x": true}}});
        let after = json!({"metadata": {"resourceVersion": "2", "labels": {"a.b/c": "d"}}, "spec": {"a": [1], "list": [1], "new": {}}});
        let expected = [
            r#"metadata.labels['a.b/c'] null "d""#,
            "spec.a 1 [1]",
            "spec.gone.x true null",
            "spec.list[1] 2 null",
            "spec.new null {}",
        ];
        assert_eq!(lines(Catalog::builtin().named("Agent").unwrap(), before, after), expected);
    }

    #[test]
    fn a_cluster_that_joins_a_policy_is_one_item() {
        let policy = |names: &[&str]| {
            let entries: Value = names.iter().map(|name| json!({"clustername": name})).collect();
            json!({"status": {"status": entries}})
        };
        let found = lines(Catalog::builtin().named("Policy").unwrap(), policy(&["b", "c"]), policy(&["a", "b", "c"]));
        assert_eq!(found, [r#"status.status[?(@.clustername=="a")].clustername null "a""#]);
    }

    #[test]
    fn a_crds_keys_come_before_the_usual_ones() {
        let ports = json!({"type": "array", "x-kubernetes-list-map-keys": ["port", "protocol"]});
        let version =
            json!({"name": "v1", "served": true, "schema": {"openAPIV3Schema": {"properties": {"ports": ports}}}});
        let names = json!({"kind": "Door", "plural": "doors"});
        let crd = json!({"spec": {"group": "example.com", "names": names, "versions": [version]}});
        let builtin = Catalog::builtin();
        let mut draft = Draft::new(&builtin, &[]);
        draft.add(Offer::from_crd(&crd).unwrap());
        let door = |name| json!({"ports": [{"port": 53, "protocol": "TCP", "name": "a"}, {"port": 53, "protocol": "UDP", "name": name}]});
        let found = lines(draft.finish().unwrap().named("Door").unwrap(), door("b"), door("c"));
        assert_eq!(found, [r#"ports[?(@.port==53 && @.protocol=="UDP")].name "b" "c""#]);
    }

    #[test]
    fn every_path_of_a_diff_reads_its_own_values() {
        let (catalog, mut random) = (Catalog::builtin(), fastrand::Rng::with_seed(15));
        let mut object = || {
            let length = random.usize(..4);
            let names = ["A", "B", "say \"C\"", "d\\e", "]"];
            let item = |_| json!({"type": names[random.usize(..names.len())], "status": random.bool()});
            json!({"status": {"conditions": (0..length).map(item).collect::<Value>(), "role": "worker"}})
        };
        for _ in 0..300 {
            let (before, after) = (object(), object());
            for change in changes(catalog.named("Agent").unwrap(), &before, &after) {
                let path: Path = change.path.parse().unwrap();
                assert_eq!((path.read(&before), path.read(&after)), (change.before, change.after), "{path}");
            }
        }
    }
}
