//! The leaves that differ between two revisions. List items are followed by their key, where they have one.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use super::noise::{Noise, NoiseInside};
use crate::catalog::{Comparison, Field, ItemTest, Kind, Path, Shape, Step};
use crate::patch::Patched;

/// Fields that name an item by convention, for lists whose CRD and rules give no key.
const USUAL_KEYS: [&str; 8] = ["type", "name", "id", "key", "uid", "path", "address", "ip"];

#[derive(Clone, Debug, PartialEq, Serialize, async_graphql::SimpleObject, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FieldChange {
    pub path: String,
    pub before: Value,
    pub after: Value,
}

impl FieldChange {
    /// Whether it only counts the changes to the object's spec, or those that a controller has seen.
    pub fn is_generation(&self) -> bool {
        self.path == "metadata.generation" || self.path.ends_with(".observedGeneration")
    }
}

pub fn diff(kind: &Kind, noise: &Noise, before: Patched, after: Patched) -> Vec<FieldChange> {
    let mut differ = Differ { kind, path: Path::default(), changes: Vec::new() };
    differ.compare(Sides { before: Some(before), after: Some(after) }, &noise.of(kind));
    differ.changes
}

/// One place in both revisions. A side that lacks it is None.
#[derive(Clone, Copy)]
struct Sides<T> {
    before: Option<T>,
    after: Option<T>,
}

impl<T> Sides<T> {
    const NONE: Self = Self { before: None, after: None };

    fn and_then<U>(self, read: impl Fn(T) -> Option<U>) -> Sides<U> {
        Sides { before: self.before.and_then(&read), after: self.after.and_then(&read) }
    }

    fn each(self) -> impl Iterator<Item = T> {
        self.before.into_iter().chain(self.after)
    }
}

impl Sides<Patched<'_>> {
    fn are_same(self) -> bool {
        self.before.zip(self.after).is_some_and(|(before, after)| before.is_same_as(after))
    }

    fn without(self, noise: &NoiseInside) -> Sides<Value> {
        self.and_then(|side| {
            let mut value = side.to_value();
            noise.strip(&mut value);
            Some(value)
        })
    }
}

/// An item, with its place in a list of some length.
#[derive(Clone, Copy)]
struct Item<'a> {
    value: Patched<'a>,
    index: usize,
    length: usize,
}

impl Item<'_> {
    fn is_selected_by(self, step: &Step) -> bool {
        *step == Step::Items || step.selects(self.index, self.length, &self.value.to_value())
    }
}

impl<'a> Sides<Item<'a>> {
    fn values(self) -> Sides<Patched<'a>> {
        self.and_then(|item| Some(item.value))
    }
}

struct Differ<'a> {
    kind: &'a Kind,
    /// The place that is being compared.
    path: Path,
    changes: Vec<FieldChange>,
}

