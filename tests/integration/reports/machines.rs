//! The reports about Cluster API.

use anyhow::Result;
use serde_json::{Value, json};

use super::shapes::{conditions, joined, refused, running};
use super::{cloud, condition, machine, rows, vm};
use crate::history::series::{minute, pick, record, record_in, with};
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, reader};

/// As the first releases wrote it, with a region of its own.
fn old_vm(name: &str, status: Value) -> Value {
    with(with(vm(name, status), "apiVersion", "infrastructure.cluster.x-k8s.io/v1alpha2"), "spec.location", "eastus")
}

fn ready(name: &str, at: i64) -> Value {
    vm(name, json!({"ready": true, "conditions": [condition("Ready", "True", at)]}))
}

fn moving(vm: Value) -> Value {
    with(vm, "metadata.annotations", json!({"clusterctl.cluster.x-k8s.io/delete-for-move": ""}))
}

fn in_cloud(objects: &[Value]) -> Vec<Value> {
    [&cloud(), objects].concat()
}

#[test]
fn vms_without_node_say_what_is_missing() -> Result<()> {
    let booting = |name, at, bootstrap| {
        let all = conditions(&[("VMRunning True", at), (bootstrap, at)]);
        vm(name, json!({"vmState": "Succeeded", "ready": false, "conditions": all}))
    };
    let unready = json!({"vmState": "Succeeded", "conditions": [condition("BoostrapSucceeded", "False", 0)]});
    let staying = in_cloud(&[
        booting("booting", 0, "BootstrapSucceeded False Creating Info"),
        booting("broken", 0, "BootstrapSucceeded False Failed Error"),
        vm("creating", json!({"vmState": "Creating"})),
        running("joined", 0),
        joined("joined"),
        running("lonely", 0),
        machine("lonely", json!({"phase": "Provisioned"})),
        old_vm("old", unready),
        machine("old", json!({"phase": "Provisioning"})),
    ]);
    record("nodeless", &[(0, [staying.clone(), vec![running("orphan", 0)]].concat()), (60, staying)])?;

    let found = |until| rows("vms-without-node", "nodeless", (-10, until), &[]);
    let expected = json!([
        ["booting", null, null, null, "bootstrapping has not succeeded: BootstrapSucceeded says so"],
        ["broken", null, null, null, "bootstrapping has not succeeded: BootstrapSucceeded says so"],
        ["lonely", "cloud", "westeurope", "Provisioned", "its Machine has no node"],
        ["old", "cloud", "eastus", "Provisioning", "bootstrapping has not succeeded: BoostrapSucceeded says so"],
        ["orphan", null, null, null, "the VM has no Machine"],
    ]);
    assert_eq!(pick(&found(30)?, "name cluster location phase message"), expected);
    assert_eq!(pick(&found(90)?, "name"), json!([["booting"], ["broken"], ["lonely"], ["old"]]));
    assert_eq!(pick(&found(5)?, "name"), json!([["broken"]]), "the others may still join");
    Ok(())
}

#[test]
fn vm_provisioning_prefers_the_objects_own_times() -> Result<()> {
    let machines = |status| vec![machine("a", status), machine("b", json!({})), machine("old", json!({}))];
    let state = |vms: &[Value], status| [in_cloud(vms), machines(status)].concat();
    let (old, running) = (old_vm("old", json!({"ready": true})), json!({"phase": "Running", "lastUpdated": minute(7)}));
    record(
        "provisioning",
        &[
            (0, state(&[vm("a", json!({})), vm("b", json!({})), old_vm("old", json!({}))], json!({}))),
            (20, state(&[ready("a", 4), ready("b", 8), old.clone()], running.clone())),
            // One is deleted, and the other is ready anew after a restart.
            (40, state(&[ready("a", 35), old], running)),
        ],
    )?;
    let columns = "vmSize location count p50Seconds maxSeconds runningCount runningP50Seconds";
    let expected = json!([["D2", "eastus", 1, 1200, 1200, 0, null], ["D2", "westeurope", 2, 360, 480, 1, 420]]);
    assert_eq!(pick(&rows("vm-provisioning", "provisioning", (-10, 60), &[])?, columns), expected);
    assert_eq!(rows("vm-provisioning", "provisioning", (30, 60), &[])?, json!([]));
    Ok(())
}

#[test]
fn vm_provisioning_takes_neither_a_moved_copy_nor_a_restart_after_pruning_for_a_new_vm() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let created = |vm, at| with(vm, "metadata.creationTimestamp", minute(at));
    let (original, slow) = (created(ready("moved", 305), 300), created(vm("slow", json!({})), 190));
    let states = [
        (10, vec![ready("restarted", 5)]),
        (100, vec![vm("restarted", json!({}))]),
        (195, vec![vm("restarted", json!({})), slow]),
        (310, vec![ready("restarted", 250), created(ready("slow", 205), 190), moving(original)]),
    ];
    record_in(&database, "west", &states)?;
    record_in(&database, "east", &[(330, vec![created(ready("moved", 320), 320)])])?;
    record_in(&database, "later", &[(520, vec![created(ready("moved", 510), 500)])])?;
    let gateway = reader(&database, &[])?;
    let taken = || {
        let reply = gateway.get_with("/api/v1/reports/vm-provisioning", &[("since", &minute(200))])?;
        anyhow::Ok(pick(&reply.success()?.json()?["rows"], "count p50Seconds maxSeconds"))
    };
    assert_eq!(taken()?, json!([[3, 600, 900]]));
    BINARY.run(&["prune", "--before", &minute(200), "--database-url", &database.url()])?;
    assert_eq!(taken()?, json!([[3, 600, 900]]));
    Ok(())
}

