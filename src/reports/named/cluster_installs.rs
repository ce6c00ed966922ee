use serde_json::{Value, json};

use super::{MAX, P50, P95};
use crate::problem::Result;
use crate::reports::context::{Context, Found, condition, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "cluster-installs",
    description: "How long do cluster installs take? For those that finished inside the window, deleted ones too: from the \
                  AgentClusterInstall's creation to its completion, or else between the ClusterDeployment's own timestamps.",
    kind: "ClusterDeployment",
    columns: &[
        ("count", "Int", "How many installs finished."),
        P50,
        P95,
        ("p99Seconds", "Float", "The 99th percentile."),
        MAX,
    ],
    chart: Some((&[], &["p50Seconds", "p95Seconds", "p99Seconds"])),
    run: |context| Box::pin(run(context)),
};

fn completion(created: &Value, conditions: &Value) -> Option<(Time, Time)> {
    let completed = condition(conditions, "Completed");
    // A restored object is newer than its own condition.
    time(created)
        .zip(time(&completed["lastTransitionTime"]))
        .filter(|(start, end)| completed["status"] == "True" && start <= end)
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut installs) = (context.window, Grouped::<Durations>::new());
    let mut add = |key: &[Value], span: Option<(Time, Time)>| {
        if let Some((start, end)) = span.filter(|(start, end)| start <= end && window.contains(*end)) {
            installs.at(key).add(end.seconds_since(start));
        }
    };
    let paths = [
        "install.metadata.creationTimestamp",
        "install.status.conditions",
        "status.installStartedTimestamp",
        "status.installedTimestamp",
    ];
    let mut counted = std::collections::HashSet::new();
    let take = |Found { object, values: [created, conditions, started, installed], key }: Found<4>| {
        counted.insert((object.source.clone(), object.namespace.clone(), created.clone()));
        add(&key, completion(&created, &conditions).or(time(&started).zip(time(&installed))));
    };
    context.with_deleted().each(Value::Null, paths, take).await?;
    // Selectors and `by` are about the ClusterDeployment, so an install that has none counts only without them.
    if context.selection.filter.is_empty() && context.by.is_empty() {
        let take = |Found { object, values: [created, conditions], .. }: Found<2>| {
            if !counted.contains(&(object.source.clone(), object.namespace.clone(), created.clone())) {
                add(&[], completion(&created, &conditions));
            }
        };
        let (mut orphans, paths) =
            (context.about("AgentClusterInstall")?, ["metadata.creationTimestamp", "status.conditions"]);
        orphans.with_deleted().each(json!({"cluster": {"_exists": false}}), paths, take).await?;
    }
    let lines = installs.sorted().map(|(key, mut taken)| {
        let [p50, p95, p99, max] = [0.5, 0.95, 0.99, 1.0].map(|share| taken.percentile(share));
        let cells =
            json!({"count": taken.count(), "p50Seconds": p50, "p95Seconds": p95, "p99Seconds": p99, "maxSeconds": max});
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
