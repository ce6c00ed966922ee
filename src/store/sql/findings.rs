//! The write path's questions: whose problems may have changed, and what the rules find in those objects.

use std::collections::BTreeSet;

use super::context::Context;
use super::fragment::{Expr, Sql, Statement, bind, text, texts};
use super::relation::for_each;
use super::scope::{Scope, Validity};
use super::segments::steps;
use super::select::{Condition, Select};
use super::value::{coalesce, typed};
use crate::catalog::{KindId, MEMBER_OF, Operand, Type};
use crate::error::Result;
use crate::query::{Case, KindProblems, Reach};
use crate::time::Time;

/// Messages and names are cut to these many characters. Kubernetes allows no longer name.
const MAX_MESSAGE: usize = 4000;
const MAX_NAME: usize = 253;

/// The revisions of one source whose problems are not stored yet.
pub struct Changed {
    /// They have the ids after the first, up to and including the second.
    pub ids: (i64, i64),
    pub kinds: BTreeSet<KindId>,
    /// When the earliest was recorded.
    pub since: Time,
}

/// Objects of one kind and source, by namespace and name.
pub type Addresses = [(String, String)];

impl Context<'_> {
    /// The `namespace` and `name` of each object that has changed, or reads one that has.
    pub fn affected(&self, problems: &KindProblems, changed: &Changed) -> Result<Statement> {
        let is_new =
            condition!("id > {after} AND id <= {last}", after = bind(changed.ids.0), last = bind(changed.ids.1));
        let window = Validity::During(bind(changed.since.just_before()), bind(Time::LATEST));
        let mut selects = self.dependents(&problems.reach(&problems.rules), &is_new, &changed.kinds, &window);
        if changed.kinds.contains(&problems.kind) {
            selects.push(new_revisions("*", &is_new, problems.kind));
        }
        let addresses =
            Select::new("DISTINCT namespace, name").from(sql!("{all} affected", all = Select::union(selects)));
        Ok(Statement::new(&addresses.order_by("1, 2"))?.always_prepared())
    }

    /// Selects for the revisions that read a changed object through `reach`.
    fn dependents(
        &self,
        reach: &Reach,
        is_new: &Condition,
        kinds: &BTreeSet<KindId>,
        window: &Validity,
    ) -> Vec<Select> {
        let mut selects = Vec::new();
        for (relation, further) in steps(reach) {
            let mut targets = self.dependents(&further, is_new, kinds, window);
            if kinds.contains(&relation.target) {
                // The revision before may have named other objects.
                let both =
                    Select::all_from("revision").filter(condition!("id = ANY (ARRAY[changed.id, changed.previous])"));
                let changed =
                    sql!("{changed} changed", changed = new_revisions("id, previous", is_new, relation.target));
                targets.push(Select::new("r.*").from(changed).lateral(both.behind_barrier(), "r"));
            }
            if !targets.is_empty() {
                let target = Scope::new(relation.target, window.clone());
                selects.push(for_each(Select::union(targets), &target, self.holders(&target, &relation, window)));
            }
        }
        selects
    }

    /// Each segment of the objects, from `since` on, in which a rule holds. They are in order of time.
    /// `cases` has the text of a JSON object: for the number of each case that holds, what it reads.
    pub fn findings(&self, problems: &KindProblems, addresses: &Addresses, since: Time) -> Result<Statement> {
        let wanted = sql!(
            "unnest({namespaces}, {names}) wanted (namespace, name)",
            namespaces = texts(addresses.iter().map(|(namespace, _)| namespace)),
            names = texts(addresses.iter().map(|(_, name)| name)),
        );
        let (first, last) = (bind(since), bind(Time::LATEST));
        let of_each_rule =
            (0..problems.rules.len()).map(|number| self.findings_of_rule(problems, number, &first, &last));
        let found = Select::new("found.*").from(wanted).lateral(Select::union(of_each_rule), "found");
        Ok(Statement::new(&found.order_by("found.since"))?.always_prepared())
    }

    fn findings_of_rule(&self, problems: &KindProblems, number: usize, first: &Expr, last: &Expr) -> Select {
        let is_wanted = condition!(
            "kind = {kind} AND source = {source} AND namespace = wanted.namespace AND name = wanted.name AND valid_to > {first}",
            kind = problems.kind,
            source = text(&self.visibility.sources[0]),
            first,
        );
        let rule = &problems.rules[number];
        let rows = self.rows(problems.kind, Validity::During(first.clone(), last.clone())).looked_up_by(is_wanted);
        let segments = self.cut(rows, &problems.reach([rule]), first, last);
        let scope = &segments.rows.scope;
        let cases = rule.cases.iter().enumerate().map(|(number, case)| {
            let (holds, values) = (self.filter(scope, &case.filter), self.case_values(scope, case));
            sql!("'{number}', CASE WHEN {holds} THEN {values} END", number, holds, values)
        });
        let held =
            Select::new(sql!("jsonb_strip_nulls(jsonb_build_object({cases})) AS cases", cases = Sql::list(cases)));
        let cluster = match &problems.membership {
            Some(membership) => self.cluster_of(scope, membership),
            None => expr!("NULL::text"),
        };
        let columns = sql!(
            "{number} AS rule, {row}.namespace, {row}.name, {row}.uid, {row}.created_at, s.since, s.until, \
             CASE WHEN s.since > {row}.valid_from THEN {row}.valid_from \
             ELSE (SELECT valid_from FROM revision WHERE id = {row}.previous) END AS revised_before, \
             held.cases::text, {cluster} AS cluster, {own_cluster} AS own_cluster",
            number,
            row = scope.row,
            cluster,
            own_cluster = self.first_address(scope, MEMBER_OF),
        );
        let holds = self.filter(scope, &rule.filter).and(condition!("held.cases <> '{{}}'"));
        segments.select(columns).lateral(held.behind_barrier(), "held").filter(holds)
    }

    fn case_values(&self, scope: &Scope, case: &Case) -> Expr {
        let times = case.since.iter().map(|time| self.value(scope, time));
        let mut members = vec![
            sql!("'since', {since}", since = coalesce(times.chain([expr!("NULL::bigint")]))),
            sql!("'message', {message}", message = cut_to(MAX_MESSAGE, self.first_text(scope, &case.message))),
        ];
        if let Some(clusters) = &case.clusters {
            let name = typed(&expr!("item"), Type::String);
            let names = Select::new(sql!("DISTINCT {name}", name = cut_to(MAX_NAME, name.clone())))
                .from(sql!("jsonb_array_elements({values}) item", values = self.values(scope, &clusters.origin)))
                .filter(condition!("{name} <> ''", name));
            members.push(sql!("'clusters', ARRAY{names}", names));
        }
        if let Some(link) = &case.reported_as {
            members
                .push(sql!("'reportedAs', {address}", address = cut_to(2 * MAX_NAME, self.first_address(scope, link))));
        }
        expr!("jsonb_build_object({members})", members = Sql::list(members))
    }

    /// The first of some strings that is not empty.
    fn first_text(&self, scope: &Scope, strings: &[Operand]) -> Expr {
        let strings = strings.iter().map(|string| expr!("nullif({string}, '')", string = self.value(scope, string)));
        coalesce(strings.chain([expr!("NULL::text")]))
    }
}

/// `kind + 0` keeps the planner to the range of ids, and off the indexes that start with the kind.
fn new_revisions(columns: &'static str, is_new: &Condition, kind: KindId) -> Select {
    Select::new(columns).from("revision").filter(is_new.clone().and(condition!("kind + 0 = {kind}", kind)))
}

fn cut_to(characters: usize, string: Expr) -> Expr {
    expr!("left({string}, {characters})", string, characters)
}
