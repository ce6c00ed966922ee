//! Each built-in rule, beside the objects that look like its problem and are none.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{no_more, problems};
use crate::history::series::{ARCHIVE, minute, record, with};
use crate::reports::shapes::{
    agent, bootstrap, conditions, in_state, installing, joined, machine, policy, refused, replica, running, vm,
};
use crate::stage::items;
use crate::stage::objects::object;

const RECORDED: i64 = 100;
const DELETED: i64 = 2000;

/// Records the objects and much later deletes them. Each has the problem `[rule, since, cluster, message]` until then,
/// or none at all.
fn check(source: &str, table: &[(Value, Value)], sound: &[Value]) -> Result<()> {
    let objects = table.iter().map(|(object, _)| object).chain(sound).cloned().collect_vec();
    let kinds = objects.iter().filter_map(|object| object["kind"].as_str()).unique().map(no_more).collect();
    record(source, &[(RECORDED, objects), (DELETED, kinds)])?;
    let columns = "kind name until rule since cluster message";
    let found = problems(&ARCHIVE, &[("source", source), ("since", &minute(0))], columns)?;
    let expected = table.iter().map(|(object, problem)| {
        let place = [object["kind"].clone(), object["metadata"]["name"].clone(), DELETED.into()];
        Value::from([&place, items(problem)].concat()).to_string()
    });
    assert_eq!(items(&found).iter().map(Value::to_string).sorted().join("\n"), expected.sorted().join("\n"));
    Ok(())
}

fn deleting(object: Value) -> Value {
    with(object, "metadata.deletionTimestamp", minute(50))
}

fn with_conditions(kind: &str, address: &str, all: &[(&str, i64)]) -> Value {
    object(kind, address, json!({"status": {"conditions": conditions(all)}}))
}

#[test]
fn hosts_that_are_blocked() -> Result<()> {
    let blocked = |since: i64, message: &str| json!(["host-blocked", since, "edge", message]);
    let (invalid, unmet) = (("Validated False ValidationsFailing", 10), ("RequirementsMet False AgentNotReady", 10));
    let unapproved = agent("unapproved", "known", &[("Validated True", 5), ("RequirementsMet False", 20)]);
    let table = [
        (agent("invalid", "insufficient", &[invalid, unmet]), blocked(10, "Validated says so")),
        (agent("unasked", "pending-for-input", &[invalid, unmet]), blocked(10, "Validated says so")),
        (agent("offline", "disconnected", &[("Connected False", 30), unmet]), blocked(30, "Connected says so")),
        (with(unapproved, "spec.approved", false), blocked(20, "RequirementsMet says so")),
    ];
    let advice = json!({"network": [{"id": "ntp-synced", "status": "failure"}]});
    let unbound = |name, state, all| with(agent(name, state, all), "spec", json!({"approved": false}));
    let sound = [
        with(agent("advised", "known", &[("Validated True", 5)]), "status.validationsInfo", advice),
        agent("new", "discovering", &[invalid, unmet]),
        agent("coming", "binding", &[invalid, unmet]),
        agent("going", "unbinding", &[invalid, unmet]),
        agent("unregistered", "", &[("Validated Unknown", 5), ("RequirementsMet Unknown", 5)]),
        unbound("spare", "known-unbound", &[("RequirementsMet False", 5)]),
        unbound("switched-off", "disconnected-unbound", &[("Connected False", 5)]),
        deleting(agent("deleting", "insufficient", &[invalid, unmet])),
    ];
    check("host-blocked", &table, &sound)
}

