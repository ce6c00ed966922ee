//! Where a row keeps the values of its kind's indexed paths, and the database indexes on those.
//!
//! Each table has some typed columns, which a kind's slots take in their order. Reading one costs a tenth of a lookup
//! in jsonb, and the planner has statistics on it. All other values are in `fields`, under their slot's position.

use itertools::Itertools;

use crate::catalog::{Kind, Slot, Type};

/// A text column holds this much of a string, as an index entry is limited to 2,700 bytes. A string of this length
/// or more is also in `fields`, whole.
pub const TEXT_BYTES: usize = 500;

#[derive(Clone, Copy, PartialEq)]
pub enum Family {
    Text,
    Number,
    Flag,
}

impl Family {
    /// Its columns' name before their number, and how many the tables have.
    fn columns(self) -> (&'static str, usize) {
        match self {
            Self::Text => ("text", 16),
            Self::Number => ("number", 8),
            Self::Flag => ("flag", 4),
        }
    }

    fn of(slot: &Slot) -> Option<Self> {
        match slot.value_type {
            Type::String => Some(Self::Text),
            Type::Time | Type::Int32 | Type::Int64 => Some(Self::Number),
            Type::Boolean => Some(Self::Flag),
            Type::Float | Type::IntOrString | Type::Json | Type::Object | Type::List => None,
        }
    }
}

/// The typed column of the slot at a position, if it has one.
pub fn column(kind: &Kind, position: usize) -> Option<(Family, String)> {
    let family = Family::of(&kind.slots[position])?;
    let earlier = kind.slots[..position].iter().filter(|slot| Family::of(slot) == Some(family)).count();
    let (name, count) = family.columns();
    (earlier < count).then(|| (family, format!("{name}{earlier}")))
}

/// A slot's value. `row` is a table's alias with its dot, or empty.
pub fn value(row: &str, kind: &Kind, position: usize) -> String {
    value_with(row, "fields", kind, position)
}

/// The same, with the column that has the row's long strings named.
pub fn value_with(row: &str, long_texts: &str, kind: &Kind, position: usize) -> String {
    let text = format!("({row}fields ->> '{position}')");
    match (column(kind, position), kind.slots[position].value_type) {
        (Some((Family::Text, column)), _) => {
            let (start, whole) = (format!("{row}{column}"), format!("{row}{long_texts} ->> '{position}'"));
            format!("(CASE WHEN octet_length({start}) >= {TEXT_BYTES} THEN {whole} ELSE {start} END COLLATE \"C\")")
        }
        (Some((_, column)), _) => format!("{row}{column}"),
        (None, Type::String) => format!("({text} COLLATE \"C\")"),
        (None, Type::Time | Type::Int32 | Type::Int64 | Type::Float) => format!("{text}::numeric"),
        (None, Type::Boolean) => format!("{text}::boolean"),
        (None, Type::IntOrString | Type::Json | Type::Object | Type::List) => format!("({row}fields -> '{position}')"),
    }
}

/// A slot's value as a database index has it, which for a long string is its start.
pub fn key(row: &str, kind: &Kind, position: usize) -> String {
    match (column(kind, position), kind.slots[position].value_type) {
        (Some((_, column)), _) => format!("{row}{column}"),
        (None, Type::String) => format!("(left({row}fields ->> '{position}', {TEXT_BYTES}) COLLATE \"C\")"),
        (None, _) => value(row, kind, position),
    }
}

/// The name and definition of each database index for a kind's `sorted` paths.
///
/// Missing values come last and ties are broken upwards in both directions, so each direction needs its own. The past
/// has one for each string only: those are what lists are filtered by, and every index costs disk in each revision.
pub fn sorted_indexes(kind: &Kind) -> Vec<(String, String)> {
    let (mut indexes, id) = (Vec::new(), kind.id);
    let scalar = |slot: &Slot| slot.value_type == Type::Float || Family::of(slot).is_some();
    for position in kind.slots.iter().positions(|slot| slot.sorted && scalar(slot)) {
        let key = key("", kind, position);
        // With `bulky`, one value is counted from the index alone.
        for (direction, included) in [("asc", "INCLUDE (bulky) "), ("desc", "")] {
            let definition =
                format!("live (({key}) {direction} NULLS LAST, source, namespace, name) {included}WHERE kind = {id}");
            indexes.push((format!("live_by_slot_{id}_{position}_{direction}"), definition));
        }
        if kind.slots[position].value_type == Type::String {
            let definition =
                format!("revision (({key}), source, namespace, name, valid_to, valid_from) WHERE kind = {id}");
            indexes.push((format!("revision_by_slot_{id}_{position}"), definition));
        }
    }
    indexes
}
