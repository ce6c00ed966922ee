//! Selectors, search, groups and nested connections, and what they cost.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use lab::Gateway;
use serde_json::{Value, json};

use super::{names, serving};
use crate::stage::items;
use crate::stage::objects::{named, object};

pub static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| {
    let inventory = json!({
        "hostname": "Édge-100%",
        "systemVendor": {"serialNumber": "SN-XYZ"},
        "interfaces": [{"macAddress": "52:54:00:AA:bb:01", "ipV4Addresses": ["192.0.2.7/24"]}],
        "cpu": {"count": 8},
        "disks": [{"sizeBytes": 1_i64 << 53}, {"sizeBytes": 1}],
    });
    let cores = |count: Value| json!({"cpu": {"count": count}});
    let objects = vec![
        host("one", "edge", "master", json!({"tier": "gold", "rack": "9"}), inventory),
        host("two", "edge", "worker", json!({"tier": "silver", "rack": "10"}), cores(json!(64))),
        host("three", "edge", "worker", json!({"tier": ""}), cores(json!(17))),
        host("four", "core", "arbiter", json!({}), cores(json!("many"))),
        object("ClusterDeployment", "a/edge", json!({})),
        object("ClusterDeployment", "a/core", json!({})),
        object("ClusterDeployment", "a/empty", json!({})),
        object(
            "AzureMachine",
            "a/vm",
            json!({"spec": {"providerID": "azure:///subscriptions/S1/vm", "additionalTags": {"note": "a\0b"}}}),
        ),
    ];
    serving(objects).expect("the gateway starts")
});

fn host(name: &str, cluster: &str, role: &str, labels: Value, inventory: Value) -> Value {
    let spec = json!({"clusterDeploymentName": {"namespace": "a", "name": cluster}});
    let status = json!({"role": role, "inventory": inventory});
    object("Agent", &format!("a/{name}"), json!({"metadata": {"labels": labels}, "spec": spec, "status": status}))
}

#[test]
fn a_field_selector_narrows_lists_relations_and_counts_over_time() -> Result<()> {
    let large = r#"fieldSelector: "status.inventory.cpu.count>=17,cluster.metadata.name=edge""#;
    assert_eq!(names(&GATEWAY, &format!("agents({large})"))?, "three two");
    let query = format!(
        r#"{{ clusterDeployment(namespace: "a", name: "edge") {{
                agents({large}, where: {{metadata: {{name: {{ne: "two"}}}}}}) {{ totalCount }} }}
              agentTimeline({large}, since: "-1m", step: "1d") {{ count }}
              agentTimeInState({large}, since: "-1m", path: "status.role") {{ state }} }}"#
    );
    let expected = json!({
        "clusterDeployment": {"agents": {"totalCount": 1}},
        "agentTimeline": [{"count": 2}],
        "agentTimeInState": [{"state": "worker"}],
    });
    assert_eq!(GATEWAY.query(&query, json!({}))?, expected);
    Ok(())
}

#[test]
fn a_nul_inside_a_json_value_matches_what_was_stored_for_it() -> Result<()> {
    let list = r#"azureMachines(where: {raw: {path: "spec.additionalTags", eq: {note: "a\u0000b"}}})"#;
    assert_eq!(names(&GATEWAY, list)?, "vm");
    Ok(())
}

