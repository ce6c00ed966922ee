//! Orders, and the conditions that resume one from a cursor.

use super::context::Context;
use super::fragment::{Expr, Sql, bind};
use super::scope::{Rows, Scope};
use super::select::{Condition, Select};
use super::value::{amount, hidden_literal, typed};
use crate::catalog::{Operand, Origin, Type};
use crate::query::cursor::Keys;
use crate::query::{Order, Selection};
use crate::time::Time;

/// By each key with missing values last, then by identity.
pub struct Sorting<'a> {
    keys: Vec<SortKey>,
    /// Source, namespace and name, and where a name can have several objects, uid.
    identity: Vec<Expr>,
    /// The sources and the namespace that every row is in.
    sources: &'a [String],
    namespace: Option<&'a str>,
}

struct SortKey {
    value: Expr,
    form: KeyForm,
    descending: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum KeyForm {
    /// As [`Context::value`] gives a value of this type.
    Plain(Type),
    /// The column `name`, which is never null.
    Name,
    /// A `timestamptz` column.
    Instant,
}

/// Which way a list is walked.
#[derive(Clone, Copy, PartialEq)]
pub enum Walk {
    Forward,
    Backward,
}

impl Walk {
    pub fn reversed(self) -> Self {
        if self == Self::Forward { Self::Backward } else { Self::Forward }
    }

    /// The direction in which it meets a key's values, and the operator for those that are still to come.
    fn along(self, descending: bool) -> (&'static str, &'static str) {
        if descending == (self == Self::Backward) { ("ASC", ">") } else { ("DESC", "<") }
    }
}

impl Context<'_> {
    pub(super) fn sorting<'a>(&'a self, scope: &Scope, selection: &'a Selection) -> Sorting<'a> {
        let mut keys = Vec::new();
        for Order { operand, descending } in &selection.order {
            let values = self.sort_values(scope, operand).into_iter();
            keys.extend(values.map(|(value, form)| SortKey { value, form, descending: *descending }));
        }
        let columns = &["source", "namespace", "name", "uid"][..if scope.validity.has_unique_names() { 3 } else { 4 }];
        let identity = columns.iter().map(|&column| expr!("{row}.{column}", row = scope.row, column)).collect();
        Sorting { keys, identity, sources: self.visibility.sources, namespace: selection.namespace.as_deref() }
    }

    fn sort_values(&self, scope: &Scope, operand: &Operand) -> Vec<(Expr, KeyForm)> {
        if let Some(indexed) = self.indexed_key(scope, operand) {
            return vec![indexed];
        }
        let value = self.value(scope, operand);
        let only = |json: &Expr, own: Type| (typed(json, own), KeyForm::Plain(own));
        if operand.is_quantity() {
            // What is no quantity comes after all that are.
            let amount = amount(&value);
            let other = expr!("CASE WHEN {amount} IS NULL THEN to_jsonb({value}) END", amount, value);
            vec![(amount, KeyForm::Plain(Type::Float)), only(&other, Type::String), only(&other, Type::Boolean)]
        } else if operand.value_type == Type::Json {
            // Of mixed values, each type is sorted among its own.
            [Type::Float, Type::String, Type::Boolean].map(|own| only(&value, own)).into()
        } else {
            vec![(value, KeyForm::Plain(operand.value_type))]
        }
    }

    /// The operand as an index in memory has it, if one does.
    fn indexed_key(&self, scope: &Scope, operand: &Operand) -> Option<(Expr, KeyForm)> {
        let (Origin::Stored(path), row) = (&operand.origin, &scope.row) else { return None };
        match (path.keys().as_deref(), operand.value_type) {
            (Some(["metadata", "name"]), Type::String) => Some((expr!("{row}.name", row), KeyForm::Name)),
            (Some(["metadata", "creationTimestamp"]), Type::Time) => {
                Some((expr!("{row}.created_at", row), KeyForm::Instant))
            }
            (_, value_type) if value_type == Type::Json || operand.is_quantity() => None,
            (_, value_type) => {
                let (position, _) = self.slot(scope, path, value_type).filter(|(_, slot)| slot.sorted)?;
                Some((scope.slot_columns().key(self.catalog.kind(scope.kind), position), KeyForm::Plain(value_type)))
            }
        }
    }
}