#[test]
fn hosts_that_are_stuck_or_have_failed() -> Result<()> {
    // Every stage began at minute 0, and last had progress at minute 90.
    let host = |name, stage| installing(name, stage, 0, 90);
    let stuck = |limit: i64| json!(["host-stuck", 90 + limit, "edge", "57%"]);
    let person = in_state(host("person", "Rebooting"), "installing-pending-user-action");
    let failed = json!(["host-failed", RECORDED, "edge", "Host is error"]);
    let table = [
        (host("starting", "Starting installation"), stuck(30)),
        (host("writing", "Writing image to disk"), stuck(30)),
        (host("rebooting", "Rebooting"), stuck(40)),
        (bootstrap(host("bootstrap", "Rebooting"), false), stuck(40)),
        (bootstrap(host("single", "Rebooting"), true), stuck(80)),
        (bootstrap(host("single-writing", "Writing image to disk"), true), stuck(30)),
        (host("configuring", "Configuring"), stuck(60)),
        (host("copying", "Copying registry data to disk"), stuck(90)),
        (host("igniting", "Waiting for ignition"), stuck(24 * 60)),
        (installing("overdue", "Rebooting", 0, 10), json!(["host-stuck", 50, "edge", "57%"])),
        (person, json!(["host-stuck", RECORDED, "edge", "Host is installing-pending-user-action"])),
        (in_state(host("failed", "Writing image to disk"), "error"), failed.clone()),
        (in_state(host("dragged-down", "Done"), "error"), failed),
    ];
    let states = ["cancelled", "resetting", "unbinding-pending-user-action", "reclaiming", "added-to-existing-cluster"];
    let mut sound = states.map(|state| in_state(host(state, "Rebooting"), state)).to_vec();
    sound.extend([in_state(host("done", "Done"), "installed"), deleting(host("deleting", "Rebooting"))]);
    check("host-stuck", &table, &sound)
}

#[test]
fn installs_that_have_failed() -> Result<()> {
    let install = |name: &str, state: &str, all: &[(&str, i64)]| {
        let install = with_conditions("AgentClusterInstall", &format!("n/{name}"), all);
        with(with(install, "status.debugInfo.state", state), "spec.clusterDeploymentRef.name", name)
    };
    let hive = |name: &str, all: &[(&str, i64)]| with_conditions("ClusterDeployment", &format!("n/{name}"), all);
    let (failing, stopped) = (("ProvisionFailed True", 10), ("ProvisionStopped True", 40));
    let given_up = [("Provisioned False ProvisionStopped", 0), failing, stopped];
    let failed = |since: i64, cluster: &str, message: &str| json!(["install-failed", since, cluster, message]);
    let by_agents = install("agents", "error", &[("Completed False InstallationFailed", 0), ("Failed True", 20)]);
    let table = [
        (by_agents, failed(20, "agents", "Failed says so")),
        (hive("given-up", &given_up), failed(40, "given-up", "ProvisionFailed says so")),
        (hive("no-dns", &[given_up[0], stopped]), failed(40, "no-dns", "ProvisionStopped says so")),
        (hive("retrying", &[failing]), failed(130, "retrying", "ProvisionFailed says so")),
    ];
    let reference = json!({"group": "extensions.hive.openshift.io", "kind": "AgentClusterInstall", "name": "agents"});
    let sound = [
        with(hive("agents", &given_up), "spec.clusterInstallRef", reference),
        with(hive("succeeded", &[stopped]), "spec.installed", true),
        deleting(hive("deleting", &given_up)),
        install("cancelled", "cancelled", &[("Failed False", 0), ("Stopped True InstallationCancelled", 20)]),
        install("complete", "adding-hosts", &[("Completed True", 20), ("Stopped True InstallationCompleted", 20)]),
        install("on-hold", "ready", &[("Completed False InstallationOnHold", 0)]),
    ];
    check("install-failed", &table, &sound)
}

