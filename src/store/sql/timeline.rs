//! Counts, sums and means at each of some times.
//!
//! Segments that enter and leave at the same steps are summed up first. Running totals over those are exact, as they
//! are `numeric`.

use super::context::Context;
use super::fragment::{Expr, Sql, Statement, bind_each};
use super::groups::key_names;
use super::select::Select;
use super::value::json_texts;
use crate::catalog::Operand;
use crate::error::Result;
use crate::query::{Aggregate, Function, Selection};
use crate::time::Time;

impl Context<'_> {
    /// For each `key`, and the number of each `step` at which they change: its `count` and `aggregates` from then on.
    /// There must be some steps, and the aggregates are sums and means.
    pub fn timeline(
        &self,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
        steps: &[Time],
    ) -> Result<Statement> {
        let keys = Sql::list(key_names(by));
        let count = running(&expr!("count"));
        let totals = aggregates.iter().enumerate().map(|(number, aggregate)| {
            let (total, values) = (running(&expr!("total{number}", number)), running(&expr!("values{number}", number)));
            match aggregate.function {
                Function::Avg => expr!("(trim_scale({total}) / nullif({values}, 0))::float8", total, values),
                _ => expr!("CASE WHEN {values} > 0 THEN trim_scale({total}) END", total, values),
            }
        });
        let columns = sql!(
            "step, ({count})::bigint AS count, {key} AS key, {aggregates} AS aggregates",
            count,
            key = json_texts(key_names(by)),
            aggregates = json_texts(totals),
        );
        let partition = (!by.is_empty()).then(|| sql!("PARTITION BY {keys} ", keys));
        let changes = Select::new(columns)
            .from(sql!("{cohorts} cohorts", cohorts = self.cohorts(selection, by, aggregates, steps)))
            .lateral("(VALUES (enters, 1), (leaves, -1))", "change (step, sign)")
            .group_by(Sql::list(key_names(by).into_iter().chain([expr!("step")])))
            .window(sql!("so_far AS ({partition}ORDER BY step)", partition));
        Statement::new(&changes.with_custom_plan())
    }

    /// The segments with each key that are in force from the step numbered `enters` until the step `leaves`: their
    /// `count`, and for each aggregate its `total` and how many `values` are in that.
    fn cohorts(&self, selection: &Selection, by: &[Operand], aggregates: &[Aggregate], steps: &[Time]) -> Select {
        let operands = Vec::from_iter(by.iter().chain(aggregates.iter().map(|it| &it.operand)).cloned());
        let segments = self.segments_of_selection(selection, &operands, steps[0], steps[steps.len() - 1]);
        let scope = &segments.rows.scope;
        // A segment enters at the first step that is not before its start, and leaves at the first not before its end.
        let just_after = bind_each(steps, |step| Time(step.0 + 1));
        let enters = expr!("width_bucket(s.since, {just_after})", just_after);
        let leaves = expr!("width_bucket(s.until, {just_after})", just_after);
        let with_steps = |columns: Sql| {
            let steps = sql!("{enters} AS enters, {leaves} AS leaves", enters, leaves);
            segments.select(Sql::list([steps, columns].into_iter().filter(|part| !part.is_empty())))
        };
        let counted = self
            .keyed(with_steps, scope, by, &self.reductions(scope, aggregates))
            .filter(condition!("{enters} < {leaves}", enters, leaves).and(self.filter(scope, &selection.filter)));

        let cohort = Vec::from_iter([expr!("enters"), expr!("leaves")].into_iter().chain(key_names(by)));
        let totals = aggregates.iter().enumerate().map(|(number, aggregate)| {
            let values = match aggregate {
                Aggregate { function: Function::Avg, operand } if operand.many => expr!("sum(b{number})", number),
                _ => expr!("count(a{number})", number),
            };
            expr!("sum(a{number}) AS total{number}, {values} AS values{number}", number, values)
        });
        Select::new(Sql::list(cohort.iter().cloned().chain([expr!("count(*)")]).chain(totals)))
            .from(sql!("{counted} segments", counted))
            .group_by(Sql::list(cohort))
    }
}

/// What a column of the cohorts comes to, in those that have entered and not left.
fn running(column: &Expr) -> Expr {
    expr!("sum(sum(sign * {column})) OVER so_far", column)
}
