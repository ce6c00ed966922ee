//! What happens in a cluster while its gateway is down.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Client, eventually};
use serde_json::{Value, json};

use super::{agent, expect_hostnames};
use crate::stage::{HUB, POSTGRES, await_state, cluster, items, mirror};

/// The namespace's log, as `TYPE hostname`, with `?` after a change that no watch saw.
fn log(client: &Client, namespace: &str) -> Result<Vec<String>> {
    let query = r#"query($namespace: String) { changes(kinds: "Agent", namespace: $namespace) {
        nodes { type afterGap object { raw(path: "spec.hostname") } } } }"#;
    let data = client.query(query, json!({"namespace": namespace}))?;
    let line = |change: &Value| {
        let words = [&change["type"], &change["object"]["raw"]].into_iter().filter_map(Value::as_str).join(" ");
        words + if change["afterGap"] == true { "?" } else { "" }
    };
    Ok(items(&data["changes"]["nodes"]).iter().map(line).collect())
}

#[test]
fn a_watch_resumes_with_nothing_lost_or_repeated() -> Result<()> {
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    let host = HUB.create(&agent("resumed/host", "0"))?;
    expect_hostnames(&gateway, "resumed", &["0"])?;
    for step in 1..=20 {
        HUB.patch(&host, json!({"spec": {"hostname": step.to_string()}}))?;
        if step == 10 {
            gateway.kill()?;
        }
    }
    HUB.delete(&HUB.create(&agent("resumed/passing", "brief"))?)?;
    gateway.restart()?;

    let steps = (1..=20).map(|step| format!("MODIFIED {step}"));
    let expected = ["ADDED 0".into()].into_iter().chain(steps).chain(["ADDED brief".into(), "DELETED brief".into()]);
    let expected = expected.collect_vec();
    eventually(|| {
        let found = log(&gateway, "resumed")?;
        ensure!(found == expected, "{found:?}");
        Ok(())
    })
}

#[test]
fn after_its_checkpoint_has_expired_a_list_finds_the_differences() -> Result<()> {
    let hub = cluster("hub", &["Agent"])?;
    let create = |name| hub.create(&agent(&format!("a/{name}"), name));
    let (changed, gone, reborn) = (create("changed")?, create("gone")?, create("reborn")?);
    create("same")?;
    let gateway = mirror(&hub, &POSTGRES.new_database()?, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    let before = log(&gateway, "a")?;
    assert_eq!(before, ["ADDED changed?", "ADDED gone?", "ADDED reborn?", "ADDED same?"]);
    assert!(gateway.terminate()?.success());

    hub.patch(&changed, json!({"spec": {"hostname": "renamed"}}))?;
    hub.delete(&gone)?;
    hub.delete(&reborn)?;
    let reborn = create("reborn")?;
    hub.expire_resource_versions()?;
    gateway.restart()?;

    expect_hostnames(&gateway, "a", &["renamed", "reborn", "same"])?;
    let after = log(&gateway, "a")?.into_iter().skip(before.len()).sorted().collect_vec();
    assert_eq!(after, ["ADDED reborn?", "DELETED gone?", "DELETED reborn?", "MODIFIED renamed?"]);
    let stored = gateway.get("/api/v1/namespaces/a/agents/reborn")?.json()?;
    assert_eq!(stored["metadata"]["uid"], reborn["metadata"]["uid"]);
    Ok(())
}
