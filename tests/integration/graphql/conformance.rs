//! What the GraphQL and GraphQL-over-HTTP specifications ask for, and the errors that a wrong request gets.

use std::fs::{self, File};

use anyhow::Result;
use lab::output_of;
use lab::tools::{ToolSet, project_root};
use serde_json::{Value, json};

use super::lists::GATEWAY;
use crate::stage::objects::named;
use crate::stage::{BINARY, error_code, items};

#[test]
fn the_committed_schema_is_current() -> Result<()> {
    let committed = fs::read_to_string(project_root().join("schema.graphql"))?;
    assert!(BINARY.run(&["schema"])? == committed, "run `cargo run -- schema > schema.graphql`");
    assert!(GATEWAY.get("/schema.graphql")?.body.contains("type Agent implements"));
    Ok(())
}

#[test]
fn the_official_http_audit_passes() -> Result<()> {
    let folder = project_root().join("tests/audit");
    let lock = File::open(folder.join("package.json"))?;
    lock.lock()?;
    output_of(ToolSet::Node.command("npm")?.args(["ci", "--no-audit", "--prefer-offline"]).current_dir(&folder))?;
    let url = format!("{}/graphql", GATEWAY.url());
    let printed = output_of(ToolSet::Node.command("node")?.args(["audit.js", &url]).current_dir(&folder))?;
    let results: Vec<Value> = serde_json::from_str(&printed)?;
    let faults: Vec<_> = results.iter().filter(|result| result["status"] != "ok").collect();
    assert!(results.len() > 50 && faults.is_empty(), "of {} audits: {faults:#?}", results.len());
    Ok(())
}

