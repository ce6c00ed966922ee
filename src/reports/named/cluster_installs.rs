use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::query::{Identity, Key, Open};
use crate::reports::context::{Context, Interval, ObjectState};
use crate::reports::inputs::{inputs, time};
use crate::reports::row::{EncodedRow, columns_of};
use crate::reports::statistics::{ByPeriod, Durations, Grouped, ratio};
use crate::reports::{Report, Scope};
use crate::store::FleetProblem;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "cluster-installs",
    description: "How long do cluster installs take, and how many fail? Covers the installs that finished in the \
                  window, including those of deleted clusters. Adopted clusters are omitted.",
    kind: "ClusterDeployment",
    scope: Scope::Window,
    columns: columns_of::<ClusterInstallsRow>,
    chart: Some((&[], &["p50Seconds", "p95Seconds", "p99Seconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ClusterInstallsRow {
    /// How many installs finished.
    count: usize,
    /// The median.
    p50_seconds: Option<f64>,
    /// The 95th percentile, by linear interpolation.
    p95_seconds: Option<f64>,
    /// The 99th percentile.
    p99_seconds: Option<f64>,
    /// The longest.
    max_seconds: Option<f64>,
    /// The mean.
    mean_seconds: Option<f64>,
    /// How many installs failed: each problem install-failed that began in the window.
    failed: usize,
    /// The share of the finished ones among the finished and the failed.
    success_rate: Option<f64>,
}

/// When an install began and ended.
#[derive(Clone, Copy)]
struct InstallTimes {
    start: Time,
    end: Time,
}

impl InstallTimes {
    fn seconds(self) -> f64 {
        self.end.seconds_since(self.start)
    }

    fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

/// An install that has come to an end.
struct Attempt {
    /// Those of its ClusterDeployment.
    keys: Vec<Key>,
    outcome: Outcome,
}

#[derive(Clone, Copy)]
enum Outcome {
    Finished(InstallTimes),
    Failed(Time),
}

/// No real install is this quick. An adopted or restored cluster is called complete as soon as it is seen.
const SHORTEST_SECONDS: f64 = 120.0;
/// How the installer's account of a cluster that it has only adopted begins.
const ADOPTED: &str = "cluster is adding hosts to existing";

/// A ClusterDeployment. One that is deleted and created again under its name counts as two.
struct Deployment {
    object: Identity,
    keys: Vec<Key>,
    /// Its AgentClusterInstall.
    install: Option<Identity>,
    /// By Hive's own timestamps. Hive gives a cluster that it adopts no start.
    times: Option<InstallTimes>,
    is_adopted: bool,
}

/// An AgentClusterInstall.
struct Install {
    object: Identity,
    /// The last ClusterDeployment that named it.
    deployment: Option<Identity>,
    /// None unless it has completed.
    times: Option<InstallTimes>,
    is_adopted: bool,
}

/// The object at the other end of a relation. Its uid alone would not do, as imported copies may share one.
fn related(from: &Identity, namespace: &Value, name: &Value, uid: &Value) -> Option<Identity> {
    Some(Identity {
        source: from.source.clone(),
        namespace: namespace.as_str()?.into(),
        name: name.as_str()?.into(),
        uid: uid.as_str()?.into(),
    })
}

inputs! {
    struct DeploymentInputs {
        install_namespace: "install.metadata.namespace",
        install_name: "install.metadata.name",
        install_uid: "install.metadata.uid",
        created: "metadata.creationTimestamp",
        started: "status.installStartedTimestamp",
        installed: "status.installedTimestamp",
    }
}

async fn deployments(context: &mut Context<'_>) -> Result<Vec<Deployment>> {
    let mut all = Vec::new();
    let visit = |ObjectState { object, inputs, keys }: ObjectState<DeploymentInputs>| {
        let (created, started, installed) = (time(&inputs.created), time(&inputs.started), time(&inputs.installed));
        let times = match (started, installed) {
            (Some(start), Some(end)) if start <= end => Some(InstallTimes { start, end }),
            _ => None,
        };
        all.push(Deployment {
            object: object.identity.clone(),
            keys,
            install: related(&object.identity, &inputs.install_namespace, &inputs.install_name, &inputs.install_uid),
            times,
            is_adopted: started.is_none() && installed.zip(created).is_some_and(|(end, created)| end <= created),
        });
    };
    context.with_deleted().each_object(Value::Null, visit).await?;
    Ok(all)
}

inputs! {
    struct InstallInputs {
        created: "metadata.creationTimestamp",
        completed_status: "status.conditions[?(@.type=='Completed')].status",
        completed_at: "status.conditions[?(@.type=='Completed')].lastTransitionTime",
        deployment_uid: "cluster.metadata.uid",
        deployment_installed: "cluster.spec.installed",
        deployment_namespace: "cluster.metadata.namespace",
        deployment_name: "cluster.metadata.name",
    }
}

/// The first completion counts, as the condition's time moves whenever its message does.
fn install(history: &[Interval<InstallInputs>]) -> Install {
    let object = &history[0].segment.object;
    let states = || history.iter().map(|interval| &interval.inputs);
    let is_complete = |state: &InstallInputs| state.completed_status == "True";
    let has_deployment = |state: &&InstallInputs| !state.deployment_uid.is_null();
    let times = states().find(|state| is_complete(state)).and_then(|completed| {
        Some(InstallTimes { start: time(&completed.created)?, end: time(&completed.completed_at)? })
    });
    let deployment = states()
        .rfind(has_deployment)
        .and_then(|last| related(object, &last.deployment_namespace, &last.deployment_name, &last.deployment_uid));
    // An adopted cluster's ClusterDeployment says `installed` before its AgentClusterInstall completes.
    let is_adopted =
        states().find(has_deployment).is_some_and(|first| first.deployment_installed == true && !is_complete(first));
    Install { object: Identity::clone(object), deployment, times, is_adopted }
}

async fn installs(context: &mut Context<'_>) -> Result<Vec<Install>> {
    let (mut all, mut adopted) = (Vec::new(), HashSet::new());
    context.each_history(Time::EARLIEST, |history| all.push(install(history))).await?;
    let says_adopted =
        json!({"status": {"debugInfo": {"state": {"eq": "adding-hosts"}, "stateInfo": {"startsWith": ADOPTED}}}});
    let visit = |install: ObjectState<()>| {
        adopted.insert(install.object.identity.clone());
    };
    context.with_deleted().each_object(says_adopted, visit).await?;
    for install in &mut all {
        install.is_adopted |= adopted.contains(&install.object);
    }
    Ok(all)
}

/// When a real install ran to its completion. None for an adopted cluster.
fn real_times(install: &Install, deployment: Option<&Deployment>) -> Option<InstallTimes> {
    let mut times = install.times?;
    let is_adopted = install.is_adopted || deployment.is_some_and(|deployment| deployment.is_adopted);
    match deployment.and_then(|deployment| deployment.times) {
        // Hive writes its times once. If they end after this install began, they are its own, and prove it real.
        Some(by_hive) if by_hive.end > times.start => times.end = times.end.min(by_hive.end),
        _ if is_adopted => return None,
        _ => {}
    }
    if times.seconds() < SHORTEST_SECONDS { None } else { Some(times) }
}

/// The failures of the context's kind that lasted into the window, by object.
async fn failures(context: &Context<'_>) -> Result<HashMap<Identity, Vec<Outcome>>> {
    let problems = context.problems(&["install-failed"], Open::During(context.window, context.moment)).await?;
    let outcomes =
        |problems: Vec<FleetProblem>| problems.iter().map(|problem| Outcome::Failed(problem.since)).collect();
    Ok(problems.into_iter().map(|(object, problems)| (object, outcomes(problems))).collect())
}

/// Every install that has ended, once. A ClusterDeployment may have had several AgentClusterInstalls, and one of those
/// may outlive its ClusterDeployment or be taken over by a new one.
async fn attempts(context: &mut Context<'_>) -> Result<Vec<Attempt>> {
    let deployments = deployments(context).await?;
    let by_identity: HashMap<_, _> = deployments.iter().map(|one| (&one.object, one)).collect();
    let by_install: HashMap<_, _> = deployments.iter().filter_map(|one| Some((one.install.as_ref()?, one))).collect();
    let without_uid = |object: &Identity| Identity { uid: String::new(), ..object.clone() };
    // Selectors and `by` are about the ClusterDeployment, so an install that has none counts only without them.
    let takes_all = context.selection.filter.is_empty() && context.by.operands.is_empty();
    let (mut all, mut counted) = (Vec::new(), HashMap::<Identity, Vec<InstallTimes>>::new());

    let mut of_installs = context.for_kind("AgentClusterInstall")?;
    let mut failed = failures(&of_installs).await?;
    for install in installs(&mut of_installs).await? {
        let last = install.deployment.as_ref().and_then(|identity| by_identity.get(identity));
        let deployment = last.or_else(|| by_install.get(&install.object)).copied();
        let times = real_times(&install, deployment);
        let keys = match deployment {
            Some(deployment) => {
                counted.entry(without_uid(&deployment.object)).or_default().extend(times);
                deployment.keys.clone()
            }
            None if takes_all => vec![Key::new()],
            None => continue,
        };
        let outcomes = failed.remove(&install.object).into_iter().flatten().chain(times.map(Outcome::Finished));
        all.extend(outcomes.map(|outcome| Attempt { keys: keys.clone(), outcome }));
    }

    let mut failed = failures(context).await?;
    for deployment in &deployments {
        let known = counted.entry(without_uid(&deployment.object)).or_default();
        let times = deployment.times.filter(|times| !known.iter().any(|other| other.overlaps(*times)));
        known.extend(times);
        let outcomes = failed.remove(&deployment.object).into_iter().flatten().chain(times.map(Outcome::Finished));
        all.extend(outcomes.map(|outcome| Attempt { keys: deployment.keys.clone(), outcome }));
    }
    Ok(all)
}

#[derive(Default)]
struct Totals {
    finished: Durations,
    failed: usize,
}

async fn run(mut context: Context<'_>) -> Result<()> {
    let (periods, mut groups) = (context.periods.clone(), Grouped::<ByPeriod<Totals>>::new());
    for Attempt { keys, outcome } in attempts(&mut context).await? {
        let (Outcome::Finished(InstallTimes { end, .. }) | Outcome::Failed(end)) = outcome;
        for key in keys.iter().filter(|_| context.window.contains(end)) {
            let totals = groups.in_period(periods.at(end), key);
            match outcome {
                Outcome::Finished(times) => totals.finished.add(times.seconds()),
                Outcome::Failed(_) => totals.failed += 1,
            }
        }
    }
    let rows = groups.by_period().map(|(period, key, Totals { mut finished, failed })| {
        let row = ClusterInstallsRow {
            count: finished.count(),
            p50_seconds: finished.percentile(0.5),
            p95_seconds: finished.percentile(0.95),
            p99_seconds: finished.percentile(0.99),
            max_seconds: finished.percentile(1.0),
            mean_seconds: finished.mean(),
            failed,
            success_rate: ratio(finished.count() as f64, (finished.count() + failed) as f64),
        };
        EncodedRow::new(&row, key, periods.start(period))
    });
    context.emit(rows.collect()).await;
    Ok(())
}
