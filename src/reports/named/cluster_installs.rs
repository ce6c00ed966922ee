use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{MAX, P50, P95};
use crate::error::Result;
use crate::reports::context::{Context, Found, Stretch, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
use crate::store::Identity;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "cluster-installs",
    description: "How long do cluster installs take? For those that finished inside the window, deleted ones too: from the \
                  AgentClusterInstall's creation to its completion, or else between the ClusterDeployment's own timestamps. \
                  An adopted cluster is no install.",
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

/// No real install is this quick. An adopted or restored cluster is called complete as soon as it is seen.
const SHORTEST_SECONDS: f64 = 120.0;
/// How the installer's account of a cluster that it has only adopted begins.
const ADOPTED: &str = "cluster is adding hosts to existing";

/// One life of a ClusterDeployment.
struct Deployment {
    object: Identity,
    key: Vec<Value>,
    /// Its AgentClusterInstall.
    install: Option<Identity>,
    /// By Hive's own timestamps. Hive gives a cluster that it adopts no start.
    span: Option<Span>,
    is_adopted: bool,
}

/// An AgentClusterInstall that has completed.
struct Install {
    object: Identity,
    /// The last ClusterDeployment that named it.
    deployment: Option<Identity>,
    span: Span,
    is_adopted: bool,
}

/// The object at the other end of a relation. Its uid alone would not do, as imported copies may share one.
fn related(from: &Identity, [namespace, name, uid]: [&Value; 3]) -> Option<Identity> {
    Some(Identity {
        source: from.source.clone(),
        namespace: namespace.as_str()?.into(),
        name: name.as_str()?.into(),
        uid: uid.as_str()?.into(),
    })
}

async fn deployments(context: &mut Context<'_>) -> Result<Vec<Deployment>> {
    let paths = [
        "install.metadata.namespace",
        "install.metadata.name",
        "install.metadata.uid",
        "metadata.creationTimestamp",
        "status.installStartedTimestamp",
        "status.installedTimestamp",
    ];
    let mut all = Vec::new();
    let take = |Found { object, values: [namespace, name, uid, created, started, installed], key }: Found<6>| {
        let (created, started, installed) = (time(&created), time(&started), time(&installed));
        all.push(Deployment {
            object: object.identity.clone(),
            key,
            install: related(&object.identity, [&namespace, &name, &uid]),
            span: started.zip(installed).filter(|(start, end)| start <= end),
            is_adopted: started.is_none() && installed.zip(created).is_some_and(|(end, created)| end <= created),
        });
    };
    context.with_deleted().each(Value::Null, paths, take).await?;
    Ok(all)
}

const INSTALL_PATHS: [&str; 7] = [
    "metadata.creationTimestamp",
    "status.conditions[?(@.type=='Completed')].status",
    "status.conditions[?(@.type=='Completed')].lastTransitionTime",
    "cluster.metadata.uid",
    "cluster.spec.installed",
    "cluster.metadata.namespace",
    "cluster.metadata.name",
];

/// The first completion counts, as the condition's time moves whenever its message does.
fn completion(life: &[Stretch<7>]) -> Option<Install> {
    let is_complete = |stretch: &&Stretch<7>| stretch.values[1] == "True";
    let [created, _, completed, ..] = &life.iter().find(is_complete)?.values;
    let mut with_deployment = life.iter().filter(|stretch| !stretch.values[3].is_null());
    let first = with_deployment.clone().next();
    let deployment = with_deployment.next_back().and_then(|last| {
        let [.., uid, _, namespace, name] = &last.values;
        related(&last.segment.object, [namespace, name, uid])
    });
    Some(Install {
        object: (*life[0].segment.object).clone(),
        deployment,
        span: (time(created)?, time(completed)?),
        is_adopted: first.is_some_and(|first| first.values[4] == true && !is_complete(&first)),
    })
}

async fn installs(context: &mut Context<'_>) -> Result<Vec<Install>> {
    let (mut all, mut adopted) = (Vec::new(), HashSet::new());
    context.lives(Time::EARLIEST, INSTALL_PATHS, |life| all.extend(completion(life))).await?;
    let says_so =
        json!({"status": {"debugInfo": {"state": {"eq": "adding-hosts"}, "stateInfo": {"startsWith": ADOPTED}}}});
    context
        .with_deleted()
        .each(says_so, [], |found: Found<0>| _ = adopted.insert(found.object.identity.clone()))
        .await?;
    all.iter_mut().for_each(|install| install.is_adopted |= adopted.contains(&install.object));
    Ok(all)
}

/// When a real install ran, or None for an adopted cluster.
fn span_of(install: &Install, deployment: Option<&Deployment>) -> Option<Span> {
    let (start, completed) = install.span;
    // Hive's times are written once. Where they are this install's, they prove it real.
    let by_hive = deployment.and_then(|deployment| deployment.span).filter(|(_, end)| *end > start);
    let end = by_hive.map_or(completed, |(_, end)| end.min(completed));
    let is_adopted = install.is_adopted || deployment.is_some_and(|deployment| deployment.is_adopted);
    if (is_adopted && by_hive.is_none()) || end.seconds_since(start) < SHORTEST_SECONDS {
        return None;
    }
    Some((start, end))
}

/// Every finished install once, with its key. A ClusterDeployment may have had several, and one may outlive its
/// ClusterDeployment or be taken over by a new one.
async fn finished(context: &mut Context<'_>) -> Result<Vec<(Vec<Value>, Span)>> {
    let deployments = deployments(context).await?;
    let by_identity: HashMap<_, _> = deployments.iter().map(|one| (&one.object, one)).collect();
    let by_install: HashMap<_, _> = deployments.iter().filter_map(|one| Some((one.install.as_ref()?, one))).collect();
    let address = |object: &Identity| Identity { uid: String::new(), ..object.clone() };
    // Selectors and `by` are about the ClusterDeployment, so an install that has none counts only without them.
    let takes_all = context.selection.filter.is_empty() && context.by.is_empty();
    let (mut all, mut counted) = (Vec::new(), HashMap::<Identity, Vec<Span>>::new());
    for install in installs(&mut context.about("AgentClusterInstall")?).await? {
        let last = install.deployment.as_ref().and_then(|identity| by_identity.get(identity));
        let deployment = last.or_else(|| by_install.get(&install.object)).copied();
        let Some(span) = span_of(&install, deployment) else { continue };
        if let Some(deployment) = deployment {
            counted.entry(address(&deployment.object)).or_default().push(span);
            all.push((deployment.key.clone(), span));
        } else if takes_all {
            all.push((Vec::new(), span));
        }
    }
    for deployment in &deployments {
        let Some((start, end)) = deployment.span else { continue };
        let known = counted.entry(address(&deployment.object)).or_default();
        if known.iter().all(|other| other.1 < start || end < other.0) {
            known.push((start, end));
            all.push((deployment.key.clone(), (start, end)));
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
