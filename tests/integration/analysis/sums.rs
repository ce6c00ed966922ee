//! Sums and means on timelines, and `by` over a list's items.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::number;
use crate::history::series::{ARCHIVE, deployment, host, minute, pick, record, with};
use crate::stage::items;

const DRIVE_TYPES: &str = "status.inventory.disks[*].driveType";

fn with_disks(name: &str, disks: &[(&str, u64)]) -> Value {
    let disks: Value = disks.iter().map(|(kind, size)| json!({"driveType": kind, "sizeBytes": size})).collect();
    with(host(&format!("n/{name}"), Some("edge"), "worker"), "status.inventory.disks", disks)
}

fn random_state(random: &mut fastrand::Rng) -> Vec<Value> {
    let mut state = vec![with_disks("kept", &[]), deployment("n/edge", ["a", "b"][random.usize(..2)])];
    for index in 0..8 {
        let disks = (0..random.u8(..4)).map(|_| (["SSD", "HDD"][random.usize(..2)], random.u64(1..1 << 40)));
        let host = with_disks(&format!("h{index}"), &disks.collect_vec());
        let host = with(host, "status.inventory.cpu.count", random.choice([None, Some(8), Some(64)]).flatten());
        state.extend((random.u8(..5) > 0).then_some(host));
    }
    state
}

#[test]
fn a_timelines_sums_are_those_as_of_its_times() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(4);
    record("sums", &(0..7).map(|step| (step * 10, random_state(&mut random))).collect_vec())?;
    let [cores, sizes] = ["status.inventory.cpu.count", "status.inventory.disks[*].sizeBytes"];
    let fields = format!(
        r#"key count cores: sum(path: "{cores}") meanCores: avg(path: "{cores}")
           bytes: sum(path: "{sizes}") meanBytes: avg(path: "{sizes}")"#
    );
    for by in [json!([]), json!([DRIVE_TYPES]), json!(["cluster.spec.baseDomain", DRIVE_TYPES])] {
        let window = format!(r#"since: "{}", until: "{}", step: "5m""#, minute(0), minute(70));
        let query = format!(r#"{{ points: agentTimeline(source: "sums", by: {by}, {window}) {{ at {fields} }} }}"#);
        let timeline = ARCHIVE.query(&query, json!({}))?["points"].take();
        assert!(items(&timeline).iter().map(|point| &point["cores"]).unique().count() > 3, "{by} is dull");
        for (at, points) in items(&timeline).iter().into_group_map_by(|point| &point["at"]) {
            let query = format!(r#"{{ agents(source: "sums", asOf: {at}) {{ groups(by: {by}) {{ {fields} }} }} }}"#);
            let groups = ARCHIVE.query(&query, json!({}))?["agents"]["groups"].take();
            assert_eq!(points.iter().filter(|point| point["count"] != 0).count(), items(&groups).len(), "{by} {at}");
            for point in points {
                let group = items(&groups).iter().find(|group| group["key"] == point["key"]).unwrap_or(&Value::Null);
                for field in ["count", "cores", "meanCores", "bytes", "meanBytes"] {
                    let (ours, theirs) = (number(&point[field]), number(&group[field]));
                    assert!((ours - theirs).abs() <= theirs * 1e-14, "{field}: {point} is not {group}");
                    assert!(field == "count" || point[field].is_null() == group[field].is_null(), "{point} {group}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn an_object_counts_once_under_each_distinct_item() -> Result<()> {
    let spare =
        |host| with(with(host, "spec.clusterDeploymentName", Value::Null), "status.debugInfo.state", "known-unbound");
    let hosts = [
        with_disks("mixed", &[("SSD", 1), ("SSD", 2), ("HDD", 4)]),
        with_disks("fast", &[("SSD", 8)]),
        with_disks("bare", &[]),
    ];
    record("items", &[(0, hosts.map(spare).into())])?;
    let get = |route: &str| ARCHIVE.get(&format!("/api/v1/{route}&source=items&by={DRIVE_TYPES}"))?.success()?.json();
    assert_eq!(pick(&get("agents/-/groups?")?["items"], "key count"), json!([[["SSD"], 2], [["HDD"], 1], [[null], 1]]));

    let stays = get(&format!("agents/-/time-in-state?path=spec.role&since={}&until={}", minute(0), minute(1)))?;
    let seconds =
        items(&stays["items"]).iter().map(|row| (row["key"][0].as_str(), number(&row["totalSeconds"]) as i64));
    assert_eq!(seconds.sorted().collect_vec(), [(None, 60), (Some("HDD"), 60), (Some("SSD"), 120)]);

    let rows = get("reports/free-hosts?")?["rows"].take();
    let listed = items(&rows).iter().map(|row| format!("{} {}", row["name"], row[DRIVE_TYPES]).replace('"', ""));
    assert_eq!(listed.sorted().collect_vec(), ["bare null", "fast SSD", "mixed HDD", "mixed SSD"]);
    Ok(())
}
