//! The problems that are open now, as `sql/problems.rs` chooses them.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use itertools::Itertools;

use super::{Evaluation, grant_for};
use crate::catalog::{ClusterKind, ClusterName, KindId};
use crate::query::{Clusters, Moment, Open, Paging, Permission, ProblemSelection};
use crate::store::present::object::key_of;
use crate::store::read::StoredProblem;
use crate::store::sql::ProblemKey;

/// An open problem that the viewer may see.
#[derive(Clone, Copy)]
struct Shown<'a> {
    problem: &'a StoredProblem,
    source: &'a String,
    shows_cluster: bool,
}

impl<'a> Shown<'a> {
    fn cluster_key(self) -> &'a str {
        self.problem.cluster.cluster_name.as_deref().filter(|_| self.shows_cluster).unwrap_or_default()
    }

    fn sort_key(self) -> (Reverse<i64>, KindId, [&'a str; 5], i64) {
        let StoredProblem { since, kind, namespace, name, rule, held_since, .. } = self.problem;
        (Reverse(since.0), *kind, [self.source, namespace, name, rule, self.cluster_key()], held_since.0)
    }

    /// What it has in common with a problem that it stands in for, or that stands in for it, given that one's address.
    fn twin(self, (namespace, name): (&'a str, &'a str)) -> Option<(i32, KindId, [&'a str; 4])> {
        let StoredProblem { source_id, kind, rule, cluster, .. } = self.problem;
        Some((*source_id, *kind, [rule, cluster.cluster_name.as_deref()?, namespace, name]))
    }
}

impl<'a> Evaluation<'a> {
    /// One more problem than the page has.
    pub fn problem_page(
        &self,
        selection: &ProblemSelection,
        after: Option<&ProblemKey>,
        paging: &Paging,
    ) -> Option<Vec<StoredProblem>> {
        let after = after.map(|ProblemKey(since, kind, names, held_since)| {
            (Reverse(*since), *kind, names.each_ref().map(String::as_str), *held_since)
        });
        let later =
            self.problems(selection)?.into_iter().filter(|shown| after.is_none_or(|after| shown.sort_key() > after));
        let first = later.k_smallest_relaxed_by(paging.offset + paging.size + 1, |a, b| {
            b.problem.since.cmp(&a.problem.since).then_with(|| a.sort_key().cmp(&b.sort_key()))
        });
        let page = first.skip(paging.offset).map(|shown| StoredProblem {
            source: shown.source.clone(),
            shows_cluster: shown.shows_cluster,
            cluster_key: shown.cluster_key().into(),
            ..shown.problem.clone()
        });
        Some(page.collect())
    }

    pub fn count_problems(&self, selection: &ProblemSelection) -> Option<i64> {
        Some(self.problems(selection)?.len() as i64)
    }

    pub fn count_problems_by_cluster(&self, selection: &ProblemSelection) -> Option<Vec<(String, ClusterName, usize)>> {
        let mut counts = HashMap::<_, usize, RandomState>::default();
        for shown in self.problems(selection)?.into_iter().filter(|shown| shown.shows_cluster) {
            *counts.entry((shown.source, &shown.problem.cluster)).or_default() += 1;
        }
        let named = counts
            .into_iter()
            .filter_map(|((source, cluster), count)| Some((source.clone(), cluster.clone().into_name()?, count)));
        Some(named.collect())
    }

    /// The revisions of a kind's current objects that have an open problem of one of the rules.
    pub(super) fn objects_with_problems(&self, kind: KindId, rules: &[String]) -> HashSet<i64, RandomState> {
        let open = self.open_problems(|problem| problem.kind == kind && rules.contains(&problem.rule));
        let objects = open.filter_map(|(problem, source)| {
            let object = self.state.table(kind).by_key.get(&key_of(&[source, &problem.namespace, &problem.name]))?;
            (object.row.uid == problem.uid).then_some(object.row.id)
        });
        objects.collect()
    }

    fn problems(&self, selection: &ProblemSelection) -> Option<Vec<Shown<'a>>> {
        let Open::At(Moment::Now) = selection.open else { return None };
        let clusters: Option<HashSet<&str, RandomState>> = match &selection.clusters {
            Clusters::AnyOrNone => None,
            Clusters::Named(names) => Some(names.iter().map(String::as_str).collect()),
            Clusters::One(cluster) => Some([cluster.name.as_str()].into_iter().collect()),
        };
        let is_wanted = |problem: &StoredProblem| {
            let name = problem.cluster.cluster_name.as_deref();
            (selection.rules.is_empty() || selection.rules.contains(&problem.rule))
                && clusters.as_ref().is_none_or(|clusters| name.is_some_and(|name| clusters.contains(name)))
        };
        let mut all = Vec::new();
        for (problem, source) in self.open_problems(is_wanted) {
            let StoredProblem { kind, namespace, created_at, valid_from, .. } = problem;
            if self.sees_current(*kind, (source, namespace), created_at.unwrap_or(*valid_from)) {
                let shows_cluster = self.may_list(&problem.cluster_read, source, Some(namespace));
                all.push(Shown { problem, source, shows_cluster });
            }
        }

        let own_address = |shown: &Shown<'a>| (shown.problem.namespace.as_str(), shown.problem.name.as_str());
        let stood_in_for = all.iter().filter_map(|shown| {
            let address = shown.problem.reported_as.as_deref()?.split_once('/')?;
            shown.twin(address).filter(|_| address != own_address(shown))
        });
        let stood_in_for: HashSet<_, RandomState> = stood_in_for.collect();
        let kinds = stood_in_for.iter().map(|(_, kind, _)| *kind).unique().collect_vec();
        let has_stand_in = |shown: &Shown<'a>| {
            kinds.contains(&shown.problem.kind)
                && shown.twin(own_address(shown)).is_some_and(|twin| stood_in_for.contains(&twin))
        };
        all.retain(|shown| is_of_clusters(shown, &selection.clusters) && !has_stand_in(shown));
        Some(all)
    }

    /// With their sources, if the viewer may see all that they were concluded from.
    fn open_problems(
        &self,
        is_wanted: impl Fn(&StoredProblem) -> bool,
    ) -> impl Iterator<Item = (&'a StoredProblem, &'a String)> {
        let visibility = &self.context.visibility;
        let sources: HashMap<_, _, RandomState> = visibility.source_ids.iter().zip(visibility.sources).collect();
        let (now, all) = (self.now, self.state.problems.values().take_while(|_| self.step()));
        all.filter_map(move |problem| {
            let is_open = problem.opened_at <= problem.valid_from.max(now);
            let source = *sources.get(&problem.source_id).filter(|_| is_open && is_wanted(problem))?;
            let sees_evidence = self.may_list(&problem.read_nearby, source, Some(&problem.namespace))
                && self.may_list(&problem.read_anywhere, source, None);
            sees_evidence.then_some((&**problem, source))
        })
    }

    /// Whether the viewer may list some kinds in a namespace, or without one in the whole source.
    fn may_list(&self, kinds: &[KindId], source: &str, namespace: Option<&str>) -> bool {
        self.context.visibility.permissions.is_none()
            || kinds.iter().all(|kind| match (self.permission(*kind, source), namespace) {
                (Some(Permission::ClusterWide), _) => true,
                (Some(Permission::Namespaces(grants)), Some(namespace)) => grant_for(grants, namespace).is_some(),
                _ => false,
            })
    }
}

/// For a problem whose cluster has one of the wanted names.
fn is_of_clusters(shown: &Shown, clusters: &Clusters) -> bool {
    let own = &shown.problem.cluster;
    match clusters {
        Clusters::AnyOrNone => true,
        Clusters::Named(_) => shown.shows_cluster,
        Clusters::One(cluster) => {
            let is_of_managed = own.cluster_kind.as_deref() == Some(ClusterKind::ManagedCluster.name());
            shown.shows_cluster
                && (own.cluster_namespace.as_ref() == Some(&cluster.namespace) || cluster.is_managed && is_of_managed)
        }
    }
}
