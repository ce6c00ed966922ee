//! One story, read back at its moments.

use std::sync::LazyLock;

use anyhow::Result;
use serde_json::{Value, json};

use super::series::{ARCHIVE, deployment, host, minute, pick, record, with};
use crate::stage::objects::object;
use crate::stage::{error_code, items};

/// The host `a` is rebound at minute 10, deleted at 30 and made anew at 40. The cluster `west` changes at 20.
pub fn story() -> Vec<(i64, Vec<Value>)> {
    let a = |uid: &str, cluster, role| with(host("n/a", Some(cluster), role), "metadata.uid", uid);
    let rest =
        |domain| vec![host("n/b", Some("west"), "worker"), deployment("n/east", "e"), deployment("n/west", domain)];
    vec![
        (0, [vec![a("first", "east", "worker")], rest("w1")].concat()),
        (10, [vec![a("first", "west", "master")], rest("w1")].concat()),
        (20, [vec![a("first", "west", "master")], rest("w2")].concat()),
        (30, rest("w3")),
        (40, [vec![a("second", "east", "worker")], rest("w3")].concat()),
    ]
}

pub static STORY: LazyLock<&str> =
    LazyLock::new(|| record("story", &story()).map(|()| "story").expect("it is imported"));

fn agents(arguments: &str, fields: &str) -> Result<Value> {
    let query = format!("{{ agents(source: \"{}\" {arguments}) {{ nodes {{ {fields} }} }} }}", *STORY);
    Ok(ARCHIVE.query(&query, json!({}))?["agents"]["nodes"].take())
}

fn as_of(at: i64) -> String {
    format!("asOf: \"{}\"", minute(at))
}

