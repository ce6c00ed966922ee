use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::reports::Report;
use crate::reports::compliance::{Compliance, PolicyStays, RootPolicy, State, Stay};
use crate::reports::context::Context;
use crate::reports::row::{EncodedRow, columns_of};
use crate::reports::row_cluster::{ClusterState, SplitRequest, cluster_states};
use crate::reports::statistics::{Grouped, to_micros};
use crate::reports::unobserved::Unobserved;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "policy-compliance",
    description: "Which clusters broke a policy, and for how long? A row for each root policy and each cluster that it was placed on, clean ones too.",
    kind: "Policy",
    columns: columns_of::<PolicyComplianceRow>,
    chart: Some((&["policy", "cluster"], &["nonCompliantSeconds", "unobservedSeconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PolicyComplianceRow<'a> {
    /// The cluster or series of imports.
    source: &'a str,
    /// The object's namespace.
    namespace: &'a str,
    /// The root policy's name.
    policy: &'a str,
    /// The ManagedCluster's name.
    cluster: &'a str,
    /// Observed time in Compliant.
    compliant_seconds: f64,
    /// Observed time in NonCompliant.
    non_compliant_seconds: f64,
    /// Observed time in Pending, or with no report from the cluster.
    pending_seconds: f64,
    /// Time in the window that lies in a gap. It counts for no state.
    unobserved_seconds: f64,
    /// Stays in NonCompliant that touch the window.
    violations: usize,
    /// The last state that was recorded in the window.
    last_state: Option<&'a str>,
}

#[derive(Default)]
struct Totals {
    compliant: f64,
    non_compliant: f64,
    pending: f64,
    unobserved: f64,
    violations: usize,
    /// The start and state of the last stay.
    last: Option<(Time, State)>,
}

impl Totals {
    /// Adds the parts of some stays that fall in a time.
    fn add(&mut self, stays: &[Stay], since: Time, until: Time, unobserved: impl Fn(Time, Time) -> f64) {
        self.unobserved += unobserved(since, until);
        for stay in stays.iter().filter(|stay| stay.since < until && since < stay.until) {
            let (start, end) = (stay.since.max(since), stay.until.min(until));
            let seconds = end.seconds_since(start) - unobserved(start, end);
            match stay.state {
                State::Compliant => self.compliant += seconds,
                State::NonCompliant => {
                    self.non_compliant += seconds;
                    self.violations += 1;
                }
                State::Other(_) => self.pending += seconds,
            }
            if self.last.as_ref().is_none_or(|(latest, _)| *latest <= start) {
                self.last = Some((start, stay.state.clone()));
            }
        }
    }
}

/// What a policy's rows need besides its stays.
struct Rows {
    split: SplitRequest,
    /// By source and name. It is empty if the request reads no cluster.
    clusters: HashMap<(String, String), Vec<ClusterState>>,
    unknown_cluster: Vec<ClusterState>,
    unobserved: Unobserved,
}

impl Rows {
    fn of_policy(&self, policy: &RootPolicy, mut stays: PolicyStays) -> Vec<EncodedRow> {
        let RootPolicy { source, namespace, name } = policy;
        let mut rows = Vec::new();
        for (cluster, of_cluster) in stays.take_clusters() {
            let states = self.clusters.get(&(source.clone(), cluster.clone())).unwrap_or(&self.unknown_cluster);
            let mut groups = Grouped::<Totals>::new();
            for of_key in of_cluster.chunk_by(|one, next| one.key == next.key) {
                for state in states.iter().filter(|state| state.is_selected) {
                    let totals = groups.at(&self.split.key(&stays.keys[of_key[0].key], &state.key));
                    totals.add(of_key, state.since, state.until, |since, until| {
                        self.unobserved.seconds(source, since, until)
                    });
                }
            }
            for (key, totals) in groups.sorted() {
                // Without a stay, the policy was not on the cluster while the cluster had this key.
                let Some((_, last_state)) = &totals.last else { continue };
                let row = PolicyComplianceRow {
                    source,
                    namespace,
                    policy: name,
                    cluster: &cluster,
                    compliant_seconds: to_micros(totals.compliant),
                    non_compliant_seconds: to_micros(totals.non_compliant),
                    pending_seconds: to_micros(totals.pending),
                    unobserved_seconds: to_micros(totals.unobserved),
                    violations: totals.violations,
                    last_state: last_state.as_stored(),
                };
                rows.push(EncodedRow::new(&row, key));
            }
        }
        rows
    }
}

async fn run(mut context: Context<'_>) -> Result<()> {
    let (policy_kind, window) = (context.catalog.kind(context.selection.kind), context.window);
    let split = SplitRequest::of(&context, &policy_kind.edges["managedCluster"].relations[0]);
    let mut compliance = Compliance::of(context.view, window, &split.policies, &split.policy_by).await?;
    let mut clusters = HashMap::new();
    if !split.clusters.filter.is_empty() || !split.cluster_by.is_empty() {
        clusters = cluster_states(&mut context, &split.clusters, &split.cluster_by).await?;
    }
    let is_selected = split.clusters.filter.is_empty();
    let unknown_cluster = vec![ClusterState { since: window.since, until: window.until, is_selected, key: Vec::new() }];
    let gaps = context.view.gaps_between(&[policy_kind.id], Some(window.since), Some(window.until)).await?;
    let rows = Rows { split, clusters, unknown_cluster, unobserved: Unobserved::of(gaps) };
    loop {
        let policies = compliance.next_batch().await?;
        if policies.is_empty() {
            return Ok(());
        }
        for (policy, stays) in policies {
            context.emit(rows.of_policy(&policy, stays)).await;
        }
    }
}
