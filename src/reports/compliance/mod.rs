//! What `policy-compliance` and `compliance-summary` share: the totals of each root policy on each cluster.

mod row_cluster;
mod stays;
mod totals;

use std::collections::HashMap;

pub use totals::{RepairColumns, TimeColumns};

use super::context::Context;
use super::statistics::{ByPeriod, Grouped};
use super::unobserved::Unobserved;
use crate::error::Result;
use crate::query::{Grouping, Key, Periods, Window};
use crate::time::Time;
use row_cluster::{ClusterState, SplitRequest, cluster_states};
use stays::{Compliance, PolicyStays, RootPolicy, Stay};
use totals::Totals;

/// What it takes to sum up a policy's stays on a cluster.
pub struct Tally {
    split: SplitRequest,
    by: Grouping,
    periods: Periods,
    /// By source and name. It is empty if the request reads no cluster.
    clusters: HashMap<(String, String), Vec<ClusterState>>,
    unknown_cluster: Vec<ClusterState>,
    unobserved: Unobserved,
}

/// The policies that a report is about, and the means to sum them up.
pub async fn start<'a>(context: &Context<'a>) -> Result<(Compliance<'a>, Tally)> {
    let (policy_kind, Window { since, until }) = (context.catalog.kind(context.selection.kind), context.window);
    let split = SplitRequest::of(context, &policy_kind.edges["managedCluster"].relations[0]);
    // The moment before the window tells whether a violation is repaired at its very start.
    let widened = Window { since: since.just_before(), until };
    let compliance = Compliance::of(context.view, widened, &split.policies, &split.policy_by).await?;
    let mut clusters = HashMap::new();
    if !split.clusters.filter.is_empty() || !split.cluster_by.is_empty() {
        clusters = cluster_states(context, &split.clusters, &split.cluster_by).await?;
    }
    let unknown_cluster =
        vec![ClusterState { since, until, is_selected: split.clusters.filter.is_empty(), key: Vec::new() }];
    // A violation may have begun in a gap long before.
    let unobserved =
        Unobserved::of(context.view.gaps_between(&[policy_kind.id], Some(Time::EARLIEST), Some(until)).await?);
    let (by, periods) = (context.by.clone(), context.periods.clone());
    Ok((compliance, Tally { split, by, periods, clusters, unknown_cluster, unobserved }))
}

impl Tally {
    /// Adds one cluster's stays, from [`PolicyStays::take_clusters`], to the totals of their keys. Returns how many
    /// totals are new.
    pub fn add(
        &self,
        (policy, all): (&RootPolicy, &PolicyStays),
        (cluster, stays): &(String, Vec<Stay>),
        groups: &mut Grouped<ByPeriod<Totals>>,
    ) -> Result<usize> {
        let states = self.clusters.get(&(policy.source.clone(), cluster.clone())).unwrap_or(&self.unknown_cluster);
        // For each key, the times for which the cluster had it, and the stays in those.
        let mut by_key = HashMap::<Key, Vec<(Window, Vec<&Stay>)>>::new();
        for state in states.iter().filter(|state| state.is_selected) {
            for of_values in stays.chunk_by(|one, next| one.key == next.key) {
                for key in self.by.keys(self.split.key(&all.keys[of_values[0].key], &state.key))? {
                    let times = by_key.entry(key).or_default();
                    if times.last().is_none_or(|(last, _)| last.until < state.since) {
                        times.push((Window { since: state.since, until: state.until }, Vec::new()));
                    }
                    if let Some((time, inside)) = times.last_mut() {
                        time.until = state.until;
                        inside.extend(of_values.iter().filter(|it| it.since < state.until && state.since < it.until));
                    }
                }
            }
        }
        let (gaps, mut new) = (self.unobserved.of_source(&policy.source), 0);
        for (key, times) in by_key {
            // Without a stay, the policy was not on the cluster while the cluster had this key.
            for (time, mut stays) in times.into_iter().filter(|(_, stays)| !stays.is_empty()) {
                stays.sort_by_key(|stay| stay.since);
                stays.dedup_by_key(|stay| stay.since);
                let totals = groups.at(&key);
                let known = totals.len();
                totals::add(totals, &stays, time, &self.periods, gaps);
                new += totals.len() - known;
            }
        }
        Ok(new)
    }
}
