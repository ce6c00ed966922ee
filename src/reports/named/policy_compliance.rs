use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{NAMESPACE, SOURCE};
use crate::catalog::Operand;
use crate::error::Result;
use crate::query::{Selection, Window};
use crate::reports::context::{Context, first_given, items};
use crate::reports::row_cluster::{ClusterState, Split, cluster_states};
use crate::reports::statistics::{Grouped, to_micros};
use crate::reports::unobserved::Unobserved;
use crate::reports::{Line, Report};
use crate::store::Segment;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "policy-compliance",
    description: "Which clusters broke a policy, and for how long? A row for each root policy and each cluster that it was placed on, clean ones too.",
    kind: "Policy",
    columns: &[
        SOURCE,
        NAMESPACE,
        ("policy", "String", "The root policy's name."),
        ("cluster", "String", "The ManagedCluster's name."),
        ("compliantSeconds", "Float", "Observed time in Compliant."),
        ("nonCompliantSeconds", "Float", "Observed time in NonCompliant."),
        ("pendingSeconds", "Float", "Observed time in Pending, or with no report from the cluster."),
        ("unobservedSeconds", "Float", "Time in the window that lies in a gap. It counts for no state."),
        ("violations", "Int", "Stays in NonCompliant that touch the window."),
        ("lastState", "String", "The last state that was recorded in the window."),
    ],
    chart: Some((&["policy", "cluster"], &["nonCompliantSeconds", "unobservedSeconds"])),
    run: |context| Box::pin(run(context)),
};

const PATHS: [&str; 4] = [
    "metadata.labels['policy.open-cluster-management.io/root-policy']",
    "metadata.labels['policy.open-cluster-management.io/cluster-name']",
    "status.compliant",
    "status.status",
];

/// A root policy's source, namespace and name.
type PolicyName = [String; 3];

/// A policy, a cluster, and the values of the `by` paths that read the policy.
type Pair = (PolicyName, String, Vec<Value>);

/// A time for which a cluster kept one state of compliance.
struct Stay {
    state: Value,
    since: Time,
    until: Time,
}

#[derive(Default)]
struct Stays(HashMap<Pair, Vec<Stay>>);

impl Stays {
    fn add(&mut self, pair: Pair, stay: Stay) {
        let stays = self.0.entry(pair).or_default();
        match stays.last_mut() {
            Some(last) if last.state == stay.state && last.until >= stay.since => last.until = stay.until,
            _ => stays.push(stay),
        }
    }
}

/// Each pair's stays: from the root policy, or from its replicas if the caller cannot see that.
async fn stays(context: &mut Context<'_>, selection: &Selection, by: &[Operand]) -> Result<Stays> {
    let (kind, Window { since, until }) = (context.catalog.kind(selection.kind), context.window);
    let mut operands = PATHS.iter().map(|path| kind.operand(path, context.catalog)).collect::<Result<Vec<_>>>()?;
    operands.extend_from_slice(by);
    let (mut of_roots, mut of_replicas, mut roots) = (Stays::default(), Stays::default(), HashSet::new());
    // A root policy can list thousands of clusters, so its revisions are folded as they come and not kept.
    let take = |segment: Segment| {
        let Some(([root, cluster, state, entries], key)) = segment.values.split_first_chunk() else { return Ok(()) };
        let (object, end) = (&segment.object, segment.until.map_or(until, |end| end.min(until)));
        let stay = |state: &Value| Stay { state: state.clone(), since: segment.since, until: end };
        if let Some(root) = root.as_str() {
            let (namespace, name) = root.split_once('.').unwrap_or(("", root));
            let policy = [&object.source, namespace, name].map(String::from);
            let cluster = first_given([cluster]).as_str().unwrap_or(&object.namespace);
            if segment.matches {
                of_replicas.add((policy, cluster.into(), key.to_vec()), stay(state));
            }
            return Ok(());
        }
        let policy = [&object.source, &object.namespace, &object.name].map(String::clone);
        for entry in items(entries).iter().filter(|_| segment.matches) {
            if let Some(cluster) = entry["clustername"].as_str() {
                of_roots.add((policy.clone(), cluster.into(), key.to_vec()), stay(&entry["compliant"]));
            }
        }
        roots.insert(policy);
        Ok(())
    };
    context.reader.segments(selection, &operands, (since, until.just_before()), take).await?;
    of_roots.0.extend(of_replicas.0.into_iter().filter(|((policy, ..), _)| !roots.contains(policy)));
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

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (policy_kind, window) = (context.catalog.kind(context.selection.kind), context.window);
    let split = Split::of(&context, &policy_kind.edges["managedCluster"].relations[0]);
    let stays = stays(&mut context, &split.policies, &split.policy_by).await?;
    let mut clusters = HashMap::new();
    if !split.clusters.filter.is_empty() || !split.cluster_by.is_empty() {
        clusters = cluster_states(&mut context, &split.clusters, &split.cluster_by).await?;
    }
    let is_selected = split.clusters.filter.is_empty();
    let unknown_cluster = vec![ClusterState { since: window.since, until: window.until, is_selected, key: Vec::new() }];
    let gaps = context.reader.gaps_between(&[policy_kind.id], Some(window.since), Some(window.until)).await?;
    let unobserved = Unobserved::of(gaps);

    let mut rows = Grouped::<Totals>::new();
    for (([source, namespace, policy], cluster, policy_key), stays) in stays.0 {
        let states = clusters.get(&(source.clone(), cluster.clone())).unwrap_or(&unknown_cluster);
        let names = [&source, &namespace, &policy, &cluster].map(|name| Value::from(name.as_str()));
        for state in states.iter().filter(|state| state.is_selected) {
            let totals = rows.at(names.iter().chain(&split.key(&policy_key, &state.key)));
            totals.add(&stays, state.since, state.until, |since, until| unobserved.seconds(&source, since, until));
        }
    }
    let lines = rows.sorted().filter_map(|(mut names, totals)| {
        let key = names.split_off(4);
        let cells = json!({
            "source": names[0], "namespace": names[1], "policy": names[2], "cluster": names[3],
            "compliantSeconds": to_micros(totals.compliant),
            "nonCompliantSeconds": to_micros(totals.non_compliant),
            "pendingSeconds": to_micros(totals.pending),
            "unobservedSeconds": to_micros(totals.unobserved),
            "violations": totals.violations,
            "lastState": totals.last?.1,
        });
        Some(Line::new(&cells, key))
    });
    Ok(lines.collect())
}
