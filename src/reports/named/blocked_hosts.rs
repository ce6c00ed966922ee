use serde_json::{Value, json};

use super::{HOST_CLUSTER, HOST_CLUSTER_NAMESPACE, HOST_STATE, HOSTNAME, NAME, NAMESPACE, SOURCE};
use crate::error::Result;
use crate::reports::context::{Context, condition, first_given, items};
use crate::reports::{Line, Report};
use crate::store::Identity;

pub static REPORT: Report = Report {
    name: "blocked-hosts",
    description: "Which hosts hold up a cluster, and why? Those with the error host-blocked: they wait to be installed, \
                  and are not validated or, if bound, not approved, connected or ready.",
    kind: "Agent",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        HOSTNAME,
        HOST_CLUSTER,
        HOST_CLUSTER_NAMESPACE,
        HOST_STATE,
        ("approved", "Boolean", "Whether an operator has approved the host."),
        ("failingValidations", "[String]", "The ids of the validations that block it."),
        ("message", "String", "All that stands in the way, in words."),
        ("stateInfo", "String", "The installer's own account of the state."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

const REQUIRED: [&str; 3] = ["Connected", "Validated", "RequirementsMet"];
const PASSING: [&str; 2] = ["success", "disabled"];
/// The installer reports these, and installs regardless.
const ADVISORY: [&str; 3] = ["ntp-synced", "mtu-valid", "release-domain-name-resolved-correctly"];

const PATHS: [&str; 7] = [
    "spec.hostname",
    "status.inventory.hostname",
    "spec.clusterDeploymentName",
    "status.debugInfo",
    "spec.approved",
    "status.conditions",
    "status.validationsInfo[*][*]",
];

/// The validations that hold the host up. While `Validated` is true, those that fail have been waived.
fn blocking<'a>(validations: &'a Value, conditions: &Value) -> Vec<&'a Value> {
    if condition(conditions, "Validated")["status"] == "True" {
        return Vec::new();
    }
    let failing = items(validations).iter().filter(|check| PASSING.iter().all(|status| check["status"] != *status));
    failing.filter(|check| ADVISORY.iter().all(|id| check["id"] != *id)).collect()
}

fn obstacles(approved: bool, conditions: &Value, validations: &[&Value]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut obstacles = Vec::new();
    if !approved {
        obstacles.push("not approved".into());
    }
    for name in REQUIRED {
        let unmet = condition(conditions, name);
        // The other two only repeat what the validations say.
        if unmet["status"] == "False" && (validations.is_empty() || name == "Connected") {
            obstacles.push(format!("{name} is False: {}", text(first_given([&unmet["message"], &unmet["reason"]]))));
        }
    }
    for check in validations {
        obstacles.push(format!("{}: {}", text(&check["id"]), text(first_given([&check["message"], &check["status"]]))));
    }
    obstacles
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let cells = |_: &Identity, [asked, own, cluster, debug, approved, conditions, validations]: [Value; 7]| {
        let validations = blocking(&validations, &conditions);
        let obstacles = obstacles(approved == true, &conditions, &validations).join("; ");
        json!({
            "hostname": first_given([&asked, &own]),
            "cluster": cluster["name"],
            "clusterNamespace": cluster["namespace"],
            "state": debug["state"],
            "approved": approved == true,
            "failingValidations": validations.iter().map(|check| &check["id"]).collect::<Vec<_>>(),
            "message": first_given([&obstacles.into(), &debug["stateInfo"], &debug["state"]]),
            "stateInfo": debug["stateInfo"],
        })
    };
    context.lines(json!({"hasProblem": "host-blocked"}), PATHS, cells).await
}
