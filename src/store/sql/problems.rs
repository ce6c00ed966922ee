//! Stored problems, as a viewer may see them.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Builder, Clock, Scope};
use crate::catalog::KindId;
use crate::query::{Clusters, Moment, Open, Permission, ProblemSelection, Rulebook};
use crate::time::Time;

/// The table under the same column names as `revision`, which is what a viewer's condition reads.
const PROBLEMS: &str = "(SELECT problem.*, source.name AS source FROM problem JOIN source ON source.id = source_id)";

/// Newest first. The rest only breaks ties.
pub const PROBLEM_ORDER: &str =
    "p.since DESC, p.kind, p.source, p.namespace, p.name, p.rule, p.cluster_key, p.held_since";

/// A problem's place in [`PROBLEM_ORDER`], with times as microseconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProblemKey(pub i64, pub KindId, pub [String; 5], pub i64);

impl Builder<'_> {
    /// `FROM ... WHERE ...` for the last phase, as `p`, of each problem that a selection matches.
    pub fn problems(&mut self, selection: &ProblemSelection, rulebook: &Rulebook) -> String {
        let mut conditions = vec![self.visible_problems("p", selection, rulebook), self.open("p", selection.open)];
        if let Open::During(window, _) = selection.open {
            conditions.push(format!("(NOT p.continued OR p.valid_to >= {})", self.bind(window.until)));
        }
        if !selection.rules.is_empty() {
            conditions.push(format!("p.rule = ANY ({})", self.texts(&selection.rules)));
        }
        match &selection.clusters {
            Clusters::AnyOrNone => {}
            Clusters::Named(names) => {
                conditions.push(format!("p.shows_cluster AND p.cluster_name = ANY ({})", self.texts(names)));
            }
            Clusters::InNamespace { namespace, name, is_managed } => conditions.push(format!(
                "p.shows_cluster AND p.cluster_name = {} AND (p.cluster_namespace = {} OR {is_managed} AND p.cluster_kind = 'ManagedCluster')",
                self.text(name),
                self.text(namespace)
            )),
        }
        conditions.push(format!(
            "NOT EXISTS (SELECT FROM {PROBLEMS} q WHERE {} AND {} AND {})",
            Self::stands_in_for("q", "p"),
            self.visible_problems("q", selection, rulebook),
            self.open("q", selection.open)
        ));
        let memberships = rulebook.kinds().iter().filter_map(|problems| problems.membership.as_ref());
        let mut cluster_kinds = BTreeSet::new();
        memberships.for_each(|membership| membership.reach().kinds(&mut cluster_kinds));
        let shows_cluster = self.may_list("stored", "cluster_read", &cluster_kinds, Extent::Namespace);
        self.volatile = true;
        format!(
            "FROM (SELECT *, {shows_cluster} AS shows_cluster, CASE WHEN {shows_cluster} THEN coalesce(cluster_name, '') ELSE '' END AS cluster_key
                   FROM {PROBLEMS} stored) p
             WHERE {}",
            conditions.join(" AND ")
        )
    }

    /// That one problem is shown in the place of another, as a replica's violation is for its root policy's.
    pub fn stands_in_for(one: &str, other: &str) -> String {
        format!(
            "{one}.reported_as = {other}.namespace || '/' || {other}.name AND {one}.cluster_name = {other}.cluster_name
             AND ({one}.source_id, {one}.kind, {one}.rule) = ({other}.source_id, {other}.kind, {other}.rule)
             AND {one}.id <> {other}.id AND {one}.valid_from < {other}.valid_to AND {one}.valid_to > {other}.valid_from"
        )
    }

    /// That `p` comes after a place in [`PROBLEM_ORDER`].
    pub fn after_problem(&mut self, ProblemKey(since, kind, names, held_since): &ProblemKey) -> String {
        let [since, held_since] =
            [since, held_since].map(|micros| self.bind(Time(*micros).clamp(Time::EARLIEST, Time::LATEST)));
        let names = names.iter().map(|name| self.text(name)).join(", ");
        format!(
            "(p.since < {since} OR p.since = {since} AND
              (p.kind, p.source, p.namespace, p.name, p.rule, p.cluster_key, p.held_since) > ({kind}, {names}, {held_since}))"
        )
    }

    /// That the scope's object has an open problem of one of the rules.
    pub(super) fn has_problem(&mut self, scope: &Scope, rules: &[String], evidence: &BTreeSet<KindId>) -> String {
        let alias = self.alias('p');
        self.volatile = true;
        format!(
            "EXISTS (SELECT FROM {PROBLEMS} {alias} WHERE {} AND {alias}.rule = ANY ({}) AND {} AND {})",
            of_object(&alias, scope),
            self.texts(rules),
            open_at(&alias, scope.vantage.time.as_deref()),
            self.may_see_evidence(&alias, evidence)
        )
    }

    /// Selects `(at, after_gap)` for each time at which a problem of the scope's object opens or changes.
    pub(super) fn problem_turning_points(&mut self, scope: &Scope) -> String {
        let alias = self.alias('p');
        format!(
            "SELECT unnest(ARRAY[{alias}.valid_from, {alias}.opened_at, {alias}.valid_to]) AS at, false AS after_gap
             FROM {PROBLEMS} {alias} WHERE {}",
            of_object(&alias, scope)
        )
    }

    fn open(&mut self, alias: &str, open: Open) -> String {
        match open {
            Open::At(moment) => open_at(alias, moment.time().map(|time| self.bind(time)).as_deref()),
            Open::During(window, _) => {
                let (since, until) = (self.bind(window.since), self.bind(window.until));
                format!("{alias}.valid_to > {since} AND greatest({alias}.valid_from, {alias}.opened_at) < {until}")
            }
        }
    }

    /// That the viewer may see the problem's object, and all that it was concluded from.
    fn visible_problems(&mut self, alias: &str, selection: &ProblemSelection, rulebook: &Rulebook) -> String {
        let clock = if matches!(selection.open, Open::At(Moment::Now)) { Clock::Live } else { Clock::Ever };
        let (mut kinds, mut evidence) = (vec!["false".to_owned()], BTreeSet::new());
        for problems in selection.kinds(rulebook).into_iter().filter_map(|kind| rulebook.of_kind(kind)) {
            let scope = Scope::new(alias.into(), problems.kind, clock.clone(), Default::default());
            kinds.push(format!("{alias}.kind = {}{}", problems.kind, self.visible(&scope)));
            evidence.extend(problems.kinds_read());
        }
        let sources = self.texts(self.visibility.sources.clone());
        let evidence = self.may_see_evidence(alias, &evidence);
        format!("({}) AND {alias}.source = ANY ({sources}) AND {evidence}", kinds.join(" OR "))
    }

    fn may_see_evidence(&mut self, alias: &str, kinds: &BTreeSet<KindId>) -> String {
        let nearby = self.may_list(alias, "read_nearby", kinds, Extent::Namespace);
        format!("{nearby} AND {}", self.may_list(alias, "read_anywhere", kinds, Extent::Source))
    }

    /// That the viewer may list each kind in one of a problem's columns, which holds some of `kinds`.
    fn may_list(&mut self, alias: &str, column: &str, kinds: &BTreeSet<KindId>, extent: Extent) -> String {
        let visibility = self.visibility;
        let Some(permissions) = &visibility.permissions else { return "true".into() };
        let mut refusals = vec!["false".to_owned()];
        for kind in kinds {
            for (index, source) in visibility.sources.iter().enumerate() {
                let granted = match (permissions.get(kind).map(|permissions| &permissions[index]), extent) {
                    (Some(Permission::ClusterWide), _) => continue,
                    (Some(Permission::Namespaces(grants)), Extent::Namespace) => &grants[..],
                    _ => &[],
                };
                refusals.push(format!(
                    "{kind} = ANY ({alias}.{column}) AND {alias}.source = {} AND {alias}.namespace <> ALL ({})",
                    self.text(source),
                    self.texts(granted.iter().map(|grant| &grant.name))
                ));
            }
        }
        format!("NOT ({})", refusals.join(" OR "))
    }
}

/// Where a viewer must be able to list a kind.
#[derive(Clone, Copy)]
enum Extent {
    /// In the problem's namespace.
    Namespace,
    Source,
}

fn of_object(alias: &str, object: &Scope) -> String {
    let same =
        ["source", "namespace", "name", "uid"].map(|column| format!("{alias}.{column} = {}.{column}", object.alias));
    format!("{alias}.kind = {} AND {}", object.kind, same.join(" AND "))
}

/// That a phase is open at a time, or in the present. A deadline passes only when it really has.
fn open_at(alias: &str, time: Option<&str>) -> String {
    match time {
        None => format!("{alias}.valid_to = 'infinity' AND {alias}.opened_at <= greatest({alias}.valid_from, now())"),
        Some(time) => format!(
            "{alias}.valid_from <= {time} AND {alias}.valid_to > {time}
             AND {alias}.opened_at <= greatest({alias}.valid_from, least({time}, now()))"
        ),
    }
}
