//! Who made a change, going by `metadata.managedFields`.
//!
//! The API server gives each field that a write adds or alters to the writer, and dates the writer's entry to the
//! second. A field that is removed leaves no trace, unless server-side apply removed it, which dates the entry too.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::time::Time;

/// The API server files fields under these names where it does not know who wrote them.
const STAND_INS: [&str; 2] = ["before-first-apply", "ancient-changes"];
/// The API server allows no longer name.
const MAX_NAME_BYTES: usize = 128;

#[derive(Clone, Debug, Default)]
pub struct ManagedFields(Vec<Entry>);

#[derive(Clone, Debug)]
struct Entry {
    manager: String,
    /// A write to the `scale` subresource has none.
    time: Option<Time>,
    /// Its `fieldsV1`.
    fields: Value,
}

/// How many writes lie between two states of an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    /// As between two events of a watch.
    One,
    /// As between two lists or imports.
    Unknown,
}

impl ManagedFields {
    pub fn read(entries: Value) -> Self {
        let Value::Array(entries) = entries else { return Self::default() };
        let entry = |mut entry: Value| {
            let name = entry["manager"].as_str().unwrap_or_default();
            Entry {
                manager: name[..name.floor_char_boundary(MAX_NAME_BYTES)].into(),
                time: entry["time"].as_str().and_then(Time::from_rfc3339),
                fields: entry.get_mut("fieldsV1").map(Value::take).unwrap_or_default(),
            }
        };
        Self(entries.into_iter().map(entry).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn last_write(&self) -> Option<Time> {
        self.0.iter().filter_map(|entry| entry.time).max()
    }

    /// The manager of a new object, if it has only one.
    pub fn creator(&self) -> Option<&str> {
        sole_manager(&self.0)
    }

    /// The manager of the one write that followed a state whose last write was at `time`, if it came in a later second.
    pub fn writer_after(&self, time: Time) -> Option<&str> {
        sole_manager(self.0.iter().filter(|entry| entry.time > Some(time)))
    }

    /// The manager that owns what differs between two states. These are the managed fields of the later one.
    pub fn owner_of_changes(&self, before: &Value, after: &Value, writes: Writes) -> Option<&str> {
        let mut changes = Changes::default();
        let roots = self.0.iter().map(|entry| &entry.fields).enumerate().collect_vec();
        changes.compare(&without_counters(before), &without_counters(after), &roots);
        let owners = changes.owners.iter().map(|index| &self.0[*index]);
        match writes {
            // An admission webhook can alter a field without taking it from its owner, who then has an older time.
            Writes::One => sole_manager(owners.filter(|entry| entry.time.is_none() || entry.time == self.last_write())),
            Writes::Unknown if changes.has_untraced => None,
            Writes::Unknown => sole_manager(owners),
        }
    }
}

fn sole_manager<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Option<&'a str> {
    let name = entries.into_iter().map(|entry| entry.manager.as_str()).all_equal_value().ok()?;
    Some(name).filter(|name| !name.is_empty() && !STAND_INS.contains(name))
}

/// The API server counts these up by itself.
fn without_counters(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.retain(|key, _| key != "resourceVersion" && key != "generation");
    }
    object
}

/// For each entry that owns a value or something in it: its number, and the part of its fields for that value.
type Owners<'a> = [(usize, &'a Value)];

#[derive(Default)]
struct Changes {
    /// The numbers of the entries that own a new or altered value.
    owners: BTreeSet<usize>,
    /// Whether a value was removed, or one without an owner has changed.
    has_untraced: bool,
}

impl Changes {
    fn compare(&mut self, before: &Value, after: &Value, owners: &Owners) {
        if before == after {
            return;
        }
        let is_owned_in_parts = owners.iter().any(|(_, fields)| parts(fields).next().is_some());
        match after {
            Value::Object(members) if is_owned_in_parts => self.compare_members(before, members, owners),
            Value::Array(items) if is_owned_in_parts => self.compare_items(before, items, owners),
            _ if owners.is_empty() || only_loses_parts(before, after, owners) => self.has_untraced = true,
            _ => self.owners.extend(owners.iter().map(|(entry, _)| entry)),
        }
    }

    fn compare_members(&mut self, before: &Value, members: &Map<String, Value>, owners: &Owners) {
        self.has_untraced |= before.as_object().is_some_and(|old| old.keys().any(|key| !members.contains_key(key)));
        for (key, value) in members {
            let step = format!("f:{key}");
            let owners = owners.iter().filter_map(|(entry, fields)| Some((*entry, fields.get(&step)?)));
            self.compare(&before[key], value, &owners.collect_vec());
        }
    }

