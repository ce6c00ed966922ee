//! Lists, objects, relations and groups, as JSON.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::GATEWAY;
use crate::stage::{POSTGRES, import, items, reader};

fn get(path: &str) -> Result<Value> {
    GATEWAY.get(&format!("/api/v1/{path}"))?.success()?.json()
}

fn names(list: &Value) -> String {
    items(&list["items"]).iter().filter_map(|item| item["metadata"]["name"].as_str()).join(" ")
}

#[test]
fn lists_are_filtered_and_sorted() -> Result<()> {
    for (parameter, value, expected) in [
        ("namespace", "b", "three"),
        ("labelSelector", "role notin (worker)", "one"),
        ("search", "TW", "two"),
        ("where", r#"{"status": {"role": {"eq": "worker"}}}"#, "two three"),
        ("fieldSelector", "status.role==worker,status.inventory.cpu.count>=32", "two"),
        ("fieldSelector", "status.inventory.cpu.count<10,cluster.metadata.name!=core", "one three"),
        ("fieldSelector", "spec.approved=false,metadata.labels['role']=master", "one"),
        ("fieldSelector", "status.inventory.cpu.flags[*]=master", "one"),
        ("fieldSelector", ",metadata.name=two,", "two"),
        ("sort", "-status.role,status.inventory.cpu.count", "three two one"),
    ] {
        let list = GATEWAY.get_with("/api/v1/agents", &[(parameter, value)])?.success()?.json()?;
        assert_eq!(names(&list), expected, "{parameter}={value}");
    }
    Ok(())
}

#[test]
fn routes_lead_to_objects_and_their_relations() -> Result<()> {
    for (path, pointer, expected) in [
        ("namespaces/a/agents", "/totalCount", json!(2)),
        ("plca", "/items/0/metadata/name", json!("ticket")),
        ("orm", "/items", json!([])),
        ("managedclusters/edge", "/_meta/source", json!("dump")),
        ("namespaces/a/agents/one", "/_meta/deletedAt", json!(null)),
        ("namespaces/b/agents/three/cluster", "/kind", json!("ClusterDeployment")),
        ("namespaces/a/clusterdeployments/edge/agents?labelSelector=role%3Dworker&limit=1", "/totalCount", json!(2)),
        ("managedclusters/edge/clusterDeployments", "/items/0/metadata/namespace", json!("a")),
        (
            "agents?include=cluster.managedCluster",
            "/items/2/_related/cluster/_related/managedCluster/kind",
            json!("ManagedCluster"),
        ),
        ("namespaces/a/agents/one?include=infraEnv", "/_related", json!({"infraEnv": null})),
        (
            "agents?fields=status.inventory.cpu.flags[*]",
            "/items/0/status.inventory.cpu.flags[*]",
            json!(["master", "vmx"]),
        ),
        (
            "agents/-/groups?by=status.role&sum=status.inventory.cpu.count",
            "/items/0",
            json!({"key": ["worker"], "count": 2, "sum": 63}),
        ),
        ("sources", "/items/0/name", json!("dump")),
    ] {
        assert_eq!(get(path)?.pointer(pointer), Some(&expected), "{path}");
    }
    assert_eq!(get("agents?count=false")?.get("totalCount"), None);
    Ok(())
}

#[test]
fn link_headers_lead_through_every_page() -> Result<()> {
    let (mut next, mut pages) =
        (Some("/api/v1/agents?limit=2&sort=-status.inventory.cpu.count".to_owned()), Vec::new());
    while let Some(path) = next.filter(|_| pages.len() < 5) {
        let reply = GATEWAY.get(&path)?;
        next = reply
            .header("link")
            .and_then(|link| link.strip_prefix('<')?.strip_suffix(r#">; rel="next""#))
            .map(String::from);
        let list = reply.json()?;
        assert!(
            list["continue"].is_string() == next.is_some()
                && list["totalCount"] == 3
                && list["changeCursor"].is_string()
        );
        pages.push(names(&list));
    }
    assert_eq!(pages, ["two one", "three"]);
    Ok(())
}

#[test]
fn an_unchanged_reply_is_not_sent_again() -> Result<()> {
    let first = GATEWAY.get("/api/v1/agents")?;
    let client = GATEWAY.with_header("If-None-Match", first.header("etag").expect("an ETag"));
    let again = client.get("/api/v1/agents")?;
    assert_eq!((again.status, again.body.as_str()), (304, ""));
    assert_eq!(client.get("/api/v1/agents?format=yaml")?.status, 200);
    Ok(())
}

/// By hand, as the usual client unpacks a reply and hides that it was packed.
#[test]
fn a_reply_is_compressed_on_request() -> Result<()> {
    let mut stream = TcpStream::connect(GATEWAY.address())?;
    write!(stream, "GET /api/v1/providers HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n\r\n")?;
    let head = BufReader::new(stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect_vec();
    assert!(head.iter().any(|line| line == "content-encoding: gzip"), "{head:?}");
    Ok(())
}

#[test]
fn errors_are_problems_that_name_their_cause() -> Result<()> {
    for (path, status, code, hint) in [
        ("agents?labelselector=a", 400, "BAD_REQUEST", "labelSelector"),
        ("agents?sort=status.rol", 400, "BAD_REQUEST", "role"),
        ("agents?fields=spec.hostnam", 400, "BAD_REQUEST", "hostname"),
        ("agents?include=clustr", 400, "BAD_REQUEST", "cluster"),
        ("agents?fieldSelector=status.inventory.cpu.count%3Dmany", 400, "BAD_REQUEST", "many"),
        ("agents?where=%7B", 400, "BAD_REQUEST", "JSON"),
        ("agents?where=%7B%22sourse%22:%7B%7D%7D", 400, "BAD_REQUEST", "source"),
        ("agents?continue=nonsense", 400, "BAD_REQUEST", "cursor"),
        ("agents?limit=1&limit=2", 400, "BAD_REQUEST", "twice"),
        ("agents/-/timeline?since=-1d", 400, "BAD_REQUEST", "`step` is needed"),
        ("%ff", 400, "BAD_REQUEST", "UTF-8"),
        ("agents/-/sums", 404, "NOT_FOUND", "no such route"),
        ("namespaces/-/agents", 404, "NOT_FOUND", "no such route"),
        ("agents?limit=-1", 400, "BAD_REQUEST", "limit"),
        ("agents?limit=1001", 400, "LIMIT_EXCEEDED", "1000"),
        ("agents?format=xml", 400, "BAD_REQUEST", "ndjson"),
        ("agents?source=dumb", 400, "BAD_REQUEST", "dump"),
        ("agents?format=", 400, "BAD_REQUEST", "ndjson"),
        ("agents?includeDeleted", 400, "BAD_REQUEST", "includeDeleted"),
        ("agents?asOf=-7", 400, "BAD_REQUEST", "not a time"),
        ("managedclusters?namespace=a", 400, "BAD_REQUEST", "cluster-scoped"),
        ("namespaces/a/agents/one/owners?fields=kind", 400, "BAD_REQUEST", "fields"),
        ("reports/free-host", 404, "NOT_FOUND", "free-hosts"),
        ("fleet-clusters", 404, "NOT_FOUND", "fleetclusters"),
        ("agentz", 404, "NOT_FOUND", "agents"),
        ("namespaces/a/agents/%00", 404, "NOT_FOUND", "Agent"),
        ("namespaces/a/agents/one/infraEnv", 404, "NOT_FOUND", "infraEnv"),
        ("namespaces/a/managedclusters", 404, "NOT_FOUND", "cluster-scoped"),
    ] {
        let reply = GATEWAY.get(&format!("/api/v1/{path}"))?;
        let problem = reply.json()?;
        assert_eq!((reply.status, reply.header("content-type")), (status, Some("application/problem+json")), "{path}");
        let detail = problem["detail"].as_str().unwrap_or_default();
        assert!(problem["code"] == code && problem["status"] == status && detail.contains(hint), "{path}: {problem}");
    }
    let unobserved = GATEWAY.get("/api/v1/namespaces/a/agents/one/cluster?asOf=2020-01-01")?;
    let warning = unobserved.header("warning").unwrap_or_default();
    assert!(unobserved.status == 404 && warning.contains("gap"), "{unobserved:?}");
    let refused = GATEWAY.send("DELETE", "/api/v1/namespaces/a/agents/one", None)?;
    assert_eq!((refused.status, refused.header("content-type")), (405, Some("application/problem+json")));
    Ok(())
}

#[test]
fn mirrored_namespaces_have_the_routes_of_any_kind() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let namespaces =
        ["a", "history"].map(|name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
    import(&database, "dump", &namespaces, &["--kind", "namespaces"])?;
    let gateway = reader(&database, &[])?;
    for (path, pointer, expected) in [
        ("/api/v1/namespaces", "/totalCount", json!(2)),
        ("/api/v1/namespaces/history", "/metadata/name", json!("history")),
        ("/api/v1/namespaces/a/history", "/items/0/type", json!("ADDED")),
        ("/api/v1/namespaces/-/groups", "/items/0/count", json!(2)),
        ("/api/v1/namespaces/a/agents", "/totalCount", json!(0)),
        ("/api/v1//namespaces/?limit=1", "/items/0/metadata/name", json!("a")),
        ("/k8s/dump//api/v1/namespaces/a/", "/metadata/name", json!("a")),
    ] {
        assert_eq!(gateway.get(path)?.json()?.pointer(pointer), Some(&expected), "{path}");
    }
    let metrics = gateway.get("/metrics")?.body;
    assert!(metrics.contains(r#"{handler="/api/v1/{plural}",route="/api/v1",status="200"} 2"#), "{metrics}");
    Ok(())
}
