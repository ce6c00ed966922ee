//! Stored problems, as a viewer may see them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, ToSql, bind, text, texts};
use super::lists::skipped;
use super::scope::{Scope, Validity, same};
use super::select::{Condition, Select};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{ClusterKey, Clusters, Moment, Open, Paging, Permission, ProblemSelection, Rulebook};
use crate::time::Time;

/// The table under the same column names as `revision`, which is what a viewer's condition reads.
const PROBLEMS: &str = "(SELECT problem.*, source.name AS source FROM problem JOIN source ON source.id = source_id)";
/// Problems come newest first, and these only break ties.
const TIE_BREAKERS: &str = "p.kind, p.source, p.namespace, p.name, p.rule, p.cluster_key, p.held_since";

/// A problem's place in their order: `since`, and then its [`TIE_BREAKERS`]. Times are microseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProblemKey(pub i64, pub KindId, pub [String; 5], pub i64);

#[derive(Clone, Copy)]
pub enum ProblemGroups {
    All,
    BySourceAndCluster,
    BySourceAndRule,
}

/// Where a viewer must be able to list a kind.
#[derive(Clone, Copy)]
enum Extent {
    /// In the problem's namespace.
    Namespace,
    Source,
}

impl Context<'_> {
    /// One more problem than a page of this size has.
    pub fn problem_page(
        &self,
        selection: &ProblemSelection,
        rulebook: &Rulebook,
        after: Option<&ProblemKey>,
        paging: &Paging,
    ) -> Result<Statement> {
        let problems = self.problems("p.*", selection, rulebook).filter(after.map(comes_after).unwrap_or_default());
        let ordered = problems.order_by(sql!("p.since DESC, {ties}", ties = TIE_BREAKERS));
        Statement::new(&ordered.limit(paging.size + 1).offset(skipped(paging.offset)))
    }

    /// Each group's columns, and its `count`.
    pub fn problem_counts(
        &self,
        selection: &ProblemSelection,
        rulebook: &Rulebook,
        groups: ProblemGroups,
    ) -> Result<Statement> {
        let by = match groups {
            ProblemGroups::All => return Statement::new(&self.problems("count(*)", selection, rulebook)),
            ProblemGroups::BySourceAndCluster => "source, cluster_kind, cluster_namespace, cluster_name, shows_cluster",
            ProblemGroups::BySourceAndRule => "source, rule",
        };
        Statement::new(&self.problems(sql!("{by}, count(*)", by), selection, rulebook).group_by(by.to_sql()))
    }

    /// The last phase, as `p`, of each problem that a selection matches.
    fn problems(&self, columns: impl ToSql, selection: &ProblemSelection, rulebook: &Rulebook) -> Select {
        let [stored, problem, other] = ["stored", "p", "q"].map(Alias::named);
        let mut cluster_kinds = BTreeSet::new();
        for membership in rulebook.kinds().iter().filter_map(|problems| problems.membership.as_ref()) {
            membership.kinds(&mut cluster_kinds);
        }
        let with_cluster = Select::new(sql!(
            "*, {shows} AS shows_cluster, CASE WHEN {shows} THEN coalesce(cluster_name, '') ELSE '' END AS cluster_key",
            shows = self.may_list(&stored, "cluster_read", &cluster_kinds, Extent::Namespace),
        ));
        let is_shown =
            |problem| self.visible_problem(problem, selection, rulebook).and(is_open(problem, selection.open));
        let stand_ins =
            Select::new("").from(table(&other)).filter(stands_in_for(&other, &problem).and(is_shown(&other)));

        let mut conditions = vec![is_shown(&problem), is_of_clusters(&selection.clusters)];
        if let Open::During(window, _) = selection.open {
            conditions.push(condition!("NOT p.continued OR p.valid_to >= {until}", until = bind(window.until)));
        }
        if !selection.rules.is_empty() {
            conditions.push(condition!("p.rule = ANY ({rules})", rules = texts(&selection.rules)));
        }
        conditions.push(stand_ins.exists().negated());
        let problems = sql!("{problems} p", problems = with_cluster.from(table(&stored)));
        Select::new(columns).from(problems).filter(Condition::all(conditions)).with_custom_plan()
    }

    /// That the scope's object has an open problem of one of the rules.
    pub(super) fn has_problem(&self, scope: &Scope, rules: &[String], evidence: &BTreeSet<KindId>) -> Condition {
        let problem = Alias::new("p");
        let matches = Condition::all([
            is_of_object(&problem, scope),
            condition!("{problem}.rule = ANY ({rules})", problem, rules = texts(rules)),
            is_open_at(&problem, scope.join_time.time.as_ref()),
            self.may_see_evidence(&problem, evidence),
        ]);
        Select::new("").from(table(&problem)).filter(matches).exists().with_custom_plan()
    }

    /// That the viewer may see the problem's object, and all that it was concluded from.
    fn visible_problem(&self, problem: &Alias, selection: &ProblemSelection, rulebook: &Rulebook) -> Condition {
        let validity = if matches!(selection.open, Open::At(Moment::Now)) { Validity::Live } else { Validity::Ever };
        let (mut of_each_kind, mut evidence) = (Vec::new(), BTreeSet::new());
        for problems in selection.kinds(rulebook).into_iter().filter_map(|kind| rulebook.of_kind(kind)) {
            let scope = Scope { row: problem.clone(), ..Scope::new(problems.kind, validity.clone()) };
            of_each_kind
                .push(condition!("{problem}.kind = {kind}", problem, kind = problems.kind).and(self.visible(&scope)));
            evidence.extend(problems.kinds_read());
        }
        Condition::all([
            Condition::any(of_each_kind),
            condition!("{problem}.source = ANY ({sources})", problem, sources = texts(self.visibility.sources)),
            self.may_see_evidence(problem, &evidence),
        ])
    }

    fn may_see_evidence(&self, problem: &Alias, kinds: &BTreeSet<KindId>) -> Condition {
        let nearby = self.may_list(problem, "read_nearby", kinds, Extent::Namespace);
        nearby.and(self.may_list(problem, "read_anywhere", kinds, Extent::Source))
    }

    /// That the viewer may list each kind in one of a problem's columns, which holds some of `kinds`.
    fn may_list(&self, problem: &Alias, column: &'static str, kinds: &BTreeSet<KindId>, extent: Extent) -> Condition {
        let Some(permissions) = &self.visibility.permissions else { return Condition::True };
        let mut refusals = Vec::new();
        for kind in kinds {
            for (index, source) in self.visibility.sources.iter().enumerate() {
                let granted = match (permissions.get(kind).map(|permissions| &permissions[index]), extent) {
                    (Some(Permission::ClusterWide), _) => continue,
                    (Some(Permission::Namespaces(grants)), Extent::Namespace) => &grants[..],
                    _ => &[],
                };
                refusals.push(condition!(
                    "{kind} = ANY ({problem}.{column}) AND {problem}.source = {source} AND {problem}.namespace <> ALL ({granted})",
                    kind,
                    problem,
                    column,
                    source = text(source),
                    granted = texts(granted.iter().map(|grant| &grant.name)),
                ));
            }
        }
        condition!("NOT {is_refused}", is_refused = Condition::any(refusals))
    }
}