    fn compare_items(&mut self, before: &Value, items: &[Value], owners: &Owners) {
        let old_items = before.as_array().map_or(&[][..], Vec::as_slice);
        let mut named = Vec::new();
        for (entry, fields) in owners {
            named.extend(parts(fields).filter_map(|(step, inner)| Some((ItemName::read(step)?, *entry, inner))));
        }
        let mut kept = 0;
        for item in items {
            let own = named.iter().filter(|(name, ..)| name.matches(item)).collect_vec();
            let is_same_item = |old: &&Value| *old == item || own.iter().any(|(name, ..)| name.matches(old));
            let old = old_items.iter().find(is_same_item);
            kept += usize::from(old.is_some());
            let owners = own.iter().map(|(_, entry, inner)| (*entry, *inner)).collect_vec();
            self.compare(old.unwrap_or(&Value::Null), item, &owners);
        }
        self.has_untraced |= kept < old_items.len();
    }
}

/// The members and items that some fields name. `.` stands for the value itself.
fn parts(fields: &Value) -> impl Iterator<Item = (&String, &Value)> {
    fields.as_object().into_iter().flatten().filter(|(step, _)| *step != ".")
}

/// Whether a map has only lost members, or a list with several owners' items all of those. Whoever wrote it while it
/// was empty still owns it then, and need not be who removed them.
fn only_loses_parts(before: &Value, after: &Value, owners: &Owners) -> bool {
    match (before, after) {
        (Value::Object(old), Value::Object(new)) => new.iter().all(|(key, value)| old.get(key) == Some(value)),
        (Value::Array(_), Value::Array(new)) => new.is_empty() || owners.iter().any(|(_, it)| it.get(".").is_some()),
        _ => false,
    }
}

/// How managed fields name an item of a list.
enum ItemName {
    Keys(Map<String, Value>),
    Value(Value),
}

impl ItemName {
    fn read(step: &str) -> Option<Self> {
        match step.split_once(':')? {
            ("k", keys) => serde_json::from_str(keys).ok().map(Self::Keys),
            ("v", value) => serde_json::from_str(value).ok().map(Self::Value),
            _ => None,
        }
    }

    fn matches(&self, item: &Value) -> bool {
        match self {
            Self::Keys(keys) => keys.iter().all(|(key, value)| item.get(key) == Some(value)),
            Self::Value(value) => item == value,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn managed(entries: &[(&str, u8, Value)]) -> ManagedFields {
        let entry = |(manager, second, fields): &(&str, u8, Value)| json!({"manager": manager, "time": format!("2026-01-01T00:00:{second:02}Z"), "fieldsV1": fields});
        ManagedFields::read(entries.iter().map(entry).collect())
    }

    #[test]
    fn two_managers_of_one_list_are_told_apart_within_a_second() {
        let item =
            |name: &str| json!({"f:conditions": {format!("k:{{\"type\":\"{name}\"}}"): {".": {}, "f:status": {}}}});
        let fields = managed(&[("a", 1, item("A")), ("b", 1, item("B"))]);
        let state = |a, b| json!({"conditions": [{"type": "A", "status": a}, {"type": "B", "status": b}]});
        assert_eq!(fields.owner_of_changes(&state(1, 1), &state(1, 2), Writes::One), Some("b"));
        assert_eq!(fields.owner_of_changes(&state(1, 1), &state(2, 1), Writes::Unknown), Some("a"));
        assert_eq!(fields.owner_of_changes(&state(1, 1), &state(2, 2), Writes::Unknown), None);
    }

    #[test]
    fn a_removal_is_not_put_down_to_the_last_writer() {
        let fields = managed(&[("a", 1, json!({"f:spec": {"f:x": {}}, "f:labels": {}}))]);
        let before = json!({"spec": {"x": 1, "y": 1}, "labels": {"z": "1"}});
        for after in [json!({"spec": {"x": 1}, "labels": {"z": "1"}}), json!({"spec": {"x": 1, "y": 1}, "labels": {}})]
        {
            assert_eq!(fields.owner_of_changes(&before, &after, Writes::One), None);
        }
        let with_a_change = json!({"spec": {"x": 2}, "labels": {"z": "1"}});
        assert_eq!(fields.owner_of_changes(&before, &with_a_change, Writes::One), Some("a"));
        assert_eq!(fields.owner_of_changes(&before, &with_a_change, Writes::Unknown), None);
    }

    #[test]
    fn a_field_that_a_webhook_altered_does_not_name_its_old_owner() {
        let fields = managed(&[("old", 1, json!({"f:x": {}})), ("new", 2, json!({"f:y": {}}))]);
        let before = json!({"x": 1, "y": 1});
        assert_eq!(fields.owner_of_changes(&before, &json!({"x": 2, "y": 2}), Writes::One), Some("new"));
        assert_eq!(fields.owner_of_changes(&before, &json!({"x": 2, "y": 1}), Writes::One), None);
    }

    #[test]
    fn malformed_entries_name_nobody() {
        for entries in [json!("x"), json!([1]), json!([{"manager": 7}]), json!([{"manager": "before-first-apply"}])] {
            assert_eq!(ManagedFields::read(entries).creator(), None);
        }
    }
}