impl Differ<'_> {
    fn compare(&mut self, sides: Sides<Patched>, noise: &NoiseInside) {
        if noise.is_whole_value() || sides.are_same() {
            return;
        }
        if noise.is_order() {
            let Sides { before, after } = sides.without(noise);
            let sorted = Sides { before: before.as_ref(), after: after.as_ref() };
            return self.compare(sorted.and_then(|side| Some(Patched::Plain(side))), &NoiseInside::default());
        }
        let present = || sides.each().filter(|side| !matches!(side, Patched::Plain(Value::Null)));
        let patched_keys = sides.before.zip(sides.after).and_then(|(before, after)| before.patched_keys(after));
        let keys = patched_keys.unwrap_or_else(|| present().map(Patched::keys).concat());
        let [before, after] = [sides.before, sides.after].map(items_of);
        if present().all(Patched::is_object) && !keys.is_empty() {
            for key in keys {
                let noise = noise.after(|step| step.selects_member(key));
                self.compare_at(Step::Key(key.into()), sides.and_then(|side| side.get(key)), &noise);
            }
        } else if present().all(Patched::is_list) && !(before.is_empty() && after.is_empty()) {
            for (step, pair) in self.differing_items(&before, &after) {
                let noise = noise.after(|step| pair.each().any(|item| item.is_selected_by(step)));
                self.compare_at(step, pair.values(), &noise);
            }
        } else {
            let Sides { before, after } = sides.without(noise);
            if before != after {
                let (before, after) = (before.unwrap_or_default(), after.unwrap_or_default());
                self.changes.push(FieldChange { path: format!("{:#}", self.path), before, after });
            }
        }
    }

    fn compare_at(&mut self, step: Step, sides: Sides<Patched>, noise: &NoiseInside) {
        self.path.0.push(step);
        self.compare(sides, noise);
        self.path.0.pop();
    }

    /// Pairs two lists' items by the first key that is unique in both, or else by position.
    fn differing_items<'v>(&self, before: &[Item<'v>], after: &[Item<'v>]) -> Vec<(Step, Sides<Item<'v>>)> {
        let from_crd = self.declared_field().map(|field| &field.list_keys);
        let from_rules = self.kind.list_keys.iter().filter(|(list, _)| is_same_list(list, &self.path));
        let declared = from_crd.into_iter().chain(from_rules.map(|(_, keys)| keys)).cloned();
        let usual = USUAL_KEYS.map(|key| vec![key.to_owned()]);
        let keyed = declared.chain(usual).find_map(|keys| by_key(before, after, &keys));
        keyed.unwrap_or_else(|| by_position(before, after))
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

fn items_of(list: Option<Patched<'_>>) -> Vec<Item<'_>> {
    let values = list.map(Patched::items).unwrap_or_default();
    values.iter().enumerate().map(|(index, &value)| Item { value, index, length: values.len() }).collect()
}

fn by_position<'a>(before: &[Item<'a>], after: &[Item<'a>]) -> Vec<(Step, Sides<Item<'a>>)> {
    let pair = |index| Sides { before: before.get(index).copied(), after: after.get(index).copied() };
    let differing = (0..before.len().max(after.len())).filter(|&index| !pair(index).values().are_same());
    differing.map(|index| (Step::Index(index as i32), pair(index))).collect()
}

/// Pairs the items of two lists by their values at `keys`, which may have dots to reach into an item. None if an item
/// lacks a key, or two in one list are alike.
fn by_key<'a>(before: &[Item<'a>], after: &[Item<'a>], keys: &[String]) -> Option<Vec<(Step, Sides<Item<'a>>)>> {
    // A key that no item has, such as a port's `protocol` before the server defaults it, is ignored.
    let is_used = |field: &Vec<&str>| before.iter().chain(after).any(|item| key_at(item, field).is_some());
    let fields = keys.iter().map(|key| key.split('.').collect_vec()).filter(is_used).collect_vec();
    if fields.is_empty() {
        return None;
    }
    let key_of = |item| fields.iter().map(|field| key_at(item, field)).collect::<Option<Vec<_>>>();
    let mut pairs: IndexMap<Vec<&Value>, Sides<Item>> = IndexMap::with_capacity(before.len());
    for item in before {
        if pairs.entry(key_of(item)?).or_insert(Sides::NONE).before.replace(*item).is_some() {
            return None;
        }
    }
    let mut next_place = 0;
    for item in after {
        // Most items are as they were, right after the one before, and need no lookup.
        let place = match before.get(next_place) {
            Some(old) if old.value.is_same_as(item.value) => next_place,
            _ => {
                let entry = pairs.entry(key_of(item)?);
                let place = entry.index();
                entry.or_insert(Sides::NONE);
                place
            }
        };
        if pairs[place].after.replace(*item).is_some() {
            return None;
        }
        next_place = place + 1;
    }
    let test = |(field, value): (&Vec<&str>, &Value)| ItemTest {
        field: field.iter().map(|key| key.to_string()).collect(),
        comparison: Some((Comparison::Equal, value.clone())),
    };
    let differing = pairs.into_iter().filter(|(_, pair)| !pair.values().are_same());
    Some(differing.map(|(key, pair)| (Step::Match(fields.iter().zip(key).map(test).collect()), pair)).collect())
}

fn key_at<'a>(item: &Item<'a>, field: &[&str]) -> Option<&'a Value> {
    match field.iter().try_fold(item.value, |parent, key| parent.get(key))? {
        Patched::Plain(value @ (Value::String(_) | Value::Number(_) | Value::Bool(_))) => Some(value),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::catalog::{Catalog, Draft, Offer};
    use crate::ingest::NoiseSettings;
    use crate::patch;
    use crate::patch::tests::random_object;

    fn changes(kind: &Kind, before: &Value, after: &Value) -> Vec<FieldChange> {
        diff(kind, &Noise::new(&[], &NoiseSettings::default()), Patched::Plain(before), Patched::Plain(after))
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
    fn patches_differ_as_their_documents_do() {
        let (catalog, mut random) = (Catalog::builtin(), fastrand::Rng::with_seed(19));
        let kind = catalog.named("Agent").unwrap();
        let paths = ["a.b", "b[*].a", "a[?(@.name==\"x\")].0"].map(|path| path.parse().unwrap()).into();
        let noise = Noise::new(&[], &NoiseSettings { defaults: true, paths });
        for _ in 0..3000 {
            let [base, before, after] = [(); 3].map(|()| random_object(&mut random, 3));
            let patches = [&before, &after].map(|side| patch::between(&base, side));
            let [patched_before, patched_after] = patches.each_ref().map(|patch| Patched::new(&base, Some(patch)));
            assert_eq!(
                diff(kind, &noise, patched_before, patched_after),
                diff(kind, &noise, Patched::Plain(&before), Patched::Plain(&after)),
            );
        }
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
