use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE};
use crate::problem::Result;
use crate::query::Window;
use crate::reports::context::{Context, Found, Stretch, time};
use crate::reports::{Line, Report};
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
        ("result", "String", "The job's status, such as successful or failed."),
        ("elapsedSeconds", "Float", "How long the job took."),
        (
            "spent",
            "Boolean",
            "Whether the automation is disabled while its policy is violated, so that nothing will happen.",
        ),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

/// A job is created at about the time that the automation records for it, but may then wait in a queue.
const SLACK_MICROS: i64 = 600_000_000;
const QUEUE_MICROS: i64 = 3_600_000_000;

/// Each automation's runs as its AnsibleJobs tell them, by source, namespace and name.
async fn jobs(context: &mut Context<'_>) -> Result<HashMap<[String; 3], Vec<(Time, Value)>>> {
    let mut jobs: HashMap<_, Vec<_>> = HashMap::new();
    let paths = [
        "automation.metadata.name",
        "metadata.creationTimestamp",
        "status.ansibleJobResult",
        "spec.extra_vars.target_clusters",
    ];
    let take = |Found { object, values: [automation, created, result, clusters], .. }: Found<4>| {
        let started = time(&result["started"]).or(time(&created)).unwrap_or(object.observed_at);
        let elapsed = result["elapsed"].as_f64().or_else(|| result["elapsed"].as_str()?.parse().ok());
        let elapsed = elapsed.or_else(|| Some(time(&result["finished"])?.seconds_since(started)));
        let cells = json!({"evidence": "job", "job": object.name, "result": result["status"], "elapsedSeconds": elapsed, "clusters": clusters});
        let automation =
            [object.source.clone(), object.namespace.clone(), automation.as_str().unwrap_or_default().into()];
        jobs.entry(automation).or_default().push((started, cells));
    };
    context.about("AnsibleJob")?.with_deleted().each(Value::Null, paths, take).await?;
    Ok(jobs)
}

/// The runs that an automation's own changes show and its `jobs` do not.
fn inferred(life: &[Stretch<4>], jobs: &[(Time, Value)], window: Window) -> Vec<(Time, Value)> {
    let has_job = |first: Time, last: i64| jobs.iter().any(|(job, _)| (first.0 - SLACK_MICROS..=last).contains(&job.0));
    // One job can cover many clusters, which then share a start time.
    let mut events: BTreeMap<Time, BTreeSet<&String>> = BTreeMap::new();
    for (cluster, event) in life.iter().filter_map(|stretch| stretch.values[2].as_object()).flatten() {
        time(&event["automationStartTime"]).map(|started| events.entry(started).or_default().insert(cluster));
    }
    events.retain(|started, _| !has_job(*started, started.0 + QUEUE_MICROS));
    let events = events.into_iter().map(|(at, clusters)| (at, json!({"evidence": "event", "clusters": clusters})));
    // A change of mode may be recorded long after its job, which began at some time while the mode was `once`.
    let modes = life.iter().dedup_by(|a, b| a.values[0] == b.values[0]).tuple_windows();
    let flips = modes.filter(|(before, after)| before.values[0] == "once" && after.values[0] == "disabled");
    let flips = flips.filter_map(|(before, after)| {
        let armed = Some(before.segment.since).filter(|since| *since >= window.since).unwrap_or(Time::EARLIEST);
        let spent = after.segment.since;
        (!has_job(armed, spent.0 + QUEUE_MICROS)).then(|| (spent, json!({"evidence": "mode"})))
    });
    events.chain(flips).collect()
}

fn lines(life: &[Stretch<4>], mut runs: Vec<(Time, Value)>, window: Window) -> Vec<Line> {
    let Some(last) = life.iter().rfind(|stretch| stretch.segment.matches) else { return Vec::new() };
    runs.extend(inferred(life, &runs, window));
    runs.sort_by_key(|(started, _)| *started);
    let [mode, policy, _, compliance] = &last.values;
    let spent = mode == "disabled"
        && compliance == "NonCompliant"
        && last.segment.until.is_none_or(|until| until >= window.until);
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
    let (window, mut jobs, mut all) = (context.window, jobs(&mut context).await?, Vec::new());
    let take = |life: &[Stretch<4>]| {
        let object = &life[0].segment.object;
        let name = [object.source.clone(), object.namespace.clone(), object.name.clone()];
        // A later automation of the same name has the later jobs.
        let end = life[life.len() - 1].segment.until;
        let own =
            jobs.get_mut(&name).map(|runs| runs.extract_if(.., |run| end.is_none_or(|end| run.0 < end)).collect());
        all.extend(lines(life, own.unwrap_or_default(), window));
    };
    let paths = ["spec.mode", "spec.policyRef", "status.clustersWithEvent", "policy.status.compliant"];
    context.lives(window.since.just_before(), paths, take).await?;
    Ok(all)
}