impl Sorting<'_> {
    pub fn order(&self, walk: Walk) -> Sql {
        let keys = self.keys.iter().map(|key| {
            let nulls = match walk {
                _ if key.form == KeyForm::Name => "",
                Walk::Forward => " NULLS LAST",
                Walk::Backward => " NULLS FIRST",
            };
            sql!("{value} {direction}{nulls}", value = key.value, direction = walk.along(key.descending).0, nulls)
        });
        let (direction, _) = walk.along(false);
        Sql::list(keys.chain(self.identity.iter().map(|column| sql!("{column} {direction}", column, direction))))
    }

    /// A `text[]` with each key's value. With the row's identity they make its cursor.
    pub fn key_texts(&self) -> Expr {
        expr!("ARRAY[{texts}]::text[]", texts = Sql::list(self.keys.iter().map(|key| key.as_text(&key.value))))
    }

    /// Selects all that the cursor of the row at a place has, as one `text[]`. Where names are unique it has no uid,
    /// which no index would give.
    pub fn cursor_of_nth(&self, rows: &Rows, place: usize) -> Select {
        let values = self.keys.iter().map(|key| &key.value).chain(&self.identity);
        let columns = values.enumerate().map(|(number, value)| sql!("{value} AS k{number}", value, number));
        let nth = rows.select(Sql::list(columns)).order_by(self.order(Walk::Forward)).limit(1_usize).offset(place);
        let texts = (0..self.keys.len() + 4).map(|number| match (self.keys.get(number), expr!("k{number}", number)) {
            (Some(key), column) => key.as_text(&column),
            (None, column) if number < self.keys.len() + self.identity.len() => column,
            (None, _) => expr!("''"),
        });
        Select::new(sql!("ARRAY[{texts}]::text[]", texts = Sql::list(texts))).from(sql!("{nth} nth", nth))
    }

    /// The rows that a walk meets after a cursor's place, as ranges whose rows follow each other. An index serves each
    /// of them, but not all joined by OR. None if the cursor has another shape.
    pub fn beyond(&self, cursor: &Keys, walk: Walk) -> Option<Vec<Condition>> {
        let (values, identity) =
            cursor.split_at_checked(self.keys.len()).filter(|(_, identity)| identity.len() == 4)?;
        let identity = identity.iter().map(Option::as_deref).collect::<Option<Vec<_>>>()?;
        let mut ranges = self.beyond_identity(&identity, walk);
        for (key, value) in self.keys.iter().zip(values).rev() {
            if self.keys.len() > 1 {
                ranges = vec![Condition::any(ranges)];
            }
            ranges = key.beyond(value.as_deref(), ranges, walk)?;
        }
        Some(ranges)
    }

    /// A B-tree starts at a row comparison's place only if no equality is about the same columns.
    fn beyond_identity(&self, cursor: &[&str], walk: Walk) -> Vec<Condition> {
        let ((_, further), columns) = (walk.along(false), &self.identity);
        let start = if self.namespace == Some(cursor[1]) { 2 } else { 1 };
        let in_same_source = condition!(
            "({columns}) {further} ({values})",
            columns = Sql::list(&columns[start..]),
            further,
            values = Sql::list(cursor[start..columns.len()].iter().map(|part| hidden_literal(part, Type::String))),
        );
        if self.sources == [cursor[0]] {
            return vec![in_same_source];
        }
        let (column, source) = (&columns[0], hidden_literal(cursor[0], Type::String));
        vec![
            condition!("{column} = {source}", column, source).and(in_same_source),
            condition!("{column} {further} {source}", column, further, source),
        ]
    }
}

impl SortKey {
    fn as_text(&self, value: &Expr) -> Expr {
        match self.form {
            KeyForm::Instant => expr!("micros({value})::text", value),
            KeyForm::Plain(_) | KeyForm::Name => expr!("({value})::text", value),
        }
    }

    /// The ranges beyond the cursor's value of this key, given those among the rows that tie with it.
    fn beyond(&self, cursor: Option<&str>, among_ties: Vec<Condition>, walk: Walk) -> Option<Vec<Condition>> {
        let key = &self.value;
        let ties =
            |is_tie: Condition| among_ties.iter().map(|range| is_tie.clone().and(range.clone())).collect::<Vec<_>>();
        let Some(cursor) = cursor else {
            let mut ranges = ties(condition!("{key} IS NULL", key));
            if walk == Walk::Backward {
                ranges.push(condition!("{key} IS NOT NULL", key));
            }
            return Some(ranges);
        };
        let value = match self.form {
            KeyForm::Plain(value_type) => hidden_literal(cursor, value_type),
            KeyForm::Name => hidden_literal(cursor, Type::String),
            KeyForm::Instant => {
                expr!("(SELECT {time})", time = bind(Time(cursor.parse().ok()?).clamp(Time::EARLIEST, Time::LATEST)))
            }
        };
        let mut ranges = ties(condition!("{key} = {value}", key, value));
        ranges.push(condition!("{key} {further} {value}", key, further = walk.along(self.descending).1, value));
        if walk == Walk::Forward && self.form != KeyForm::Name {
            ranges.push(condition!("{key} IS NULL", key));
        }
        Some(ranges)
    }
}
