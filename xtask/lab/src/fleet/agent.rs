//! Agents. The upstream functions named here are in openshift/assisted-service,
//! internal/controller/controllers/agent_controller.go.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Detail;
use super::condition::Status::{False, True, Unknown};
use super::condition::{Condition, Dated, replay};
use super::hardware::Server;
use super::host::{Host, State};
use super::infra_env::infra_env_identity;
use super::object::{AGENT, parts, signed_url};
use super::site::Site;
use super::stage::{Role, Stage};
use super::validation::{NTP, validations};

pub fn agent(site: &Site, slot: usize, host: &Host, now: Timestamp, detail: Detail) -> Value {
    let (server, is_bound) = (Server::of(site, slot), host.is_bound(now));
    let mut labels = site.labels();
    labels["infraenvs.agent-install.openshift.io"] = site.name.as_str().into();
    labels["agent-install.openshift.io/bmh"] = server.hostname.as_str().into();
    labels["agent-install.openshift.io/clusterdeployment-namespace"] = if is_bound { &site.name } else { "" }.into();
    labels["inventory.agent-install.openshift.io/cpu-architecture"] = "x86_64".into();
    let is_approved = slot < site.install.hosts.len() || !site.number.is_multiple_of(3);
    let role = if is_bound { host.role.name() } else { "auto-assign" };
    let spec = json!({
        "approved": is_approved,
        "hostname": server.hostname,
        "role": role,
        "installation_disk_id": server.disks().installation_id(),
        "clusterDeploymentName": is_bound.then(|| json!({"namespace": site.name, "name": site.name})),
    });

    let state = host.states.at(now);
    let info = match host.progress(now) {
        Some(progress) if state == State::InProgress => progress.recorded.name(),
        _ => explanation(host, state),
    };
    let mut status = json!({
        "role": role,
        "kind": if is_bound && host.role == Role::Day2Worker { "AddToExistingClusterHost" } else { "Host" },
        "bootstrap": host.role.is_bootstrap().then_some(true),
        "debugInfo": {
            "state": state_name(state),
            "stateInfo": info,
            "eventsURL": is_bound.then(|| signed_url(&format!("hosts/{}/events", server.id))),
        },
    });
    let conditions = replay(host.states.until(now), |state| conditions(host, state, is_approved));
    status["conditions"] = conditions.iter().map(Dated::to_json).collect();
    status["progress"] = progress(host, now);
    status["inventory"] = server.inventory();
    if state != State::Discovering {
        status["ntpSources"] = ntp_sources(site, host);
        status["validationsInfo"] = validations(&host.faults, host.measurements);
    }

    let mut metadata = json!({"labels": labels, "ownerReferences": infra_env_identity(site).as_owner()});
    metadata["annotations"] = annotations(host, &status, now, detail);
    AGENT.named(&site.host_namespace(), &server.id, host.states.start()).complete(parts(metadata, spec, status))
}

fn state_name(state: State) -> &'static str {
    match state {
        State::Unbound => "known-unbound",
        State::Binding => "binding",
        State::Discovering => "discovering",
        State::Insufficient => "insufficient",
        State::Known => "known",
        State::Preparing => "preparing-for-installation",
        State::Installing => "installing",
        State::InProgress | State::Overdue => "installing-in-progress",
        State::Installed => "installed",
        State::Added => "added-to-existing-cluster",
        State::Failed | State::Aborted => "error",
    }
}

fn explanation(host: &Host, state: State) -> &'static str {
    match state {
        State::Unbound => "The host is ready to join a cluster",
        State::Binding => "The host is moving into its cluster",
        State::Discovering => "The host is being examined",
        State::Insufficient => host.faults.last().map_or("A validation fails", |fault| fault.message),
        State::Known => "Nothing keeps this host from installing",
        State::Preparing => "The host is pulling images and testing its disk",
        State::Installing | State::InProgress => "The installer is at work",
        State::Overdue => "The stage has run past its time limit",
        State::Installed | State::Added => Stage::Done.name(),
        State::Failed => "Failed - the disk reported I/O errors while the image was written",
        State::Aborted => "The host was stopped because its cluster failed",
    }
}

