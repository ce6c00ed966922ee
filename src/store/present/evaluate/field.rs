//! The operands whose values memory has.

use std::sync::Arc;

use super::Evaluation;
use crate::catalog::{Attribute, Catalog, KindId, Operand, Origin, Path, Relation, Type};
use crate::store::present::object::{Object, Scalar, ScalarRef};
use crate::store::present::state::Sorted;
use crate::store::sql::slots::TypedColumn;

pub(super) enum Field {
    Source,
    Namespace,
    Name,
    Uid,
    CreatedAt,
    ObservedAt,
    DeletedAt,
    Label(String),
    Slot(usize),
    Related(Arc<Relation>, Box<Field>),
    First(Vec<Field>),
    Absent(Box<Field>),
    /// Go leaves out a Boolean that is false.
    OrFalse(Box<Field>),
}

impl Field {
    pub fn of(kind: KindId, operand: &Operand, catalog: &Catalog) -> Option<Self> {
        if operand.many || operand.is_quantity() {
            return None;
        }
        Self::at(kind, &operand.origin, operand.value_type, catalog)
    }

    fn at(kind: KindId, origin: &Origin, value_type: Type, catalog: &Catalog) -> Option<Self> {
        Some(match (origin, value_type) {
            (Origin::Attribute(Attribute::Source), Type::String) => Self::Source,
            (Origin::Attribute(Attribute::ObservedAt), Type::Time) => Self::ObservedAt,
            (Origin::Attribute(Attribute::DeletedAt), Type::Time) => Self::DeletedAt,
            (Origin::Attribute(_), _) => return None,
            (Origin::Stored(path), _) => Self::stored(kind, path, value_type, catalog)?,
            (Origin::Related(relation, inner), _) if super::relations::can_follow(relation, catalog) => {
                Self::Related(relation.clone(), Self::at(relation.target, inner, value_type, catalog)?.into())
            }
            (Origin::Related(..), _) => return None,
            (Origin::First(origins), _) => Self::First(
                origins.iter().map(|origin| Self::at(kind, origin, value_type, catalog)).collect::<Option<_>>()?,
            ),
            (Origin::Absent(operand), _) => Self::Absent(Self::of(kind, operand, catalog)?.into()),
        })
    }

    fn stored(kind: KindId, path: &Path, value_type: Type, catalog: &Catalog) -> Option<Self> {
        Some(match (path.keys().as_deref(), value_type) {
            (Some(["metadata", "name"]), Type::String) => Self::Name,
            (Some(["metadata", "namespace"]), Type::String) => Self::Namespace,
            (Some(["metadata", "uid"]), Type::String) => Self::Uid,
            (Some(["metadata", "creationTimestamp"]), Type::Time) => Self::CreatedAt,
            (keys, _) => {
                let kind = catalog.kind(kind);
                let slot = kind.complete_slots().find(|(_, slot)| slot.path == *path && slot.value_type == value_type);
                match (slot, keys, value_type) {
                    (Some((position, _)), ..) => TypedColumn::of(kind, position).map(|_| Self::Slot(position))?,
                    (None, Some(["metadata", "labels", key]), Type::String) => Self::Label((*key).into()),
                    _ => return None,
                }
            }
        })
    }

    /// The position of the object's own slot that it reads.
    pub fn slot(&self) -> Option<usize> {
        match self {
            Self::Slot(position) => Some(*position),
            Self::OrFalse(inner) | Self::Absent(inner) => inner.slot(),
            _ => None,
        }
    }

    /// What an index on it would be called.
    pub fn as_sorted(&self) -> Option<Sorted> {
        match self {
            Self::Name => Some(Sorted::Name),
            Self::CreatedAt => Some(Sorted::CreatedAt),
            Self::Slot(position) => Some(Sorted::Slot(*position)),
            _ => None,
        }
    }
}

impl<'a> Evaluation<'a> {
    #[inline]
    pub(super) fn value<'o>(&self, field: &Field, object: &'o Object) -> ScalarRef<'o>
    where
        'a: 'o,
    {
        match field {
            Field::Slot(position) => object.slots[*position].borrowed(),
            _ => self.other_value(field, object),
        }
    }

    fn other_value<'o>(&self, field: &Field, object: &'o Object) -> ScalarRef<'o>
    where
        'a: 'o,
    {
        let row = &object.row;
        match field {
            Field::Slot(_) => self.value(field, object),
            Field::Source => Scalar::Text(&row.source),
            Field::Namespace if row.namespace.is_empty() => Scalar::Null,
            Field::Namespace => Scalar::Text(&row.namespace),
            Field::Name => Scalar::Text(&row.name),
            Field::Uid => Scalar::Text(&row.uid),
            Field::CreatedAt => ScalarRef::of_time(object.created_at),
            Field::ObservedAt => Scalar::Integer(row.observed_at.0),
            Field::DeletedAt => ScalarRef::of_time(row.deleted_at()),
            Field::Label(key) => object.label(key).map_or(Scalar::Null, Scalar::Text),
            Field::Related(relation, inner) => {
                self.follow(relation, object).first().map_or(Scalar::Null, |target| self.value(inner, target))
            }
            Field::First(fields) => {
                let mut values = fields.iter().map(|field| self.value(field, object));
                values.find(|value| *value != Scalar::Null).unwrap_or(Scalar::Null)
            }
            Field::Absent(inner) => Scalar::Flag(self.value(inner, object) == Scalar::Null),
            Field::OrFalse(inner) => Scalar::Flag(self.value(inner, object) == Scalar::Flag(true)),
        }
    }
}
