//! Filters as SQL conditions.

use itertools::Itertools;
use serde_json::Value;

use super::context::Context;
use super::fragment::{Alias, Expr, Lookups, ToSql, bind, text, texts, without_nul};
use super::scope::{Rows, Scope};
use super::select::{Condition, Select};
use super::slots::TEXT_BYTES;
use super::value::{all_at, amount, first_at, hidden_literal, hidden_literals, typed};
use crate::catalog::{Comparison, Operand, Origin, Path, Relation, Type};
use crate::quantity;
use crate::query::{Filter, Selection, Test, TextTest};

/// A longer list of strings in an `in` is worth a plan of its own.
const MAX_SEARCHED_VALUES: usize = 32;

/// Where a filter's paths start.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Object,
    /// A list's item, as jsonb.
    Item(&'a Expr),
}

impl Context<'_> {
    /// Keeps the rows that a selection's namespaces and name match.
    pub(super) fn with_address(&self, mut rows: Rows, selection: &Selection) -> Rows {
        let row = rows.scope.row.clone();
        for (column, value) in [("namespace", &selection.namespace), ("name", &selection.name)] {
            if let Some(value) = value {
                rows = rows.and(condition!("{row}.{column} = {value}", row, column, value = text(value)));
            }
        }
        if let Some(namespaces) = &selection.namespaces {
            rows = rows.and(condition!("{row}.namespace = ANY ({namespaces})", row, namespaces = texts(namespaces)));
        }
        rows
    }

    /// Keeps the rows that pass a filter.
    pub(super) fn passing(&self, rows: Rows, filter: &Filter) -> Rows {
        let passes = self.filter(&rows.scope, filter);
        rows.and(passes)
    }

    pub(super) fn filter(&self, scope: &Scope, filter: &Filter) -> Condition {
        self.condition(scope, Subject::Object, filter)
    }

    /// That some labels pass a label selector's filter, whatever kind they are of.
    pub(super) fn has_labels(&self, scope: &Scope, labels: &Expr, filter: &Filter) -> Condition {
        let object = expr!("jsonb_build_object('metadata', jsonb_build_object('labels', {labels}))", labels);
        self.condition(scope, Subject::Item(&object), filter)
    }

    fn condition(&self, scope: &Scope, subject: Subject, filter: &Filter) -> Condition {
        match filter {
            Filter::All(parts) => Condition::all(parts.iter().map(|part| self.condition(scope, subject, part))),
            Filter::Any(parts) => Condition::any(parts.iter().map(|part| self.condition(scope, subject, part))),
            Filter::Not(inner) => self.condition(scope, subject, inner).negated(),
            Filter::Test(operand, test) => {
                let passes = self.test(scope, subject, operand, test);
                // The planner has no statistics on documents.
                if passes.to_sql().lookups_into(&scope.row) == Lookups::None {
                    passes
                } else {
                    passes.with_half_selectivity()
                }
            }
            Filter::Item { list, keyed: false, filter } => self.some_item(scope, subject, list, filter),
            Filter::Item { list, keyed: true, filter } => self.some_entry(scope, subject, list, filter),
            Filter::Related(relation, inner) => self.some_related(scope, relation, inner),
            Filter::Problem { rules, evidence } => self.has_problem(scope, rules, evidence),
            // Values are one a line, and a match must lie inside one.
            Filter::Search(words) if words.contains('\n') => Condition::False,
            Filter::Search(words) => {
                condition!("strpos({search}, {words}) > 0", search = scope.search_text(), words = text(words))
                    .with_custom_plan()
            }
        }
    }

    fn json_at(&self, scope: &Scope, subject: Subject, path: &Path) -> Expr {
        match subject {
            Subject::Item(item) => first_at(item, path),
            Subject::Object => {
                let (holder, rest) = self.holder(scope, path);
                first_at(&holder, &rest)
            }
        }
    }

    fn some_item(&self, scope: &Scope, subject: Subject, path: &Path, filter: &Filter) -> Condition {
        let slot = match (subject, members(filter)) {
            (Subject::Object, Some(members)) => self.list_slot(scope, &path.0, &members),
            _ => None,
        };
        let list = slot.unwrap_or_else(|| self.json_at(scope, subject, path));
        if let Some(pattern) = pattern(filter) {
            return condition!("{list} @> {items}", list, items = bind(Value::Array(vec![pattern.into()])))
                .with_half_selectivity();
        }
        some_element(&typed(&list, Type::List), |item| self.condition(scope, Subject::Item(item), filter))
    }

    /// That some `{key, value}` of a map passes.
    fn some_entry(&self, scope: &Scope, subject: Subject, path: &Path, filter: &Filter) -> Condition {
        let (map, entry) = (typed(&self.json_at(scope, subject, path), Type::Object), Alias::new("e"));
        let passes = self.condition(scope, Subject::Item(&expr!("to_jsonb({entry})", entry)), filter);
        Select::new("").from(sql!("jsonb_each({map}) {entry}", map, entry)).filter(passes).exists()
    }

    fn some_related(&self, scope: &Scope, relation: &Relation, filter: &Filter) -> Condition {
        let targets = self.passing(self.related(relation, scope), filter).select("");
        if scope.stops_early && !names_objects(filter) {
            // The planner would join both kinds whole. Looking each row's target up fills a page far sooner.
            targets.behind_barrier().exists().with_half_selectivity()
        } else {
            targets.exists().with_custom_plan()
        }
    }

    fn test(&self, scope: &Scope, subject: Subject, operand: &Operand, test: &Test) -> Condition {
        let holds_as_json = |json: &Expr| holds(&typed(json, operand.value_type), operand, test);
        match (subject, &operand.origin) {
            (Subject::Item(item), Origin::Stored(path)) if operand.many => {
                some_element(&all_at(item, path), holds_as_json)
            }
            (Subject::Item(item), Origin::Stored(path)) => holds_as_json(&first_at(item, path)),
            _ if operand.many => some_element(&self.values(scope, &operand.origin), holds_as_json),
            _ => {
                let indexed = self.indexed_equality(scope, operand, test);
                indexed.unwrap_or_else(|| holds(&self.value(scope, operand), operand, test))
            }
        }
    }

    /// An equality of strings in the form that a database index serves, where there is one.
    fn indexed_equality(&self, scope: &Scope, operand: &Operand, test: &Test) -> Option<Condition> {
        let (Origin::Stored(path), Type::String, Test::In(values)) = (&operand.origin, operand.value_type, test) else {
            return None;
        };
        if operand.is_quantity() || !self.is_indexed(scope) {
            return None;
        }
        if let (Some(["metadata", "labels", key]), 1..=8) = (path.keys().as_deref(), values.len()) {
            return Some(Condition::any(values.iter().map(|value| {
                let label = serde_json::json!({without_nul(key): without_nul(value.as_str().unwrap_or_default())});
                // One label is on a few rows and another on nearly all.
                condition!("{labels} @> {label}", labels = scope.labels(), label = bind(label)).with_custom_plan()
            })));
        }
        // The index has only the start of a long string.
        let short = values.iter().map(|value| value.as_str().filter(|text| without_nul(text).len() < TEXT_BYTES));
        let short = short.collect::<Option<Vec<_>>>()?;
        let (position, slot) = self.slot(scope, path, Type::String)?;
        let key = scope.slot_columns().key(self.catalog.kind(scope.kind), position);
        Some(match short[..] {
            // Its index is the best way to any value, so one plan will do for all.
            [one] if slot.sorted => condition!("{key} = {one}", key, one = hidden_literal(one, Type::String)),
            _ => is_among(&key, Type::String, values),
        })
    }
}