#[test]
fn label_selectors_mean_what_they_do_in_kubernetes() -> Result<()> {
    for (selector, expected) in [
        ("", "four one three two"),
        ("tier", "one three two"),
        ("!tier", "four"),
        ("tier=", "three"),
        ("tier == gold", "one"),
        ("tier!=gold", "four three two"),
        ("tier in (gold, silver), rack!=9", "two"),
        ("tier notin (gold,silver)", "four three"),
        ("rack>9", "two"),
    ] {
        assert_eq!(names(&GATEWAY, &format!(r#"agents(labelSelector: "{selector}")"#))?, expected, "{selector}");
    }
    Ok(())
}

#[test]
fn search_finds_a_part_of_what_identifies_an_object() -> Result<()> {
    for text in ["ONE", "éDGE", "%", "n-xy", "aa:BB", "192.0.2.7", "GOLD"] {
        assert_eq!(names(&GATEWAY, &format!(r#"agents(search: "{text}")"#))?, "one", "{text}");
    }
    for text in ["_", "master", "tier", r"\u0000"] {
        assert_eq!(names(&GATEWAY, &format!(r#"agents(search: "{text}")"#))?, "", "{text}");
    }
    assert_eq!(names(&GATEWAY, r#"azureMachines(search: "subscriptions/s1")"#)?, "vm");
    Ok(())
}

#[test]
fn groups_cover_all_matches_largest_first() -> Result<()> {
    let query = r#"query($cores: String! = "status.inventory.cpu.count") {
        agents(first: 1) {
          roles: groups(by: "status.role") { key count sum(path: $cores) avg(path: $cores) min(path: $cores) max(path: $cores) }
          joined: groups(by: ["cluster.metadata.name", "metadata.labels.rack"]) { key }
          all: groups { key count sum(path: "status.inventory.disks[*].sizeBytes") }
        }
        none: agents(namespace: "b") { groups { count } by: groups(by: "source") { count } } }"#;
    let data = GATEWAY.query(query, json!({}))?;
    let roles = json!([
        {"key": ["worker"], "count": 2, "sum": 81, "avg": 40.5, "min": 17, "max": 64},
        {"key": ["arbiter"], "count": 1, "sum": null, "avg": null, "min": null, "max": null},
        {"key": ["master"], "count": 1, "sum": 8, "avg": 8, "min": 8, "max": 8},
    ]);
    assert_eq!(data["agents"]["roles"], roles);
    let keys: Value = items(&data["agents"]["joined"]).iter().map(|group| group["key"].clone()).collect();
    assert_eq!(keys, json!([["core", null], ["edge", "10"], ["edge", "9"], ["edge", null]]));
    assert_eq!(data["agents"]["all"], json!([{"key": [], "count": 4, "sum": (1_i64 << 53) + 1}]));
    assert_eq!(data["none"], json!({"groups": [{"count": 0}], "by": []}));
    Ok(())
}

#[test]
fn a_nested_connection_is_filtered_sorted_and_paged_for_each_parent() -> Result<()> {
    let query = r#"query($after: String) { clusterDeployments { nodes {
        agents(where: {status: {role: {ne: "master"}}}, orderBy: {path: "status.inventory.cpu.count", direction: DESC},
               first: 1, after: $after) {
          totalCount groups { count } pageInfo { hasNextPage } edges { cursor node { metadata { name } } } } } } }"#;
    let summary = |node: &Value| {
        let page = &node["agents"];
        json!([
            page["totalCount"],
            page["groups"][0]["count"],
            page["pageInfo"]["hasNextPage"],
            page["edges"][0]["node"]
        ])
    };
    let first = GATEWAY.query(query, json!({}))?["clusterDeployments"]["nodes"].take();
    let expected = json!([[1, 1, false, named("four")], [2, 2, true, named("two")], [0, 0, false, null]]);
    assert_eq!(items(&first).iter().map(summary).collect::<Value>(), expected);
    let second = GATEWAY.query(query, json!({"after": first[1]["agents"]["edges"][0]["cursor"]}))?;
    assert_eq!(summary(&second["clusterDeployments"]["nodes"][1]), json!([2, 2, false, named("three")]));
    Ok(())
}

#[test]
fn statements_do_not_grow_with_the_rows() -> Result<()> {
    let clusters = (0..60).map(|index| object("ClusterDeployment", &format!("a/c{index:02}"), json!({})));
    let hosts = (0..120)
        .map(|index| host(&format!("h{index:03}"), &format!("c{:02}", index / 2), "worker", json!({}), json!({})));
    let gateway = serving(clusters.chain(hosts).collect())?;
    let statements = || -> Result<u64> {
        let metrics = gateway.get("/metrics")?.body;
        Ok(metrics
            .lines()
            .find_map(|line| line.strip_prefix("fleetgraph_statements_total "))
            .context("no count")?
            .parse()?)
    };
    let cost = |arguments: &str, rows: usize| -> Result<u64> {
        let query = format!(
            r#"{{ agents{arguments} {{ nodes {{ spec {{ role }} owners {{ id }} cluster {{ install {{ id }}
                 agents(first: 1) {{ totalCount groups(by: "status.role") {{ count }} nodes {{ cluster {{ raw }} }} }} }} }} }} }}"#
        );
        let before = statements()?;
        assert_eq!(items(&gateway.query(&query, json!({}))?["agents"]["nodes"]).len(), rows);
        Ok(statements()? - before)
    };
    // The larger list is a page of the default size. Neither finds the other's objects in a cache.
    let (few, many) = (cost("(last: 4)", 4)?, cost("", 100)?);
    assert!(0 < many && many <= few, "{few} statements for 4 rows, and {many} for 100");
    Ok(())
}
