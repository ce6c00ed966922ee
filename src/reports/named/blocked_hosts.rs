use itertools::Itertools;
use serde_json::{Value, json};

use super::{HOST_CLUSTER, HOST_CLUSTER_NAMESPACE, HOST_STATE, HOSTNAME, INSTALLED, NAME, NAMESPACE, SOURCE, is_bound};
use crate::problem::Result;
use crate::reports::context::{Context, condition, first_given, has_condition, items};
use crate::reports::{Line, Report};

pub static REPORT: Report = Report {
    name: "blocked-hosts",
    description: "Which hosts hold up a cluster, and why? Hosts that are not installed yet and fail a validation or, \
                  if bound, are not approved, connected or ready.",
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
        ("failingValidations", "[String]", "The ids of the validations that have not succeeded."),
        ("message", "String", "All that stands in the way, in words."),
        ("stateInfo", "String", "The installer's own account of the state."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

const REQUIRED: [&str; 3] = ["Connected", "Validated", "RequirementsMet"];
const PASSING: [&str; 2] = ["success", "disabled"];

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let unmet: Vec<_> = REQUIRED
        .iter()
        .map(|name| has_condition(name, "False"))
        .chain([json!({"spec": {"approved": {"eq": false}}})])
        .collect();
    let filter = json!({
        "status": {"debugInfo": {"state": {"notIn": INSTALLED}}, "progress": {"currentStage": {"ne": "Done"}}},
        "_not": has_condition("Installed", "True"),
        "_or": [
            {"_and": [is_bound()], "_or": unmet},
            // The first test is several times quicker, and leaves the second few hosts.
            {
                "raw": {"path": "status.validationsInfo.*[?(@.status!='success')]", "exists": true},
                "status": {"validationsInfo": {"some": {"value": {"some": {"status": {"notIn": PASSING}}}}}},
            },
        ],
    });
    let paths = [
        "spec.hostname",
        "status.inventory.hostname",
        "spec.clusterDeploymentName",
        "status.debugInfo",
        "spec.approved",
        "status.conditions",
        "status.validationsInfo[*][*]",
    ];
    let cells = |[asked, own, cluster, debug, approved, conditions, validations]: [Value; 7]| {
        let failing: Vec<_> = items(&validations)
            .iter()
            .filter(|check| !PASSING.iter().any(|status| check["status"] == *status))
            .collect();
        let unmet =
            REQUIRED.iter().map(|name| condition(&conditions, name)).filter(|condition| condition["status"] == "False");
        // These two only repeat what the failing validations say.
        let unmet = unmet.filter(|condition| failing.is_empty() || condition["type"] == "Connected");
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let reasons = (approved != true).then(|| "not approved".to_owned()).into_iter();
        let reasons = reasons.chain(unmet.map(|unmet| {
            format!("{} is False: {}", text(&unmet["type"]), text(first_given([&unmet["message"], &unmet["reason"]])))
        }));
        let mut reasons = reasons.chain(failing.iter().map(|check| {
            format!("{}: {}", text(&check["id"]), text(first_given([&check["message"], &check["status"]])))
        }));
        Some(json!({
            "hostname": first_given([&asked, &own]),
            "cluster": cluster["name"],
            "clusterNamespace": cluster["namespace"],
            "state": debug["state"],
            "approved": approved == true,
            "failingValidations": failing.iter().map(|check| &check["id"]).collect::<Vec<_>>(),
            "message": reasons.join("; "),
            "stateInfo": debug["stateInfo"],
        }))
    };
    context.lines(filter, paths, cells).await
}
