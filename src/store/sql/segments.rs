//! Cuts revisions into segments, at every time at which something changes that is read through them.

use super::{Builder, Clock, Rows, Scope};
use crate::catalog::{Hop, Relation, Route};
use crate::query::Reach;

impl Builder<'_> {
    /// Makes `rows` the segments from one time up to and including another. Their columns are `s.since`, `s.until`
    /// and `s.after_gap`, through the join that is returned.
    pub fn segments(&mut self, rows: &mut Rows, reach: &Reach, first: &str, last: &str) -> String {
        rows.scope.see_from("s.since".into());
        let alias = &rows.scope.alias;
        let start = format!("greatest({alias}.valid_from, {first})");
        let segments = match self.turning_points(&rows.scope, reach, &Clock::During(first.into(), last.into())) {
            None => format!("SELECT {start} AS since, {alias}.valid_to AS until, {alias}.after_gap"),
            Some(points) => format!(
                "SELECT at AS since, lead(at, 1, {alias}.valid_to) OVER (ORDER BY at) AS until, bool_or(after_gap) AS after_gap
                 FROM (SELECT {start} AS at, {alias}.after_gap UNION ALL
                       SELECT * FROM ({points}) turns WHERE at > {start} AND at < {alias}.valid_to AND at <= {last}) starts
                 GROUP BY at"
            ),
        };
        // Two imports with one time leave a revision that no moment shows.
        rows.and(&format!("{alias}.valid_from < {alias}.valid_to"));
        format!(" CROSS JOIN LATERAL ({segments}) s")
    }

    /// Selects `(at, after_gap)`: every time in a window at which something may change that `reach` reads from
    /// `from`. A few times too many do no harm. None if it reads nothing but `from` itself.
    fn turning_points(&mut self, from: &Scope, reach: &Reach, window: &Clock) -> Option<String> {
        let mut selects = Vec::new();
        if reach.problems.is_some() {
            selects.push(self.problem_turning_points(from));
        }
        for (relation, further) in steps(reach) {
            for neighbours in self.neighbours(from, &relation, window) {
                let scope = self.scope(relation.target, window.clone());
                let alias = &scope.alias;
                let deeper = self.turning_points(&scope, &further, window);
                let deeper = deeper.map(|points| format!(" UNION ALL {points}")).unwrap_or_default();
                selects.push(format!(
                    "SELECT points.* FROM ({neighbours}) {alias}, \
                     LATERAL (VALUES ({alias}.valid_from, {alias}.after_gap), ({alias}.valid_to, false){deeper}) points (at, after_gap)"
                ));
            }
        }
        if selects.is_empty() { None } else { Some(selects.join(" UNION ALL ")) }
    }

    /// Selects for the revisions that a relation may lead to directly. Those behind a `through` are left out.
    fn neighbours(&mut self, from: &Scope, relation: &Relation, window: &Clock) -> Vec<String> {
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
                    let mut claimants = self.naming(from, link, *by_scope, relation.target, window);
                    // Nobody's claim counts while the object's own link decides.
                    if let Some(own) = relation.first_link() {
                        claimants += &format!(" AND {} IS NULL", self.link(from, own));
                    }
                    selects.push(claimants);
                }
                Hop::Through(..) => {}
            }
        }
        selects
    }

    /// Selects for the revisions from which a relation may lead to `target`.
    pub(super) fn holders(&mut self, target: &Scope, relation: &Relation, window: &Clock) -> Vec<String> {
        match &relation.route {
            Route::Forward(_) => vec![self.pointing_at(target, relation, window)],
            Route::Reverse(forward) => self.targets(target, forward, window),
        }
    }

    /// Selects for all revisions that a forward relation may lead to.
    fn targets(&mut self, from: &Scope, forward: &Relation, window: &Clock) -> Vec<String> {
        let mut selects = self.neighbours(from, forward, window);
        let Route::Forward(hops) = &forward.route else { return selects };
        for hop in hops {
            let Hop::Through(first, second) = hop else { continue };
            let middle = self.scope(first.target, window.clone());
            let middles = union(&self.targets(from, first, window));
            let ends = union(&self.targets(&middle, second, window));
            selects.push(format!("SELECT ends.* FROM ({middles}) {}, LATERAL ({ends}) ends", middle.alias));
        }
        selects
    }
}

/// Each relation that `reach` starts with, and all that is read beyond it: what the caller asked for, and what it
/// takes to tell where the relation leads.
pub(super) fn steps(reach: &Reach) -> Vec<(std::sync::Arc<Relation>, Reach)> {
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

pub(super) fn union(selects: &[String]) -> String {
    format!("({})", selects.join(") UNION ALL ("))
}
