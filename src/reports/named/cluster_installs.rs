use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::{MAX, P50, P95};
use crate::problem::Result;
use crate::reports::context::{Context, Found, condition, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
use crate::store::Row;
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

/// When an install began and ended.
type Span = (Time, Time);

/// One life of a ClusterDeployment.
struct Deployment {
    /// Its source, namespace and name.
    address: [String; 3],
    key: Vec<Value>,
    /// By its own timestamps, unless its AgentClusterInstall has completed.
    own: Option<Span>,
}

fn completion(created: &Value, conditions: &Value) -> Option<Span> {
    let completed = condition(conditions, "Completed");
    // A restored object is newer than its own condition.
    time(created)
        .zip(time(&completed["lastTransitionTime"]))
        .filter(|(start, end)| completed["status"] == "True" && start <= end)
}

/// Every finished install once, with its key. A ClusterDeployment may have had several, and one may outlive its
/// ClusterDeployment or be taken over by a new one.
async fn finished(context: &mut Context<'_>) -> Result<Vec<(Vec<Value>, Span)>> {
    // Each ClusterDeployment by its place, and for an install's place that of a ClusterDeployment that names it.
    let (mut deployments, mut holders) = (BTreeMap::new(), HashMap::new());
    let place =
        |object: &Row, name: &Value, uid: &Value| json!([object.source, object.namespace, name, uid]).to_string();
    let paths = [
        "metadata.name",
        "metadata.uid",
        "install.metadata.name",
        "install.metadata.uid",
        "install.metadata.creationTimestamp",
        "install.status.conditions",
        "status.installStartedTimestamp",
        "status.installedTimestamp",
    ];
    let take = |Found { object, values, key }: Found<8>| {
        let [name, uid, install, install_uid, created, conditions, started, installed] = values;
        let own = time(&started).zip(time(&installed)).filter(|_| completion(&created, &conditions).is_none());
        let address = [&object.source, &object.namespace, &object.name].map(String::clone);
        holders.entry(place(&object, &install, &install_uid)).or_insert_with(|| place(&object, &name, &uid));
        deployments.insert(place(&object, &name, &uid), Deployment { address, key, own });
    };
    context.with_deleted().each(Value::Null, paths, take).await?;

    // Selectors and `by` are about the ClusterDeployment, so an install that has none counts only without them.
    let takes_all = context.selection.filter.is_empty() && context.by.is_empty();
    let (mut all, mut counted) = (Vec::new(), HashMap::<_, Vec<Span>>::new());
    let paths = [
        "metadata.name",
        "metadata.uid",
        "cluster.metadata.name",
        "cluster.metadata.uid",
        "metadata.creationTimestamp",
        "status.conditions",
    ];
    let take = |Found { object, values: [name, uid, cluster, cluster_uid, created, conditions], .. }: Found<6>| {
        let Some(span) = completion(&created, &conditions) else { return };
        let holder = deployments.get(&place(&object, &cluster, &cluster_uid));
        match holder.or_else(|| deployments.get(holders.get(&place(&object, &name, &uid))?)) {
            Some(deployment) => {
                counted.entry(&deployment.address).or_default().push(span);
                all.push((deployment.key.clone(), span));
            }
            None => all.extend(takes_all.then(|| (Vec::new(), span))),
        }
    };
    context.about("AgentClusterInstall")?.with_deleted().each(Value::Null, paths, take).await?;

    for Deployment { address, key, own } in deployments.values() {
        let known = counted.entry(address).or_default();
        let is_new = |(start, end): &Span| start <= end && known.iter().all(|other| other.1 < *start || *end < other.0);
        if let Some(span) = own.filter(is_new) {
            known.push(span);
            all.push((key.clone(), span));
        }
    }
    Ok(all)
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut installs) = (context.window, Grouped::<Durations>::new());
    for (key, (start, end)) in finished(&mut context).await?.into_iter().filter(|(_, span)| window.contains(span.1)) {
        installs.at(&key).add(end.seconds_since(start));
    }
    let lines = installs.sorted().map(|(key, mut taken)| {
        let [p50, p95, p99, max] = [0.5, 0.95, 0.99, 1.0].map(|share| taken.percentile(share));
        let cells =
            json!({"count": taken.count(), "p50Seconds": p50, "p95Seconds": p95, "p99Seconds": p99, "maxSeconds": max});
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
