use std::collections::HashMap;

use serde_json::{Value, json};

use super::{HOST_CLUSTER, HOST_CLUSTER_NAMESPACE, HOST_STATE, HOSTNAME, NAME, NAMESPACE, SOURCE};
use crate::error::Result;
use crate::query::Paging;
use crate::reports::context::{Context, first_given, time};
use crate::reports::{Line, Report};
use crate::store::{Identity, Parents};

pub static REPORT: Report = Report {
    name: "stuck-installs",
    description: "Which installs are stuck or failed, and at what stage? Hosts with the error host-failed or host-stuck: \
                  they have failed, wait for a person, or have made no progress within their stage's timeout.",
    kind: "Agent",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        HOSTNAME,
        HOST_CLUSTER,
        HOST_CLUSTER_NAMESPACE,
        HOST_STATE,
        ("stage", "String", "The stage that it is in."),
        ("problem", "String", "`failed`, `needs-action` or `timed-out`."),
        ("stageStartedAt", "DateTime", "When the stage began."),
        ("stageSeconds", "Float", "How long it has been in the stage."),
        ("timeoutSeconds", "Int", "How long the stage may go without progress."),
        ("message", "String", "What is wrong, in words."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

const FAILED: &str = "host-failed";
const STUCK: &str = "host-stuck";
const NEEDS_ACTION: &str = "installing-pending-user-action";

const PATHS: [&str; 5] =
    ["spec.hostname", "status.inventory.hostname", "spec.clusterDeploymentName", "status.debugInfo", "status.progress"];

/// For each host that passes the filter, the seconds that the rule allows its stage.
async fn timeouts(context: &mut Context<'_>, filter: &Value) -> Result<HashMap<Identity, u64>> {
    let (hosts, rulebook) = (context.selection_with(filter)?, context.reader.registry().rulebook.clone());
    let rule = rulebook.of_kind(hosts.kind).and_then(|problems| problems.rule(STUCK));
    let all = Paging::first(context.reader.limits().reply_objects);
    let mut timeouts = HashMap::new();
    for case in rule.iter().flat_map(|rule| &rule.cases) {
        let Some(limit) = case.time_limit else { continue };
        for host in context.reader.page(Parents::Root, &hosts.and(case.filter.clone()), &all).await?.rows {
            timeouts.entry(host.identity.clone()).or_insert(limit.duration().as_secs());
        }
        context.reader.forget_objects();
    }
    Ok(timeouts)
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (now, filter) = (context.window.until, json!({"hasProblem": [FAILED, STUCK]}));
    let problems = context.open_problems(&[FAILED, STUCK]).await?;
    let timeouts = timeouts(&mut context, &filter).await?;
    let cells = |host: &Identity, [asked, own, cluster, debug, progress]: [Value; 5]| {
        let own_problems = problems.get(host).map_or(&[][..], Vec::as_slice);
        let failure = own_problems.iter().find(|error| error.rule == FAILED);
        let (stage, timeout) = (progress["currentStage"].as_str().unwrap_or_default(), timeouts.get(host));
        let (error, summary) = if failure.is_some() {
            ("failed", "the installation failed".to_owned())
        } else if debug["state"] == NEEDS_ACTION {
            ("needs-action", "the installation waits for a person".to_owned())
        } else {
            ("timed-out", format!("no progress in `{stage}` for {} minutes", timeout.unwrap_or(&0) / 60))
        };
        let words = failure.or(own_problems.first());
        let started = time(&progress["stageStartTime"]);
        json!({
            "hostname": first_given([&asked, &own]),
            "cluster": cluster["name"],
            "clusterNamespace": cluster["namespace"],
            "state": debug["state"],
            "stage": progress["currentStage"],
            "problem": error,
            "stageStartedAt": started,
            "stageSeconds": started.map(|started| now.seconds_since(started).floor()),
            "timeoutSeconds": timeout,
            "message": words.map_or_else(|| summary.clone(), |error| format!("{summary}: {}", error.message)),
        })
    };
    context.lines(filter, PATHS, cells).await
}
