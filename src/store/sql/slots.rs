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

const FAMILIES: [Family; 3] = [Family::Text, Family::Number, Family::Flag];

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

    /// Its place in [`every_column`].
    pub fn place(self) -> usize {
        let earlier = FAMILIES.into_iter().take_while(|family| *family != self.family);
        earlier.map(|family| family.columns().1).sum::<usize>() + self.number
    }

    pub fn name(self) -> String {
        format!("{}{}", self.family.columns().0, self.number)
    }
}

/// All of a row's typed columns, with commas between them.
pub(super) fn every_column(row: &Alias) -> Sql {
    let families = FAMILIES.map(Family::columns);
    let columns = families.into_iter().flat_map(|(family, count)| (0..count).map(move |number| (family, number)));
    Sql::list(columns.map(|(family, number)| sql!("{row}.{family}{number}", row, family, number)))
}

/// Where a row has its slots' values.
pub struct SlotColumns {
    pub(super) row: Alias,
    pub(super) fields: Expr,
    /// Has the strings that are too long for their own column.
    pub(super) long_texts: Expr,
}

impl SlotColumns {
    /// For the definition of a view on `live r`.
    pub fn of_current_view() -> Self {
        Self { row: Alias::named("r"), fields: expr!("r.fields"), long_texts: expr!("r.fields") }
    }

    /// For one on `revision r` and its `shared_values s`. The planner leaves that join out if no column needs it.
    pub fn of_history_view() -> Self {
        let long_texts = expr!("(SELECT fields FROM fleetgraph.shared_values WHERE id = r.shared)");
        Self { row: Alias::named("r"), fields: expr!("s.fields"), long_texts }
    }

    pub(super) fn value(&self, kind: &Kind, position: usize) -> Expr {
        match TypedColumn::of(kind, position) {
            Some(column) if column.family == Family::Text => expr!(
                "(CASE WHEN octet_length({start}) >= {most} THEN {long_texts} ->> '{position}' ELSE {start} END COLLATE \"C\")",
                start = self.typed(column),
                most = TEXT_BYTES,
                long_texts = self.long_texts,
                position,
            ),
            Some(column) => self.typed(column),
            None => self.in_fields(kind, position),
        }
    }

    /// The same as text, for a view's definition.
    pub fn value_in_view(&self, kind: &Kind, position: usize) -> String {
        self.value(kind, position).0.to_text()
    }

    /// A slot's value as a database index has it, which for a long string is its start.
    pub(super) fn key(&self, kind: &Kind, position: usize) -> Expr {
        match (TypedColumn::of(kind, position), kind.slots[position].value_type) {
            (Some(column), _) => self.typed(column),
            (None, Type::String) => expr!(
                "(left({fields} ->> '{position}', {most}) COLLATE \"C\")",
                fields = self.fields,
                position,
                most = TEXT_BYTES
            ),
            (None, _) => self.in_fields(kind, position),
        }
    }

    fn typed(&self, column: TypedColumn) -> Expr {
        expr!("{row}.{family}{number}", row = self.row, family = column.family.columns().0, number = column.number)
    }

    fn in_fields(&self, kind: &Kind, position: usize) -> Expr {
        let text = expr!("({fields} ->> '{position}')", fields = self.fields, position);
        match kind.slots[position].value_type {
            Type::String => expr!("({text} COLLATE \"C\")", text),
            Type::Time | Type::Int32 | Type::Int64 | Type::Float => expr!("{text}::numeric", text),
            Type::Boolean => expr!("{text}::boolean", text),
            Type::IntOrString | Type::Json | Type::Object | Type::List => {
                expr!("({fields} -> '{position}')", fields = self.fields, position)
            }
        }
    }
}

/// The name and definition of each database index for the past of a kind's `sorted` paths. Only text columns have one:
/// those are what lists are filtered by, and every index costs disk in each revision.
pub fn sorted_indexes(kind: &Kind) -> Vec<(String, String)> {
    let (mut indexes, id) = (Vec::new(), kind.id);
    for position in kind.slots.iter().positions(|slot| slot.sorted) {
        if let Some(column) = TypedColumn::of(kind, position).filter(|column| column.family == Family::Text) {
            let key = column.name();
            let definition =
                format!("revision ({key}, source, namespace, name, valid_to, valid_from) WHERE kind = {id}");
            indexes.push((format!("revision_by_slot_{id}_{position}"), definition));
        }
    }
    indexes
}

/// As much of a string as a text column holds.
pub fn start_of(text: &str) -> &str {
    &text[..text.ceil_char_boundary(TEXT_BYTES)]
}
