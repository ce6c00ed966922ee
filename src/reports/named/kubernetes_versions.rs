use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::reports::Report;
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{first_given, inputs};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::statistics::Grouped;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "kubernetes-versions",
    description: "Which Kubernetes versions run, and since when? A row for each version that a cluster's Machines had at \
                  some time in the window. During an upgrade, two overlap.",
    kind: "Machine",
    columns: columns_of::<KubernetesVersionRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct KubernetesVersionRow {
    /// The cluster or series of imports.
    source: Stored<String>,
    /// The object's namespace.
    namespace: Stored<String>,
    /// The Cluster that the Machines belong to.
    cluster: Stored<String>,
    /// Their version of Kubernetes.
    version: Stored<String>,
    /// How many had it at the window's end.
    machine_count: usize,
    /// When the first was recorded with it.
    since: Time,
    /// When the last went or changed; null if one had it at the window's end.
    until: Option<Time>,
}

inputs! {
    struct Machine {
        version: "spec.version",
        cluster_name: "spec.clusterName",
        cluster_label: "metadata.labels['cluster.x-k8s.io/cluster-name']",
    }
}

/// A time for which some Machine of a cluster had a version.
struct VersionInUse {
    since: Time,
    until: Option<Time>,
    /// The Machines that still had the version at the window's end.
    machine_count: usize,
}

/// Joins the times that overlap or touch.
fn merged(mut uses: Vec<VersionInUse>) -> Vec<VersionInUse> {
    uses.sort_by_key(|in_use| in_use.since);
    let mut merged: Vec<VersionInUse> = Vec::new();
    for next in uses {
        match merged.last_mut() {
            Some(last) if last.until.is_none_or(|until| next.since <= until) => {
                last.until = last.until.zip(next.until).map(|(one, other)| one.max(other));
                last.machine_count += next.machine_count;
            }
            _ => merged.push(next),
        }
    }
    merged
}

async fn run(context: Context<'_>) -> Result<()> {
    let (window, mut versions) = (context.window, Grouped::<Vec<VersionInUse>>::new());
    let visit = |history: &[Interval<Machine>]| {
        for Interval { segment, inputs: machine, key } in history {
            if !segment.matches || machine.version.is_null() {
                continue;
            }
            let source = Value::from(segment.object.source.as_str());
            let namespace = Value::from(segment.object.namespace.as_str());
            let cluster = first_given([&machine.cluster_name, &machine.cluster_label]);
            let until = segment.until.filter(|until| *until < window.until);
            let in_use = VersionInUse { since: segment.since, until, machine_count: usize::from(until.is_none()) };
            versions.at([&source, &namespace, cluster, &machine.version].into_iter().chain(key)).push(in_use);
        }
    };
    context.each_history(Time::EARLIEST, visit).await?;
    let mut rows = Vec::new();
    for ([source, namespace, cluster, version], key, uses) in versions.sorted_split() {
        for in_use in merged(uses) {
            if in_use.until.is_some_and(|until| until <= window.since) {
                continue;
            }
            let row = KubernetesVersionRow {
                source: source.clone().into(),
                namespace: namespace.clone().into(),
                cluster: cluster.clone().into(),
                version: version.clone().into(),
                machine_count: in_use.machine_count,
                since: in_use.since,
                until: in_use.until,
            };
            rows.push(EncodedRow::new(&row, key.clone()));
        }
    }
    context.emit(rows).await;
    Ok(())
}
