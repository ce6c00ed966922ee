use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::catalog::Operand;
use crate::error::Result;
use crate::query::{Selection, Window};
use crate::reports::Report;
use crate::reports::context::Context;
use crate::reports::inputs::{Inputs, first_given, inputs, items};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::row_cluster::{ClusterState, SplitRequest, cluster_states};
use crate::reports::statistics::{Grouped, to_micros};
use crate::reports::unobserved::Unobserved;
use crate::store::Segment;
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
struct PolicyComplianceRow {
    /// The cluster or series of imports.
    source: Stored<String>,
    /// The object's namespace.
    namespace: Stored<String>,
    /// The root policy's name.
    policy: Stored<String>,
    /// The ManagedCluster's name.
    cluster: Stored<String>,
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
    last_state: Stored<String>,
}

inputs! {
    struct Policy {
        root_label: "metadata.labels['policy.open-cluster-management.io/root-policy']",
        cluster_label: "metadata.labels['policy.open-cluster-management.io/cluster-name']",
        compliant: "status.compliant",
        cluster_statuses: "status.status",
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct RootPolicy {
    source: String,
    namespace: String,
    name: String,
}

/// A policy on one cluster.
#[derive(PartialEq, Eq, Hash)]
struct Placement {
    policy: RootPolicy,
    cluster: String,
    /// The values of the `by` paths that read the policy.
    policy_key: Vec<Value>,
}

/// A time for which a cluster kept one state of compliance.
struct Stay {
    state: Value,
    since: Time,
    until: Time,
}

#[derive(Default)]
struct Stays(HashMap<Placement, Vec<Stay>>);

impl Stays {
    fn add(&mut self, placement: Placement, stay: Stay) {
        let stays = self.0.entry(placement).or_default();
        match stays.last_mut() {
            Some(last) if last.state == stay.state && last.until >= stay.since => last.until = stay.until,
            _ => stays.push(stay),
        }
    }
}

/// Each placement's stays: from the root policy, or from its replicas if the caller cannot see that.
async fn stays(context: &mut Context<'_>, selection: &Selection, by: &[Operand]) -> Result<Stays> {
    let (kind, Window { since, until }) = (context.catalog.kind(selection.kind), context.window);
    let operands = Policy::operands(kind, by, context.catalog)?;
    let (mut of_roots, mut of_replicas, mut roots) = (Stays::default(), Stays::default(), HashSet::new());
    // A root policy can list thousands of clusters, so its revisions are folded as they come and not kept.
    let add = |segment: Segment| {
        let (inputs, key) = Policy::split(segment.values);
        let (object, end) = (&segment.object, segment.until.map_or(until, |end| end.min(until)));
        let root_policy = |namespace: &str, name: &str| RootPolicy {
            source: object.source.clone(),
            namespace: namespace.into(),
            name: name.into(),
        };
        let stay = |state: &Value| Stay { state: state.clone(), since: segment.since, until: end };
        // Only a replica has the label, whose value is `NAMESPACE.NAME`.
        if let Some(root) = inputs.root_label.as_str() {
            let (namespace, name) = root.split_once('.').unwrap_or(("", root));
            let cluster = first_given([&inputs.cluster_label]).as_str().unwrap_or(&object.namespace);
            if segment.matches {
                let placement =
                    Placement { policy: root_policy(namespace, name), cluster: cluster.into(), policy_key: key };
                of_replicas.add(placement, stay(&inputs.compliant));
            }
            return Ok(());
        }
        let policy = root_policy(&object.namespace, &object.name);
        if segment.matches {
            for status in items(&inputs.cluster_statuses) {
                let Some(cluster) = status["clustername"].as_str() else { continue };
                let placement = Placement { policy: policy.clone(), cluster: cluster.into(), policy_key: key.clone() };
                of_roots.add(placement, stay(&status["compliant"]));
            }
        }
        roots.insert(policy);
        Ok(())
    };
    context.view.segments(selection, &operands, (since, until.just_before()), add).await?;
    of_roots.0.extend(of_replicas.0.into_iter().filter(|(placement, _)| !roots.contains(&placement.policy)));
    Ok(of_roots)
}

#[derive(Default)]
struct Totals {
    compliant: f64,
    non_compliant: f64,
    pending: f64,
    unobserved: f64,
    violations: usize,
    /// The start and state of the last stay.
    last: Option<(Time, Value)>,
}

impl Totals {
    /// Adds the parts of some stays that fall in a time.
    fn add(&mut self, stays: &[Stay], since: Time, until: Time, unobserved: impl Fn(Time, Time) -> f64) {
        self.unobserved += unobserved(since, until);
        for stay in stays.iter().filter(|stay| stay.since < until && since < stay.until) {
            let (start, end) = (stay.since.max(since), stay.until.min(until));
            let seconds = end.seconds_since(start) - unobserved(start, end);
            match stay.state.as_str() {
                Some("Compliant") => self.compliant += seconds,
                Some("NonCompliant") => {
                    self.non_compliant += seconds;
                    self.violations += 1;
                }
                _ => self.pending += seconds,
            }
            if self.last.as_ref().is_none_or(|(latest, _)| *latest <= start) {
                self.last = Some((start, stay.state.clone()));
            }
        }
    }
}

async fn run(mut context: Context<'_>) -> Result<Vec<EncodedRow>> {
    let (policy_kind, window) = (context.catalog.kind(context.selection.kind), context.window);
    let split = SplitRequest::of(&context, &policy_kind.edges["managedCluster"].relations[0]);
    let stays = stays(&mut context, &split.policies, &split.policy_by).await?;
    let mut clusters = HashMap::new();
    if !split.clusters.filter.is_empty() || !split.cluster_by.is_empty() {
        clusters = cluster_states(&mut context, &split.clusters, &split.cluster_by).await?;
    }
    let is_selected = split.clusters.filter.is_empty();
    let unknown_cluster = vec![ClusterState { since: window.since, until: window.until, is_selected, key: Vec::new() }];
    let gaps = context.view.gaps_between(&[policy_kind.id], Some(window.since), Some(window.until)).await?;
    let unobserved = Unobserved::of(gaps);

    let mut groups = Grouped::<Totals>::new();
    for (Placement { policy, cluster, policy_key }, stays) in stays.0 {
        let RootPolicy { source, namespace, name } = policy;
        let states = clusters.get(&(source.clone(), cluster.clone())).unwrap_or(&unknown_cluster);
        let names = [&source, &namespace, &name, &cluster].map(|name| Value::from(name.as_str()));
        for state in states.iter().filter(|state| state.is_selected) {
            let totals = groups.at(names.iter().chain(&split.key(&policy_key, &state.key)));
            totals.add(&stays, state.since, state.until, |since, until| unobserved.seconds(&source, since, until));
        }
    }
    let mut rows = Vec::new();
    for ([source, namespace, policy, cluster], key, totals) in groups.sorted_split() {
        // Without a stay, the policy was not on the cluster while the cluster had this key.
        let Some((_, last_state)) = totals.last else { continue };
        let row = PolicyComplianceRow {
            source: source.into(),
            namespace: namespace.into(),
            policy: policy.into(),
            cluster: cluster.into(),
            compliant_seconds: to_micros(totals.compliant),
            non_compliant_seconds: to_micros(totals.non_compliant),
            pending_seconds: to_micros(totals.pending),
            unobserved_seconds: to_micros(totals.unobserved),
            violations: totals.violations,
            last_state: last_state.into(),
        };
        rows.push(EncodedRow::new(&row, key));
    }
    Ok(rows)
}
