//! Filters as SQL conditions. A condition may be null, which counts as false.

use itertools::Itertools;
use serde_json::Value;

use super::scope::Lookups;
use super::slots::TEXT_BYTES;
use super::value::{amount, typed};
use super::{Builder, Scope, without_nul};
use crate::catalog::{Comparison, Operand, Origin, Path, Type};
use crate::quantity;
use crate::query::{Filter, Test, TextTest};

impl Builder<'_> {
    pub fn filter(&mut self, scope: &Scope, filter: &Filter) -> String {
        self.condition(scope, None, filter)
    }

    /// With `item`, paths start at that jsonb expression.
    fn condition(&mut self, scope: &Scope, item: Option<&str>, filter: &Filter) -> String {
        let mut join = |parts: &[Filter], word, empty: &str| match parts {
            [] => empty.to_owned(),
            _ => format!("({})", parts.iter().map(|part| self.condition(scope, item, part)).join(word)),
        };
        match filter {
            Filter::All(parts) => join(parts, " AND ", "true"),
            Filter::Any(parts) => join(parts, " OR ", "false"),
            Filter::Not(inner) => match self.condition(scope, item, inner) {
                exists if exists.starts_with("EXISTS") => format!("(NOT {exists})"),
                condition => format!("(({condition}) IS NOT TRUE)"),
            },
            Filter::Test(operand, test) => {
                let before = scope.lookups.replace(Lookups::None);
                let test = self.test(scope, item, operand, test);
                let own = match scope.lookups.get() {
                    Lookups::Several if is_one_lookup(operand) => Lookups::One,
                    own => own,
                };
                scope.lookups.set(before.and(own));
                if own == Lookups::None { test } else { likely(&test) }
            }
            Filter::Item { list, keyed, filter } => {
                let slot = members(filter)
                    .filter(|_| item.is_none() && !keyed)
                    .and_then(|members| self.list_slot(scope, &list.0, &members));
                let list = slot.unwrap_or_else(|| {
                    let (holder, rest) =
                        item.map_or_else(|| self.holder(scope, list), |item| (item.into(), list.clone()));
                    self.descend(&holder, &rest)
                });
                if let Some(pattern) = pattern(filter).filter(|_| !keyed) {
                    return likely(&format!("{list} @> {}", self.bind(Value::Array(vec![pattern.into()]))));
                }
                let each = self.alias('e');
                let (items, item) = match keyed {
                    true => (format!("jsonb_each({})", typed(&list, Type::Object)), format!("to_jsonb({each})")),
                    false => (format!("jsonb_array_elements({})", typed(&list, Type::List)), format!("{each}.value")),
                };
                format!("EXISTS (SELECT FROM {items} {each} WHERE {})", self.condition(scope, Some(&item), filter))
            }
            Filter::Related(relation, inner) => {
                let mut rows = self.related(relation, scope, false);
                rows.and(&self.filter(&rows.scope, inner));
                // The planner would join both kinds whole. Looking each row's target up fills a page far sooner.
                if self.stops_early && !names_objects(inner) {
                    return likely(&format!("EXISTS ({} OFFSET 0)", rows.select("")));
                }
                self.volatile = true;
                format!("EXISTS ({})", rows.select(""))
            }
            Filter::Problem { rules, evidence } => self.has_problem(scope, rules, evidence),
            // Values are one a line, and a match must lie inside one.
            Filter::Search(text) if text.contains('\n') => "false".into(),
            Filter::Search(text) => {
                self.volatile = true;
                format!("strpos({}.search, {}) > 0", scope.alias, self.text(text))
            }
        }
    }

    fn test(&mut self, scope: &Scope, item: Option<&str>, operand: &Operand, test: &Test) -> String {
        let value_type = operand.value_type;
        let inner = match (&operand.origin, item) {
            (Origin::Stored(path), Some(item)) => Some((item, path)),
            _ => None,
        };
        if operand.many {
            let values = match inner {
                Some((item, path)) => self.descend_all(item, path),
                None => self.values(scope, &operand.origin),
            };
            let each = self.alias('e');
            let holds = self.holds(&typed(&format!("{each}.value"), value_type), operand, test);
            return format!("EXISTS (SELECT FROM jsonb_array_elements({values}) {each} WHERE {holds})");
        }
        let indexed = match (test, inner) {
            (Test::In(values), None) if !operand.is_quantity() => self.indexed_equality(scope, operand, values),
            _ => None,
        };
        indexed.unwrap_or_else(|| {
            let value = match inner {
                Some((item, path)) => typed(&self.descend(item, path), value_type),
                None => self.value(scope, operand),
            };
            self.holds(&value, operand, test)
        })
    }

    /// That one value of the operand passes a test. Quantities are compared by amount, and all else as written.
    fn holds(&mut self, value: &str, operand: &Operand, test: &Test) -> String {
        let is_amount = |given: &Value| operand.is_quantity() && quantity::amount(given).is_some();
        match test {
            Test::Compare(comparison, given) if is_amount(given) => {
                let given = self.text(&given.to_string());
                format!("{} {} (SELECT as_amount({given}::jsonb))", amount(value), operator(*comparison))
            }
            Test::In(values) if values.iter().any(is_amount) => {
                let given = self.texts(values.iter().filter(|given| is_amount(given)).map(Value::to_string));
                let amounts = format!("ARRAY(SELECT as_amount(unnest({given}::jsonb[])))");
                format!("({} = ANY ({amounts}) OR {})", amount(value), self.compare(value, operand.value_type, test))
            }
            _ => self.compare(value, operand.value_type, test),
        }
    }

    /// An equality in the form that a database index serves, where there is one.
    fn indexed_equality(&mut self, scope: &Scope, operand: &Operand, values: &[Value]) -> Option<String> {
        let Origin::Stored(path) = &operand.origin else { return None };
        if !self.is_indexed(scope) {
            return None;
        }
        if let (Some(["metadata", "labels", key]), Type::String, 1..=8) =
            (path.keys().as_deref(), operand.value_type, values.len())
        {
            // One label is on a few rows and another on nearly all.
            self.volatile = true;
            let mut each = values.iter().map(|value| {
                let label = serde_json::json!({without_nul(key): without_nul(value.as_str().unwrap_or_default())});
                format!("{}.labels @> {}", scope.alias, self.bind(label))
            });
            return Some(format!("({})", each.join(" OR ")));
        }
        let texts = values.iter().map(|value| value.as_str().filter(|text| without_nul(text).len() < TEXT_BYTES));
        let texts = texts.collect::<Option<Vec<_>>>().filter(|_| operand.value_type == Type::String)?;
        let (key, slot) = self.start_of_text(scope, path)?;
        Some(match (&texts[..], slot.sorted) {
            // Its index is the best way to any value, so one plan will do for all.
            ([one], true) => format!("{key} = {}", self.opaque(one, Type::String)),
            _ => self.compare(&key, Type::String, &Test::In(values.to_vec())),
        })
    }

    fn compare(&mut self, value: &str, value_type: Type, test: &Test) -> String {
        let untyped = matches!(value_type, Type::Json | Type::IntOrString);
        // Go leaves out a Boolean that is false.
        let or_false = if value_type == Type::Boolean { format!("coalesce({value}, false)") } else { value.into() };
        match test {
            Test::Exists => format!("{value} IS NOT NULL"),
            Test::In(values) => match (values.as_slice(), value_type) {
                ([Value::Bool(true)], Type::Boolean) => format!("{value} IS TRUE"),
                ([Value::Bool(false)], Type::Boolean) => format!("{value} IS NOT TRUE"),
                ([one], _) => format!("{or_false} = {}", self.literal(one, value_type)),
                (several, _) => {
                    let texts: Vec<_> = several.iter().map(|value| literal_text(value, value_type)).collect();
                    format!("{or_false} = ANY ({})", self.opaque_array(&texts, value_type))
                }
            },
            Test::Compare(comparison, given) => {
                let given_type = match given {
                    Value::Number(_) => Type::Float,
                    Value::Bool(_) => Type::Boolean,
                    _ => Type::String,
                };
                let value = match (untyped, value_type, given_type) {
                    (true, ..) => typed(value, given_type),
                    // A label selector's `<` and `>` read the label as a whole number.
                    (false, Type::String, Type::Float) => {
                        format!("CASE WHEN {value} ~ '^[-+]?[0-9]{{1,18}}$' THEN {value}::numeric END")
                    }
                    _ => or_false,
                };
                format!("{value} {} {}", operator(*comparison), self.literal(given, given_type))
            }
            Test::Text(how, text) => {
                let value = if untyped { typed(value, Type::String) } else { value.into() };
                let (start, end) = (*how == TextTest::StartsWith, *how == TextTest::EndsWith);
                if text.is_ascii() {
                    let literal = text.to_lowercase().replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_");
                    let pattern = format!("{}{literal}{}", if start { "" } else { "%" }, if end { "" } else { "%" });
                    format!("lower({value}) LIKE {}", self.text(&pattern))
                } else {
                    let pattern =
                        format!("{}{}{}", if start { "^" } else { "" }, either_case(text), if end { "$" } else { "" });
                    format!("{value} ~ {}", self.text(&pattern))
                }
            }
        }
    }

    fn literal(&mut self, value: &Value, value_type: Type) -> String {
        match (value, value_type) {
            (Value::String(text), Type::String) => self.text(text),
            _ => self.opaque(&literal_text(value, value_type), value_type),
        }
    }

    /// A value of a type from its text. The subquery has the text converted once, and not for each row. It also hides
    /// the value from the planner, whose plan then suits every value.
    pub(super) fn opaque(&mut self, text: &str, value_type: Type) -> String {
        format!("(SELECT {}::{})", self.text(text), sql_type(&[text], value_type))
    }

    /// The same for an array.
    fn opaque_array(&mut self, texts: &[String], value_type: Type) -> String {
        format!("(SELECT {0}::{1}[])::{1}[]", self.texts(texts), sql_type(texts, value_type))
    }
}