fn table(problem: &Alias) -> Sql {
    sql!("{table} {problem}", table = PROBLEMS, problem)
}

/// Selects `(at, after_gap)` for each time at which a problem of the scope's object opens or changes.
pub fn turning_points(scope: &Scope) -> Select {
    let problem = Alias::new("p");
    let times = expr!("unnest(ARRAY[{problem}.valid_from, {problem}.opened_at, {problem}.valid_to])", problem);
    Select::new(sql!("{times} AS at, false AS after_gap", times))
        .from(table(&problem))
        .filter(is_of_object(&problem, scope))
}

/// That one problem is shown in the place of another, as a replica's violation is for its root policy's.
fn stands_in_for(one: &Alias, other: &Alias) -> Condition {
    Condition::all([
        condition!("{one}.reported_as = {other}.namespace || '/' || {other}.name", one, other),
        same(&["cluster_name", "source_id", "kind", "rule"], one, other),
        condition!(
            "{one}.id <> {other}.id AND {one}.valid_from < {other}.valid_to AND {one}.valid_to > {other}.valid_from",
            one,
            other
        ),
    ])
}

/// `stands_in_for` as text, for the definition of a view in `reporting`.
pub fn stands_in_for_sql(one: &'static str, other: &'static str) -> String {
    stands_in_for(&Alias::named(one), &Alias::named(other)).to_sql().to_text()
}

fn comes_after(ProblemKey(since, kind, names, held_since): &ProblemKey) -> Condition {
    let time = |micros: &i64| bind(Time(*micros).clamp(Time::EARLIEST, Time::LATEST));
    condition!(
        "p.since < {since} OR p.since = {since} AND ({ties}) > ({kind}, {names}, {held_since})",
        since = time(since),
        ties = TIE_BREAKERS,
        kind,
        names = Sql::list(names.iter().map(|name| text(name))),
        held_since = time(held_since),
    )
}

fn is_of_clusters(clusters: &Clusters) -> Condition {
    match clusters {
        Clusters::AnyOrNone => Condition::True,
        Clusters::Named(names) => {
            condition!("p.shows_cluster AND p.cluster_name = ANY ({names})", names = texts(names))
        }
        Clusters::One(ClusterKey { namespace, name, is_managed, .. }) => {
            let by_managed_cluster =
                if *is_managed { condition!("p.cluster_kind = 'ManagedCluster'") } else { Condition::False };
            condition!("p.shows_cluster AND p.cluster_name = {name}", name = text(name)).and(
                condition!("p.cluster_namespace = {namespace}", namespace = text(namespace)).or(by_managed_cluster),
            )
        }
    }
}

fn is_of_object(problem: &Alias, object: &Scope) -> Condition {
    condition!("{problem}.kind = {kind}", problem, kind = object.kind).and(same(
        &["source", "namespace", "name", "uid"],
        problem,
        &object.row,
    ))
}

fn is_open(problem: &Alias, open: Open) -> Condition {
    match open {
        Open::At(moment) => is_open_at(problem, moment.time().map(bind).as_ref()),
        Open::During(window, _) => condition!(
            "{problem}.valid_to > {since} AND greatest({problem}.valid_from, {problem}.opened_at) < {until}",
            problem,
            since = bind(window.since),
            until = bind(window.until),
        ),
    }
}

/// That a phase is open at a time, or in the present. A deadline passes only when it really has.
fn is_open_at(problem: &Alias, time: Option<&Expr>) -> Condition {
    match time {
        None => condition!(
            "{problem}.valid_to = 'infinity' AND {problem}.opened_at <= greatest({problem}.valid_from, now())",
            problem
        ),
        Some(time) => condition!(
            "{problem}.valid_from <= {time} AND {problem}.valid_to > {time} \
             AND {problem}.opened_at <= greatest({problem}.valid_from, least({time}, now()))",
            problem,
            time,
        ),
    }
}
