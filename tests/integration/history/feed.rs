//! The log of all changes, as pages.

use anyhow::Result;
use serde_json::{Value, json};

use super::past::STORY;
use super::series::{ARCHIVE, minute, pick};
use crate::stage::{error_code, items};

fn changes(arguments: &str) -> Result<Value> {
    let page = "totalCount pageInfo { hasNextPage hasPreviousPage startCursor endCursor }";
    let nodes = "nodes { cursor type observedAt object { metadata { name } } }";
    let query = format!("{{ changes(source: \"{}\" {arguments}) {{ {page} {nodes} }} }}", *STORY);
    Ok(ARCHIVE.query(&query, json!({}))?["changes"].take())
}

#[test]
fn pages_give_every_change_once_in_both_directions() -> Result<()> {
    let all = changes("")?;
    assert_eq!(all["totalCount"], 9);
    assert!(items(&all["nodes"]).is_sorted_by_key(|change| change["observedAt"].as_str()));
    for (size, bound, more, cursor) in
        [("first", "after", "hasNextPage", "endCursor"), ("last", "before", "hasPreviousPage", "startCursor")]
    {
        let mut pages = vec![changes(&format!("{size}: 2"))?];
        while let Some(info) = pages.last().map(|page| &page["pageInfo"]).filter(|info| info[more] == true) {
            pages.push(changes(&format!("{size}: 2, {bound}: {}", info[cursor]))?);
        }
        if size == "last" {
            pages.reverse();
        }
        assert_eq!(pages.iter().flat_map(|page| items(&page["nodes"])).cloned().collect::<Value>(), all["nodes"]);
    }
    let rest = ARCHIVE.get("/api/v1/changes?source=story")?.json()?;
    assert_eq!(pick(&rest["items"], "cursor type observedAt"), pick(&all["nodes"], "cursor type observedAt"));
    Ok(())
}

#[test]
fn kinds_namespaces_and_windows_narrow_it() -> Result<()> {
    let window = format!("since: \"{}\", until: \"{}\"", minute(10), minute(40));
    for (arguments, expected) in [
        (format!(r#"{window}, kinds: ["Agent"]"#), json!([["MODIFIED", "a"], ["DELETED", "a"]])),
        (format!(r#"{window}, kinds: ["ClusterDeployment"]"#), json!([["MODIFIED", "west"], ["MODIFIED", "west"]])),
        (r#"namespace: "other""#.into(), json!([])),
    ] {
        assert_eq!(pick(&changes(&arguments)?["nodes"], "type object.metadata.name"), expected, "{arguments}");
    }
    assert_eq!(
        error_code(&ARCHIVE.graphql(r#"{ changes(kinds: ["Agnet"]) { totalCount } }"#, json!({}))?),
        "BAD_REQUEST"
    );
    Ok(())
}
