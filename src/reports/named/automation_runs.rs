use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::query::{Identity, Periods};
use crate::reports::context::{Context, Interval, ObjectState};
use crate::reports::inputs::{inputs, items, time};
use crate::reports::row::{EncodedRow, ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};
use crate::store::FleetProblem;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "automation-runs",
    description: "Which automations ran, for which clusters, and with what result? A row for each run in the window. \
                  An automation that is disabled while its policy is violated has a row even without a run.",
    kind: "PolicyAutomation",
    scope: Scope::Window,
    columns: columns_of::<AutomationRunRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AutomationRunRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The policy that it watches.
    policy: Stored<String>,
    /// Its mode at the window's end, or when it was deleted.
    mode: Stored<String>,
    /// When the run began; null in a row that is no run.
    started_at: Option<Time>,
    /// The clusters that the run was for, where that is known.
    clusters: Stored<Vec<String>>,
    /// How the run is known: `job` (an AnsibleJob), `event` (clustersWithEvent) or `mode` (once became disabled).
    evidence: Option<Evidence>,
    /// The AnsibleJob.
    job: Option<String>,
    /// The job's status, such as successful or error.
    result: Stored<String>,
    /// How long the job took.
    elapsed_seconds: Option<f64>,
    /// Whether the automation is disabled while its policy is violated, so that nothing will happen.
    spent: bool,
    /// Why the job failed, if it says.
    message: Stored<String>,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Evidence {
    Job,
    Event,
    Mode,
}

/// A job is created at about the time that the automation records for it, but may then wait in a queue.
const SLACK_MICROS: i64 = 600_000_000;
const QUEUE_MICROS: i64 = 3_600_000_000;

/// What an automation shares with those that are created again under its name.
#[derive(PartialEq, Eq, Hash)]
struct AutomationName {
    source: String,
    namespace: String,
    name: String,
}

impl AutomationName {
    fn of(object: &Identity) -> Self {
        Self { source: object.source.clone(), namespace: object.namespace.clone(), name: object.name.clone() }
    }
}

/// What is known of one run. The default is for the row of a spent automation that had no run.
#[derive(Default)]
struct Run {
    started_at: Option<Time>,
    evidence: Option<Evidence>,
    clusters: Value,
    job: Option<String>,
    result: Value,
    elapsed_seconds: Option<f64>,
    message: Value,
}

/// The times between which a run was triggered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TriggerWindow {
    earliest: Time,
    latest: Time,
}

inputs! {
    struct JobInputs {
        automation: "automation.metadata.name",
        owner_uids: "metadata.ownerReferences[*].uid",
        created: "metadata.creationTimestamp",
        result: "status.ansibleJobResult",
        clusters: "spec.extra_vars.target_clusters",
        message: "status.error_message",
    }
}

struct Job {
    name: String,
    started: Time,
    inputs: JobInputs,
}

impl Job {
    /// Removes the nearest trigger that may have started this job, so that the run is not listed twice.
    fn remove_own_trigger(&self, triggers: &mut BTreeSet<TriggerWindow>) {
        // A job that was started by hand has no trigger.
        if self.name.rsplit('-').nth(1) == Some("manual") {
            return;
        }
        let at = self.started.0;
        let possible = triggers
            .iter()
            .filter(|trigger| (trigger.earliest.0 - SLACK_MICROS..=trigger.latest.0 + QUEUE_MICROS).contains(&at));
        let nearest = possible.min_by_key(|trigger| (trigger.earliest.0 - at).max(at - trigger.latest.0).max(0));
        if let Some(&nearest) = nearest {
            triggers.remove(&nearest);
        }
    }

    fn may_be_for(&self, cluster: &str) -> bool {
        self.inputs.clusters.as_array().is_none_or(|clusters| clusters.iter().any(|name| name == cluster))
    }

    fn has_owner(&self, uid: &str) -> bool {
        items(&self.inputs.owner_uids).iter().any(|owner| owner == uid)
    }

    fn elapsed_seconds(&self) -> Option<f64> {
        let result = &self.inputs.result;
        let reported = match &result["elapsed"] {
            Value::String(text) => text.parse().ok(),
            other => other.as_f64(),
        };
        reported.or_else(|| Some(time(&result["finished"])?.seconds_since(self.started)))
    }

    fn to_run(&self) -> Run {
        Run {
            started_at: Some(self.started),
            evidence: Some(Evidence::Job),
            clusters: self.inputs.clusters.clone(),
            job: Some(self.name.clone()),
            result: self.inputs.result["status"].clone(),
            elapsed_seconds: self.elapsed_seconds(),
            message: self.inputs.message.clone(),
        }
    }
}

async fn jobs(context: &mut Context<'_>) -> Result<HashMap<AutomationName, Vec<Job>>> {
    let mut jobs: HashMap<_, Vec<_>> = HashMap::new();
    let visit = |ObjectState { object, inputs, .. }: ObjectState<JobInputs>| {
        let started = time(&inputs.result["started"]).or(time(&inputs.created)).unwrap_or(object.observed_at);
        let automation = AutomationName {
            source: object.source.clone(),
            namespace: object.namespace.clone(),
            name: inputs.automation.as_str().unwrap_or_default().into(),
        };
        jobs.entry(automation).or_default().push(Job { name: object.name.clone(), started, inputs });
    };
    context.for_kind("AnsibleJob")?.with_deleted().each_object(Value::Null, visit).await?;
    Ok(jobs)
}

inputs! {
    struct ModeInputs {
        mode: "spec.mode",
    }
}

type TriggersByUid = HashMap<String, Vec<TriggerWindow>>;

