//! Timelines, time in state, the named reports, the fleet's clusters and the SQL views.

mod fleet;
mod formats;
mod governance;
mod hosts;
mod machines;
mod over_time;
mod views;

use anyhow::Result;
use serde_json::{Value, json};

use crate::history::series::{ARCHIVE, minute};
use crate::stage::items;
use crate::stage::objects::object;

/// A report's rows for a window in minutes. Every source's first import is at minute 0, so that a window from before
/// has a gap. GraphQL and REST must agree on all of it.
fn rows(name: &str, source: &str, (since, until): (i64, i64), more: &[(&str, &str)]) -> Result<Value> {
    let window = [minute(since), minute(until)];
    let parameters = [&[("source", source), ("since", &window[0]), ("until", &window[1])], more].concat();
    let reply = ARCHIVE.get_with(&format!("/api/v1/reports/{name}"), &parameters)?.success()?;
    let arguments: String = parameters.iter().map(|(key, value)| format!(", {key}: {}", json!(value))).collect();
    let fields = "name columns { name type description } rows gaps { source kind since until }";
    let query = format!("{{ report(name: \"{name}\"{arguments}) {{ {fields} }} }}");
    let mut report = ARCHIVE.query(&query, json!({}))?["report"].take();
    assert_eq!(report, reply.json()?);

    let opening = |gap: &Value| gap["source"] == source && gap["since"].is_null() && gap["until"] == minute(0);
    assert_eq!(items(&report["gaps"]).iter().any(opening), since < 0, "{}", report["gaps"]);
    assert!(since >= 0 || reply.header("warning").is_some_and(|warning| warning.contains("gap")));
    Ok(report["rows"].take())
}

fn condition(name: &str, status: &str, at: i64) -> Value {
    json!({"type": name, "status": status, "lastTransitionTime": minute(at), "message": format!("{name} says so")})
}

/// A root policy with its clusters' states.
fn policy(address: &str, states: &[(&str, &str)]) -> Value {
    let overall = if states.iter().any(|(_, state)| *state == "NonCompliant") { "NonCompliant" } else { "Compliant" };
    let entries: Value = states.iter().map(|(name, state)| json!({"clustername": name, "compliant": state})).collect();
    object("Policy", address, json!({"status": {"compliant": overall, "status": entries}}))
}

/// An AzureMachine that the Machine of its name owns.
fn vm(name: &str, status: Value) -> Value {
    let owner = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": name});
    let metadata = json!({"ownerReferences": [owner], "creationTimestamp": minute(0)});
    object(
        "AzureMachine",
        &format!("n/{name}"),
        json!({"metadata": metadata, "spec": {"vmSize": "D2"}, "status": status}),
    )
}

fn machine(name: &str, status: Value) -> Value {
    object("Machine", &format!("n/{name}"), json!({"spec": {"clusterName": "cloud"}, "status": status}))
}

/// The Cluster of those Machines, in westeurope.
fn cloud() -> Vec<Value> {
    let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AzureCluster", "name": "cloud"});
    vec![
        object("Cluster", "n/cloud", json!({"spec": {"infrastructureRef": reference}})),
        object("AzureCluster", "n/cloud", json!({"spec": {"location": "westeurope"}})),
    ]
}