#[test]
fn machine_failures_have_a_row_each_with_the_reason_in_the_window() -> Result<()> {
    let failed = |reason: &str| vm("flaky", json!({"failureReason": reason}));
    let refused = with(refused("refused", "NetworkInterfaceReady", 0), "metadata.namespace", "other");
    let states = [failed("one"), vm("flaky", json!({})), failed("two"), failed("three")];
    let states: Vec<_> = (0..).step_by(10).zip(states.map(|state| vec![state, refused.clone()])).collect();
    record("relapses", &states)?;
    let found = |since| rows("machine-failures", "relapses", (since, 60), &[]);
    let (columns, always) = ("reason failedAt recoveredAt", json!(["Failed", minute(0), null]));
    assert_eq!(pick(&found(-10)?, columns), json!([["one", minute(0), minute(10)], ["two", minute(20), null], always]));
    assert_eq!(pick(&found(30)?, columns), json!([["three", minute(20), null], always]));
    assert_eq!(found(30)?[1]["message"], "NetworkInterfaceReady says so");
    Ok(())
}

#[test]
fn machine_failures_include_replaced_machines_but_no_move() -> Result<()> {
    let healthy = |name| vm(name, json!({"vmState": "Succeeded"}));
    let failed =
        |name| vm(name, json!({"vmState": "Failed", "failureReason": "CreateError", "failureMessage": "quota"}));
    let staying = [
        old_vm("old", json!({"errorReason": "UpdateError", "errorMessage": "disk"})),
        healthy("owned"),
        machine("owned", json!({"deprecated": {"v1beta1": {"failureReason": "JoinError", "failureMessage": "late"}}})),
    ];
    let state = |more: &[Value]| in_cloud(&[&staying, more].concat());
    record(
        "failures",
        &[
            (0, state(&[healthy("flaky"), failed("moved"), healthy("replaced"), machine("replaced", json!({}))])),
            (
                10,
                state(&[failed("flaky"), moving(failed("moved")), failed("replaced"), machine("replaced", json!({}))]),
            ),
            (20, state(&[healthy("flaky")])),
        ],
    )?;
    let expected = json!([
        ["flaky", null, "CreateError", "quota", minute(10), minute(20), null],
        ["old", null, "UpdateError", "disk", minute(0), null, null],
        ["owned", "cloud", "JoinError", "late", minute(0), null, null],
        ["replaced", "cloud", "CreateError", "quota", minute(10), null, minute(20)],
    ]);
    let failures = |since| rows("machine-failures", "failures", (since, 60), &[]);
    assert_eq!(pick(&failures(-10)?, "name cluster reason message failedAt recoveredAt deletedAt"), expected);
    assert_eq!(pick(&failures(20)?, "name"), json!([["old"], ["owned"]]));
    Ok(())
}

#[test]
fn provider_versions_have_their_dates() -> Result<()> {
    let provider = |name: &str, version: &str| object("Provider", &format!("n/{name}"), json!({"version": version}));
    record(
        "providers",
        &[
            (0, vec![provider("azure", "v1"), provider("kubeadm", "v7")]),
            (10, vec![provider("azure", "v2"), with(provider("kubeadm", "v7"), "watchedNamespace", "n")]),
            (20, vec![provider("azure", "v1")]),
        ],
    )?;
    let versions = |window| rows("provider-versions", "providers", window, &[]);
    let expected = json!([
        ["azure", "v1", minute(0), minute(10)],
        ["azure", "v2", minute(10), minute(20)],
        ["azure", "v1", minute(20), null],
        ["kubeadm", "v7", minute(0), minute(20)],
    ]);
    assert_eq!(pick(&versions((-10, 30))?, "name version since until"), expected);
    assert_eq!(pick(&versions((12, 15))?, "version since"), json!([["v2", minute(10)], ["v7", minute(0)]]));
    Ok(())
}

#[test]
fn kubernetes_versions_overlap_during_an_upgrade() -> Result<()> {
    let at = |name, version: &str| with(machine(name, json!({})), "spec.version", version);
    record(
        "upgrade",
        &[
            (0, vec![at("a", "v1.33.0"), at("b", "v1.33.0"), machine("unversioned", json!({}))]),
            (10, vec![at("b", "v1.33.0"), at("c", "v1.34.0")]),
            (20, vec![at("b", "v1.34.0"), at("c", "v1.34.0")]),
        ],
    )?;
    let (old, new) = ("v1.33.0", "v1.34.0");
    for (window, expected) in [
        ((-10, 30), json!([["cloud", old, 0, minute(0), minute(20)], ["cloud", new, 2, minute(10), null]])),
        ((12, 15), json!([["cloud", old, 1, minute(0), null], ["cloud", new, 1, minute(10), null]])),
        ((20, 30), json!([["cloud", new, 2, minute(10), null]])),
    ] {
        let versions = rows("kubernetes-versions", "upgrade", window, &[])?;
        assert_eq!(pick(&versions, "cluster version machineCount since until"), expected, "{window:?}");
    }
    Ok(())
}
