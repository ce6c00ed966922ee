//! Counts and groups, with their sums, means, minima and maxima.

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement};
use super::lists::Start;
use super::scope::{Rows, Scope};
use super::select::Select;
use super::value::{amount, json_texts, typed};
use crate::catalog::{Operand, Type};
use crate::error::Result;
use crate::query::{Aggregate, Function, Reach, Selection};

/// An aggregate in two steps. Each row first reduces its own values, as a path may have many.
struct Reduction {
    of_one_row: Select,
    of_group: Expr,
}

impl Context<'_> {
    pub fn count(&self, start: Start, selection: &Selection) -> Result<Statement> {
        let candidates = self.candidates(start, selection);
        let rows = self.all_matches(start, &candidates.rows, selection, &selection.reach([]));
        candidates.statement(rows.select("count(*)"))
    }

    /// Each group's `count`, and the JSON of its `key` and its `aggregates`.
    pub fn groups(
        &self,
        start: Start,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
    ) -> Result<Statement> {
        let candidates = self.candidates(start, selection);
        let reach = selection.reach(by.iter().chain(aggregates.iter().map(|aggregate| &aggregate.operand)));
        let rows = self.all_matches(start, &candidates.rows, selection, &reach);
        let keys = key_names(by);
        let reductions = aggregates
            .iter()
            .enumerate()
            .map(|(number, aggregate)| (Alias::new("g"), self.reduction(&rows.scope, aggregate, number)));
        let reductions = Vec::from_iter(reductions);

        let reduced = reductions.iter().map(|(name, _)| sql!("{name}.*", name));
        let mut matches = rows.select(Sql::list(self.named_keys(&rows.scope, by).into_iter().chain(reduced)));
        for (name, reduction) in &reductions {
            matches = matches.lateral(reduction.of_one_row.clone(), name);
        }
        let columns = sql!(
            "{key} AS key, {aggregates} AS aggregates, count(*)",
            key = json_texts(keys.clone()),
            aggregates = json_texts(reductions.into_iter().map(|(_, reduction)| reduction.of_group)),
        );
        candidates.statement(Select::new(columns).from(sql!("{matches} matches", matches)).group_by(Sql::list(keys)))
    }

    /// Each operand's value, as the column that [`key_names`] names.
    pub(super) fn named_keys(&self, scope: &Scope, by: &[Operand]) -> Vec<Sql> {
        let named = by.iter().zip(key_names(by));
        named.map(|(key, name)| sql!("{value} AS {name}", value = self.value(scope, key), name)).collect()
    }

    fn all_matches(&self, start: Start, rows: &Rows, selection: &Selection, reach: &Reach) -> Rows {
        if matches!(start, Start::Root(_)) && reach.relations.is_empty() {
            self.matching(&rows.clone().through_covering_index(), selection)
        } else {
            self.matching(rows, selection)
        }
    }

    /// A row gives two columns, `a` and `b` with the aggregate's number. `b` has what a number cannot stand for.
    fn reduction(&self, scope: &Scope, aggregate: &Aggregate, number: usize) -> Reduction {
        let Aggregate { function, operand } = aggregate;
        let value = if operand.many { typed(&expr!("item"), operand.value_type) } else { self.value(scope, operand) };
        let (first, second) = if operand.is_quantity() {
            (amount(&value), expr!("to_jsonb({value})", value))
        } else if operand.value_type == Type::Json {
            (typed(&value, Type::Float), typed(&value, Type::String))
        } else {
            (value, expr!("NULL::text"))
        };
        let (a, b, name) = (expr!("a{number}", number), expr!("b{number}", number), function.name());
        let (of_items, of_group) = match function {
            Function::Sum => (sql!("sum({first}) AS {a}", first, a), expr!("trim_scale(sum({a}))", a)),
            Function::Avg if operand.many => (
                sql!("sum({first}) AS {a}, count({first}) AS {b}", first, a, b),
                expr!("(sum({a}) / nullif(sum({b}), 0))::float8", a, b),
            ),
            Function::Avg => (Sql::default(), expr!("avg({a})::float8", a)),
            Function::Min | Function::Max if operand.is_quantity() => (
                sql!(
                    "{name}({first}) AS {a}, {stored} AS {b}",
                    name,
                    first,
                    a,
                    stored = as_stored(*function, &first, &second),
                    b
                ),
                as_stored(*function, &a, &b),
            ),
            Function::Min | Function::Max => (
                sql!("{name}({first}) AS {a}, {name}({second}) AS {b}", name, first, a, second, b),
                expr!("coalesce(to_jsonb({name}({a})), to_jsonb({name}({b})))", name, a, b),
            ),
        };
        let of_one_row = if operand.many {
            Select::new(of_items)
                .from(sql!("jsonb_array_elements({values}) item", values = self.values(scope, &operand.origin)))
        } else {
            Select::new(sql!("{first} AS {a}, {second} AS {b}", first, a, second, b))
        };
        Reduction { of_one_row, of_group }
    }
}

/// `k0`, `k1` and so on.
pub fn key_names(by: &[Operand]) -> Vec<Expr> {
    (0..by.len()).map(|number| expr!("k{number}", number)).collect()
}

/// The least or greatest quantity in its stored spelling. Without any quantity, the least or greatest string.
fn as_stored(function: Function, amount: &Expr, stored: &Expr) -> Expr {
    expr!(
        "(array_agg({stored} ORDER BY {amount} {direction} NULLS LAST, {text} {direction}) \
         FILTER (WHERE jsonb_typeof({stored}) IN ('number', 'string')))[1]",
        stored,
        amount,
        direction = if function == Function::Min { "ASC" } else { "DESC" },
        text = typed(stored, Type::String),
    )
}
