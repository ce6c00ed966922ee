use std::collections::HashMap;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::host_columns::HostColumns;
use crate::error::Result;
use crate::query::Identity;
use crate::reports::context::Context;
use crate::reports::inputs::{first_given, inputs, time};
use crate::reports::row::{ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};
use crate::store::{FleetProblem, ListPart};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "stuck-installs",
    description: "Which installs are stuck or failed, and at what stage? Hosts that have failed, are waiting for a \
                  person, or have made no progress within their stage's timeout.",
    kind: "Agent",
    scope: Scope::State,
    columns: columns_of::<StuckInstallRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct StuckInstallRow {
    #[serde(flatten)]
    object: ObjectColumns,
    #[serde(flatten)]
    host: HostColumns,
    /// The stage that it is in.
    stage: Stored<String>,
    /// `failed`, `needs-action` or `timed-out`.
    problem: InstallProblem,
    /// When the stage began.
    stage_started_at: Option<Time>,
    /// How long it has been in the stage.
    stage_seconds: Option<f64>,
    /// How long the stage may go without progress.
    timeout_seconds: Option<u64>,
    /// What is wrong, in words.
    message: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum InstallProblem {
    Failed,
    NeedsAction,
    TimedOut,
}

const FAILED: &str = "host-failed";
const STUCK: &str = "host-stuck";
const NEEDS_ACTION: &str = "installing-pending-user-action";

inputs! {
    struct Host {
        requested_hostname: "spec.hostname",
        own_hostname: "status.inventory.hostname",
        cluster: "spec.clusterDeploymentName",
        debug_info: "status.debugInfo",
        progress: "status.progress",
    }
}

/// For each host that passes the filter, the seconds that the rule allows its stage.
async fn timeouts(context: &mut Context<'_>, filter: &Value) -> Result<HashMap<Identity, u64>> {
    let (hosts, rulebook) = (context.selection_with(filter)?, context.view.registry().rulebook.clone());
    let rule = rulebook.of_kind(hosts.kind).and_then(|problems| problems.rule(STUCK));
    let mut timeouts = HashMap::new();
    for case in rule.iter().flat_map(|rule| &rule.cases) {
        let Some(limit) = case.time_limit else { continue };
        let timed = context.view.export(&hosts.and(case.filter.clone()), ListPart::default()).await?;
        loop {
            let batch = timed.next_batch().await?;
            if batch.is_empty() {
                break;
            }
            for host in batch {
                timeouts.entry(host.identity.clone()).or_insert(limit.duration().as_secs());
            }
        }
    }
    Ok(timeouts)
}

fn row(
    object: &Identity,
    host: Host,
    problems: &[FleetProblem],
    timeout_seconds: Option<u64>,
    now: Time,
) -> StuckInstallRow {
    let failure = problems.iter().find(|problem| problem.rule == FAILED);
    let stage = &host.progress["currentStage"];
    let (problem, summary) = if failure.is_some() {
        (InstallProblem::Failed, "the installation failed".to_owned())
    } else if host.debug_info["state"] == NEEDS_ACTION {
        (InstallProblem::NeedsAction, "the installation waits for a person".to_owned())
    } else {
        let (stage, minutes) = (stage.as_str().unwrap_or_default(), timeout_seconds.unwrap_or(0) / 60);
        (InstallProblem::TimedOut, format!("no progress in `{stage}` for {minutes} minutes"))
    };
    let message = match failure.or(problems.first()) {
        Some(cause) => format!("{summary}: {}", cause.message),
        None => summary,
    };
    let stage_started_at = time(&host.progress["stageStartTime"]);
    StuckInstallRow {
        object: ObjectColumns::of(object),
        host: HostColumns {
            hostname: first_given([&host.requested_hostname, &host.own_hostname]).into(),
            cluster: host.cluster["name"].clone().into(),
            cluster_namespace: host.cluster["namespace"].clone().into(),
            state: host.debug_info["state"].clone().into(),
        },
        stage: stage.into(),
        problem,
        stage_started_at,
        stage_seconds: stage_started_at.map(|started| now.seconds_since(started).floor()),
        timeout_seconds,
        message,
    }
}

async fn run(mut context: Context<'_>) -> Result<()> {
    let (now, filter) = (context.window.until, json!({"hasProblem": [FAILED, STUCK]}));
    let problems = context.open_problems(&[FAILED, STUCK]).await?;
    let timeouts = timeouts(&mut context, &filter).await?;
    let make_row = |object: &Identity, host: Host| {
        let own_problems = problems.get(object).map_or(&[][..], Vec::as_slice);
        row(object, host, own_problems, timeouts.get(object).copied(), now)
    };
    context.row_per_object(filter, make_row).await
}
