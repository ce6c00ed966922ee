//! Operands as SQL expressions, read from the cheapest place that has them: a column, a slot, or the document.
//!
//! An expression is text, a number, boolean or jsonb. A time is a number of microseconds.

use itertools::Itertools;
use serde_json::Value;

use super::scope::Lookups;
use super::{Builder, Clock, Scope, slots};
use crate::catalog::{Attribute, Operand, Origin, Path, Slot, Step, Type};

impl Builder<'_> {
    /// The operand's one value, or null.
    pub fn value(&mut self, scope: &Scope, operand: &Operand) -> String {
        self.origin(scope, &operand.origin, operand.value_type)
    }

    /// The operand's one value as a column for [`value_column`](super::value_column).
    pub fn output(&mut self, scope: &Scope, operand: &Operand) -> String {
        let value = self.value(scope, operand);
        match operand.value_type {
            Type::String | Type::Boolean => value,
            Type::Time | Type::Int32 | Type::Int64 => format!("({value})::bigint"),
            _ => format!("to_jsonb({value})::text"),
        }
    }

    /// Enough of a string to tell whether it equals a short one, in the form that a database index may have.
    pub(super) fn start_of_text(&self, scope: &Scope, path: &Path) -> Option<(String, &Slot)> {
        let (position, slot) = self.slot(scope, path, Type::String)?;
        Some((slots::key(&format!("{}.", scope.alias), self.catalog.kind(scope.kind), position), slot))
    }

    fn origin(&mut self, scope: &Scope, origin: &Origin, value_type: Type) -> String {
        let alias = &scope.alias;
        match origin {
            Origin::Attribute(Attribute::Source) if value_type == Type::Time => "NULL::numeric".into(),
            Origin::Attribute(Attribute::Source) => format!("{alias}.source"),
            Origin::Attribute(Attribute::ObservedAt) => format!("micros({alias}.valid_from)"),
            Origin::Attribute(Attribute::DeletedAt) => {
                format!("CASE WHEN {} THEN micros({alias}.valid_from) END", scope.is_deleted())
            }
            Origin::Stored(path) => self.stored(scope, path, value_type),
            Origin::Related(relation, inner) => {
                let rows = self.related(relation, scope, false);
                let value = self.origin(&rows.scope, inner, value_type);
                collated(format!("({})", rows.select(&value)), value_type)
            }
            Origin::First(origins) => {
                format!("coalesce({})", origins.iter().map(|origin| self.origin(scope, origin, value_type)).join(", "))
            }
            Origin::Absent(operand) => format!("({} IS NULL)", self.value(scope, operand)),
        }
    }

    fn stored(&mut self, scope: &Scope, path: &Path, value_type: Type) -> String {
        let (alias, resource) = (&scope.alias, &self.catalog.kind(scope.kind).resource);
        match (path.keys().as_deref(), value_type) {
            (Some(["metadata", column @ ("name" | "uid")]), Type::String) => format!("{alias}.{column}"),
            // Only a namespaced kind that is not built in can have objects without a namespace.
            (Some(["metadata", "namespace"]), Type::String) if resource.namespaced && resource.is_builtin() => {
                format!("{alias}.namespace")
            }
            (Some(["metadata", "namespace"]), Type::String) => format!("nullif({alias}.namespace, '')"),
            (Some(["metadata", "creationTimestamp"]), Type::Time) => format!("micros({alias}.created_at)"),
            (Some(["kind"]), Type::String) => collated(self.text(&resource.kind), Type::String),
            _ => match self.slot(scope, path, value_type) {
                Some((position, _)) => {
                    slots::value_with(&format!("{alias}."), scope.long_texts, self.catalog.kind(scope.kind), position)
                }
                None => {
                    let (holder, rest) = self.holder(scope, path);
                    if value_type != Type::String || holder != scope.body() || rest.keys().is_none() {
                        return typed(&self.descend(&holder, &rest), value_type);
                    }
                    // `as_text` would look the value up twice, and a document costs as much each time.
                    let text = self.jsonpath(&rest, " ? (@.type() == \"string\")");
                    collated(format!("(jsonb_path_query_first({holder}, {text}, '{{}}', true) #>> '{{}}')"), value_type)
                }
            },
        }
    }

    /// Whether the scope's rows have the labels and indexed values of the documents that they stand for. The present
    /// with its deleted objects is read from `revision`, which noise does not reach.
    pub(super) fn is_indexed(&self, scope: &Scope) -> bool {
        !(self.visibility.has_indexed_noise && matches!(scope.clock, Clock::At { deleted: Some(_), .. }))
    }

    pub(super) fn slot(&self, scope: &Scope, path: &Path, value_type: Type) -> Option<(usize, &Slot)> {
        let mut slots = self.catalog.kind(scope.kind).complete_slots().filter(|_| self.is_indexed(scope));
        slots.find(|(_, slot)| slot.path == *path && slot.value_type == value_type && slot.members.is_empty())
    }

    /// The slot that holds the list at `path` with these fields of its items.
    pub(super) fn list_slot(&self, scope: &Scope, path: &[Step], members: &[&str]) -> Option<String> {
        let has = |slot: &Slot| members.iter().all(|member| slot.members.iter().any(|kept| kept == member));
        let mut slots = self.catalog.kind(scope.kind).complete_slots().filter(|_| self.is_indexed(scope));
        let (position, _) = slots.find(|(_, slot)| slot.path.0 == path && !slot.members.is_empty() && has(slot))?;
        Some(slots::value(&format!("{}.", scope.alias), self.catalog.kind(scope.kind), position))
    }

    /// The smallest jsonb value of the row that has `path` inside it, and the path from there.
    pub(super) fn holder(&mut self, scope: &Scope, path: &Path) -> (String, Path) {
        let steps = path.0.as_slice();
        if self.is_indexed(scope) && steps.iter().map(Step::key).take(2).eq([Some("metadata"), Some("labels")]) {
            return (format!("{}.labels", scope.alias), Path(steps[2..].to_vec()));
        }
        let (list, rest) = steps.split_at(steps.iter().take_while(|step| step.key().is_some()).count());
        let members = match rest {
            [Step::Index(_) | Step::Items, Step::Key(key), ..] => Some(vec![key.as_str()]),
            [Step::Match(tests), Step::Key(key), ..] => {
                let tested = tests.iter().map(|test| test.field.first());
                tested.chain([Some(key)]).map(|member| member.map(String::as_str)).collect()
            }
            _ => None,
        };
        if let Some(slot) = members.and_then(|members| self.list_slot(scope, list, &members)) {
            return (slot, Path(rest.to_vec()));
        }
        scope.lookups.set(Lookups::Several);
        (scope.body(), path.clone())
    }

    /// The first jsonb value at `path` inside `holder`.
    pub(super) fn descend(&mut self, holder: &str, path: &Path) -> String {
        match path.keys().as_deref() {
            Some([]) => holder.into(),
            // `#>` would take a key of digits for an index.
            Some(keys) if keys.iter().all(|key| key.parse::<i64>().is_err()) => {
                format!("({holder} #> {})", self.texts(keys))
            }
            _ => format!("jsonb_path_query_first({holder}, {}, '{{}}', true)", self.jsonpath(path, "")),
        }
    }

    /// Every value of an operand that has many, as a jsonb array.
    pub(super) fn values(&mut self, scope: &Scope, origin: &Origin) -> String {
        match origin {
            Origin::Stored(path) => {
                let (holder, rest) = self.holder(scope, path);
                self.descend_all(&holder, &rest)
            }
            Origin::Related(relation, inner) => {
                let rows = self.related(relation, scope, false);
                let values = self.values(&rows.scope, inner);
                format!("({})", rows.select(&values))
            }
            Origin::First(origins) => {
                format!(
                    "coalesce({})",
                    origins.iter().map(|origin| format!("nullif({}, '[]')", self.values(scope, origin))).join(", ")
                )
            }
            Origin::Attribute(_) | Origin::Absent(_) => "'[]'::jsonb".into(),
        }
    }

    pub(super) fn descend_all(&mut self, holder: &str, path: &Path) -> String {
        format!("jsonb_path_query_array({holder}, {}, '{{}}', true)", self.jsonpath(path, ""))
    }

    /// Binds a path in PostgreSQL's own path language.
    fn jsonpath(&mut self, path: &Path, ending: &str) -> String {
        let key = |key: &String| format!(".{}", Value::from(key.as_str()));
        // A lax path takes a single value for a list of one, and a list for its items. A strict one stops at the first
        // item that lacks a key, except after `**`, which at level 0 is the value itself.
        let is_single = path.0.iter().all(|step| matches!(step, Step::Key(_) | Step::Index(_)));
        let mut text = String::from(if is_single { "strict $" } else { "strict $.**{0}" });
        let mut after_entries = false;
        for step in &path.0 {
            text += &match step {
                Step::Key(name) => key(name),
                // `keyvalue()` yields the pairs themselves, and no list of them to index.
                Step::Index(_) if after_entries => {
                    self.fail(crate::error::ApiError::bad_request(
                        "pick a map's entry by its key, not by its position",
                    ));
                    String::new()
                }
                Step::Index(index) if *index < 0 => format!("[last - {}]", index.unsigned_abs() - 1),
                Step::Index(index) => format!("[{index}]"),
                Step::Items if after_entries => String::new(),
                // A list's items, or a map's values.
                Step::Items => ".**{1}".into(),
                Step::Values => ".*".into(),
                Step::Entries => " ? (@.type() == \"object\").keyvalue()".into(),
                Step::Match(tests) => {
                    let mut tests = tests.iter().map(|test| {
                        let field = test.field.iter().map(key).collect::<String>();
                        match &test.comparison {
                            Some((comparison, value)) => format!("@{field} {} {value}", comparison.symbol()),
                            None => format!("exists(@{field})"),
                        }
                    });
                    format!("{} ? ({})", if after_entries { "" } else { "[*]" }, tests.join(" && "))
                }
            };
            after_entries = *step == Step::Entries;
        }
        // The subquery has the text parsed once, also in a plan that is made without the values.
        format!("(SELECT {}::jsonpath)", self.text(&(text + ending)))
    }
}

/// The amount of a text or jsonb expression, which is null unless it is a number or a quantity.
pub(super) fn amount(value: &str) -> String {
    format!("as_amount(to_jsonb({value}))")
}

/// A jsonb expression as a value of the type, which is null if it does not fit.
pub(super) fn typed(json: &str, value_type: Type) -> String {
    match value_type {
        Type::String => collated(format!("as_text({json})"), value_type),
        Type::Time => format!("micros(as_time({json}))"),
        Type::Int32 => format!("as_integer({json}, 2147483648)"),
        Type::Int64 => format!("as_integer({json}, 9223372036854775808)"),
        Type::Float => format!("as_number({json})"),
        Type::Boolean => format!("as_boolean({json})"),
        Type::IntOrString => format!("coalesce(as_type({json}, 'number'), as_type({json}, 'string'))"),
        Type::Json => format!("nullif({json}, 'null')"),
        Type::Object => format!("as_type({json}, 'object')"),
        Type::List => format!("as_type({json}, 'array')"),
    }
}

/// Strings compare by code point, whatever the database's collation.
fn collated(value: String, value_type: Type) -> String {
    if value_type == Type::String { format!("({value} COLLATE \"C\")") } else { value }
}