#[test]
fn clusters_that_have_failed() -> Result<()> {
    let cluster = |name: &str, all: &[(&str, i64)]| with_conditions("Cluster", &format!("n/{name}"), all);
    let old = |cluster| with(cluster, "apiVersion", "cluster.x-k8s.io/v1beta1");
    let failed = |since: i64, cluster: &str, message: &str| json!(["cluster-failed", since, cluster, message]);
    let terminal = json!({"failureReason": "InvalidConfiguration", "failureMessage": "No such subnet"});
    let table = [
        (
            cluster("azure", &[("InfrastructureReady False Failed", 10)]),
            failed(10, "azure", "InfrastructureReady says so"),
        ),
        (old(cluster("old", &[("Ready False Deleted Error", 20)])), failed(20, "old", "Ready says so")),
        (
            with(cluster("a", &[]), "status.deprecated.v1beta1", terminal.clone()),
            failed(RECORDED, "a", "No such subnet"),
        ),
        (old(with(cluster("b", &[]), "status", terminal)), failed(RECORDED, "b", "No such subnet")),
    ];
    let sound = [
        cluster("creating", &[("InfrastructureReady False Creating", 10), ("RemoteConnectionProbe False", 10)]),
        cluster("short-of-workers", &[("Available False NotAvailable", 10)]),
        old(cluster("scaling", &[("Ready False ScalingUp Warning", 10)])),
        deleting(cluster("deleting", &[("InfrastructureReady False Failed", 10)])),
    ];
    check("cluster-failed", &table, &sound)
}

#[test]
fn clusters_that_are_unavailable() -> Result<()> {
    let (accepted, has_joined) = (("HubAcceptedManagedCluster True", 0), ("ManagedClusterJoined True", 5));
    let managed = |name, status: &str| {
        let available = format!("ManagedClusterConditionAvailable {status}");
        with_conditions("ManagedCluster", name, &[accepted, has_joined, (&available, 30)])
    };
    let hive = |name: &str, power: &str| {
        let unreachable = with_conditions("ClusterDeployment", &format!("{name}/{name}"), &[("Unreachable True", 40)]);
        with(unreachable, "spec", json!({"installed": true, "powerState": power}))
    };
    let probed = with_conditions("Cluster", "n/cloud", &[("RemoteConnectionProbe False", 98)]);
    let lost = |since: i64, name: &str, by: &str| json!(["cluster-unavailable", since, name, format!("{by} says so")]);
    let table = [
        (managed("silent", "Unknown"), lost(30, "silent", "ManagedClusterConditionAvailable")),
        (managed("down", "False"), lost(30, "down", "ManagedClusterConditionAvailable")),
        // Its tenant may be unable to see its ManagedCluster.
        (hive("silent", "Running"), lost(40, "silent", "Unreachable")),
        (
            with(probed, "status.initialization.controlPlaneInitialized", true),
            lost(103, "cloud", "RemoteConnectionProbe"),
        ),
    ];
    let sound = [
        managed("well", "True"),
        with_conditions("ManagedCluster", "installing", &[accepted, ("ManagedClusterConditionAvailable Unknown", 5)]),
        managed("asleep", "Unknown"),
        hive("asleep", "Hibernating"),
        hive("unmanaged-asleep", "Hibernating"),
        deleting(managed("detaching", "Unknown")),
    ];
    check("cluster-unavailable", &table, &sound)
}

