use serde_json::{Value, json};

use super::{HOST_CLUSTER, HOST_CLUSTER_NAMESPACE, HOST_STATE, HOSTNAME, INSTALLED, NAME, NAMESPACE, SOURCE};
use crate::problem::Result;
use crate::reports::context::{Context, condition, first_given, has_condition, time};
use crate::reports::{Line, Report};

pub static REPORT: Report = Report {
    name: "stuck-installs",
    description: "Which installs are stuck or failed, and at what stage? Hosts that have failed, wait for a person, \
                  or have been in a stage for longer than the installer's default timeout for it.",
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
        ("timeoutSeconds", "Int", "How long the stage may take."),
        ("message", "String", "What is wrong, in words."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

const NEEDS_ACTION: &str = "installing-pending-user-action";

fn timeout_minutes(stage: &str) -> Option<u32> {
    match stage {
        "" | "Done" | "Failed" => None,
        "Starting installation" | "Writing image to disk" => Some(30),
        "Rebooting" => Some(40),
        "Copying registry data to disk" => Some(90),
        "Waiting for ignition" => Some(24 * 60),
        _ => Some(60),
    }
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let now = context.window.until;
    let filter = json!({
        "status": {"debugInfo": {"state": {"notIn": [INSTALLED[0], INSTALLED[1], "cancelled"]}}},
        "_not": has_condition("Installed", "True"),
        "_or": [
            {"status": {"debugInfo": {"state": {"in": ["error", NEEDS_ACTION]}}}},
            {"status": {"progress": {"currentStage": {"exists": true, "ne": "Done"}}}},
            {"status": {"conditions": {"some": {"type": {"eq": "Installed"}, "reason": {"eq": "InstallationFailed"}}}}},
        ],
    });
    let paths = [
        "spec.hostname",
        "status.inventory.hostname",
        "spec.clusterDeploymentName",
        "status.debugInfo",
        "status.progress",
        "status.conditions",
    ];
    let cells = |[asked, own, cluster, debug, progress, conditions]: [Value; 6]| {
        let (stage, installed) =
            (progress["currentStage"].as_str().unwrap_or_default(), condition(&conditions, "Installed"));
        let started = time(&progress["stageStartTime"]);
        let (seconds, timeout) = (
            started.map(|started| now.seconds_since(started).floor()),
            timeout_minutes(stage).map(|minutes| minutes * 60),
        );
        let (problem, summary) =
            if debug["state"] == "error" || stage == "Failed" || installed["reason"] == "InstallationFailed" {
                ("failed", "the installation failed".to_owned())
            } else if debug["state"] == NEEDS_ACTION {
                ("needs-action", "the installation waits for a person".to_owned())
            } else {
                let timeout = timeout.filter(|timeout| seconds > Some(f64::from(*timeout)))?;
                ("timed-out", format!("in `{stage}` for more than {} minutes", timeout / 60))
            };
        let detail = first_given([&progress["progressInfo"], &debug["stateInfo"], &installed["message"]]).as_str();
        Some(json!({
            "hostname": first_given([&asked, &own]),
            "cluster": cluster["name"],
            "clusterNamespace": cluster["namespace"],
            "state": debug["state"],
            "stage": progress["currentStage"],
            "problem": problem,
            "stageStartedAt": started,
            "stageSeconds": seconds,
            "timeoutSeconds": timeout,
            "message": detail.map_or_else(|| summary.clone(), |detail| format!("{summary}: {detail}")),
        }))
    };
    context.lines(filter, paths, cells).await
}
