//! Where a row keeps the values of its kind's indexed paths, and the database indexes on those.
//!
//! Each table has some typed columns, which a kind's slots take in their order. Reading one costs a tenth of a lookup
//! in jsonb, and the planner has statistics on it. All other values are in `fields`, under their slot's position.

use itertools::Itertools;

use super::fragment::{Alias, Expr, Sql};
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

/// One of the typed columns, such as `text3`.
#[derive(Clone, Copy)]
pub struct TypedColumn {
    pub family: Family,
    number: usize,
}

impl TypedColumn {
    /// That of the slot at a position, if it has one.
    pub fn of(kind: &Kind, position: usize) -> Option<Self> {
        let family = Family::of(&kind.slots[position])?;
        let number = kind.slots[..position].iter().filter(|slot| Family::of(slot) == Some(family)).count();
        if number < family.columns().1 { Some(Self { family, number }) } else { None }
    }

    pub fn name(self) -> String {
        format!("{}{}", self.family.columns().0, self.number)
    }

    fn in_row(self, row: Option<&Alias>) -> Expr {
        expr!("{row}{family}{number}", row = qualifier(row), family = self.family.columns().0, number = self.number)
    }
}

fn qualifier(row: Option<&Alias>) -> Option<Sql> {
    row.map(|row| sql!("{row}.", row))
}

/// A slot's value. `long_texts` is the row's column that has the strings that are too long for their own.
pub(super) fn value(row: &Alias, long_texts: &'static str, kind: &Kind, position: usize) -> Expr {
    match TypedColumn::of(kind, position) {
        Some(column) if column.family == Family::Text => expr!(
            "(CASE WHEN octet_length({start}) >= {most} THEN {row}.{long_texts} ->> '{position}' ELSE {start} END COLLATE \"C\")",
            start = column.in_row(Some(row)),
            most = TEXT_BYTES,
            row,
            long_texts,
            position,
        ),
        Some(column) => column.in_row(Some(row)),
        None => in_fields(Some(row), kind, position),
    }
}

/// The same as text, for the definition of a view whose table is `r`.
pub fn value_in_view(kind: &Kind, position: usize) -> String {
    value(&Alias::named("r"), "fields", kind, position).0.to_text()
}

fn in_fields(row: Option<&Alias>, kind: &Kind, position: usize) -> Expr {
    let row = qualifier(row);
    let text = expr!("({row}fields ->> '{position}')", row, position);
    match kind.slots[position].value_type {
        Type::String => expr!("({text} COLLATE \"C\")", text),
        Type::Time | Type::Int32 | Type::Int64 | Type::Float => expr!("{text}::numeric", text),
        Type::Boolean => expr!("{text}::boolean", text),
        Type::IntOrString | Type::Json | Type::Object | Type::List => {
            expr!("({row}fields -> '{position}')", row, position)
        }
    }
}

/// A slot's value as a database index has it, which for a long string is its start. An index's definition has no `row`.
pub(super) fn key(row: Option<&Alias>, kind: &Kind, position: usize) -> Expr {
    match (TypedColumn::of(kind, position), kind.slots[position].value_type) {
        (Some(column), _) => column.in_row(row),
        (None, Type::String) => {
            expr!(
                "(left({row}fields ->> '{position}', {most}) COLLATE \"C\")",
                row = qualifier(row),
                position,
                most = TEXT_BYTES
            )
        }
        (None, _) => in_fields(row, kind, position),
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
        let key = key(None, kind, position).0.to_text();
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
