//! What streams deliver.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::socket::Socket;
use crate::history::live::{DATABASE, MIRROR, await_mirrored, change_cursor};
use crate::history::series::{deployment, host, pick, with};
use crate::stage::{BINARY, HUB, POSTGRES, error_code, import, items, reader};

#[test]
fn an_object_enters_and_leaves_a_filter() -> Result<()> {
    let cursor = change_cursor(&MIRROR)?;
    let follow = |filter: &str| {
        let fields = "type object { id liveId deletedAt spec { role } }";
        Socket::subscribed(
            &MIRROR,
            &format!("agentChanges(namespace: \"filter\", after: \"{cursor}\", {filter}) {{ {fields} }}"),
        )
    };
    let mut masters = follow(r#"where: {spec: {role: {startsWith: "master"}}}"#)?;
    for role in ["worker", "master", "master-2", "worker", "arbiter", "master-3"] {
        HUB.apply(&host("filter/a", None, role))?;
    }
    HUB.delete(&host("filter/a", None, ""))?;
    let changes = masters.take(5)?;
    let expected = json!([
        ["ADDED", "master"],
        ["MODIFIED", "master-2"],
        ["DELETED", "worker"],
        ["ADDED", "master-3"],
        ["DELETED", "master-3"]
    ]);
    assert_eq!(pick(&changes, "type object.spec.role"), expected);
    assert!(changes[2]["object"]["deletedAt"].is_null() && changes[4]["object"]["deletedAt"].is_string());
    assert!((0..5).all(|index| changes[index]["object"]["id"] == changes[0]["object"]["liveId"]));

    let mut labelled = follow(r#"labelSelector: "rack=7""#)?;
    for rack in ["6", "7", "8"] {
        HUB.apply(&with(host("filter/b", None, rack), "metadata.labels.rack", rack))?;
    }
    assert_eq!(pick(&labelled.take(2)?, "type object.spec.role"), json!([["ADDED", "7"], ["DELETED", "8"]]));

    let mut arbiters = follow(r#"fieldSelector: "spec.role=arbiter""#)?;
    let expected = json!([["ADDED", "arbiter"], ["DELETED", "master-3"]]);
    assert_eq!(pick(&arbiters.take(2)?, "type object.spec.role"), expected);
    Ok(())
}

#[test]
fn a_stream_resumes_on_another_replica_and_in_rest() -> Result<()> {
    let field =
        |cursor: &Value| format!("changes(namespace: \"resume\", after: {cursor}) {{ cursor type object {{ kind }} }}");
    let mut first = Socket::subscribed(&MIRROR, &field(&change_cursor(&MIRROR)?.into()))?;
    await_mirrored(&MIRROR, "hub", &HUB.create(&host("resume/a", None, "worker"))?)?;
    let seen = first.next()?;
    drop(first);
    await_mirrored(&MIRROR, "hub", &HUB.create(&deployment("resume/edge", "a"))?)?;

    let replica = reader(&DATABASE, &[])?;
    let mut second = Socket::subscribed(&replica, &field(&seen["cursor"]))?;
    let after = seen["cursor"].as_str().unwrap_or_default();
    let lines = replica.lines(&format!("/api/v1/changes?watch=true&namespace=resume&after={after}"))?;
    HUB.delete(&host("resume/a", None, ""))?;
    let changes = second.take(2)?;
    assert_eq!(pick(&changes, "type object.kind"), json!([["ADDED", "ClusterDeployment"], ["DELETED", "Agent"]]));
    let lines = lines.filter_ok(|line| !line.is_empty()).take(2).map(|line| Ok(serde_json::from_str::<Value>(&line?)?));
    assert_eq!(pick(&lines.collect::<Result<_>>()?, "cursor type"), pick(&changes, "cursor type"));

    replica.terminate()?;
    assert_eq!(second.receive()?, json!({"closed": 1001}));
    Ok(())
}

#[test]
fn a_live_query_follows_joins_and_says_nothing_twice() -> Result<()> {
    let field = r#"agents(namespace: "joined") { nodes { cluster { spec { baseDomain } } } }"#;
    let mut sockets = [Socket::subscribed(&MIRROR, field)?, Socket::subscribed(&MIRROR, field)?];
    let mut see = |expected: Value| {
        for socket in &mut sockets {
            assert_eq!(pick(&socket.next()?["nodes"], "cluster.spec.baseDomain"), expected);
        }
        anyhow::Ok(())
    };
    see(json!([]))?;
    HUB.create(&host("joined/a", Some("edge"), "worker"))?;
    see(json!([[null]]))?;
    HUB.create(&deployment("joined/edge", "one"))?;
    see(json!([["one"]]))?;
    await_mirrored(&MIRROR, "hub", &HUB.apply(&host("joined/a", Some("edge"), "master"))?)?;
    HUB.apply(&deployment("joined/edge", "two"))?;
    see(json!([["two"]]))?;
    HUB.delete(&deployment("joined/edge", ""))?;
    see(json!([[null]]))
}

#[test]
fn a_client_that_stops_reading_loses_nothing_and_holds_up_nobody() -> Result<()> {
    const HOSTS: usize = 300;
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &[deployment("n/edge", "a")], &[])?;
    let gateway = reader(&database, &[])?;
    let cursor = change_cursor(&gateway)?;
    // Aliases make 30 MB of it, which is far more than the sockets' buffers hold.
    let padding = (0..50).map(|copy| format!("copy{copy}: hostname")).join(" ");
    let follow = |fields: &str| {
        let field = format!("agentChanges(after: \"{cursor}\") {{ cursor object {{ spec {{ role {fields} }} }} }}");
        Socket::subscribed(&gateway, &field)
    };
    let (mut stalled, mut eager) = (follow(&padding)?, follow("")?);
    let hosts = (0..HOSTS).map(|index| host(&format!("n/h{index}"), None, &index.to_string()));
    import(&database, "dump", &hosts.map(|host| with(host, "spec.hostname", "x".repeat(2000))).collect_vec(), &[])?;

    let delivered = pick(&eager.take(HOSTS)?, "cursor object.spec.role");
    assert_eq!(items(&delivered).iter().map(|change| &change[1]).unique().count(), HOSTS);
    for expected in items(&delivered) {
        assert_eq!(pick(&stalled.take(1)?, "cursor object.spec.role")[0], *expected);
    }
    Ok(())
}

#[test]
fn a_stream_of_a_source_that_is_renamed_says_so() -> Result<()> {
    let database = POSTGRES.new_database()?;
    import(&database, "first", &[host("n/a", None, "worker")], &[])?;
    let gateway = reader(&database, &[])?;
    let cursor = change_cursor(&gateway)?;
    let mut socket =
        Socket::subscribed(&gateway, &format!(r#"agentChanges(source: "first", after: "{cursor}") {{ type }}"#))?;
    import(&database, "first", &[host("n/a", None, "master")], &[])?;
    assert_eq!(socket.next()?["type"], "MODIFIED");
    BINARY.run(&["source", "rename", "first", "second", "--database-url", &database.url()])?;
    import(&database, "second", &[host("n/a", None, "worker")], &[])?;
    assert_eq!(error_code(&json!({"errors": socket.receive()?["payload"]})), "BAD_REQUEST");
    Ok(())
}
