//! The reports about hosts and installs.

use anyhow::Result;
use serde_json::{Value, json};

use super::{condition, rows};
use crate::history::series::{deployment, host, minute, pick, record, with};
use crate::stage::objects::object;

fn bound(name: &str, status: Value) -> Value {
    with(host(&format!("n/{name}"), Some("edge"), "worker"), "status", status)
}

fn in_stage(name: &str, stage: &str, since: i64) -> Value {
    bound(name, json!({"progress": {"currentStage": stage, "stageStartTime": minute(since)}}))
}

#[test]
fn blocked_hosts_names_what_stands_in_the_way() -> Result<()> {
    let checks = json!({
        "hardware": [{"id": "has-memory", "status": "failure", "message": "8 GiB"}, {"id": "has-cpu", "status": "success"}],
        "network": [{"id": "ntp-synced", "status": "pending"}, {"id": "mtu-valid", "status": "disabled"}],
    });
    let staying = vec![
        bound("fine", json!({"conditions": [condition("Validated", "True", 0)]})),
        with(bound("installed", json!({"validationsInfo": checks})), "status.debugInfo.state", "installed"),
        bound("invalid", json!({"validationsInfo": checks, "conditions": [condition("Validated", "False", 0)]})),
        bound("offline", json!({"conditions": [condition("Connected", "False", 0)]})),
        with(host("n/spare", None, "worker"), "spec.approved", false),
        with(host("n/unbound", Some(""), "worker"), "spec.approved", false),
    ];
    let waiting =
        with(host("n/waiting", Some("edge"), "worker"), "spec", json!({"clusterDeploymentName": {"name": "edge"}}));
    record("blocked", &[(0, [staying.clone(), vec![waiting]].concat()), (60, staying)])?;

    let blocked = |until| rows("blocked-hosts", "blocked", (-10, until), &[]);
    let expected = json!([
        ["invalid", "edge", ["has-memory", "ntp-synced"], "has-memory: 8 GiB; ntp-synced: pending"],
        ["offline", "edge", [], "Connected is False: Connected says so"],
        ["waiting", "edge", [], "not approved"],
    ]);
    assert_eq!(pick(&blocked(60)?, "name cluster failingValidations message"), expected);
    assert_eq!(pick(&blocked(61)?, "name"), json!([["invalid"], ["offline"]]));
    Ok(())
}

#[test]
fn free_hosts_fit_a_need() -> Result<()> {
    let spare = |name: &str, state: Option<&str>, cores: u32| {
        let disks = json!([{"sizeBytes": 5_000_000_000_u64}, {"sizeBytes": 1}, {"name": "sr0"}]);
        let inventory = json!({"cpu": {"count": cores}, "memory": {"physicalBytes": 1_u64 << 36}, "disks": disks});
        let spare = with(host(&format!("n/{name}"), None, "worker"), "status.inventory", inventory);
        state.iter().fold(spare, |spare, state| with(spare, "status.debugInfo.state", *state))
    };
    let staying = vec![
        with(spare("big", Some("known-unbound"), 64), "status.inventory.gpus", json!([{"name": "L4"}])),
        spare("lost", Some("disconnected-unbound"), 64),
        with(spare("old", None, 8), "spec.clusterDeploymentName", json!({"name": "", "namespace": ""})),
        host("n/silent", None, "worker"),
        with(spare("old-lost", None, 8), "status.conditions", json!([condition("Connected", "False", 0)])),
        bound("taken", json!({})),
    ];
    record("free", &[(0, [staying.clone(), vec![spare("sold", Some("known-unbound"), 32)]].concat()), (60, staying)])?;

    let free =
        pick(&rows("free-hosts", "free", (-10, 90), &[])?, "name cpuCount memoryBytes diskCount diskBytes gpuCount");
    let (memory, disks) = (1_u64 << 36, 5_000_000_001_u64);
    assert_eq!(free, json!([["big", 64, memory, 3, disks, 1], ["old", 8, memory, 3, disks, 0]]));
    let large = rows("free-hosts", "free", (0, 30), &[("fieldSelector", "status.inventory.cpu.count>=32")])?;
    assert_eq!(pick(&large, "name"), json!([["big"], ["sold"]]));
    Ok(())
}

#[test]
fn stuck_installs_knows_each_timeout() -> Result<()> {
    let staying = vec![
        in_stage("configuring", "Configuring", 0),
        in_stage("copying", "Copying registry data to disk", 0),
        in_stage("done", "Done", 0),
        with(in_stage("failed", "Installing", 0), "status.debugInfo.state", "error"),
        in_stage("igniting", "Waiting for ignition", 0),
        with(in_stage("person", "Rebooting", 0), "status.debugInfo.state", "installing-pending-user-action"),
        in_stage("rebooting", "Rebooting", 0),
    ];
    let writing = in_stage("writing", "Writing image to disk", 0);
    record("stuck", &[(0, [staying.clone(), vec![writing]].concat()), (50, staying)])?;

    for (until, expected) in [
        (29, json!([])),
        (31, json!([["writing", 1800]])),
        (41, json!([["rebooting", 2400], ["writing", 1800]])),
        (61, json!([["configuring", 3600], ["rebooting", 2400]])),
        (91, json!([["configuring", 3600], ["copying", 5400], ["rebooting", 2400]])),
    ] {
        let mut stuck = rows("stuck-installs", "stuck", (-10, until), &[])?.as_array().cloned().unwrap_or_default();
        let late: Value = stuck.extract_if(.., |row| row["problem"] == "timed-out").collect();
        assert_eq!(pick(&late, "name timeoutSeconds"), expected, "at minute {until}");
        let others = json!([["failed", "failed", until * 60], ["person", "needs-action", until * 60]]);
        assert_eq!(pick(&stuck.into(), "name problem stageSeconds"), others);
    }
    Ok(())
}

