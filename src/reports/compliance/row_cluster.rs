//! For a report with a row for each policy and cluster: the selectors and `by` paths that read the row's cluster.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use crate::catalog::{Operand, Origin, Relation};
use crate::error::Result;
use crate::query::{Filter, Selection, Window};
use crate::reports::context::Context;
use crate::store::Segment;
use crate::time::Time;

/// A part of the window in which a cluster kept the values of the `by` paths that read it.
#[derive(Clone)]
pub struct ClusterState {
    pub since: Time,
    pub until: Time,
    pub is_selected: bool,
    pub key: Vec<Value>,
}

/// By source and name, each cluster's states. They cover the whole window: before a cluster is first recorded and
/// after it has gone, the nearest state stands in.
pub async fn cluster_states(
    context: &Context<'_>,
    selection: &Selection,
    by: &[Operand],
) -> Result<HashMap<(String, String), Vec<ClusterState>>> {
    let Window { since, until } = context.window;
    let mut all: HashMap<_, Vec<ClusterState>> = HashMap::new();
    let take = |Segment { object, since: start, matches: is_selected, values: key, .. }: Segment| {
        let states = all.entry((object.source.clone(), object.name.clone())).or_default();
        match states.last_mut() {
            Some(last) if last.is_selected == is_selected && last.key == key => {}
            Some(last) => {
                last.until = start;
                states.push(ClusterState { since: start, until, is_selected, key });
            }
            None => states.push(ClusterState { since, until, is_selected, key }),
        }
        Ok(())
    };
    context.view.segments(selection, by, (since, until.just_before()), take).await?;
    Ok(all)
}

/// The caller's filters and `by` paths, sorted by what they read. `managedCluster` leads to the row's cluster,
/// though a root policy has no such relation.
pub struct SplitRequest {
    pub policies: Selection,
    pub clusters: Selection,
    pub policy_by: Vec<Operand>,
    pub cluster_by: Vec<Operand>,
    /// For each path of `by`, what it reads.
    by_subjects: Vec<Subject>,
}

enum Subject {
    Policy,
    Cluster,
}

impl SplitRequest {
    pub fn of(context: &Context, to_cluster: &Arc<Relation>) -> Self {
        let mut split = Self {
            policies: Selection { filter: Filter::default(), ..context.selection.clone() },
            clusters: Selection::all(to_cluster.target).and(context.cluster_filter.clone()),
            policy_by: Vec::new(),
            cluster_by: Vec::new(),
            by_subjects: Vec::new(),
        };
        let filter = &context.selection.filter;
        let parts = match filter {
            Filter::All(parts) => parts.as_slice(),
            single => std::slice::from_ref(single),
        };
        for part in parts {
            match of_cluster(part, to_cluster) {
                Some(inner) => split.clusters = split.clusters.and(inner),
                None => split.policies = split.policies.and(part.clone()),
            }
        }
        for operand in &context.by.operands {
            match &operand.origin {
                Origin::Related(relation, inner) if relation == to_cluster => {
                    split.by_subjects.push(Subject::Cluster);
                    split.cluster_by.push(Operand { origin: (**inner).clone(), ..*operand });
                }
                _ => {
                    split.by_subjects.push(Subject::Policy);
                    split.policy_by.push(operand.clone());
                }
            }
        }
        split
    }

    /// The values of `by` in the caller's order.
    pub fn key(&self, of_policy: &[Value], of_cluster: &[Value]) -> Vec<Value> {
        let (mut of_policy, mut of_cluster) = (of_policy.iter(), of_cluster.iter());
        let values = self.by_subjects.iter().map(|subject| match subject {
            Subject::Policy => of_policy.next(),
            Subject::Cluster => of_cluster.next(),
        });
        values.map(|value| value.cloned().unwrap_or_default()).collect()
    }
}

/// A filter on a policy's `managedCluster`, as one on the cluster itself.
fn of_cluster(filter: &Filter, to_cluster: &Arc<Relation>) -> Option<Filter> {
    match filter {
        Filter::Related(relation, inner) if relation == to_cluster => Some((**inner).clone()),
        Filter::Not(inner) => Some(!of_cluster(inner, to_cluster)?),
        _ => None,
    }
}