#[test]
fn selections_are_merged_skipped_and_kept_in_order() -> Result<()> {
    for (selection, expected) in [
        ("source kind b: source a: __typename", r#"{"source":"dump","kind":"Agent","b":"dump","a":"Agent"}"#),
        (
            "metadata { namespace } kind metadata { name }",
            r#"{"metadata":{"namespace":"a","name":"one"},"kind":"Agent"}"#,
        ),
        ("...Kind source kind", r#"{"kind":"Agent","source":"dump"}"#),
        ("... on Resource { ... on Machine { source } ... on Agent { kind } }", r#"{"kind":"Agent"}"#),
        ("kind @skip(if: $yes) source @include(if: $yes) kind", r#"{"source":"dump","kind":"Agent"}"#),
        ("...Kind @include(if: false) ... @skip(if: false) { source }", r#"{"source":"dump"}"#),
        ("kind @skip(if: true) @include(if: true)", "{}"),
        (r#"a: raw(path: "kind") b: raw(path: "status.role")"#, r#"{"a":"Agent","b":"master"}"#),
        (
            "cluster { agents { totalCount } } cluster { kind gold: agents(labelSelector: \"tier=gold\") { totalCount } }",
            r#"{"cluster":{"agents":{"totalCount":3},"kind":"ClusterDeployment","gold":{"totalCount":1}}}"#,
        ),
    ] {
        let query = format!(
            r#"query($yes: Boolean = true, $name: String! = "one") {{
                 it: agent(namespace: "a", name: $name) {{ {selection} ...Kind @skip(if: $yes) }} }}
               fragment Kind on Resource {{ kind }}"#
        );
        assert_eq!(GATEWAY.query(&query, json!({}))?["it"].to_string(), expected, "{selection}");
    }
    Ok(())
}

#[test]
fn an_omitted_variable_drops_its_operator() -> Result<()> {
    let query = "query($role: String, $roles: [String!], $first: Int = 1) {
        agents(first: $first, where: {status: {role: {eq: $role, in: $roles}}, cluster: {status: {apiURL: {eq: $role}}, _not: {}},
                                      _or: [{spec: {role: {in: $roles}}}, {status: {role: {in: $roles}}}]}) {
          totalCount nodes { kind } } }";
    for (variables, count, shown) in [
        (json!({}), 4, 1),
        (json!({"first": null}), 4, 4),
        (json!({"roles": "worker", "first": 0}), 2, 0),
        (json!({"roles": []}), 0, 0),
        (json!({"role": "worker"}), 0, 0),
    ] {
        let page = GATEWAY.query(query, variables.clone())?["agents"].take();
        assert_eq!((&page["totalCount"], items(&page["nodes"]).len()), (&json!(count), shown), "{variables}");
    }
    Ok(())
}

#[test]
fn a_variable_brings_no_null_where_none_is_allowed() -> Result<()> {
    for (query, variables) in [
        (r#"query($x: String = "kind") { agents { groups(by: [$x]) { key } } }"#, json!({"x": null})),
        ("query($x: String) { changes(kinds: [$x]) { totalCount } }", json!({})),
        ("query($x: Boolean = true) { agents { totalCount @skip(if: $x) } }", json!({"x": null})),
    ] {
        assert_eq!(error_code(&GATEWAY.graphql(query, variables)?), "BAD_REQUEST", "{query}");
    }
    Ok(())
}

#[test]
fn an_error_blanks_only_the_nearest_nullable_field() -> Result<()> {
    let reply = GATEWAY.graphql(
        r#"{ good: agents { totalCount } bad: agents { totalCount groups(by: "x") { count } } }"#,
        json!({}),
    )?;
    assert_eq!(reply["data"], json!({"good": {"totalCount": 4}, "bad": null}));
    assert_eq!(reply["errors"][0]["path"], json!(["bad", "groups"]));
    assert_eq!(reply["errors"][0]["locations"][0]["line"], 1);
    Ok(())
}

#[test]
fn the_named_operation_runs_and_an_id_leads_back_to_its_object() -> Result<()> {
    let query = r#"query Id { agent(namespace: "a", name: "two") { id liveId } }
                   query Node($id: ID!) { node(id: $id) { ... on Agent { metadata { name } } } }"#;
    let agent =
        GATEWAY.get_with("/graphql", &[("query", query), ("operationName", "Id")])?.json()?["data"]["agent"].take();
    assert_eq!(agent["id"], agent["liveId"]);
    let request = json!({"query": query, "operationName": "Node", "variables": {"id": agent["id"]}});
    assert_eq!(GATEWAY.send("POST", "/graphql", Some(&request))?.json()?["data"]["node"], named("two"));
    assert_eq!(error_code(&GATEWAY.graphql(query, json!({}))?), "BAD_REQUEST");
    Ok(())
}

#[test]
fn a_wrong_request_is_told_its_cause() -> Result<()> {
    for (field, code, hint) in [
        ("agnets", "BAD_REQUEST", "`agents`"),
        (r#"agents(labelSelecter: "a")"#, "BAD_REQUEST", "`labelSelector`"),
        ("agents(first: )", "BAD_REQUEST", ""),
        ("agents(where: {spec: {aproved: {eq: true}}})", "BAD_REQUEST", "approved"),
        ("agents(where: {spec: {role: {eq: null}}})", "BAD_REQUEST", "exists: false"),
        (r#"agents(where: {spec: {role: {contain: "a"}}})"#, "BAD_REQUEST", "`contains`"),
        (r#"agents(where: {observedAt: {gt: "soon"}})"#, "BAD_REQUEST", "soon"),
        (r#"agents(orderBy: {path: "status.rol"})"#, "BAD_REQUEST", "role"),
        (r#"agents(orderBy: {path: "clustr.metadata.name"})"#, "BAD_REQUEST", "cluster"),
        (r#"agents(orderBy: {path: "status.inventory.disks[*].name"})"#, "BAD_REQUEST", "[*]"),
        (r#"clusterDeployments(orderBy: {path: "agents.metadata.name"})"#, "BAD_REQUEST", "agents"),
        (r#"agents(labelSelector: "tier in (")"#, "BAD_REQUEST", "tier in ("),
        (r#"agents(fieldSelector: "status.rol=a")"#, "BAD_REQUEST", "role"),
        (r#"agents(source: "dumb")"#, "BAD_REQUEST", "dump"),
        (r#"agents(after: "nonsense")"#, "BAD_REQUEST", "cursor"),
        (r#"managedClusters(namespace: "a")"#, "BAD_REQUEST", "namespace"),
        ("agents(first: -1)", "BAD_REQUEST", ""),
        ("agents(first: 1001)", "LIMIT_EXCEEDED", "1000"),
    ] {
        let reply = GATEWAY.graphql(&format!("{{ {field} {{ totalCount }} }}"), json!({}))?;
        let message = reply["errors"][0]["message"].as_str().unwrap_or_default();
        assert!(error_code(&reply) == code && message.contains(hint), "{field}: {reply}");
    }
    Ok(())
}

#[test]
fn a_cursor_is_refused_under_another_order() -> Result<()> {
    let query = "query($path: String!, $after: String) {
        agents(first: 1, after: $after, orderBy: {path: $path}) { pageInfo { endCursor } } }";
    let cursor = GATEWAY.query(query, json!({"path": "status.role"}))?["agents"]["pageInfo"]["endCursor"].take();
    let reply = GATEWAY.graphql(query, json!({"path": "status.inventory.cpu.count", "after": cursor}))?;
    assert_eq!(error_code(&reply), "BAD_REQUEST");
    Ok(())
}