fn some_element(array: &Expr, passes: impl FnOnce(&Expr) -> Condition) -> Condition {
    let element = Alias::new("e");
    let elements = sql!("jsonb_array_elements({array}) {element}", array, element);
    Select::new("").from(elements).filter(passes(&expr!("{element}.value", element))).exists()
}

/// That one value of the operand passes a test. Quantities are compared by amount, and all else as written.
fn holds(value: &Expr, operand: &Operand, test: &Test) -> Condition {
    let is_amount = |given: &Value| operand.is_quantity() && quantity::amount(given).is_some();
    match test {
        Test::Exists => condition!("{value} IS NOT NULL", value),
        Test::In(values) if values.iter().any(is_amount) => {
            let given = texts(values.iter().filter(|given| is_amount(given)).map(Value::to_string));
            condition!(
                "{amount} = ANY (ARRAY(SELECT as_amount(unnest({given}::jsonb[]))))",
                amount = amount(value),
                given
            )
            .or(is_among(value, operand.value_type, values))
        }
        Test::In(values) => is_among(value, operand.value_type, values),
        Test::Compare(comparison, given) if is_amount(given) => condition!(
            "{amount} {operator} (SELECT as_amount({given}::jsonb))",
            amount = amount(value),
            operator = operator(*comparison),
            given = text(&given.to_string()),
        ),
        Test::Compare(comparison, given) => compares(value, operand.value_type, *comparison, given),
        Test::Text(how, words) if is_untyped(operand.value_type) => has_text(&typed(value, Type::String), *how, words),
        Test::Text(how, words) => has_text(value, *how, words),
    }
}

