//! Objects in the shapes that their controllers write. Times are in minutes.

use serde_json::{Value, json};

use crate::history::series::{host, minute, with};
use crate::stage::objects::object;

pub fn condition(name: &str, status: &str, at: i64) -> Value {
    json!({"type": name, "status": status, "lastTransitionTime": minute(at), "message": format!("{name} says so")})
}

/// A root policy with its clusters' states.
pub fn policy(address: &str, states: &[(&str, &str)]) -> Value {
    let overall = if states.iter().any(|(_, state)| *state == "NonCompliant") { "NonCompliant" } else { "Compliant" };
    let entries: Value = states.iter().map(|(name, state)| json!({"clustername": name, "compliant": state})).collect();
    object("Policy", address, json!({"status": {"compliant": overall, "status": entries}}))
}

/// An AzureMachine that the Machine of its name owns.
pub fn vm(name: &str, status: Value) -> Value {
    let owner = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": name});
    let metadata = json!({"ownerReferences": [owner], "creationTimestamp": minute(0)});
    object(
        "AzureMachine",
        &format!("n/{name}"),
        json!({"metadata": metadata, "spec": {"vmSize": "D2"}, "status": status}),
    )
}

pub fn machine(name: &str, status: Value) -> Value {
    object("Machine", &format!("n/{name}"), json!({"spec": {"clusterName": "cloud"}, "status": status}))
}

/// The Cluster of those Machines, in westeurope.
pub fn cloud() -> Vec<Value> {
    let reference = json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": "AzureCluster", "name": "cloud"});
    vec![
        object("Cluster", "n/cloud", json!({"spec": {"infrastructureRef": reference}})),
        object("AzureCluster", "n/cloud", json!({"spec": {"location": "westeurope"}})),
    ]
}

/// Conditions, each as `TYPE STATUS [REASON [SEVERITY]]` with the minute of its last transition.
pub fn conditions(all: &[(&str, i64)]) -> Value {
    let one = |(words, at): &(&str, i64)| {
        let words: Vec<_> = words.split(' ').collect();
        let details = ["reason", "severity"].into_iter().zip(&words[2..]);
        details.fold(condition(words[0], words[1], *at), |condition, (key, word)| with(condition, key, *word))
    };
    all.iter().map(one).collect()
}

/// A host of the cluster `edge`, in one of the installer's states.
pub fn agent(name: &str, state: &str, all: &[(&str, i64)]) -> Value {
    let debug = json!({"state": state, "stateInfo": format!("Host is {state}")});
    let status = json!({"debugInfo": debug, "conditions": conditions(all)});
    with(host(&format!("n/{name}"), Some("edge"), "worker"), "status", status)
}

/// A host that began a stage, and last reported progress in it, at these minutes.
pub fn installing(name: &str, stage: &str, began: i64, reported: i64) -> Value {
    let progress = json!({
        "currentStage": stage, "stageStartTime": minute(began), "stageUpdateTime": minute(reported), "progressInfo": "57%",
    });
    let host = agent(name, "installing-in-progress", &[("Installed False InstallationInProgress", 0)]);
    with(host, "status.progress", progress)
}

/// The installer moves a host to another state, and leaves its stage alone.
pub fn in_state(host: Value, state: &str) -> Value {
    with(host, "status.debugInfo", json!({"state": state, "stateInfo": format!("Host is {state}")}))
}

/// A bootstrap host waits for the rest of its control plane, unless it is a single node.
pub fn bootstrap(host: Value, is_single_node: bool) -> Value {
    let waiting = if is_single_node { "Waiting for bootkube" } else { "Waiting for control plane" };
    let stages = json!(["Installing", "Writing image to disk", waiting, "Rebooting", "Done"]);
    with(with(host, "status.bootstrap", true), "status.progress.progressStages", stages)
}

/// A cluster's copy of the root policy `n/ROOT`. Its first template always complies.
pub fn replica(root: &str, cluster: &str, state: &str, at: i64) -> Value {
    let labels = json!({
        "policy.open-cluster-management.io/root-policy": format!("n.{root}"),
        "policy.open-cluster-management.io/cluster-name": cluster,
    });
    let template = |name: &str, state: &str, at| {
        let event = json!({"lastTimestamp": minute(at), "message": format!("{state}; {name} on {cluster}")});
        json!({"templateMeta": {"name": name}, "compliant": state, "history": [event]})
    };
    let status =
        json!({"compliant": state, "details": [template("users", "Compliant", 0), template("logs", state, at)]});
    object("Policy", &format!("{cluster}/n.{root}"), json!({"metadata": {"labels": labels}, "status": status}))
}

/// An AzureMachine that has run since a minute.
pub fn running(name: &str, since: i64) -> Value {
    let all = conditions(&[("Ready True", since), ("VMRunning True", since)]);
    vm(name, json!({"ready": true, "vmState": "Succeeded", "conditions": all}))
}

/// An AzureMachine for which Azure has refused a step, such as `VMRunning`.
pub fn refused(name: &str, step: &str, at: i64) -> Value {
    let all = conditions(&[("Ready False Failed Error", at), (&format!("{step} False Failed Error"), at)]);
    vm(name, json!({"ready": false, "conditions": all}))
}

pub fn joined(name: &str) -> Value {
    machine(name, json!({"phase": "Running", "nodeRef": {"name": name}}))
}
