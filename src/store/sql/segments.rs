//! Cuts revisions into segments, at every time at which something changes that is read through them.

use std::sync::Arc;

use super::context::Context;
use super::fragment::{Expr, Sql, Statement, bind};
use super::relation::{Naming, for_each};
use super::scope::{Rows, Scope, Validity};
use super::select::Select;
use crate::catalog::{Hop, Operand, Relation, Route, Type};
use crate::error::Result;
use crate::query::{Filter, Reach, Selection};
use crate::time::Time;

/// Revisions with their segments, whose columns are `s.since`, `s.until` and `s.after_gap`.
pub struct Segments {
    pub rows: Rows,
    cuts: Select,
}

impl Segments {
    pub fn select(&self, columns: Sql) -> Select {
        self.rows.select(columns).lateral(self.cuts.clone(), "s")
    }
}

impl Context<'_> {
    /// Each object's segments in order of time: its identity, `since`, `until`, `after_gap`, whether it passes the
    /// filter, and then each operand's value. Strings, Booleans, times and whole numbers are of their SQL types, and
    /// all else is JSON text. Revisions that fail `among` are left out.
    pub fn segments(
        &self,
        selection: &Selection,
        among: &Filter,
        operands: &[Operand],
        (first, last): (Time, Time),
    ) -> Result<Statement> {
        let mut segments = self.segments_of_selection(selection, operands, first, last);
        segments.rows = self.passing(segments.rows, among);
        let (scope, row) = (&segments.rows.scope, &segments.rows.scope.row);
        // One column is quicker to send and to compare than four, and only the last part may have a slash in it.
        let identity = sql!("concat({row}.source, '/', {row}.namespace, '/', {row}.name, '/', {row}.uid)", row);
        let matches = self.filter(scope, &selection.filter);
        let fixed = sql!("{identity}, s.since, s.until, s.after_gap, {matches} IS TRUE", identity, matches);
        let values = operands.iter().map(|operand| {
            if operand.many {
                return sql!("({values})::text", values = self.values(scope, &operand.origin));
            }
            let value = self.value(scope, operand);
            match operand.value_type {
                Type::String | Type::Boolean => value.0,
                Type::Time | Type::Int32 | Type::Int64 => sql!("({value})::bigint", value),
                _ => sql!("to_jsonb({value})::text", value),
            }
        });
        let order = sql!("{row}.source, {row}.namespace, {row}.name, {row}.valid_to, s.since", row);
        Statement::new(
            &segments.select(Sql::list([fixed].into_iter().chain(values))).order_by(order).with_custom_plan(),
        )
    }

    /// Those that fail the selection's filter are among them.
    pub(super) fn segments_of_selection(
        &self,
        selection: &Selection,
        operands: &[Operand],
        first: Time,
        last: Time,
    ) -> Segments {
        let (first, last) = (bind(first), bind(last));
        let rows = self.rows(selection.kind, Validity::During(first.clone(), last.clone()));
        self.cut(self.with_address(rows, selection), &selection.reach(operands), &first, &last)
    }

    /// The segments of some rows, from one time up to and including another.
    pub(super) fn cut(&self, rows: Rows, reach: &Reach, first: &Expr, last: &Expr) -> Segments {
        let rows = rows.joined_at(expr!("s.since"));
        let row = rows.scope.row.clone();
        let start = expr!("greatest({row}.valid_from, {first})", row, first);
        let cuts = match self.turning_points(&rows.scope, reach, &Validity::During(first.clone(), last.clone())) {
            None => Select::new(sql!("{start} AS since, {row}.valid_to AS until, {row}.after_gap", start, row)),
            Some(points) => {
                let inside = Select::all_from(sql!("{points} turns", points)).filter(condition!(
                    "at > {start} AND at < {row}.valid_to AND at <= {last}",
                    start,
                    row,
                    last
                ));
                let starts = Select::union([Select::new(sql!("{start} AS at, {row}.after_gap", start, row)), inside]);
                let until = expr!("lead(at, 1, {row}.valid_to) OVER (ORDER BY at)", row);
                Select::new(sql!("at AS since, {until} AS until, bool_or(after_gap) AS after_gap", until))
                    .from(sql!("{starts} starts", starts))
                    .group_by(sql!("at"))
            }
        };
        // Two imports with one time leave a revision that no moment shows.
        Segments { rows: rows.and(condition!("{row}.valid_from < {row}.valid_to", row)), cuts }
    }

    /// Selects `(at, after_gap)`: every time in a window at which something may change that `reach` reads from
    /// `from`. A few times too many do no harm. None if it reads nothing but `from` itself.
    fn turning_points(&self, from: &Scope, reach: &Reach, window: &Validity) -> Option<Select> {
        let mut selects = Vec::new();
        if reach.problems.is_some() {
            selects.push(super::problems::turning_points(from));
        }
        for (relation, further) in steps(reach) {
            for neighbours in self.neighbours(from, &relation, window) {
                let neighbour = Scope::new(relation.target, window.clone());
                let own = Select::all_from(sql!(
                    "(VALUES ({row}.valid_from, {row}.after_gap), ({row}.valid_to, false)) own (at, after_gap)",
                    row = neighbour.row
                ));
                let points = Select::union([own].into_iter().chain(self.turning_points(&neighbour, &further, window)));
                selects.push(for_each(neighbours, &neighbour, points));
            }
        }
        if selects.is_empty() { None } else { Some(Select::union(selects)) }
    }

    /// Selects for the revisions that a relation may lead to directly. Those behind a `through` are left out.
    fn neighbours(&self, from: &Scope, relation: &Relation, window: &Validity) -> Vec<Select> {
        let hops = match &relation.route {
            Route::Forward(hops) => hops,
            Route::Reverse(forward) => return vec![self.pointing_at(from, forward, window)],
        };
        let mut selects = Vec::new();
        for hop in hops {
            match hop {
                Hop::Link(link) if relation.many => selects.push(self.named_by(from, link, relation.target, window)),
                Hop::Link(link) => selects.push(self.first_named_by(from, link, relation.target, window)),
                Hop::Claim { link, by_scope } => {
                    let mut claimants = self.naming(from, link, Naming::of_claim(*by_scope), relation.target, window);
                    // Nobody's claim counts while the object's own link decides.
                    if let Some(own) = relation.first_link() {
                        claimants = claimants.filter(condition!("{own} IS NULL", own = self.addresses(from, own)));
                    }
                    selects.push(claimants);
                }
                Hop::Selector(links) => selects.push(self.selected_by(from, links, relation.target, window)),
                Hop::Through(..) => {}
            }
        }
        selects
    }

    /// The revisions from which a relation may lead to `target`.
    pub(super) fn holders(&self, target: &Scope, relation: &Relation, window: &Validity) -> Select {
        match &relation.route {
            Route::Forward(_) => self.pointing_at(target, relation, window),
            Route::Reverse(forward) => self.targets(target, forward, window),
        }
    }

    /// All revisions that a forward relation may lead to.
    fn targets(&self, from: &Scope, forward: &Relation, window: &Validity) -> Select {
        let mut selects = self.neighbours(from, forward, window);
        if let Route::Forward(hops) = &forward.route {
            for hop in hops {
                let Hop::Through(first, second) = hop else { continue };
                let middle = Scope::new(first.target, window.clone());
                selects.push(for_each(
                    self.targets(from, first, window),
                    &middle,
                    self.targets(&middle, second, window),
                ));
            }
        }
        Select::union(selects)
    }
}

/// Each relation that `reach` starts with, and all that is read beyond it: what the caller asked for, and what it
/// takes to tell where the relation leads.
pub fn steps(reach: &Reach) -> Vec<(Arc<Relation>, Reach)> {
    let mut steps = reach.with_detours().relations;
    for (relation, further) in &mut steps {
        if let Route::Reverse(forward) = &relation.route
            && forward.sole_link().is_none()
        {
            further.through(forward);
        }
    }
    steps
}
