use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::query::Window;
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{first_given, inputs};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::statistics::{Grouped, split_key};
use crate::reports::{Report, Scope};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "kubernetes-versions",
    description: "Which Kubernetes versions run, and since when? A row for each version that a cluster's Machines \
                  had in the window. During an upgrade, two versions overlap.",
    kind: "Machine",
    scope: Scope::Window,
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

/// A time for which a Machine had a version. It ends at [`Time::LATEST`] while it still has.
type MachineTime = Window;

/// Splits the times into runs in which some Machine had the version without a break.
fn runs(times: &mut [MachineTime]) -> Vec<(Window, &[MachineTime])> {
    times.sort();
    let (mut runs, mut rest) = (Vec::new(), &*times);
    while let Some(&(mut whole)) = rest.first() {
        let mut length = 0;
        while let Some(next) = rest.get(length).filter(|next| next.since <= whole.until) {
            whole.until = whole.until.max(next.until);
            length += 1;
        }
        runs.push((whole, &rest[..length]));
        rest = &rest[length..];
    }
    runs
}

async fn run(context: Context<'_>) -> Result<()> {
    let (periods, mut versions) = (&context.periods, Grouped::<Vec<MachineTime>>::new());
    let visit = |history: &[Interval<Machine>]| {
        for Interval { segment, inputs: machine, keys } in history {
            if !segment.matches || machine.version.is_null() {
                continue;
            }
            let source = Value::from(segment.object.source.as_str());
            let namespace = Value::from(segment.object.namespace.as_str());
            let cluster = first_given([&machine.cluster_name, &machine.cluster_label]);
            let time = MachineTime { since: segment.since, until: segment.until.unwrap_or(Time::LATEST) };
            for key in keys {
                versions.at([&source, &namespace, cluster, &machine.version].into_iter().chain(key)).push(time);
            }
        }
    };
    context.each_history(Time::EARLIEST, visit).await?;
    for (key, mut times) in versions.sorted() {
        let (([source, namespace, cluster, version], key), mut rows) = (split_key(key), Vec::new());
        for (whole, machines) in runs(&mut times) {
            for (period, _) in periods.split(whole.since, whole.until) {
                let end = periods.get(period).until;
                let row = KubernetesVersionRow {
                    source: source.clone().into(),
                    namespace: namespace.clone().into(),
                    cluster: cluster.clone().into(),
                    version: version.clone().into(),
                    machine_count: machines.iter().filter(|time| time.contains(end.just_before())).count(),
                    since: whole.since,
                    until: Some(whole.until).filter(|until| *until < end),
                };
                rows.push(EncodedRow::new(&row, key.clone(), periods.start(period)));
            }
        }
        context.emit(rows).await;
    }
    Ok(())
}
