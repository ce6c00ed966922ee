//! Counts and groups, with their sums, means, minima and maxima.

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement};
use super::lists::Start;
use super::scope::Scope;
use super::select::Select;
use super::value::{amount, json_texts, typed};
use crate::catalog::{Operand, Type};
use crate::error::Result;
use crate::query::{Aggregate, Function, Selection};

/// An aggregate in two steps. Each row first reduces its own values, as a path may have many.
pub(super) struct Reduction {
    of_one_row: Select,
    of_group: Expr,
}

impl Context<'_> {
    pub fn count(&self, start: Start, selection: &Selection) -> Result<Statement> {
        let candidates = self.candidates(start, selection);
        let rows = self.matching(&candidates.rows, selection);
        candidates.statement(rows.select("count(*)"))
    }

    /// Each group's `count`, and the JSON of its `key` and its `aggregates`.
    pub fn groups(
        &self,
        start: Start,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
        most_groups: usize,
    ) -> Result<Statement> {
        let candidates = self.candidates(start, selection);
        let rows = self.matching(&candidates.rows, selection);
        let keys = key_names(by);
        let reductions = self.reductions(&rows.scope, aggregates);
        let matches = self.keyed(|columns| rows.select(columns), &rows.scope, by, &reductions);
        let columns = sql!(
            "{key} AS key, {aggregates} AS aggregates, count(*)",
            key = json_texts(keys.clone()),
            aggregates = json_texts(reductions.into_iter().map(|reduction| reduction.of_group)),
        );
        let groups = Select::new(columns).from(sql!("{matches} matches", matches)).group_by(Sql::list(keys));
        // Lists can make far more groups than there are objects.
        let most = by.iter().any(|key| key.many).then_some(most_groups.saturating_add(1));
        candidates.statement(groups.limit(most))
    }

    /// Each of some rows once for each of its keys, with the columns that [`key_names`] names and those of the
    /// reductions. `rows` makes the select from those columns.
    pub(super) fn keyed(
        &self,
        rows: impl FnOnce(Sql) -> Select,
        scope: &Scope,
        by: &[Operand],
        reductions: &[Reduction],
    ) -> Select {
        let (mut columns, mut laterals) = (Vec::new(), Vec::new());
        for (key, name) in by.iter().zip(key_names(by)) {
            if key.many {
                let distinct = sql!("DISTINCT {value} AS {name}", value = typed(&expr!("item"), key.value_type), name);
                laterals.push(Select::new(distinct).from(self.items(scope, key)));
                columns.push(name.0);
            } else {
                columns.push(sql!("{value} AS {name}", value = self.value(scope, key), name));
            }
        }
        let reduced = Vec::from_iter(reductions.iter().map(|reduction| (Alias::new("g"), &reduction.of_one_row)));
        columns.extend(reduced.iter().map(|(name, _)| sql!("{name}.*", name)));
        let mut select = rows(Sql::list(columns));
        for items in laterals {
            select = select.optional_lateral(items, Alias::new("i"));
        }
        reduced.into_iter().fold(select, |select, (name, of_one_row)| select.lateral(of_one_row.clone(), name))
    }

    /// The table `item`, with each value of an operand that has many.
    fn items(&self, scope: &Scope, operand: &Operand) -> Sql {
        sql!("jsonb_array_elements({values}) item", values = self.values(scope, &operand.origin))
    }

    pub(super) fn reductions(&self, scope: &Scope, aggregates: &[Aggregate]) -> Vec<Reduction> {
        aggregates.iter().enumerate().map(|(number, aggregate)| self.reduction(scope, aggregate, number)).collect()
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
            Select::new(of_items).from(self.items(scope, operand))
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