/// The times for which an automation's mode was `once`, before a run made it `disabled`. They may begin long before the
/// window.
async fn once_triggers(context: &mut Context<'_>) -> Result<HashMap<AutomationName, TriggersByUid>> {
    let mut all: HashMap<_, TriggersByUid> = HashMap::new();
    let visit = |history: &[Interval<ModeInputs>]| {
        let mut triggers = Vec::new();
        for (before, after) in history.iter().tuple_windows() {
            if before.inputs.mode == "once" && after.inputs.mode == "disabled" {
                triggers.push(TriggerWindow { earliest: before.segment.since, latest: after.segment.since });
            }
        }
        let object = &history[0].segment.object;
        all.entry(AutomationName::of(object)).or_default().insert(object.uid.clone(), triggers);
    };
    context.for_kind("PolicyAutomation")?.each_history(Time::EARLIEST, visit).await?;
    Ok(all)
}

inputs! {
    struct Automation {
        mode: "spec.mode",
        policy: "spec.policyRef",
        clusters_with_event: "status.clustersWithEvent",
    }
}

/// An automation's jobs, and the further runs that its own changes show, oldest first.
fn runs(history: &[Interval<Automation>], once_triggers: &[TriggerWindow], jobs: &[Job]) -> Vec<Run> {
    let mut event_triggers: BTreeMap<&str, BTreeSet<TriggerWindow>> = BTreeMap::new();
    let events = history.iter().filter_map(|interval| interval.inputs.clusters_with_event.as_object()).flatten();
    for (cluster, event) in events {
        if let Some(at) = time(&event["automationStartTime"]) {
            event_triggers.entry(cluster).or_default().insert(TriggerWindow { earliest: at, latest: at });
        }
    }
    let mut once_triggers = once_triggers.iter().copied().collect();
    for job in jobs {
        job.remove_own_trigger(&mut once_triggers);
        for (cluster, triggers) in &mut event_triggers {
            if job.may_be_for(cluster) {
                job.remove_own_trigger(triggers);
            }
        }
    }
    // One job can cover many clusters, which then share a start time.
    let mut clusters_by_start: BTreeMap<Time, Vec<&str>> = BTreeMap::new();
    for (cluster, triggers) in event_triggers {
        for trigger in triggers {
            clusters_by_start.entry(trigger.earliest).or_default().push(cluster);
        }
    }
    let mut runs: Vec<_> = jobs.iter().map(Job::to_run).collect();
    for (at, clusters) in clusters_by_start {
        runs.push(Run {
            started_at: Some(at),
            evidence: Some(Evidence::Event),
            clusters: clusters.into(),
            ..Run::default()
        });
    }
    for trigger in once_triggers {
        runs.push(Run { started_at: Some(trigger.latest), evidence: Some(Evidence::Mode), ..Run::default() });
    }
    runs.sort_by_key(|run| run.started_at);
    runs
}

/// One automation's rows. It has none if it never matched the caller's selectors.
fn rows(
    history: &[Interval<Automation>],
    mut runs: Vec<Run>,
    spent_automations: &HashMap<Identity, Vec<FleetProblem>>,
    periods: &Periods,
) -> Vec<EncodedRow> {
    let window = periods.window();
    let Some(last) = history.iter().rfind(|interval| interval.segment.matches) else { return Vec::new() };
    let spent = spent_automations.contains_key(&*last.segment.object);
    runs.retain(|run| run.started_at.is_some_and(|started| window.contains(started)));
    if spent && runs.is_empty() {
        runs.push(Run::default());
    }
    let rows = runs.into_iter().map(|run| AutomationRunRow {
        object: ObjectColumns::of(&last.segment.object),
        policy: last.inputs.policy.clone().into(),
        mode: last.inputs.mode.clone().into(),
        started_at: run.started_at,
        clusters: run.clusters.into(),
        evidence: run.evidence,
        job: run.job,
        result: run.result.into(),
        elapsed_seconds: run.elapsed_seconds,
        spent,
        message: run.message.into(),
    });
    let period_of = |row: &AutomationRunRow| periods.at(row.started_at.unwrap_or(window.until));
    rows.flat_map(|row| EncodedRow::for_each_key(&row, &last.keys, periods.start(period_of(&row)))).collect()
}

async fn run(mut context: Context<'_>) -> Result<()> {
    let mut jobs = jobs(&mut context).await?;
    let once_triggers = once_triggers(&mut context).await?;
    let spent = context.open_problems(&["automation-spent"]).await?;
    let (window, mut all, no_triggers) = (context.window, Vec::new(), TriggersByUid::new());
    let visit = |history: &[Interval<Automation>]| {
        let (object, deleted_at) = (&history[0].segment.object, history[history.len() - 1].segment.until);
        let name = AutomationName::of(object);
        let triggers_by_uid = once_triggers.get(&name).unwrap_or(&no_triggers);
        // Several automations may have had this name. A job that none of them owns goes to the first that was not yet
        // deleted when the job started.
        let is_own = |job: &mut Job| match triggers_by_uid.keys().find(|uid| job.has_owner(uid)) {
            Some(owner) => *owner == object.uid,
            None => deleted_at.is_none_or(|deleted_at| job.started < deleted_at),
        };
        let own_jobs: Vec<_> = jobs.entry(name).or_default().extract_if(.., is_own).collect();
        let runs = runs(history, triggers_by_uid.get(&object.uid).map_or(&[], Vec::as_slice), &own_jobs);
        all.extend(rows(history, runs, &spent, &context.periods));
    };
    context.each_history(window.since.just_before(), visit).await?;
    context.emit(all).await;
    Ok(())
}