fn operator(comparison: Comparison) -> &'static str {
    if comparison == Comparison::Equal { "=" } else { comparison.symbol() }
}

fn sql_type(texts: &[impl AsRef<str>], value_type: Type) -> &'static str {
    match value_type {
        Type::String => "text",
        Type::Boolean => "boolean",
        Type::IntOrString | Type::Json | Type::Object | Type::List => "jsonb",
        // A `numeric` would have a `bigint` column converted, which no index serves.
        _ if texts.iter().all(|text| text.as_ref().parse::<i64>().is_ok()) => "bigint",
        Type::Time | Type::Int32 | Type::Int64 | Type::Float => "numeric",
    }
}

/// A condition of which the planner expects half the rows to pass. With no statistics it would expect hardly any, and
/// then test every row in order to sort the few, where a walk in order ends as soon as the page is full.
/// It is never null, as a null does not end an `AND` that lies inside an `OR`.
fn likely(condition: &str) -> String {
    format!("CASE WHEN {condition} THEN true ELSE false END")
}

/// Whether a test of the operand looks into the document just once.
fn is_one_lookup(operand: &Operand) -> bool {
    operand.value_type == Type::String && matches!(&operand.origin, Origin::Stored(path) if path.keys().is_some())
}

/// Whether a filter passes only objects of some given names, which are then few.
fn names_objects(filter: &Filter) -> bool {
    match filter {
        Filter::All(parts) => parts.iter().any(names_objects),
        Filter::Test(Operand { origin: Origin::Stored(path), .. }, Test::In(_)) => {
            *path == Path::of(["metadata", "name"])
        }
        _ => false,
    }
}