fn is_untyped(value_type: Type) -> bool {
    matches!(value_type, Type::Json | Type::IntOrString)
}

/// Go leaves out a Boolean that is false.
fn or_false(value: &Expr, value_type: Type) -> Expr {
    if value_type == Type::Boolean { expr!("coalesce({value}, false)", value) } else { value.clone() }
}

fn is_among(value: &Expr, value_type: Type, values: &[Value]) -> Condition {
    match (values, value_type) {
        ([Value::Bool(true)], Type::Boolean) => condition!("{value} IS TRUE", value),
        ([Value::Bool(false)], Type::Boolean) => condition!("{value} IS NOT TRUE", value),
        ([one], _) => {
            condition!("{value} = {one}", value = or_false(value, value_type), one = literal(one, value_type))
        }
        // The server hashes an array that it can see, and searches a hidden one item by item.
        (many, Type::String) if many.len() > MAX_SEARCHED_VALUES => {
            let all = texts(many.iter().map(|value| literal_text(value, value_type)));
            condition!("{value} = ANY ({all})", value, all).with_custom_plan()
        }
        (several, _) => {
            let several = several.iter().map(|value| literal_text(value, value_type)).collect_vec();
            condition!(
                "{value} = ANY ({all})",
                value = or_false(value, value_type),
                all = hidden_literals(&several, value_type)
            )
        }
    }
}

fn compares(value: &Expr, value_type: Type, comparison: Comparison, given: &Value) -> Condition {
    let given_type = match given {
        Value::Number(_) => Type::Float,
        Value::Bool(_) => Type::Boolean,
        _ => Type::String,
    };
    let value = match (value_type, given_type) {
        _ if is_untyped(value_type) => typed(value, given_type),
        // A label selector's `<` and `>` read the label as a whole number.
        (Type::String, Type::Float) => {
            expr!("CASE WHEN {value} ~ '^[-+]?[0-9]{{1,18}}$' THEN {value}::numeric END", value)
        }
        _ => or_false(value, value_type),
    };
    condition!("{value} {operator} {given}", value, operator = operator(comparison), given = literal(given, given_type))
}

/// Ignores case.
fn has_text(value: &Expr, how: TextTest, words: &str) -> Condition {
    if words.is_ascii() {
        let words = words.to_lowercase().replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_");
        let pattern = match how {
            TextTest::Contains => format!("%{words}%"),
            TextTest::StartsWith => format!("{words}%"),
            TextTest::EndsWith => format!("%{words}"),
        };
        condition!("lower({value}) LIKE {pattern}", value, pattern = text(&pattern))
    } else {
        let pattern = match how {
            TextTest::Contains => either_case(words),
            TextTest::StartsWith => format!("^{}", either_case(words)),
            TextTest::EndsWith => format!("{}$", either_case(words)),
        };
        condition!("{value} ~ {pattern}", value, pattern = text(&pattern))
    }
}

fn literal(value: &Value, value_type: Type) -> Expr {
    match (value, value_type) {
        (Value::String(string), Type::String) => text(string),
        _ => hidden_literal(&literal_text(value, value_type), value_type),
    }
}

fn operator(comparison: Comparison) -> &'static str {
    if comparison == Comparison::Equal { "=" } else { comparison.symbol() }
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
