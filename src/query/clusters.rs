//! Which cluster a caller means, and the objects that belong to it.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::Serialize;

use super::plan::Identity;
use crate::catalog::{ClusterKind, ClusterName, KindId};
use crate::error::{ApiError, Code, Result, excerpt};
use crate::time::Time;

/// The most candidates that an error lists.
const MAX_LISTED: usize = 10;

/// `NAME` or `NAMESPACE/NAME`.
#[derive(Clone, Copy)]
pub struct ClusterWords<'a> {
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// One cluster of one source. A ClusterDeployment and a Cluster with one namespace and name count as one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClusterKey {
    pub source: String,
    /// For a ManagedCluster that stands alone, its name: a hub keeps its objects in that namespace.
    pub namespace: String,
    pub name: String,
    /// Whether the ManagedCluster of its name is this cluster.
    pub is_managed: bool,
}

/// A cluster that visible objects name.
pub struct Namesake {
    pub source: String,
    pub cluster: ClusterName,
    pub presence: Presence,
}

/// How much there is of a cluster in the time that is asked about. Of several namesakes, the most present is meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    AtAnotherTime,
    /// Objects name it, and its own is missing or hidden.
    Named,
    Exists,
}

/// A time for which an object belonged to a cluster. A change at either end counts, and the state only at `since`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    pub kind: KindId,
    pub object: Identity,
    pub since: Time,
    pub until: Time,
}

impl<'a> ClusterWords<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        match text.split_once('/') {
            None => Ok(Self { namespace: None, name: text }),
            Some((namespace, name)) if !namespace.is_empty() && !name.is_empty() && !name.contains('/') => {
                Ok(Self { namespace: Some(namespace), name })
            }
            Some(_) => {
                Err(ApiError::bad_request(format!("cluster: `{}` is not NAME or NAMESPACE/NAME", excerpt(text))))
            }
        }
    }

    /// The one that it means of the clusters of its name, if any.
    pub fn choose(self, namesakes: Vec<Namesake>) -> Result<Option<ClusterKey>> {
        let by_source = namesakes.into_iter().into_group_map_by(|namesake| namesake.source.clone());
        let all = by_source.into_iter().flat_map(|(source, namesakes)| self.clusters_in(source, &namesakes));
        let matching = all.filter(|(cluster, _)| self.namespace.is_none_or(|wanted| wanted == cluster.namespace));
        let mut best = matching.max_set_by_key(|(_, presence)| *presence).into_iter().map(|(it, _)| it).collect_vec();
        if best.len() > 1 { Err(self.ambiguous(&best)) } else { Ok(best.pop()) }
    }

    fn clusters_in(self, source: String, namesakes: &[Namesake]) -> Vec<(ClusterKey, Presence)> {
        let (mut by_namespace, mut managed) = (BTreeMap::<&str, Presence>::new(), None);
        for Namesake { cluster, presence, .. } in namesakes {
            if cluster.kind == ClusterKind::ManagedCluster {
                managed = Some(*presence);
            } else {
                let known = by_namespace.entry(&cluster.namespace).or_insert(*presence);
                *known = (*known).max(*presence);
            }
        }
        // The ManagedCluster goes with the most present of them, or else stands alone.
        match (managed, by_namespace.values().copied().max()) {
            (None, _) => {}
            (Some(managed), Some(best)) if best > Presence::AtAnotherTime || managed == best => {
                by_namespace.values_mut().filter(|presence| **presence == best).for_each(|it| *it = best.max(managed));
            }
            (Some(managed), _) => _ = by_namespace.insert(self.name, managed),
        }
        let at_home = by_namespace.get(self.name).copied();
        let cluster = |(namespace, presence): (&str, Presence)| {
            let is_managed = namespace == self.name || at_home < Some(presence);
            (
                ClusterKey { source: source.clone(), namespace: namespace.into(), name: self.name.into(), is_managed },
                presence,
            )
        };
        by_namespace.into_iter().map(cluster).collect()
    }

    fn ambiguous(self, candidates: &[ClusterKey]) -> ApiError {
        let is_one_source = candidates.iter().map(|cluster| &cluster.source).all_equal();
        let names = candidates.iter().map(|ClusterKey { source, namespace, name, .. }| match is_one_source {
            true => format!("`{namespace}/{name}`"),
            false => format!("`{namespace}/{name}` in the source `{source}`"),
        });
        let listed = names.sorted().take(MAX_LISTED).join(", ");
        let more = candidates.len().checked_sub(MAX_LISTED).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        let remedy = if is_one_source { "give NAMESPACE/NAME" } else { "give `source`, or NAMESPACE/NAME" };
        let name = excerpt(self.name);
        ApiError::new(Code::Ambiguous, format!("several clusters are named `{name}`: {listed}{more}; {remedy}"))
    }
}

impl ClusterKey {
    /// What its members may call it.
    pub fn names(&self) -> Vec<ClusterName> {
        let kinds = ClusterKind::ALL.into_iter().filter(|kind| self.is_managed || *kind != ClusterKind::ManagedCluster);
        let name = |kind| {
            let namespace = if kind == ClusterKind::ManagedCluster { "" } else { &self.namespace };
            ClusterName { kind, namespace: namespace.into(), name: self.name.clone() }
        };
        kinds.map(name).collect()
    }
}

impl Member {
    /// Joins each object's times that touch or overlap.
    pub fn merged(members: Vec<Self>) -> Vec<Self> {
        let mut merged: Vec<Self> = Vec::new();
        for next in members.into_iter().sorted() {
            match merged.last_mut() {
                Some(last) if (last.kind, &last.object) == (next.kind, &next.object) && next.since <= last.until => {
                    last.until = last.until.max(next.until);
                }
                _ => merged.push(next),
            }
        }
        merged
    }
}
