//! Whatever changes the current rows reaches memory, and SQL answers where memory cannot.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Client, Scratch, eventually};
use serde_json::{Value, json};

use super::{memory_reads, statements, with_memory};
use crate::access::config_file;
use crate::faults::scene::metric;
use crate::stage::objects::object;
use crate::stage::{BINARY, dated, expect, import, items, reader};

fn host(number: usize, hostname: &str) -> Value {
    let body = json!({"metadata": {"labels": {"number": number.to_string()}}, "spec": {"hostname": hostname}, "status": {"inventory": {"bmcAddress": format!("10.0.0.{number}")}}});
    object("Agent", &format!("site/host-{number}"), body)
}

fn hosts(count: usize, hostname: &str) -> Vec<Value> {
    (0..count).map(|number| host(number, hostname)).collect()
}

/// Waits until memory, with no statement, counts so many Agents.
fn await_count(gateway: &Client, arguments: &str, expected: usize) -> Result<()> {
    eventually(|| {
        let before = (statements(gateway)?, memory_reads(gateway)?);
        let found = gateway.query(&format!("{{ agents({arguments}) {{ totalCount }} }}"), json!({}))?;
        ensure!(found["agents"]["totalCount"] == expected, "{arguments} finds {found}");
        ensure!(statements(gateway)? == before.0 && memory_reads(gateway)? > before.1, "SQL has answered {arguments}");
        Ok(())
    })
}

#[test]
fn a_filter_on_documents_is_remembered_until_they_change() -> Result<()> {
    let database = dated(&[("-1h", hosts(20, "old"))])?;
    let (gateway, filter) = (reader(&database, &[])?, r#"fieldSelector: "status.inventory.bmcAddress=10.0.0.7""#);
    await_count(&gateway, filter, 1)?;
    let mut moved = host(3, "old");
    moved["status"] = host(7, "old")["status"].take();
    import(&database, "dump", &[moved], &[])?;
    await_count(&gateway, filter, 2)
}

#[test]
fn commands_that_log_nothing_reach_memory() -> Result<()> {
    let (database, folder) = (dated(&[("-1h", hosts(3, "hunter2"))])?, Scratch::new("config")?);
    let (gateway, url) = (reader(&database, &[])?, database.url());
    let run = |arguments: &[&str]| BINARY.run(&[arguments, &["--database-url", &url]].concat());
    await_count(&gateway, r#"search: "hunter2""#, 3)?;

    run(&["scrub", "--config", &config_file(&folder, &json!({"redaction": {"paths": ["spec.hostname"]}}))?])?;
    await_count(&gateway, r#"search: "hunter2""#, 0)?;

    let path = "status.inventory.bmcAddress";
    let indexed = json!({"kinds": [{"resource": "agents.agent-install.openshift.io", "sorted": [path]}]});
    run(&["migrate", "--config", &config_file(&folder, &indexed)?])?;
    let last = format!(
        r#"{{ agents(first: 1, orderBy: {{path: "{path}", direction: DESC}}) {{ nodes {{ metadata {{ name }} }} }} }}"#
    );
    expect(&gateway, &last, json!({"agents": {"nodes": [{"metadata": {"name": "host-2"}}]}}))?;
    await_count(&gateway, &format!(r#"fieldSelector: "{path}!=10.0.0.1""#), 2)?;

    // This changes no row.
    let sorted = json!({"kinds": [{"resource": "agents.agent-install.openshift.io", "sorted": ["spec.approved"]}]});
    run(&["migrate", "--config", &config_file(&folder, &sorted)?])?;
    await_count(&gateway, "first: 1", 3)?;

    run(&["source", "rename", "dump", "archive"])?;
    await_count(&gateway, r#"source: "archive""#, 3)?;
    run(&["source", "remove", "archive"])?;
    await_count(&gateway, "first: 1", 0)
}

#[test]
fn sql_answers_once_the_fleet_is_past_the_limit() -> Result<()> {
    let (database, folder) = (dated(&[("-1h", hosts(5, "small"))])?, Scratch::new("config")?);
    let gateway = reader(&database, &["--config", &with_memory(&folder, 50_000)?])?;
    await_count(&gateway, "first: 1", 5)?;
    import(&database, "dump", &hosts(200, "large"), &[])?;
    eventually(|| {
        ensure!(metric(&gateway, "fleetgraph_present_bytes", &[])? == 0.0, "the copy is still there");
        Ok(())
    })?;
    let before = memory_reads(&gateway)?;
    expect(&gateway, "{ agents { totalCount } }", json!({"agents": {"totalCount": 200}}))?;
    assert_eq!(memory_reads(&gateway)?, before);
    assert!(gateway.log().contains("database.memoryBytes"), "{}", gateway.log());
    gateway.get("/readyz")?.success().map(drop)
}

#[test]
fn a_reply_is_one_state_and_never_older_than_the_one_before() -> Result<()> {
    const VERSIONS: usize = 12;
    let database = dated(&[("-1h", hosts(30, "00"))])?;
    let gateway = reader(&database, &[])?;
    let query = r#"{ agents { changeCursor groups(by: ["spec.hostname"]) { key } nodes { status { inventory { bmcAddress } } spec { hostname } } } }"#;
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            (1..=VERSIONS).try_for_each(|it| import(&database, "dump", &hosts(30, &format!("{it:02}")), &[]).map(drop))
        });
        let mut seen = Vec::new();
        while !writer.is_finished() {
            let page = gateway.query(query, json!({}))?["agents"].take();
            let in_nodes = items(&page["nodes"]).iter().map(|node| &node["spec"]["hostname"]);
            let in_groups = items(&page["groups"]).iter().map(|group| &group["key"][0]);
            let version = in_nodes.chain(in_groups).all_equal_value().ok().and_then(Value::as_str).map(String::from);
            ensure!(version.is_some(), "{page} mixes states");
            seen.push((version, page["changeCursor"].clone()));
        }
        writer.join().expect("the writer does not panic")?;
        seen.dedup();
        assert!(seen.len() > 2 && seen.is_sorted_by(|a, b| a.0 < b.0), "{seen:?}");
        for (version, cursor) in seen {
            let since = gateway
                .query(&format!("{{ changes(first: 1000, after: {cursor}) {{ nodes {{ type }} }} }}"), json!({}))?;
            let missed = VERSIONS - version.unwrap_or_default().parse::<usize>()?;
            assert_eq!(items(&since["changes"]["nodes"]).len(), 30 * missed);
        }
        Ok(())
    })
}

#[test]
fn subscribers_with_different_filters_need_no_statement_each() -> Result<()> {
    const SUBSCRIBERS: usize = 30;
    let database = dated(&[("-1h", hosts(SUBSCRIBERS, "old"))])?;
    let gateway = reader(&database, &[])?;
    let subscribe =
        |number| gateway.lines(&format!("/api/v1/changes?watch=true&kinds=Agent&labelSelector=number%3D{number}"));
    let mut streams: Vec<_> = (0..SUBSCRIBERS).map(subscribe).try_collect()?;
    let before = statements(&gateway)?;
    for (number, stream) in streams.iter_mut().enumerate().take(3) {
        import(&database, "dump", &[host(number, "new")], &[])?;
        let name = format!("host-{number}");
        assert!(stream.any(|line| line.is_ok_and(|line| line.contains(&name))), "{name} did not arrive");
    }
    let count = statements(&gateway)? - before;
    assert!(count <= 6.0, "{count} statements for three changes");
    Ok(())
}
