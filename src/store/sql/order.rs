//! Orders, and the conditions that resume one from a cursor.

use itertools::Itertools;

use super::value::{amount, typed};
use super::{Builder, Clock, Scope, slots};
use crate::catalog::{Operand, Origin, Type};
use crate::query::cursor::Keys;
use crate::query::{Order, Selection};
use crate::time::Time;

/// By each key with missing values last, then by identity.
pub struct Sorting {
    keys: Vec<Key>,
    /// Source, namespace and name, and where a name can have several objects, uid.
    identity: Vec<String>,
    /// The namespace that every row is in, if the list has one.
    namespace: Option<String>,
}

struct Key {
    value: String,
    form: Form,
    descending: bool,
}

#[derive(Clone, Copy)]
enum Form {
    /// As [`Builder::value`] gives a value of this type.
    Plain(Type),
    /// The column `name`, which is never null.
    Name,
    /// A `timestamptz` column.
    Instant,
}

impl Sorting {
    pub fn clause(&self, backward: bool) -> String {
        let direction = |descending| if descending == backward { "ASC" } else { "DESC" };
        let keys = self.keys.iter().map(|key| match (key.form, backward) {
            (Form::Name, _) => format!("{} {}", key.value, direction(key.descending)),
            (_, false) => format!("{} {} NULLS LAST", key.value, direction(key.descending)),
            (_, true) => format!("{} {} NULLS FIRST", key.value, direction(key.descending)),
        });
        keys.chain(self.identity.iter().map(|column| format!("{column} {}", direction(false)))).join(", ")
    }

    /// A column of text for each key's value, each after a comma. With the row's identity they make its cursor.
    pub fn values(&self) -> String {
        let column = |key: &Key| match key.form {
            Form::Instant => format!(", micros({})::text", key.value),
            Form::Plain(_) | Form::Name => format!(", ({})::text", key.value),
        };
        self.keys.iter().map(column).collect()
    }
}

impl Builder<'_> {
    pub fn sorting(&mut self, scope: &Scope, selection: &Selection) -> Sorting {
        let mut keys = Vec::new();
        for Order { operand, descending } in &selection.order {
            let key = |(value, form)| Key { value, form, descending: *descending };
            if operand.is_quantity() {
                // What is no quantity comes after all that are.
                let value = self.value(scope, operand);
                let other = format!("CASE WHEN {} IS NULL THEN to_jsonb({value}) END", amount(&value));
                keys.push(key((amount(&value), Form::Plain(Type::Float))));
                keys.extend([Type::String, Type::Boolean].map(|own| key((typed(&other, own), Form::Plain(own)))));
            } else if operand.value_type == Type::Json {
                // Of mixed values, each type is sorted among its own.
                let value = self.value(scope, operand);
                let types = [Type::Float, Type::String, Type::Boolean];
                keys.extend(types.map(|own| key((typed(&value, own), Form::Plain(own)))));
            } else {
                keys.push(key(self
                    .indexed_key(scope, operand)
                    .unwrap_or_else(|| (self.value(scope, operand), Form::Plain(operand.value_type)))));
            }
        }
        let unique_names = scope.clock.has_unique_names();
        let identity = ["source", "namespace", "name", "uid"][..if unique_names { 3 } else { 4 }].iter();
        let identity = identity.map(|column| format!("{}.{column}", scope.alias)).collect();
        Sorting { keys, identity, namespace: selection.namespace.clone() }
    }

    /// Whether a database index has the rows in the order of the first key, or with no key in that of their identity.
    pub fn has_index_for(&self, scope: &Scope, selection: &Selection) -> bool {
        let is_indexed =
            |first: &Order| matches!(scope.clock, Clock::Live) && self.indexed_key(scope, &first.operand).is_some();
        selection.order.first().is_none_or(is_indexed)
    }

    /// The operand as a database index has it, if one does.
    fn indexed_key(&self, scope: &Scope, operand: &Operand) -> Option<(String, Form)> {
        let (Origin::Stored(path), alias) = (&operand.origin, &scope.alias) else { return None };
        match (path.keys().as_deref(), operand.value_type) {
            (Some(["metadata", "name"]), Type::String) => Some((format!("{alias}.name"), Form::Name)),
            (Some(["metadata", "creationTimestamp"]), Type::Time) => {
                Some((format!("{alias}.created_at"), Form::Instant))
            }
            (_, value_type) if value_type == Type::Json || operand.is_quantity() => None,
            (_, value_type) => {
                let (position, _) = self.slot(scope, path, value_type).filter(|(_, slot)| slot.sorted)?;
                let key = slots::key(&format!("{alias}."), self.catalog.kind(scope.kind), position);
                Some((key, Form::Plain(value_type)))
            }
        }
    }

    /// The rows after a cursor's place, or with `backward` before it, as conditions whose matches follow each other.
    /// An index serves each of them, but not all joined by OR. None if the cursor has another shape.
    pub fn beyond(&mut self, sorting: &Sorting, cursor: &Keys, backward: bool) -> Option<Vec<String>> {
        let (values, identity) =
            cursor.split_at_checked(sorting.keys.len()).filter(|(_, identity)| identity.len() == 4)?;
        let identity = identity.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?;
        let mut ranges = self.beyond_identity(sorting, &identity, if backward { "<" } else { ">" });
        for (Key { value: key, form, descending }, value) in sorting.keys.iter().zip(values).rev() {
            if sorting.keys.len() > 1 {
                ranges = vec![any_of(&ranges)];
            }
            let value = match (value.as_deref(), form) {
                (None, _) => None,
                (Some(text), Form::Plain(value_type)) => Some(self.opaque(text, *value_type)),
                (Some(text), Form::Name) => Some(self.opaque(text, Type::String)),
                (Some(text), Form::Instant) => {
                    let time = Time(text.parse().ok()?).clamp(Time::EARLIEST, Time::LATEST);
                    Some(format!("(SELECT {})", self.bind(time)))
                }
            };
            let tie = value.as_ref().map_or_else(|| format!("{key} IS NULL"), |value| format!("{key} = {value}"));
            ranges.iter_mut().for_each(|range| *range = format!("{tie} AND {range}"));
            let further = if *descending == backward { ">" } else { "<" };
            ranges.extend(value.as_ref().map(|value| format!("{key} {further} {value}")));
            match (value, backward, form) {
                (Some(_), false, Form::Plain(_) | Form::Instant) => ranges.push(format!("{key} IS NULL")),
                (None, true, _) => ranges.push(format!("{key} IS NOT NULL")),
                _ => {}
            }
        }
        Some(ranges)
    }

    /// A B-tree starts at a row comparison's place only if no equality is about the same columns.
    fn beyond_identity(&mut self, sorting: &Sorting, cursor: &[&str], further: &str) -> Vec<String> {
        let columns = &sorting.identity;
        let start = if sorting.namespace.as_deref() == Some(cursor[1]) { 2 } else { 1 };
        let values = cursor[start..columns.len()].iter().map(|part| self.opaque(part, Type::String)).join(", ");
        let rest = format!("({}) {further} ({values})", columns[start..].join(", "));
        if self.visibility.sources == [cursor[0]] {
            return vec![rest];
        }
        let (column, source) = (&columns[0], self.opaque(cursor[0], Type::String));
        vec![format!("{column} = {source} AND {rest}"), format!("{column} {further} {source}")]
    }
}

pub fn any_of(conditions: &[String]) -> String {
    format!("({})", conditions.join(" OR "))
}