#[test]
fn install_stages_go_by_the_hosts_own_times() -> Result<()> {
    let master = |stage, since| with(in_stage("b", stage, since), "spec.role", "master");
    record(
        "stages",
        &[
            (0, vec![in_stage("a", "Installing", 0), master("Installing", 0)]),
            (40, vec![in_stage("a", "Rebooting", 10), master("Rebooting", 30)]),
            (80, vec![with(in_stage("a", "Rebooting", 10), "spec.hostname", "renamed"), master("Done", 50)]),
            // The first host is reset, which ends no stage, and the second is deleted.
            (120, vec![bound("a", json!({}))]),
        ],
    )?;
    let stages = |window| rows("install-stages", "stages", window, &[]);
    let columns = "stage count p50Seconds p95Seconds";
    // Between 600 and 1800 seconds, the median lies halfway and the 95th percentile 60 seconds from the end.
    assert_eq!(
        pick(&stages((-10, 200))?, columns),
        json!([["Installing", 2, 1200, 1740], ["Rebooting", 1, 1200, 1200]])
    );
    assert_eq!(pick(&stages((5, 200))?, columns), json!([["Rebooting", 1, 1200, 1200]]));
    let by_role = rows("install-stages", "stages", (0, 45), &[("by", "spec.role")])?;
    assert_eq!((&by_role[0]["spec.role"], &by_role[1]["spec.role"]), (&json!("master"), &json!("worker")));
    assert_eq!(pick(&by_role, "stage p50Seconds"), json!([["Installing", 1800], ["Installing", 600]]));
    Ok(())
}

/// A ClusterDeployment and its AgentClusterInstall.
fn by_agents(name: &str, status: &str, end: i64) -> Vec<Value> {
    let address = format!("n/{name}");
    let reference = json!({"group": "extensions.hive.openshift.io", "kind": "AgentClusterInstall", "name": name});
    let body = json!({
        "metadata": {"creationTimestamp": minute(0)},
        "status": {"conditions": [condition("Completed", status, end)]},
    });
    vec![
        with(deployment(&address, "a"), "spec.clusterInstallRef", reference),
        object("AgentClusterInstall", &address, body),
    ]
}

#[test]
fn cluster_installs_count_both_sorts_and_deleted_ones() -> Result<()> {
    let times = json!({"installStartedTimestamp": minute(10), "installedTimestamp": minute(60)});
    let staying = [
        by_agents("busy", "False", 5),
        by_agents("quick", "True", 30),
        vec![with(deployment("n/hive", "b"), "status", times)],
    ]
    .concat();
    record(
        "installs",
        &[
            (0, by_agents("quick", "False", 0)),
            (70, [staying.clone(), by_agents("gone", "True", 40)].concat()),
            (80, staying),
        ],
    )?;
    let installs = |window| rows("cluster-installs", "installs", window, &[]);
    let columns = "count p50Seconds p95Seconds p99Seconds maxSeconds";
    // They took 30, 40 and 50 minutes.
    assert_eq!(pick(&installs((-10, 100))?, columns), json!([[3, 2400, 2940, 2988, 3000]]));
    assert_eq!(pick(&installs((45, 100))?, columns), json!([[1, 3000, 3000, 3000, 3000]]));
    assert_eq!(installs((90, 100))?, json!([]));
    Ok(())
}

#[test]
fn cluster_installs_count_each_install_once() -> Result<()> {
    let renewed = |mut pair: Vec<Value>, index: usize| {
        pair[index]["metadata"]["uid"] = "new".into();
        pair
    };
    let times = json!({"installStartedTimestamp": minute(1), "installedTimestamp": minute(10)});
    let restored = vec![with(deployment("n/restored", "b"), "status", times)];
    let (adopted, orphan) = (by_agents("adopted", "True", 20), by_agents("orphan", "True", 30).split_off(1));
    let mut again = renewed(by_agents("again", "True", 110), 1);
    again[1]["metadata"]["creationTimestamp"] = minute(60).into();
    let first = [restored.clone(), adopted.clone(), orphan.clone(), by_agents("again", "True", 40)];
    let second = [renewed(restored, 0), renewed(adopted, 0), orphan, again];
    record("reinstalls", &[(0, first.concat()), (120, second.concat())])?;

    let installs = |more| rows("cluster-installs", "reinstalls", (-10, 130), more);
    // They took 9, 20, 30, 40 and 50 minutes.
    assert_eq!(pick(&installs(&[])?, "count p50Seconds"), json!([[5, 1800]]));
    let by_name = pick(&installs(&[("by", "metadata.name")])?, "count maxSeconds");
    assert_eq!(by_name, json!([[1, 1200], [2, 3000], [1, 540]]));
    Ok(())
}
