//! What a live mirror records, what it leaves out, and what it admits to have missed.

use anyhow::Result;
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use lab::Cluster;
use serde_json::{Value, json};

use super::live::{MIRROR, await_mirrored};
use super::series::{host, pick, with};
use crate::stage::objects::object;
use crate::stage::{BINARY, HUB, POSTGRES, await_state, cluster, expect, items, mirror};

#[test]
fn ten_thousand_updates_of_noise_leave_the_history_as_it_was() -> Result<()> {
    // A round is one etcd transaction, with one resource version, so a watch cannot resume in the middle of it.
    // The API server's cache would cut a watch off in such a burst.
    let (hub, database) = (Cluster::start_with("hub", &["--watch-cache=false"])?, POSTGRES.new_database()?);
    let mut crds = BINARY.crds()?;
    crds.retain(|crd| crd["spec"]["names"]["kind"] == "OperatorResourceMapping");
    hub.install_crds(&crds)?;
    let mapping = |index: i64, round: i64| {
        let mut values = [json!({"ownerPath": ".spec.a"}), json!({"ownerPath": ".spec.b"})];
        values.rotate_left(round as usize % 2);
        let time = Timestamp::UNIX_EPOCH + SignedDuration::from_hours(round);
        let status = json!({"state": "ok", "lastTransitionTime": time, "ownerValues": values});
        let metadata =
            json!({"uid": format!("uid-{index}"), "creationTimestamp": Timestamp::UNIX_EPOCH, "generation": 1});
        object("OperatorResourceMapping", &format!("n/m{index}"), json!({"metadata": metadata, "status": status}))
    };
    let round = |round| (0..100).map(move |index| mapping(index, round));
    hub.prefill(round(0))?;
    let gateway = mirror(&hub, &database, &[])?;
    await_state(&gateway, "OperatorResourceMapping", "LIVE")?;
    expect(&gateway, "{ changes { totalCount } }", json!({"changes": {"totalCount": 100}}))?;
    let history = || {
        database
            .sql("SELECT md5(string_agg(h::text, '' ORDER BY name)) FROM reporting.operatorresourcemappings_history h")
    };
    let before = history()?;

    // Each round is awaited, by a last write with a version of its own, so that the watch never falls behind.
    for number in 1..=100 {
        hub.prefill_in_bulk(round(number).take(99))?;
        hub.prefill(round(number).skip(99))?;
        await_mirrored(&gateway, "hub", &hub.get(&mapping(99, 0))?)?;
    }
    assert_eq!(history()?, before);
    let current = gateway.get("/api/v1/namespaces/n/orm/m0")?.json()?;
    assert_eq!(current["status"], mapping(0, 100)["status"]);

    hub.prefill([with(mapping(0, 101), "status.state", "error")])?;
    let diff = json!([{"diff": [{"path": "status.state"}]}]);
    expect(
        &gateway,
        "{ changes(last: 1) { totalCount nodes { diff { path } } } }",
        json!({"changes": {"totalCount": 101, "nodes": diff}}),
    )
}

#[test]
fn the_present_has_the_latest_noise_when_deleted_objects_are_included() -> Result<()> {
    for time in ["2025-03-01T00:00:00Z", "2025-03-02T00:00:00Z"] {
        let conditions = json!([{"type": "Connected", "status": "True", "lastHeartbeatTime": time}]);
        let beating = with(host("heartbeat/a", None, "worker"), "status.conditions", conditions);
        await_mirrored(&MIRROR, "hub", &HUB.apply(&beating)?)?;
    }
    let query = r#"query($all: Boolean) {
        agents(namespace: "heartbeat", includeDeleted: $all,
               where: {status: {conditions: {some: {lastHeartbeatTime: {gte: "2025-03-02T00:00:00Z"}}}}}) {
          totalCount nodes { id raw } } }"#;
    let present = MIRROR.query(query, json!({"all": false}))?;
    assert_eq!(present["agents"]["totalCount"], 1);
    assert_eq!(MIRROR.query(query, json!({"all": true}))?, present);
    Ok(())
}

#[test]
fn only_what_no_watch_saw_comes_after_a_gap() -> Result<()> {
    let (hub, database) = (cluster("hub", &["Agent"])?, POSTGRES.new_database()?);
    let staged = |role: &str| with(host("n/a", None, "worker"), "spec.hostname", role);
    hub.create(&staged("listed"))?;
    let gateway = mirror(&hub, &database, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    await_mirrored(&gateway, "hub", &hub.apply(&staged("watched"))?)?;

    gateway.kill()?;
    let replayed = hub.apply(&staged("replayed"))?;
    gateway.restart()?;
    await_mirrored(&gateway, "hub", &replayed)?;

    gateway.kill()?;
    hub.apply(&staged("missed"))?;
    let unobserved = Timestamp::now();
    hub.apply(&staged("relisted"))?;
    hub.expire_resource_versions()?;
    gateway.restart()?;
    await_mirrored(&gateway, "hub", &hub.get(&staged(""))?)?;
    await_state(&gateway, "Agent", "LIVE")?;
    await_mirrored(&gateway, "hub", &hub.apply(&staged("last"))?)?;

    let log = gateway.get("/api/v1/changes")?.json()?["items"].take();
    let expected =
        json!([["listed", true], ["watched", false], ["replayed", false], ["relisted", true], ["last", false]]);
    assert_eq!(pick(&log, "object.spec.hostname afterGap"), expected);

    let ask =
        |at: Value| gateway.graphql("query($at: DateTime) { agents(asOf: $at) { totalCount } }", json!({"at": at}));
    let gaps = ask(json!(unobserved))?["extensions"]["gaps"].take();
    assert_eq!(pick(&gaps, "source kind"), json!([["hub", "Agent"]]));
    assert_eq!(ask(log[4]["observedAt"].clone())?["extensions"]["gaps"], Value::Null);

    let listed = |arguments: &str| {
        let query = format!(r#"{{ gaps(kinds: ["Agent"], source: "hub" {arguments}) {{ source kind since until }} }}"#);
        gateway.query(&query, json!({})).map(|mut data| data["gaps"].take())
    };
    let all = listed("")?;
    assert_eq!(items(&all).iter().map(|gap| gap["since"].is_null()).sorted().collect_vec(), [false, true], "{all}");
    assert_eq!(listed(&format!("since: \"{unobserved}\""))?, gaps);
    assert_eq!(listed(&format!("since: {}", log[4]["observedAt"]))?, json!([]));
    assert_eq!(pick(&listed("until: \"2020-01-01\"")?, "kind since"), json!([["Agent", null]]));

    let since = log[0]["observedAt"].as_str().unwrap_or_default();
    let stays = gateway.get(&format!("/api/v1/agents/-/time-in-state?path=spec.hostname&since={since}"))?;
    assert!(stays.header("warning").is_some_and(|warning| warning.contains("gap")));
    let stays = stays.json()?;
    let completed = items(&stays["items"]).iter().filter(|stay| stay["completed"] == 1).map(|stay| &stay["state"]);
    // The end of `watched` was replayed, and so has no true time.
    assert_eq!(completed.count(), 0);
    Ok(())
}
