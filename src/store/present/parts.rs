//! Parts of documents that memory has, as they are the values of slots.

use serde_json::Value;

use super::object::Scalar;
use super::state::State;
use crate::catalog::Kind;
use crate::store::Row;
use crate::store::sql::{Part, inner_parts};

/// Where a kind's objects have some parts.
pub struct PartsInSlots(Vec<Place>);

enum Place {
    Slot(usize),
    /// It is an object if the slots inside it have values.
    Around,
}

impl PartsInSlots {
    /// None unless slots can answer for every part.
    pub fn of(kind: &Kind, parts: &[&Part]) -> Option<Self> {
        let place = |(keys, is_whole): &&Part| match is_whole {
            true => kind.exact_slot(keys).map(Place::Slot),
            false => (!inner_parts(parts, keys).is_empty()).then_some(Place::Around),
        };
        parts.iter().map(place).collect::<Option<_>>().map(Self)
    }

    /// None if a slot is null: the document may then lack the field, or have a value of another type there.
    pub fn read(&self, state: &State, row: &Row) -> Option<Vec<Option<Value>>> {
        let object = state.objects.get(&row.id).filter(|object| object.row.hash == row.hash)?;
        let value = |place: &Place| match place {
            Place::Slot(position) => match object.slots[*position].borrowed() {
                Scalar::Null => None,
                value => Some(Some(value.to_json())),
            },
            Place::Around => Some(Some(Value::Null)),
        };
        self.0.iter().map(value).collect()
    }
}
