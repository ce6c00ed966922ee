//! The reports about hosts.

use anyhow::Result;
use serde_json::{Value, json};

use super::shapes::{agent, bootstrap, in_state, installing};
use super::{condition, rows};
use crate::history::series::{ARCHIVE, deployment, host, pick, record, with};

fn in_stage(name: &str, stage: &str, since: i64) -> Value {
    installing(name, stage, since, since)
}

#[test]
fn blocked_hosts_names_what_stands_in_the_way() -> Result<()> {
    let checked = |host, memory: &str| {
        let checks = json!({
            "hardware": [{"id": "has-memory", "status": memory, "message": "8 GiB"}, {"id": "has-cpu", "status": "success"}],
            "network": [{"id": "ntp-synced", "status": "failure"}, {"id": "mtu-valid", "status": "disabled"}],
        });
        with(host, "status.validationsInfo", checks)
    };
    let staying = vec![
        checked(agent("advised", "known", &[("Validated True", 0)]), "success"),
        checked(agent("discovering", "discovering", &[("RequirementsMet False", 0)]), "pending"),
        checked(agent("installed", "installed", &[("Installed True", 0)]), "failure"),
        checked(agent("invalid", "insufficient", &[("Validated False", 0), ("RequirementsMet False", 0)]), "failure"),
        agent("offline", "disconnected", &[("Connected False", 0)]),
        with(agent("spare", "known-unbound", &[]), "spec", json!({"approved": false})),
        with(agent("unbound", "known-unbound", &[]), "spec", json!({"clusterDeploymentName": {"name": ""}})),
        checked(agent("waived", "known", &[("Validated True", 0)]), "failure"),
    ];
    let waiting = with(agent("waiting", "known", &[]), "spec", json!({"clusterDeploymentName": {"name": "edge"}}));
    record("blocked", &[(0, [staying.clone(), vec![waiting]].concat()), (60, staying)])?;

    let blocked = |until| rows("blocked-hosts", "blocked", (-10, until), &[]);
    let expected = json!([
        ["invalid", "edge", ["has-memory"], "has-memory: 8 GiB"],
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
        let disks = json!([{"sizeBytes": 5_000_000_000_u64}, {"sizeBytes": 1}, {"name": "sr0", "driveType": "ODD"}]);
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
        agent("taken", "known", &[]),
    ];
    record("free", &[(0, [staying.clone(), vec![spare("sold", Some("known-unbound"), 32)]].concat()), (60, staying)])?;

    let free =
        pick(&rows("free-hosts", "free", (-10, 90), &[])?, "name cpuCount memoryBytes diskCount diskBytes gpuCount");
    let (memory, disks) = (1_u64 << 36, 5_000_000_001_u64);
    assert_eq!(free, json!([["big", 64, memory, 2, disks, 1], ["old", 8, memory, 2, disks, 0]]));
    let large = rows("free-hosts", "free", (0, 30), &[("fieldSelector", "status.inventory.cpu.count>=32")])?;
    assert_eq!(pick(&large, "name"), json!([["big"], ["sold"]]));
    Ok(())
}

#[test]
fn a_lun_counts_once_and_a_missing_inventory_is_unknown() -> Result<()> {
    let disk = |drive: &str, wwn: &str, size: i64| json!({"driveType": drive, "wwn": wwn, "sizeBytes": size});
    let reasons = json!(["Disk appears to be an ISO installation media (has partition with type iso9660)"]);
    let stick = with(disk("HDD", "", 8), "installationEligibility.notEligibleReasons", reasons);
    let mut disks = vec![disk("FC", "0x6001", 500); 4];
    disks.extend([disk("Multipath", "0x6001", 500), disk("SSD", "0x5002", 100), disk("ODD", "", 1), stick]);
    let inventory = json!({"cpu": {"count": 8}, "memory": {"physicalBytes": 1024}, "disks": disks});
    let measured = |host| with(host, "status.inventory", inventory.clone());
    let spare = |name| with(agent(name, "known-unbound", &[]), "spec", json!({}));
    let bound = [measured(agent("a", "known", &[])), agent("b", "discovering", &[]), deployment("n/edge", "a")];
    record("disks", &[(0, [&bound[..], &[measured(spare("san")), spare("silent")]].concat())])?;

    let free = pick(&rows("free-hosts", "disks", (0, 10), &[])?, "name cpuCount diskCount diskBytes gpuCount");
    assert_eq!(free, json!([["san", 8, 2, 600, 0], ["silent", null, null, null, null]]));
    let clusters = ARCHIVE.get("/api/v1/fleetclusters?source=disks")?.json()?;
    let expected =
        json!({"hostCount": 2, "vmCount": 0, "cpuCount": 8, "memoryBytes": 1024, "diskBytes": 600, "unknownCount": 1});
    assert_eq!(clusters["items"][0]["capacity"], expected);
    Ok(())
}

#[test]
fn stuck_installs_knows_each_timeout() -> Result<()> {
    let staying = vec![
        in_stage("configuring", "Configuring", 0),
        in_stage("copying", "Copying registry data to disk", 0),
        in_state(in_stage("done", "Done", 0), "installed"),
        in_state(in_stage("failed", "Installing", 0), "error"),
        in_stage("igniting", "Waiting for ignition", 0),
        in_state(in_stage("leaving", "Rebooting", 0), "unbinding-pending-user-action"),
        in_state(in_stage("person", "Rebooting", 0), "installing-pending-user-action"),
        bootstrap(in_stage("rebooting", "Rebooting", 0), false),
        bootstrap(in_stage("single", "Rebooting", 0), true),
        installing("slow", "Writing image to disk", -60, 0),
    ];
    let writing = in_stage("writing", "Writing image to disk", 0);
    let reporting = |mut hosts: Vec<Value>, at| {
        hosts[9] = installing("slow", "Writing image to disk", -60, at);
        hosts
    };
    let first = [staying.clone(), vec![writing]].concat();
    record("stuck", &[(0, first.clone()), (25, reporting(first, 25)), (50, reporting(staying, 50))])?;

    for (until, expected) in [
        (29, json!([])),
        (31, json!([["writing", 1800]])),
        (41, json!([["rebooting", 2400], ["writing", 1800]])),
        (61, json!([["configuring", 3600], ["rebooting", 2400]])),
        (79, json!([["configuring", 3600], ["rebooting", 2400]])),
        (91, json!([["configuring", 3600], ["copying", 5400], ["rebooting", 2400], ["single", 4800], ["slow", 1800]])),
    ] {
        let mut stuck = rows("stuck-installs", "stuck", (-10, until), &[])?.as_array().cloned().unwrap_or_default();
        let late: Value = stuck.extract_if(.., |row| row["problem"] == "timed-out").collect();
        assert_eq!(pick(&late, "name timeoutSeconds"), expected, "at minute {until}");
        let others = json!([["failed", "failed", until * 60], ["person", "needs-action", until * 60]]);
        assert_eq!(stuck[0]["message"], "the installation failed: Host is error");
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
            (120, vec![agent("a", "discovering", &[])]),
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

#[test]
fn a_day_2_hosts_stages_go_by_their_corrected_starts() -> Result<()> {
    // Joined and Done each come with the start of the stage before, which the next write corrects.
    let writes = [(0, "Rebooting", 0), (12, "Joined", 0), (13, "Joined", 12), (15, "Done", 12), (16, "Done", 15)];
    record("day-2", &writes.map(|(at, stage, start)| (at, vec![in_stage("a", stage, start)])))?;
    let stages = |until| anyhow::Ok(pick(&rows("install-stages", "day-2", (0, until), &[])?, "stage count maxSeconds"));
    assert_eq!(stages(60)?, json!([["Joined", 1, 180], ["Rebooting", 1, 720]]));
    assert_eq!(stages(13)?, json!([]), "a start that is still to be corrected ends no stage");
    Ok(())
}
