use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::host_columns::HostColumns;
use crate::error::Result;
use crate::query::Identity;
use crate::reports::context::Context;
use crate::reports::inputs::{condition, first_given, inputs, items};
use crate::reports::row::{ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};

pub static REPORT: Report = Report {
    name: "blocked-hosts",
    description: "Which hosts hold up a cluster, and why? Hosts that wait to be installed but fail validation, or \
                  are bound to a cluster without being approved, connected or ready.",
    kind: "Agent",
    scope: Scope::State,
    columns: columns_of::<BlockedHostRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct BlockedHostRow {
    #[serde(flatten)]
    object: ObjectColumns,
    #[serde(flatten)]
    host: HostColumns,
    /// Whether an operator has approved the host.
    approved: bool,
    /// The ids of the validations that block it.
    failing_validations: Stored<Vec<String>>,
    /// All that stands in the way, in words.
    message: Stored<String>,
    /// The installer's own account of the state.
    state_info: Stored<String>,
}

const REQUIRED: [&str; 3] = ["Connected", "Validated", "RequirementsMet"];
const PASSING: [&str; 2] = ["success", "disabled"];
/// The installer reports these, and installs regardless.
const ADVISORY: [&str; 3] = ["ntp-synced", "mtu-valid", "release-domain-name-resolved-correctly"];

inputs! {
    struct Host {
        requested_hostname: "spec.hostname",
        own_hostname: "status.inventory.hostname",
        cluster: "spec.clusterDeploymentName",
        debug_info: "status.debugInfo",
        approved: "spec.approved",
        conditions: "status.conditions",
        validations: "status.validationsInfo[*][*]",
    }
}

/// The validations that hold the host up. While `Validated` is true, those that fail have been waived.
fn blocking<'a>(validations: &'a Value, conditions: &Value) -> Vec<&'a Value> {
    if condition(conditions, "Validated")["status"] == "True" {
        return Vec::new();
    }
    let failing = items(validations).iter().filter(|check| PASSING.iter().all(|status| check["status"] != *status));
    failing.filter(|check| ADVISORY.iter().all(|id| check["id"] != *id)).collect()
}

fn obstacles(host: &Host, validations: &[&Value]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut obstacles = Vec::new();
    if host.approved != true {
        obstacles.push("not approved".into());
    }
    for name in REQUIRED {
        let unmet = condition(&host.conditions, name);
        // `Validated` and `RequirementsMet` only repeat what the failing validations say.
        if unmet["status"] == "False" && (validations.is_empty() || name == "Connected") {
            obstacles.push(format!("{name} is False: {}", text(first_given([&unmet["message"], &unmet["reason"]]))));
        }
    }
    for check in validations {
        obstacles.push(format!("{}: {}", text(&check["id"]), text(first_given([&check["message"], &check["status"]]))));
    }
    obstacles
}

fn row(object: &Identity, host: Host) -> BlockedHostRow {
    let validations = blocking(&host.validations, &host.conditions);
    let obstacles = Value::from(obstacles(&host, &validations).join("; "));
    BlockedHostRow {
        object: ObjectColumns::of(object),
        host: HostColumns {
            hostname: first_given([&host.requested_hostname, &host.own_hostname]).into(),
            cluster: host.cluster["name"].clone().into(),
            cluster_namespace: host.cluster["namespace"].clone().into(),
            state: host.debug_info["state"].clone().into(),
        },
        approved: host.approved == true,
        failing_validations: validations.iter().map(|check| check["id"].clone()).collect::<Value>().into(),
        message: first_given([&obstacles, &host.debug_info["stateInfo"], &host.debug_info["state"]]).into(),
        state_info: host.debug_info["stateInfo"].clone().into(),
    }
}

async fn run(context: Context<'_>) -> Result<()> {
    context.row_per_object(json!({"hasProblem": "host-blocked"}), row).await
}
