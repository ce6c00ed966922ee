//! Patches: how a revision is stored against an earlier one, its base.
//!
//! A patch has the shape of its document, so the value at a path can be read without rebuilding the rest.
//!
//! | patch | result |
//! |---|---|
//! | an object | the base's members, with these patched; a base that is no object counts as an empty one |
//! | `[null]` | none: the member is removed |
//! | any other list | a list, put together from these pieces |
//! | a string, number, Boolean or null | that value |
//!
//! | piece | items |
//! |---|---|
//! | `[FIRST, COUNT]` | a run of the base's items |
//! | `[POSITION, OBJECT]` | that item of the base, patched |
//! | `[VALUE]` | that value |
//!
//! The SQL function `patched` must give the same results.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use crate::json::Wanted;

/// The patch that makes `new` of `base`.
pub fn between(base: &Value, new: &Value) -> Value {
    match new {
        Value::Object(members) => of_object(base.as_object().unwrap_or(&Map::new()), members),
        Value::Array(items) => of_list(base.as_array().map_or(&[], Vec::as_slice), items),
        plain => plain.clone(),
    }
}

fn of_object(base: &Map<String, Value>, new: &Map<String, Value>) -> Value {
    let mut patch = Map::new();
    for (key, value) in new {
        let old = base.get(key);
        if old != Some(value) {
            patch.insert(key.clone(), between(old.unwrap_or(&Value::Null), value));
        }
    }
    for key in base.keys().filter(|key| !new.contains_key(*key)) {
        patch.insert(key.clone(), removal());
    }
    patch.into()
}

/// An item that the base has is found wherever it has moved, so one that joins or leaves costs a piece or two.
fn of_list(base: &[Value], new: &[Value]) -> Value {
    let mut positions: Option<HashMap<&Value, usize>> = None;
    // The run of the base's items that is being extended. An item is expected at its end.
    let (mut pieces, mut run) = (Vec::new(), 0..0);
    for item in new {
        let expected = base.get(run.end);
        if expected == Some(item) {
            run.end += 1;
            continue;
        }
        if !run.is_empty() {
            pieces.push(json!([run.start, run.len()]));
        }
        let positions = positions.get_or_insert_with(|| base.iter().zip(0..).collect());
        run = match (positions.get(item), expected) {
            (Some(&position), _) => position..position + 1,
            (None, Some(expected)) if expected.is_object() && item.is_object() => {
                pieces.push(json!([run.end, between(expected, item)]));
                run.end + 1..run.end + 1
            }
            (None, _) => {
                pieces.push(json!([item]));
                run.end..run.end
            }
        };
    }
    if !run.is_empty() {
        pieces.push(json!([run.start, run.len()]));
    }
    pieces.into()
}

fn removal() -> Value {
    json!([null])
}

fn is_removal(patch: &Value) -> bool {
    matches!(patch.as_array().map(Vec::as_slice), Some([Value::Null]))
}

/// The part of a patch that applies to a base of which only the wanted parts have been read.
pub fn narrow(patch: &Value, wanted: &Wanted) -> Value {
    match wanted {
        Wanted::All => patch.clone(),
        Wanted::Fields(fields) if patch.is_object() => {
            fields.iter().filter_map(|(key, inner)| Some((key, narrow(patch.get(key)?, inner)))).collect()
        }
        Wanted::Fields(_) => removal(),
    }
}

/// A value that can be looked into without being rebuilt.
#[derive(Clone, Copy, Debug)]
pub enum Patched<'a> {
    Plain(&'a Value),
    Object { base: &'a Value, patch: &'a Map<String, Value> },
    List { base: &'a Value, pieces: &'a [Value] },
}

impl<'a> Patched<'a> {
    pub fn new(base: &'a Value, patch: Option<&'a Value>) -> Self {
        match patch {
            None => Self::Plain(base),
            Some(Value::Object(patch)) => Self::Object { base, patch },
            Some(Value::Array(pieces)) => Self::List { base, pieces },
            Some(plain) => Self::Plain(plain),
        }
    }

    pub fn is_object(self) -> bool {
        matches!(self, Self::Object { .. } | Self::Plain(Value::Object(_)))
    }

    pub fn is_list(self) -> bool {
        matches!(self, Self::List { .. } | Self::Plain(Value::Array(_)))
    }

    /// Whether the two are equal on the face of it. Other patches may give the same value too.
    pub fn is_same_as(self, other: Self) -> bool {
        match (self, other) {
            (Self::Plain(one), Self::Plain(other)) => std::ptr::eq(one, other) || one == other,
            (Self::Object { base, patch }, Self::Object { base: other_base, patch: other_patch }) => {
                std::ptr::eq(base, other_base) && patch == other_patch
            }
            (Self::List { base, pieces }, Self::List { base: other_base, pieces: other_pieces }) => {
                std::ptr::eq(base, other_base) && pieces == other_pieces
            }
            _ => false,
        }
    }

    /// An object's member.
    pub fn get(self, key: &str) -> Option<Self> {
        match self {
            Self::Plain(value) => value.get(key).map(Self::Plain),
            Self::Object { base, patch } => match patch.get(key) {
                None => base.get(key).map(Self::Plain),
                Some(inner) if is_removal(inner) => None,
                Some(inner) => Some(Self::new(&base[key], Some(inner))),
            },
            Self::List { .. } => None,
        }
    }

