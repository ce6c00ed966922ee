//! Orders, and the conditions that resume one from a cursor.

use itertools::Itertools;

use super::filter::sql_type;
use super::value::typed;
use super::{Builder, Clock, Scope};
use crate::catalog::Type;
use crate::query::Order;
use crate::query::cursor::Keys;

/// By each key with missing values last, then by identity.
pub struct Sorting {
    keys: Vec<Key>,
    /// Source, namespace and name, and where a name can have several objects, uid.
    identity: Vec<String>,
}

struct Key {
    value: String,
    sql_type: &'static str,
    descending: bool,
}

impl Sorting {
    pub fn clause(&self, backward: bool) -> String {
        let direction = |descending| if descending == backward { "ASC" } else { "DESC" };
        let nulls = if backward { "FIRST" } else { "LAST" };
        let keys = self.keys.iter().map(|key| format!("{} {} NULLS {nulls}", key.value, direction(key.descending)));
        keys.chain(self.identity.iter().map(|column| format!("{column} {}", direction(false)))).join(", ")
    }

    /// A `text[]` of the keys' values, which with the row's identity make its cursor.
    pub fn values(&self) -> String {
        format!("ARRAY[{}]::text[]", self.keys.iter().map(|key| format!("({})::text", key.value)).join(", "))
    }
}

impl Builder<'_> {
    pub fn sorting(&mut self, scope: &Scope, orders: &[Order]) -> Sorting {
        let mut keys = Vec::new();
        for Order { operand, descending } in orders {
            let key = |value, value_type| Key { value, sql_type: sql_type(value_type), descending: *descending };
            if matches!(operand.value_type, Type::Json | Type::IntOrString) {
                // Of mixed values, each type is sorted among its own.
                let value = self.value(scope, operand);
                keys.extend([Type::Float, Type::String, Type::Boolean].map(|own| key(typed(&value, own), own)));
            } else {
                keys.push(key(
                    self.sort_key(scope, operand).unwrap_or_else(|| self.value(scope, operand)),
                    operand.value_type,
                ));
            }
        }
        let unique_names = matches!(scope.clock, Clock::Live | Clock::At { deleted: None, .. });
        let identity = ["source", "namespace", "name", "uid"][..if unique_names { 3 } else { 4 }].iter();
        Sorting { keys, identity: identity.map(|column| format!("{}.{column}", scope.alias)).collect() }
    }

    /// That a row comes after the cursor's place, or with `backward` before it. None if the cursor has another shape.
    pub fn beyond(&mut self, sorting: &Sorting, cursor: &Keys, backward: bool) -> Option<String> {
        let (values, identity) =
            cursor.split_at_checked(sorting.keys.len()).filter(|(_, identity)| identity.len() == 4)?;
        let identity = identity[..sorting.identity.len()].iter().map(|part| Some(self.text(part.as_deref()?)));
        let identity = identity.collect::<Option<Vec<_>>>()?;
        let mut condition =
            format!("({}) {} ({})", sorting.identity.join(", "), if backward { "<" } else { ">" }, identity.join(", "));
        for (Key { value: key, sql_type, descending }, value) in sorting.keys.iter().zip(values).rev() {
            let value = value.as_deref().map(|value| self.cast(value, sql_type));
            let further = if *descending == backward { ">" } else { "<" };
            condition = match (value, backward) {
                (Some(value), false) => {
                    format!("({key} {further} {value} OR {key} IS NULL OR {key} = {value} AND {condition})")
                }
                (Some(value), true) => {
                    format!("({key} {further}= {value} AND ({key} {further} {value} OR {condition}))")
                }
                (None, false) => format!("({key} IS NULL AND {condition})"),
                (None, true) => format!("({key} IS NOT NULL OR {condition})"),
            };
        }
        Some(condition)
    }
}