/// It is empty until the host reports a stage. See `updateStatus`.
fn progress(host: &Host, now: Timestamp) -> Value {
    let Some(progress) = host.progress(now) else { return json!({}) };
    json!({
        "currentStage": progress.shown.name(),
        "stageStartTime": progress.started,
        "stageUpdateTime": progress.updated,
        "progressInfo": progress.percent_written.map(|percent| format!("{percent}%")),
        "installationPercentage": host.role.percentage(progress.recorded),
        "progressStages": host.role.stages().into_iter().map(Stage::name).collect::<Value>(),
    })
}

/// They follow from the state alone, so `Validated` can hold while validations fail. See `requirementsMet`,
/// `validated`, `installed` and `bound`.
fn conditions(host: &Host, state: State, is_approved: bool) -> Vec<Condition> {
    use State::*;
    let requirements = match state {
        Unbound | Known if is_approved => (True, "AgentIsReady"),
        Unbound | Known => (False, "AgentIsNotApproved"),
        Binding => (False, "Binding"),
        Discovering | Insufficient => (False, "AgentNotReady"),
        Preparing | Installing | InProgress | Overdue => (True, "AgentAlreadyInstalling"),
        Installed | Added | Failed | Aborted => (True, "AgentInstallationStopped"),
    };
    let info = explanation(host, state);
    let (validated, verdict) = match state {
        Binding => ((False, "Binding"), info),
        Discovering => ((Unknown, "ValidationsUnknown"), info),
        Insufficient => ((False, "ValidationsFailing"), info),
        _ => ((True, "ValidationsPassing"), "No validation blocks the host"),
    };
    let installed = match state {
        Binding => (False, "Binding"),
        Unbound | Discovering | Insufficient | Known => (False, "InstallationNotStarted"),
        Preparing | Installing | InProgress | Overdue => (False, "InstallationInProgress"),
        Installed | Added => (True, "InstallationCompleted"),
        Failed | Aborted => (False, "InstallationFailed"),
    };
    let (bound, membership) = match state {
        Unbound => ((False, "Unbound"), "The host belongs to no cluster"),
        Binding => ((False, "Binding"), info),
        _ => ((True, "Bound"), "The host belongs to a cluster"),
    };
    let readiness = if is_approved { info } else { "Nobody has approved the host" };
    vec![
        Condition::new("SpecSynced", (True, "SyncOK"), "The spec is applied"),
        Condition::new("Connected", (True, "AgentIsConnected"), "The agent is in touch with the service"),
        Condition::new("RequirementsMet", requirements, readiness),
        Condition::new("Validated", validated, verdict),
        Condition::new("Installed", installed, info),
        Condition::new("Bound", bound, membership),
    ]
}

/// The host's clock follows one server and then the other. See `updateNtpSources`.
fn ntp_sources(site: &Site, host: &Host) -> Value {
    let source = |index: usize| {
        let state = if host.faults.contains(&NTP) {
            "unreachable"
        } else if index == host.measurements % 2 {
            "synced"
        } else {
            "combined"
        };
        json!({"sourceName": format!("{}.{}", site.subnet(), index + 1), "sourceState": state})
    };
    (0..2).map(source).collect()
}

/// They repeat the service's record of the host. See `updateAnnotations`.
fn annotations(host: &Host, status: &Value, now: Timestamp, detail: Detail) -> Value {
    let key = |name: &str| format!("agent.agent-install.openshift.io/{name}");
    let mut annotations = json!({
        key("state"): status["debugInfo"]["state"],
        key("role"): status["role"],
        key("current-stage"): host.progress(now).map_or("", |progress| progress.recorded.name()),
    });
    if detail == Detail::Rich {
        annotations[key("inventory")] = with_snake_case_keys(&status["inventory"]).to_string().into();
        annotations[key("validations-info")] = status.get("validationsInfo").map(Value::to_string).into();
    }
    annotations
}

/// The service's own API spells the inventory's fields in snake case.
fn with_snake_case_keys(value: &Value) -> Value {
    match value {
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            present.map(|(key, field)| (snake_case(key), with_snake_case_keys(field))).collect()
        }
        Value::Array(items) => items.iter().map(with_snake_case_keys).collect(),
        _ => value.clone(),
    }
}

fn snake_case(key: &str) -> String {
    let mut snake = String::new();
    for letter in key.replace("ID", "Id").replace("ipV", "ipv").chars() {
        if letter.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