#[test]
fn vms_that_have_failed_or_have_no_node() -> Result<()> {
    let problem = |rule: &str, since: i64, message: &str| json!([rule, since, "cloud", message]);
    let (failed, nodeless) = ("vm-failed", "vm-without-node");
    let unready = |name, state: &str, all: &[(&str, i64)]| {
        vm(name, json!({"ready": false, "vmState": state, "conditions": conditions(all)}))
    };
    let vanished =
        with(unready("vanished", "Deleted", &[("VMRunning False Failed", 30)]), "status.failureReason", "UpdateError");
    let booted = |name, bootstrap| unready(name, "Succeeded", &[("VMRunning True", 90), (bootstrap, 95)]);
    let table = [
        (refused("quota", "VMRunning", 10), problem(failed, 10, "VMRunning says so")),
        (refused("no-nic", "NetworkInterfaceReady", 20), problem(failed, 20, "NetworkInterfaceReady says so")),
        (with(vanished, "status.failureMessage", "It is gone"), problem(failed, 30, "It is gone")),
        (with(running("broken", 0), "status.vmState", "Failed"), problem(failed, RECORDED, "The VM has failed.")),
        (
            booted("bad-script", "BootstrapSucceeded False Failed Error"),
            problem(failed, 95, "BootstrapSucceeded says so"),
        ),
        (
            booted("slow", "BootstrapSucceeded False Creating Info"),
            problem(nodeless, 110, "BootstrapSucceeded says so"),
        ),
        (running("lonely", 95), problem(nodeless, 105, "NodeHealthy says so")),
        (running("bereft", 0), problem(nodeless, 60, "NodeHealthy says so")),
    ];
    let throttled = conditions(&[("Ready False Failed Error", 50), ("VMRunning False Failed Error", 50)]);
    let mut sound = vec![
        machine("lonely", json!({"phase": "Provisioned", "conditions": conditions(&[("NodeHealthy Unknown", 0)])})),
        with(joined("bereft"), "status.conditions", conditions(&[("NodeHealthy False NodeDeleted", 60)])),
        running("well", 0),
        with(running("throttled", 0), "status.conditions", throttled),
        unready("creating", "Creating", &[("VMRunning False Creating Info", 0)]),
        deleting(unready("undeletable", "Deleting", &[("VMRunning False DeletionFailed Error", 50)])),
        deleting(unready("deleted", "Deleted", &[("VMRunning False Deleted Info", 50)])),
    ];
    sound.extend(["well", "throttled", "vanished", "broken"].map(joined));
    sound.extend(["quota", "no-nic", "bad-script", "slow"].map(|name| machine(name, json!({"phase": "Provisioning"}))));
    check("vm-failed", &table, &sound)
}

#[test]
fn policies_that_are_violated_and_automations_that_are_spent() -> Result<()> {
    let automation = |name: &str, mode: &str, policy: &str| {
        object("PolicyAutomation", &format!("n/{name}"), json!({"spec": {"mode": mode, "policyRef": policy}}))
    };
    let violated = |since: i64, cluster: &str, message: &str| json!(["policy-violated", since, cluster, message]);
    let audit = policy("n/audit", &[("a", "NonCompliant"), ("b", "Compliant"), ("c", "Pending")]);
    let spent = json!(["automation-spent", RECORDED, null, "The automation is disabled while its policy is violated."]);
    let table = [
        (audit, violated(20, "a", "NonCompliant; logs on a")),
        (
            policy("n/bare", &[("b", "NonCompliant")]),
            violated(RECORDED, "b", "The cluster does not comply with the policy."),
        ),
        (replica("rootless", "c", "NonCompliant", 30), violated(30, "c", "NonCompliant; logs on c")),
        (automation("spent", "disabled", "audit"), spent),
    ];
    let sound = [
        replica("audit", "a", "NonCompliant", 20),
        replica("audit", "b", "Compliant", 20),
        replica("audit", "c", "Pending", 20),
        policy("n/clean", &[("a", "Compliant")]),
        with(policy("n/off", &[("a", "NonCompliant")]), "spec.disabled", true),
        automation("armed", "once", "audit"),
        automation("mended", "disabled", "clean"),
        automation("idle", "disabled", "off"),
        automation("dangling", "disabled", "missing"),
    ];
    check("policy-violated", &table, &sound)
}

#[test]
fn mappings_that_are_broken() -> Result<()> {
    let mapping = |name: &str, status: Value| {
        let status = with(status, "lastTransitionTime", minute(10));
        object("OperatorResourceMapping", &format!("n/{name}"), json!({"status": status}))
    };
    let broken = |message: &str| json!(["mapping-broken", RECORDED, null, message]);
    let (good, bad) =
        (json!({"ownerPath": ".a"}), json!({"ownerPath": ".b", "reason": "OwnerError", "message": "No .b"}));
    let table = [
        (mapping("ownerless", json!({"state": "error", "message": "No owner"})), broken("No owner")),
        (mapping("partly", json!({"state": "ok", "message": "Stale", "ownerValues": [good, bad]})), broken("No .b")),
    ];
    let sound = [mapping("sound", json!({"state": "ok", "ownerValues": [good]})), mapping("new", json!({"state": ""}))];
    check("mapping-broken", &table, &sound)
}