/// What an item must contain, for a filter that only asks for some of its fields to equal strings.
fn pattern(filter: &Filter) -> Option<serde_json::Map<String, Value>> {
    let parts = if let Filter::All(parts) = filter { parts.as_slice() } else { std::slice::from_ref(filter) };
    let fields = parts.iter().map(|part| match part {
        Filter::Test(Operand { origin: Origin::Stored(path), value_type: Type::String, .. }, Test::In(values)) => {
            match (path.keys()?.as_slice(), values.as_slice()) {
                ([key], [Value::String(text)]) => Some((without_nul(key), without_nul(text).into())),
                _ => None,
            }
        }
        _ => None,
    });
    fields.collect::<Option<serde_json::Map<_, _>>>().filter(|fields| fields.len() == parts.len() && !parts.is_empty())
}

fn literal_text(value: &Value, value_type: Type) -> String {
    match (value, value_type) {
        (Value::String(text), Type::String) => text.clone(),
        _ => as_stored(value).to_string(),
    }
}

fn as_stored(value: &Value) -> Value {
    match value {
        Value::String(text) => without_nul(text).into(),
        Value::Array(items) => items.iter().map(as_stored).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (without_nul(key), as_stored(value))).collect(),
        other => other.clone(),
    }
}

/// A pattern for the text in any case. The server's own case folding knows only ASCII under some locales.
fn either_case(text: &str) -> String {
    let alternatives = |c: char| {
        let cases = [c.to_string(), c.to_lowercase().collect(), c.to_uppercase().collect()].into_iter().unique();
        let mut cases = cases.map(|case| if c.is_ascii_punctuation() { format!("\\{case}") } else { case });
        format!("(?:{})", cases.join("|"))
    };
    text.chars().map(alternatives).collect()
}

/// The fields of a list's item that a filter reads, unless it reads the item as a whole.
fn members(filter: &Filter) -> Option<Vec<&str>> {
    fn first(path: &Path) -> Option<Vec<&str>> {
        Some(vec![path.0.first()?.key()?])
    }
    match filter {
        Filter::All(parts) | Filter::Any(parts) => {
            Some(parts.iter().map(members).collect::<Option<Vec<_>>>()?.concat())
        }
        Filter::Not(inner) => members(inner),
        Filter::Test(Operand { origin: Origin::Stored(path), .. }, _) | Filter::Item { list: path, .. } => first(path),
        Filter::Test(..) | Filter::Related(..) | Filter::Search(_) | Filter::Problem { .. } => None,
    }
}