#[test]
fn a_time_holds_for_relations_filters_orders_and_counts() -> Result<()> {
    let fields = "metadata { name } cluster { spec { baseDomain } agents { totalCount } }";
    for (at, arguments, expected) in [
        (-1, "", json!([])),
        (0, "", json!([["a", "e", 1], ["b", "w1", 1]])),
        (10, "", json!([["a", "w1", 2], ["b", "w1", 2]])),
        (30, "", json!([["b", "w3", 1]])),
        (25, r#"where: {cluster: {spec: {baseDomain: {eq: "w2"}}}}"#, json!([["a", "w2", 2], ["b", "w2", 2]])),
        (5, r#"orderBy: {path: "cluster.spec.baseDomain", direction: DESC}"#, json!([["b", "w1", 1], ["a", "e", 1]])),
    ] {
        let found = agents(&format!("{} {arguments}", as_of(at)), fields)?;
        assert_eq!(pick(&found, "metadata.name cluster.spec.baseDomain cluster.agents.totalCount"), expected, "{at}");
    }
    for (time, domain) in [
        ("2025-03-01", "e"),
        ("2025-03-01T00:09:59.999999Z", "e"),
        ("2025-03-01T02:10:00+02:00", "w1"),
        ("1740788400000", "w2"),
        ("-1h", "e"),
    ] {
        let item = ARCHIVE
            .get_with("/api/v1/namespaces/n/agents/a", &[("source", *STORY), ("asOf", time), ("include", "cluster")])?;
        assert_eq!(item.json()?["_related"]["cluster"]["spec"]["baseDomain"], domain, "{time}");
    }
    assert_eq!(ARCHIVE.get(&format!("/api/v1/namespaces/n/agents/a?source=story&asOf={}", minute(35)))?.status, 404);
    Ok(())
}

#[test]
fn deleted_objects_come_in_their_last_state_with_the_relations_of_then() -> Result<()> {
    let fields = "metadata { uid } deletedAt cluster { spec { baseDomain } }";
    let lives = |arguments: &str| {
        let found = agents(
            &format!(r#"includeDeleted: true, where: {{metadata: {{name: {{eq: "a"}}}}}} {arguments}"#),
            fields,
        )?;
        anyhow::Ok(pick(&found, "metadata.uid deletedAt cluster.spec.baseDomain"))
    };
    assert_eq!(lives("")?, json!([["first", minute(30), "w2"], ["second", null, "e"]]));
    assert_eq!(lives(&as_of(35))?, json!([["first", minute(30), "w2"]]));
    assert_eq!(lives(&as_of(15))?, json!([["first", null, "w1"]]));

    let nested =
        agents("", "cluster { now: agents { totalCount } ever: agents(includeDeleted: true) { totalCount } }")?;
    assert_eq!(pick(&nested, "cluster.now.totalCount cluster.ever.totalCount"), json!([[1, 1], [1, 2]]));
    Ok(())
}

#[test]
fn a_deleted_vm_finds_the_machine_that_went_before_it() -> Result<()> {
    let pair = |name: &str| {
        let owner = json!({"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine", "name": name, "uid": name});
        let vm = object("AzureMachine", &format!("n/{name}"), json!({"metadata": {"ownerReferences": [owner]}}));
        vec![vm, object("Machine", &format!("n/{name}"), json!({}))]
    };
    let (gone, kept) = (pair("gone"), pair("kept"));
    record("teardown", &[(0, [&gone, &kept[..]].concat()), (10, [&gone[..1], &kept].concat()), (20, kept)])?;
    let query = r#"query($at: DateTime) {
        azureMachines(source: "teardown", includeDeleted: true, asOf: $at, first: 1) { nodes { machine { deletedAt } } } }"#;
    for (at, machine) in [(15, json!(null)), (25, json!({"deletedAt": minute(10)}))] {
        assert_eq!(ARCHIVE.query(query, json!({"at": minute(at)}))?["azureMachines"]["nodes"][0]["machine"], machine);
    }
    Ok(())
}

#[test]
fn each_life_has_a_history_with_diffs() -> Result<()> {
    let history = |arguments: &str| {
        let fields = "type afterGap diff { path before after } object { cluster { spec { baseDomain } } }";
        let fields = format!("history{arguments} {{ totalCount pageInfo {{ endCursor }} nodes {{ {fields} }} }}");
        agents("includeDeleted: true", &fields)
    };
    let lives = history("")?;
    let diff = json!([
        {"path": "spec.clusterDeploymentName.name", "before": "east", "after": "west"},
        {"path": "spec.role", "before": "worker", "after": "master"},
    ]);
    assert_eq!(
        pick(&lives[0]["history"]["nodes"], "type afterGap diff object.cluster.spec.baseDomain"),
        json!([["DELETED", false, [], "w2"], ["MODIFIED", false, diff, "w1"], ["ADDED", false, [], "e"]])
    );
    assert_eq!(pick(&lives, "history.totalCount"), json!([[3], [1], [1]]));

    let cursor = &history("(first: 1)")?[0]["history"]["pageInfo"]["endCursor"];
    for arguments in
        [format!("(first: 1, after: {cursor})"), format!("(since: \"{}\", until: \"{}\")", minute(10), minute(30))]
    {
        assert_eq!(pick(&history(&arguments)?[0]["history"]["nodes"], "type"), json!([["MODIFIED"]]), "{arguments}");
    }
    assert_eq!(pick(&agents(&as_of(15), "history { totalCount }")?, "history.totalCount"), json!([[2], [1]]));

    let every_life = ARCHIVE.get("/api/v1/namespaces/n/agents/a/history?source=story")?.json()?;
    let expected = json!([["ADDED", "second"], ["DELETED", "first"], ["MODIFIED", "first"], ["ADDED", "first"]]);
    assert_eq!(pick(&every_life["items"], "type object.metadata.uid"), expected);
    Ok(())
}

#[test]
fn ids_keep_moments_and_lives_apart() -> Result<()> {
    let fields = "id liveId cluster { spec { baseDomain } }";
    let [now, early, late] = [String::new(), as_of(15), as_of(25)].map(|at| agents(&at, fields).expect("it is listed"));
    assert_ne!(now[0]["liveId"], early[0]["liveId"]);
    assert_eq!(now[1]["id"], early[1]["liveId"]);
    // The host is the same at both times, but a cache must not merge its clusters.
    assert!(early[1]["id"] != late[1]["id"] && early[1]["id"] != now[1]["id"]);
    for node in [&now, &early, &late].into_iter().flat_map(items) {
        let query = format!("query($id: ID!) {{ node(id: $id) {{ ... on Agent {{ {fields} }} }} }}");
        assert_eq!(ARCHIVE.query(&query, json!({"id": node["id"]}))?["node"], *node);
    }
    Ok(())
}

#[test]
fn a_time_before_the_first_import_names_its_gap() -> Result<()> {
    let query = "query($source: String, $at: DateTime) { agents(source: $source, asOf: $at) { totalCount } }";
    let ask = |at: String| ARCHIVE.graphql(query, json!({"source": *STORY, "at": at}));
    let gap = json!({"source": "story", "kind": "Agent", "since": null, "until": minute(0)});
    assert_eq!(ask(minute(-1))?["extensions"]["gaps"], json!([gap]));
    assert_eq!(ask(minute(0))?["extensions"]["gaps"], Value::Null);
    let reply = ARCHIVE.get("/api/v1/agents?source=story&asOf=2025-02-01")?;
    assert!(reply.header("warning").is_some_and(|warning| warning.contains("gap: Agent in story")));

    for time in ["yesterday", "2025-02-30", "2025-03-01T00:00:00", "99999999999999999999"] {
        let reply = ask(time.into())?;
        assert_eq!(error_code(&reply), "BAD_REQUEST", "{time}");
        assert!(reply.to_string().contains("RFC 3339") && reply["data"]["agents"].is_null(), "{reply}");
    }
    Ok(())
}
