//! Operands as SQL expressions, read from the cheapest place that has them: a column, a slot, or the document.
//!
//! An expression is text, a number, boolean or jsonb. A time is a number of microseconds.

use itertools::Itertools;
use serde_json::Value;

use super::context::Context;
use super::fragment::{Expr, Lookups, Sql, ToSql, text, texts};
use super::scope::Scope;
use crate::catalog::{Attribute, Operand, Origin, Path, Slot, Step, Type};
use crate::error::ApiError;

impl Context<'_> {
    /// The operand's one value, or null.
    pub(super) fn value(&self, scope: &Scope, operand: &Operand) -> Expr {
        self.origin(scope, &operand.origin, operand.value_type)
    }

    fn origin(&self, scope: &Scope, origin: &Origin, value_type: Type) -> Expr {
        let row = &scope.row;
        match origin {
            Origin::Attribute(Attribute::Source) if value_type == Type::Time => expr!("NULL::numeric"),
            Origin::Attribute(Attribute::Source) => expr!("{row}.source", row),
            Origin::Attribute(Attribute::ObservedAt) => expr!("micros({row}.valid_from)", row),
            Origin::Attribute(Attribute::DeletedAt) => {
                expr!("CASE WHEN {is_deleted} THEN micros({row}.valid_from) END", is_deleted = scope.is_deleted(), row)
            }
            Origin::Stored(path) => self.stored(scope, path, value_type),
            Origin::Related(relation, inner) => {
                let target = self.related(relation, scope);
                let value = Expr(target.select(self.origin(&target.scope, inner, value_type)).to_sql());
                if value_type == Type::String { by_code_point(value) } else { value }
            }
            Origin::First(origins) => coalesce(origins.iter().map(|origin| self.origin(scope, origin, value_type))),
            Origin::Absent(operand) => expr!("({value} IS NULL)", value = self.value(scope, operand)),
        }
    }

    fn stored(&self, scope: &Scope, path: &Path, value_type: Type) -> Expr {
        let (row, kind) = (&scope.row, self.catalog.kind(scope.kind));
        match (path.keys().as_deref(), value_type) {
            (Some(["metadata", "name"]), Type::String) => return expr!("{row}.name", row),
            (Some(["metadata", "uid"]), Type::String) => return expr!("{row}.uid", row),
            // Only a namespaced kind that a user may have added can have objects without a namespace.
            (Some(["metadata", "namespace"]), Type::String) if kind.resource.namespaced && kind.resource.is_core() => {
                return expr!("{row}.namespace", row);
            }
            (Some(["metadata", "namespace"]), Type::String) => return expr!("nullif({row}.namespace, '')", row),
            (Some(["metadata", "creationTimestamp"]), Type::Time) => return expr!("micros({row}.created_at)", row),
            (Some(["kind"]), Type::String) => return by_code_point(text(&kind.resource.kind)),
            _ => {}
        }
        if let Some((position, _)) = self.slot(scope, path, value_type) {
            return scope.slot_columns().value(kind, position);
        }
        if value_type == Type::String && path.keys().is_some() && self.narrow_holder(scope, path).is_none() {
            // `as_text` would look the value up twice, and a document costs as much each time.
            let (part, rest) = in_document(scope, path, Lookups::One);
            let rest = jsonpath(&rest, " ? (@.type() == \"string\")");
            return by_code_point(expr!(
                "(jsonb_path_query_first({part}, {rest}, '{{}}', true) #>> '{{}}')",
                part,
                rest
            ));
        }
        let (holder, rest) = self.holder(scope, path);
        typed(&first_at(&holder, &rest), value_type)
    }

    /// Every value of an operand that has many, as a jsonb array.
    pub(super) fn values(&self, scope: &Scope, origin: &Origin) -> Expr {
        match origin {
            Origin::Stored(path) => {
                let (holder, rest) = self.holder(scope, path);
                all_at(&holder, &rest)
            }
            Origin::Related(relation, inner) => {
                let target = self.related(relation, scope);
                Expr(target.select(self.values(&target.scope, inner)).to_sql())
            }
            Origin::First(origins) => coalesce(
                origins.iter().map(|origin| expr!("nullif({values}, '[]')", values = self.values(scope, origin))),
            ),
            Origin::Attribute(_) | Origin::Absent(_) => expr!("'[]'::jsonb"),
        }
    }

    /// Whether the scope's rows have the labels and indexed values of the documents that they stand for. The present
    /// with its deleted objects is read from `revision`, which noise does not reach.
    pub(super) fn is_indexed(&self, scope: &Scope) -> bool {
        !(self.has_indexed_noise && scope.validity.includes_deleted())
    }

    pub(super) fn slot(&self, scope: &Scope, path: &Path, value_type: Type) -> Option<(usize, &Slot)> {
        let mut slots = self.catalog.kind(scope.kind).complete_slots().filter(|_| self.is_indexed(scope));
        slots.find(|(_, slot)| slot.path == *path && slot.value_type == value_type && slot.members.is_empty())
    }

    /// The slot that holds the list at `path` with these fields of its items.
    pub(super) fn list_slot(&self, scope: &Scope, path: &[Step], members: &[&str]) -> Option<Expr> {
        let kind = self.catalog.kind(scope.kind);
        let has_members = |slot: &Slot| members.iter().all(|member| slot.members.iter().any(|kept| kept == member));
        let mut slots = kind.complete_slots().filter(|_| self.is_indexed(scope));
        let (position, _) =
            slots.find(|(_, slot)| slot.path.0 == path && !slot.members.is_empty() && has_members(slot))?;
        Some(scope.slot_columns().value(kind, position))
    }

    /// The smallest jsonb value of the row that has `path` inside it, and the path from there.
    pub(super) fn holder(&self, scope: &Scope, path: &Path) -> (Expr, Path) {
        self.narrow_holder(scope, path).unwrap_or_else(|| in_document(scope, path, Lookups::Several))
    }

    /// The same, unless that is the document.
    fn narrow_holder(&self, scope: &Scope, path: &Path) -> Option<(Expr, Path)> {
        let steps = path.0.as_slice();
        if self.is_indexed(scope) && steps.iter().map(Step::key).take(2).eq([Some("metadata"), Some("labels")]) {
            return Some((scope.labels(), Path(steps[2..].to_vec())));
        }
        let (list, rest) = steps.split_at(steps.iter().take_while(|step| step.key().is_some()).count());
        let members = match rest {
            [Step::Index(_) | Step::Items, Step::Key(key), ..] => vec![key.as_str()],
            [Step::Match(tests), Step::Key(key), ..] => {
                let tested = tests.iter().map(|test| test.field.first());
                tested.chain([Some(key)]).map(|member| member.map(String::as_str)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some((self.list_slot(scope, list, &members)?, Path(rest.to_vec())))
    }
}

/// The part of the row's document that the path's first keys lead to, and the path from there. It stops at a key of
/// digits, which `#>` would take for an index.
fn in_document(scope: &Scope, path: &Path, lookups: Lookups) -> (Expr, Path) {
    let keys = path.0.iter().map_while(Step::key).take_while(|key| key.parse::<i64>().is_err()).collect_vec();
    (scope.row.in_document(&keys, lookups), Path(path.0[keys.len()..].to_vec()))
}

/// The first jsonb value at `path` inside `holder`.
pub fn first_at(holder: &Expr, path: &Path) -> Expr {
    match path.keys().as_deref() {
        Some([]) => holder.clone(),
        // `#>` would take a key of digits for an index.
        Some(keys) if keys.iter().all(|key| key.parse::<i64>().is_err()) => {
            expr!("({holder} #> {keys})", holder, keys = texts(keys))
        }
        _ => expr!("jsonb_path_query_first({holder}, {path}, '{{}}', true)", holder, path = jsonpath(path, "")),
    }
}

/// All of them, as a jsonb array.
pub fn all_at(holder: &Expr, path: &Path) -> Expr {
    expr!("jsonb_path_query_array({holder}, {path}, '{{}}', true)", holder, path = jsonpath(path, ""))
}

/// Binds a path in PostgreSQL's own path language.
fn jsonpath(path: &Path, ending: &str) -> Expr {
    let key = |key: &String| format!(".{}", Value::from(key.as_str()));
    // A lax path takes a single value for a list of one, and a list for its items. A strict one stops at the first
    // item that lacks a key, except after `**`, which at level 0 is the value itself.
    let is_single = path.0.iter().all(|step| matches!(step, Step::Key(_) | Step::Index(_)));
    let mut written = String::from(if is_single { "strict $" } else { "strict $.**{0}" });
    let mut after_entries = false;
    for step in &path.0 {
        written += &match step {
            Step::Key(name) => key(name),
            // `keyvalue()` yields the pairs themselves, and no list of them to index.
            Step::Index(_) if after_entries => {
                return Expr(Sql::refusal(ApiError::bad_request("pick a map's entry by its key, not by its position")));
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
    expr!("(SELECT {path}::jsonpath)", path = text(&(written + ending)))
}

pub fn coalesce(values: impl IntoIterator<Item = Expr>) -> Expr {
    expr!("coalesce({values})", values = Sql::list(values))
}

/// The amount of a text or jsonb expression, which is null unless it is a number or a quantity.
pub fn amount(value: &Expr) -> Expr {
    expr!("as_amount(to_jsonb({value}))", value)
}

/// A jsonb expression as a value of the type, which is null if it does not fit.
pub fn typed(json: &Expr, value_type: Type) -> Expr {
    match value_type {
        Type::String => by_code_point(expr!("as_text({json})", json)),
        Type::Time => expr!("micros(as_time({json}))", json),
        Type::Int32 => expr!("as_integer({json}, 2147483648)", json),
        Type::Int64 => expr!("as_integer({json}, 9223372036854775808)", json),
        Type::Float => expr!("as_number({json})", json),
        Type::Boolean => expr!("as_boolean({json})", json),
        Type::IntOrString => expr!("coalesce(as_type({json}, 'number'), as_type({json}, 'string'))", json),
        Type::Json => expr!("nullif({json}, 'null')", json),
        Type::Object => expr!("as_type({json}, 'object')", json),
        Type::List => expr!("as_type({json}, 'array')", json),
    }
}

/// Has a string compare so, whatever the database's collation.
fn by_code_point(string: Expr) -> Expr {
    expr!("({string} COLLATE \"C\")", string)
}

/// A value of a type from its text. The subquery has the text converted once, and not for each row. It also hides
/// the value from the planner, whose plan then suits every value.
pub fn hidden_literal(written: &str, value_type: Type) -> Expr {
    expr!("(SELECT {value}::{sql_type})", value = text(written), sql_type = sql_type(&[written], value_type))
}

/// The same for an array.
pub fn hidden_literals(written: &[String], value_type: Type) -> Expr {
    expr!(
        "(SELECT {values}::{sql_type}[])::{sql_type}[]",
        values = texts(written),
        sql_type = sql_type(written, value_type)
    )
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

/// The JSON text of each value, as one `text[]` column.
pub fn json_texts(values: impl IntoIterator<Item = Expr>) -> Expr {
    let values = values.into_iter().map(|value| expr!("to_jsonb({value})::text", value));
    expr!("ARRAY[{values}]::text[]", values = Sql::list(values))
}