    /// An object's keys.
    pub fn keys(self) -> BTreeSet<&'a str> {
        let keys_of = |value: &'a Value| value.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        match self {
            Self::Plain(value) => keys_of(value).collect(),
            Self::Object { base, patch } => {
                let all = keys_of(base).chain(patch.keys().map(String::as_str));
                all.filter(|key| !patch.get(*key).is_some_and(is_removal)).collect()
            }
            Self::List { .. } => BTreeSet::new(),
        }
    }

    /// The keys at which two objects may differ, if they have one base: those that either patch has.
    pub fn patched_keys(self, other: Self) -> Option<BTreeSet<&'a str>> {
        let split = |object| match object {
            Self::Plain(base) => Some((base, None)),
            Self::Object { base, patch } => Some((base, Some(patch))),
            Self::List { .. } => None,
        };
        let ((base, patch), (other_base, other_patch)) = (split(self)?, split(other)?);
        let keys = patch.into_iter().chain(other_patch).flat_map(Map::keys).map(String::as_str);
        std::ptr::eq(base, other_base).then(|| keys.collect())
    }

    /// A list's items.
    pub fn items(self) -> Vec<Self> {
        let (base, pieces) = match self {
            Self::Plain(value) => return value.as_array().into_iter().flatten().map(Self::Plain).collect(),
            Self::Object { .. } => return Vec::new(),
            Self::List { base, pieces } => (base, pieces),
        };
        let number = |value: &Value| value.as_u64().unwrap_or_default() as usize;
        let mut items = Vec::new();
        for piece in pieces {
            match piece.get(1) {
                None => items.push(Self::Plain(&piece[0])),
                Some(Value::Object(patch)) => items.push(Self::Object { base: &base[number(&piece[0])], patch }),
                Some(count) => {
                    let run = (number(&piece[0])..).take(number(count));
                    items.extend(run.map(|position| Self::Plain(&base[position])));
                }
            }
        }
        items
    }

    /// Rebuilds it, with its keys sorted as the API server sorts them.
    pub fn to_value(self) -> Value {
        match self {
            Self::Plain(value) => value.clone(),
            Self::Object { .. } => {
                self.keys().into_iter().filter_map(|key| Some((key, self.get(key)?.to_value()))).collect()
            }
            Self::List { .. } => self.items().into_iter().map(Self::to_value).collect(),
        }
    }
}

#[cfg(test)]
pub mod tests {
    use fastrand::Rng;

    use super::*;

    /// From few keys and values, so that two of them have much in common.
    pub fn random_value(random: &mut Rng, depth: usize) -> Value {
        let length = random.usize(..5);
        match random.usize(..if depth == 0 { 5 } else { 9 }) {
            0 => Value::Null,
            1 => random.bool().into(),
            2 => random.u8(..3).into(),
            3 | 4 => ["x", "y", "z"][random.usize(..3)].into(),
            5 | 6 => (0..length).map(|_| random_value(random, depth - 1)).collect(),
            _ => random_object(random, depth - 1),
        }
    }

    pub fn random_object(random: &mut Rng, depth: usize) -> Value {
        let keys = ["0", "a", "b", "name"].into_iter();
        keys.filter_map(|key| if random.bool() { Some((key, random_value(random, depth))) } else { None }).collect()
    }

    fn clusters(states: impl IntoIterator<Item = (usize, &'static str)>) -> Value {
        states.into_iter().map(|(number, state)| json!({"cluster": number, "state": state})).collect()
    }

    #[test]
    fn a_patch_has_only_what_differs() {
        let base = json!({"gone": 1, "kept": {"a": 1}, "status": {"stage": "Installing", "role": "worker"}});
        let new = json!({"kept": {"a": 1}, "status": {"stage": "Done", "role": "worker", "since": null}});
        assert_eq!(between(&base, &new), json!({"gone": [null], "status": {"stage": "Done", "since": null}}));
    }

    #[test]
    fn an_item_that_flips_joins_or_leaves_costs_a_few_pieces() {
        let all = || (0..3500).map(|number| (number, "ok"));
        let flipped = clusters(all().map(|(number, state)| (number, if number == 7 { "bad" } else { state })));
        assert_eq!(between(&clusters(all()), &flipped), json!([[0, 7], [7, {"state": "bad"}], [8, 3492]]));

        let without = clusters(all().filter(|(number, _)| *number != 7));
        assert_eq!(between(&clusters(all()), &without), json!([[0, 7], [8, 3492]]));
        assert_eq!(between(&without, &clusters(all())), json!([[0, 7], [7, {"cluster": 7}], [7, 3492]]));
    }

    #[test]
    fn a_patch_rebuilds_its_value_and_any_part_of_it() {
        let mut random = Rng::with_seed(19);
        for _ in 0..5000 {
            let (base, new) = (random_object(&mut random, 3), random_object(&mut random, 3));
            let patch = between(&base, &new);
            assert_eq!(Patched::new(&base, Some(&patch)).to_value().to_string(), new.to_string(), "{base} {patch}");

            let mut wanted = Wanted::default();
            *wanted.at(["a", "b"]) = Wanted::All;
            let part_of_base = json!({"a": {"b": base["a"]["b"]}});
            let part = Patched::new(&part_of_base, Some(&narrow(&patch, &wanted))).to_value();
            assert_eq!(part["a"]["b"], new["a"]["b"], "{base} {patch}");
        }
    }
}
