//! Kubernetes Events, on a real API server.

use anyhow::{Result, ensure};
use lab::{Cluster, Gateway, Scratch, eventually};
use serde_json::{Value, json};

use super::{owner, told};
use crate::access::account::Account;
use crate::access::config_file;
use crate::history::series::{deployment, host, pick, with};
use crate::stage::objects::object;
use crate::stage::{HUB, POSTGRES, await_state, cluster, expect, items, mirror};

fn event(name: &str, about: &Value, reason: &str) -> Value {
    let namespace = about["metadata"]["namespace"].as_str().unwrap_or("default");
    let regarding = with(owner(about), "namespace", about["metadata"]["namespace"].clone());
    let body = json!({"involvedObject": regarding, "type": "Warning", "reason": reason, "message": "It went wrong", "count": 1});
    object("Event", &format!("{namespace}/{name}"), body)
}

fn watching(hub: &Cluster, flags: &[&str]) -> Result<Gateway> {
    let gateway = mirror(hub, &POSTGRES.new_database()?, flags)?;
    ["Agent", "ClusterDeployment", "CoreEvent"].iter().try_for_each(|kind| await_state(&gateway, kind, "LIVE"))?;
    Ok(gateway)
}

#[test]
fn an_event_outlives_its_expiry_and_stays_with_its_own_object() -> Result<()> {
    let gateway = watching(&HUB, &[])?;
    HUB.create(&deployment("said/said", "a"))?;
    let first = HUB.create(&host("said/host", Some("said"), "worker"))?;
    let warning = HUB.create(&event("failed", &first, "Failed"))?;
    let query = r#"{ agents(namespace: "said", includeDeleted: true, orderBy: {path: "spec.role"}) {
        nodes { events { nodes { reason regarding { metadata { uid } } } } } } }"#;
    let its_own = json!({"events": {"nodes": [{"reason": "Failed", "regarding": {"metadata": {"uid": first["metadata"]["uid"]}}}]}});
    expect(&gateway, query, json!({"agents": {"nodes": [its_own]}}))?;

    HUB.delete(&warning)?;
    expect(&gateway, r#"{ coreEvents(namespace: "said") { totalCount } }"#, json!({"coreEvents": {"totalCount": 0}}))?;
    expect(&gateway, query, json!({"agents": {"nodes": [its_own]}}))?;
    let story = told(&gateway, "changes", &[("cluster", "said"), ("kinds", "agents,events")])?;
    assert_eq!(story.len(), 2, "an expiry is no news: {story:?}");
    let table = gateway.get("/api/v1/changes?cluster=said&kinds=events&format=table")?.body;
    assert!(table.contains("Warning Failed: It went wrong"), "{table}");

    HUB.delete(&first)?;
    HUB.create(&host("said/host", Some("said"), "auto-assign"))?;
    expect(&gateway, query, json!({"agents": {"nodes": [{"events": {"nodes": []}}, its_own]}}))
}

#[test]
fn an_event_that_repeats_shows_its_count_and_makes_no_revision() -> Result<()> {
    let gateway = watching(&HUB, &[])?;
    let warning = HUB.create(&event("again", &HUB.create(&host("repeats/host", None, "worker"))?, "Failed"))?;
    for count in 2..=30 {
        let time = format!("2025-03-01T00:00:{count:02}Z");
        HUB.patch(&warning, json!({"count": count, "lastTimestamp": time, "message": format!("{count} times")}))?;
    }
    let query = r#"{ it: coreEvent(namespace: "repeats", name: "again") { count message history { totalCount } } }"#;
    expect(&gateway, query, json!({"it": {"count": 30, "message": "30 times", "history": {"totalCount": 1}}}))
}

#[test]
fn events_about_other_kinds_are_stored_only_when_asked_for() -> Result<()> {
    let (usual, all) = (watching(&HUB, &[])?, watching(&HUB, &["--kind", "events"])?);
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "chosen", "name": "web"}});
    HUB.create(&event("a-pod", &pod, "Pulled"))?;
    HUB.create(&event("b-host", &HUB.create(&host("chosen/host", None, "worker"))?, "Failed"))?;
    let query = r#"{ it: coreEvents(namespace: "chosen") { nodes { reason } } }"#;
    expect(&all, query, json!({"it": {"nodes": [{"reason": "Pulled"}, {"reason": "Failed"}]}}))?;
    expect(&usual, query, json!({"it": {"nodes": [{"reason": "Failed"}]}}))
}

#[test]
fn a_flood_of_events_loses_its_oldest_and_costs_other_kinds_nothing() -> Result<()> {
    let (hub, folder) = (cluster("flooded", &["Agent", "ClusterDeployment"])?, Scratch::new("config")?);
    let gateway = watching(&hub, &["--config", &config_file(&folder, &json!({"maxEventRevisions": 50}))?])?;
    hub.create(&deployment("n/edge", "a"))?;
    let agent = hub.create(&host("n/host", Some("edge"), "worker"))?;
    for number in 0..150 {
        hub.delete(&hub.create(&event(&format!("e{number}"), &agent, "Failed"))?)?;
    }
    eventually(|| {
        let data = gateway.query(r#"{ kept: coreEvents(includeDeleted: true) { totalCount } }"#, json!({}))?;
        let cutoff = gateway.query(r#"{ historyCutoff(kinds: ["events"]) }"#, json!({}))?;
        ensure!(data["kept"]["totalCount"].as_u64() < Some(50) && !cutoff["historyCutoff"].is_null(), "{data}");
        Ok(())
    })?;

    let reply = gateway.get("/api/v1/changes?cluster=edge&since=-1h&fields=kind")?.success()?;
    // Each kind has its own watch, so either may come first.
    let kinds = pick(&reply.json()?["items"], "object.kind");
    assert!(items(&kinds)[..2].contains(&json!(["Agent"])), "{kinds}");
    assert!(reply.headers.get_all("warning").iter().any(|text| format!("{text:?}").contains("cut")), "{reply:?}");
    assert_eq!(gateway.get("/api/v1/changes?kinds=events&since=-1h")?.status, 410);
    Ok(())
}

#[test]
fn events_need_their_own_right_and_tell_nothing_of_a_hidden_object() -> Result<()> {
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &["--auth=kubernetes"])?;
    HUB.create(&deployment("secretive/secretive", "a"))?;
    HUB.create(&event("failed", &HUB.create(&host("secretive/host", Some("secretive"), "worker"))?, "Failed"))?;
    let query = r#"{ agents(namespace: "secretive") { nodes { events { totalCount } } }
        coreEvents(namespace: "secretive") { nodes { regarding { kind } } } changes(cluster: "secretive") { totalCount } }"#;
    for (resource, agents, events, changes) in [
        ("*", json!([{"events": {"totalCount": 1}}]), json!([{"regarding": {"kind": "Agent"}}]), 3),
        ("agents", json!([{"events": {"totalCount": 0}}]), json!([]), 2),
        ("events", json!([]), json!([{"regarding": null}]), 1),
    ] {
        let account = Account::new(&HUB, &format!("reads-{changes}"))?;
        let rule = json!({"apiGroups": ["*"], "resources": ["clusterdeployments", resource], "verbs": ["list"]});
        account.grant(Some("secretive"), json!([rule]))?;
        account.await_right("/apis/hive.openshift.io/v1/namespaces/secretive/clusterdeployments")?;
        let seen =
            json!({"agents": {"nodes": agents}, "coreEvents": {"nodes": events}, "changes": {"totalCount": changes}});
        expect(&account.at(&gateway), query, seen)?;
    }
    Ok(())
}
