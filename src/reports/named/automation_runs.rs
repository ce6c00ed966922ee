use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE};
use crate::error::Result;
use crate::query::Window;
use crate::reports::context::{Context, Found, Stretch, items, time};
use crate::reports::{Line, Report};
use crate::store::Identity;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "automation-runs",
    description: "Did an automation fire, for whom, with what result, and which are spent? A row for each run in the window, and \
                  one for a spent automation that had none.",
    kind: "PolicyAutomation",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        ("policy", "String", "The policy that it watches."),
        ("mode", "String", "Its mode at the window's end, or when it was deleted."),
        ("startedAt", "DateTime", "When the run began; null in a row that is no run."),
        ("clusters", "[String]", "The clusters that the run was for, where that is known."),
        (
            "evidence",
            "String",
            "How the run is known: `job` (an AnsibleJob), `event` (clustersWithEvent) or `mode` (once became disabled).",
        ),
        ("job", "String", "The AnsibleJob."),
        ("result", "String", "The job's status, such as successful or error."),
        ("elapsedSeconds", "Float", "How long the job took."),
        (
            "spent",
            "Boolean",
            "Whether the automation is disabled while its policy is violated, so that nothing will happen.",
        ),
        ("message", "String", "Why the job failed, if it says."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

/// A job is created at about the time that the automation records for it, but may then wait in a queue.
const SLACK_MICROS: i64 = 600_000_000;
const QUEUE_MICROS: i64 = 3_600_000_000;

/// An automation's source, namespace and name.
type Name = [String; 3];

struct Job {
    started: Time,
    owner_uids: Value,
    cells: Value,
}

/// The first and last time at which a run may have been set off.
type Span = (Time, Time);

impl Job {
    /// Removes the nearest of some runs that it may be the job of. One by hand is a run of its own.
    fn claim(&self, runs: &mut BTreeSet<Span>) {
        let is_manual = self.cells["job"].as_str().is_some_and(|name| name.rsplit('-').nth(1) == Some("manual"));
        let at = self.started.0;
        let possible =
            runs.iter().filter(|(first, last)| (first.0 - SLACK_MICROS..=last.0 + QUEUE_MICROS).contains(&at));
        let nearest = possible.min_by_key(|(first, last)| (first.0 - at).max(at - last.0).max(0)).copied();
        nearest.filter(|_| !is_manual).inspect(|run| _ = runs.remove(run));
    }

    fn may_be_for(&self, cluster: &str) -> bool {
        self.cells["clusters"].as_array().is_none_or(|clusters| clusters.iter().any(|name| name == cluster))
    }

    fn has_owner(&self, uid: &str) -> bool {
        items(&self.owner_uids).iter().any(|owner| owner == uid)
    }
}

fn name_of(object: &Identity) -> Name {
    [&object.source, &object.namespace, &object.name].map(String::clone)
}

async fn jobs(context: &mut Context<'_>) -> Result<HashMap<Name, Vec<Job>>> {
    let mut jobs: HashMap<_, Vec<_>> = HashMap::new();
    let paths = [
        "automation.metadata.name",
        "metadata.ownerReferences[*].uid",
        "metadata.creationTimestamp",
        "status.ansibleJobResult",
        "spec.extra_vars.target_clusters",
        "status.error_message",
    ];
    let take = |Found { object, values: [automation, owner_uids, created, result, clusters, message], .. }: Found<
        6,
    >| {
        let started = time(&result["started"]).or(time(&created)).unwrap_or(object.observed_at);
        let elapsed = result["elapsed"].as_f64().or_else(|| result["elapsed"].as_str()?.parse().ok());
        let elapsed = elapsed.or_else(|| Some(time(&result["finished"])?.seconds_since(started)));
        let cells = json!({"evidence": "job", "job": object.name, "result": result["status"], "elapsedSeconds": elapsed, "clusters": clusters, "message": message});
        let automation =
            [object.source.clone(), object.namespace.clone(), automation.as_str().unwrap_or_default().into()];
        jobs.entry(automation).or_default().push(Job { started, owner_uids, cells });
    };
    context.about("AnsibleJob")?.with_deleted().each(Value::Null, paths, take).await?;
    Ok(jobs)
}

/// By name and uid, the times for which the mode was `once` and then became `disabled`. They may begin long before
/// the window.
async fn armings(context: &mut Context<'_>) -> Result<HashMap<Name, HashMap<String, Vec<Span>>>> {
    let mut all: HashMap<_, HashMap<_, _>> = HashMap::new();
    let take = |life: &[Stretch<1>]| {
        let flips = life.windows(2).filter(|pair| pair[0].values[0] == "once" && pair[1].values[0] == "disabled");
        let (object, spans) =
            (&life[0].segment.object, flips.map(|pair| (pair[0].segment.since, pair[1].segment.since)));
        all.entry(name_of(object)).or_default().insert(object.uid.clone(), spans.collect());
    };
    context.about("PolicyAutomation")?.lives(Time::EARLIEST, ["spec.mode"], take).await?;
    Ok(all)
}

/// An automation's jobs, and the further runs that its own changes show.
fn runs(life: &[Stretch<3>], armings: &[Span], jobs: &[Job]) -> Vec<(Time, Value)> {
    let mut starts: BTreeMap<&String, BTreeSet<Span>> = BTreeMap::new();
    for (cluster, event) in life.iter().filter_map(|stretch| stretch.values[2].as_object()).flatten() {
        starts.entry(cluster).or_default().extend(time(&event["automationStartTime"]).map(|at| (at, at)));
    }
    let mut armings = armings.iter().copied().collect();
    for job in jobs {
        job.claim(&mut armings);
        starts.iter_mut().filter(|(cluster, _)| job.may_be_for(cluster)).for_each(|(_, starts)| job.claim(starts));
    }
    // One job can cover many clusters, which then share a start time.
    let events = starts.iter().flat_map(|(cluster, starts)| starts.iter().map(move |(at, _)| (*at, cluster)));
    let events = events.into_group_map().into_iter();
    let events = events.map(|(at, clusters)| (at, json!({"evidence": "event", "clusters": clusters})));
    let flips = armings.into_iter().map(|(_, spent)| (spent, json!({"evidence": "mode"})));
    let jobs = jobs.iter().map(|job| (job.started, job.cells.clone()));
    jobs.chain(events).chain(flips).sorted_by_key(|(started, _)| *started).collect()
}

fn lines(life: &[Stretch<3>], runs: Vec<(Time, Value)>, spent: bool, window: Window) -> Vec<Line> {
    let Some(last) = life.iter().rfind(|stretch| stretch.segment.matches) else { return Vec::new() };
    let [mode, policy, _] = &last.values;
    let mut runs: Vec<_> = runs
        .into_iter()
        .filter(|(started, _)| window.contains(*started))
        .map(|(started, cells)| (Some(started), cells))
        .collect();
    if spent && runs.is_empty() {
        runs.push((None, json!({})));
    }
    let line = |(started, mut cells): (Option<Time>, Value)| {
        for (column, value) in
            [("startedAt", started.into()), ("policy", policy.clone()), ("mode", mode.clone()), ("spent", spent.into())]
        {
            cells[column] = value;
        }
        Line::about(&last.segment.object, last.key.clone(), cells)
    };
    runs.into_iter().map(line).collect()
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (mut jobs, armings) = (jobs(&mut context).await?, armings(&mut context).await?);
    let spent = context.open_problems(&["automation-spent"]).await?;
    let (window, mut all, none) = (context.window, Vec::new(), HashMap::new());
    let take = |life: &[Stretch<3>]| {
        let (object, end) = (&life[0].segment.object, life[life.len() - 1].segment.until);
        let lives = armings.get(&name_of(object)).unwrap_or(&none);
        // Where a job's owner is none of the name's lives, a later automation has the later jobs.
        let is_own = |job: &mut Job| match lives.keys().find(|uid| job.has_owner(uid)) {
            Some(owner) => *owner == object.uid,
            None => end.is_none_or(|end| job.started < end),
        };
        let own: Vec<_> = jobs.entry(name_of(object)).or_default().extract_if(.., is_own).collect();
        let runs = runs(life, lives.get(&object.uid).map_or(&[], Vec::as_slice), &own);
        all.extend(lines(life, runs, spent.contains_key(&**object), window));
    };
    let paths = ["spec.mode", "spec.policyRef", "status.clustersWithEvent"];
    context.lives(window.since.just_before(), paths, take).await?;
    Ok(all)
}
