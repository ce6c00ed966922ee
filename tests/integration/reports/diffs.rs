//! Diffs follow list items by their key.

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::policy;
use super::shapes::agent;
use crate::history::series::{ARCHIVE, pick, record, with};

/// The diff between two revisions, on which GraphQL and REST must agree.
fn diff(source: &str, before: Value, after: Value) -> Result<Value> {
    record(source, &[(0, vec![before]), (10, vec![after])])?;
    let query = "query($source: String) { changes(source: $source) { nodes { diff { path before after } } } }";
    let diff = ARCHIVE.query(query, json!({"source": source}))?["changes"]["nodes"][1]["diff"].take();
    assert_eq!(ARCHIVE.get(&format!("/api/v1/changes?source={source}"))?.json()?["items"][1]["diff"], diff);
    Ok(pick(&diff, "path before after"))
}

#[test]
fn a_removed_condition_changes_no_other() -> Result<()> {
    let host = |all: &[(&str, &str)]| {
        let conditions: Value = all.iter().map(|(name, status)| json!({"type": name, "status": status})).collect();
        with(agent("a", "known", &[]), "status.conditions", conditions)
    };
    let before = host(&[("Bound", "True"), ("Installed", "False"), ("Validated", "True")]);
    let after = host(&[("Validated", "False"), ("Installed", "False")]);
    let expected = json!([
        [r#"status.conditions[?(@.type=="Bound")].status"#, "True", null],
        [r#"status.conditions[?(@.type=="Bound")].type"#, "Bound", null],
        [r#"status.conditions[?(@.type=="Validated")].status"#, "True", "False"],
    ]);
    assert_eq!(diff("keyed", before, after)?, expected);

    let selector = r#"status.conditions[?(@.type=="Validated")].status=False"#;
    let found = ARCHIVE.get_with("/api/v1/agents", &[("source", "keyed"), ("fieldSelector", selector)])?;
    assert_eq!(found.success()?.json()?["totalCount"], 1, "a diff's path is a path like any other");
    Ok(())
}

#[test]
fn a_cluster_that_joins_a_large_policy_is_one_entry() -> Result<()> {
    let names = (1000..2000).map(|number| format!("c{number}")).collect_vec();
    let states = names.iter().map(|name| (name.as_str(), "Compliant")).collect_vec();
    let expected = json!([
        [r#"status.status[?(@.clustername=="c1000")].clustername"#, null, "c1000"],
        [r#"status.status[?(@.clustername=="c1000")].compliant"#, null, "Compliant"],
    ]);
    assert_eq!(diff("joining", policy("n/audit", &states[1..]), policy("n/audit", &states))?, expected);
    Ok(())
}

#[test]
fn a_list_without_a_unique_key_goes_by_position() -> Result<()> {
    let host = |size: i64| {
        let disks = json!([{"name": "sda", "sizeBytes": 1}, {"name": "sda", "sizeBytes": size}]);
        with(agent("a", "known", &[]), "status.inventory.disks", disks)
    };
    assert_eq!(diff("unkeyed", host(2), host(3))?, json!([["status.inventory.disks[1].sizeBytes", 2, 3]]));
    Ok(())
}
