//! Kubernetes quantities are compared by amount, and shown as stored.

use anyhow::Result;
use itertools::Itertools;
use lab::Client;
use serde_json::{Value, json};

use crate::history::series::{ARCHIVE, pick, record};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, items, reader};

fn record_clusters(source: &str) -> Result<()> {
    let clusters = [
        ("big", json!({"cpu": "128", "memory": "1Ti"})),
        ("blank", json!({})),
        ("medium", json!({"cpu": "16", "memory": "65536Mi"})),
        ("odd", json!({"cpu": "lots", "memory": "1e999"})),
        ("small", json!({"cpu": 8, "memory": "8Gi"})),
        ("tiny", json!({"cpu": "500m", "memory": "900M"})),
        ("twin", json!({"cpu": "16000m", "memory": "64Gi"})),
    ];
    let cluster = |(name, capacity)| object("ManagedCluster", name, json!({"status": {"capacity": capacity}}));
    record(source, &[(0, clusters.map(cluster).into())])
}

/// The names in a list, read one to a page.
fn names(gateway: &Client, plural: &str, parameters: &[(&str, &str)]) -> Result<String> {
    let (mut names, mut token) = (Vec::new(), String::new());
    loop {
        let parameters = [parameters, &[("limit", "1"), ("continue", &token)]].concat();
        let page = gateway.get_with(&format!("/api/v1/{plural}"), &parameters)?.success()?.json()?;
        names.extend(
            items(&page["items"]).iter().filter_map(|item| item["metadata"]["name"].as_str()).map(String::from),
        );
        let Some(next) = page["continue"].as_str() else { return Ok(names.join(" ")) };
        token = next.into();
    }
}

#[test]
fn quantities_are_filtered_by_amount() -> Result<()> {
    record_clusters("amounts")?;
    for (selector, expected) in [
        ("status.capacity.cpu>=16", "big medium twin"),
        ("status.capacity.cpu<1", "tiny"),
        ("status.capacity.cpu=16", "medium twin"),
        ("status.capacity.cpu=0.5", "tiny"),
        ("status.capacity.cpu!=16", "big blank odd small tiny"),
        ("status.capacity.cpu=lots", "odd"),
        ("status.capacity.memory=64Gi", "medium twin"),
        ("status.capacity.memory>1Gi,status.capacity.memory<1Ti", "medium small twin"),
    ] {
        let found = names(&ARCHIVE, "managedclusters", &[("source", "amounts"), ("fieldSelector", selector)])?;
        assert_eq!(found, expected, "{selector}");
    }
    let query = r#"query($where: ManagedClusterFilter) {
        managedClusters(source: "amounts", where: $where) { nodes { metadata { name } } } }"#;
    for (key, test, expected) in [
        ("memory", json!({"gte": "64Gi"}), json!([["big"], ["medium"], ["twin"]])),
        ("cpu", json!({"in": ["8000m", 128, "lots"]}), json!([["big"], ["odd"], ["small"]])),
    ] {
        let filter = json!({"status": {"capacity": {"some": {"key": {"eq": key}, "value": test}}}});
        let data = ARCHIVE.query(query, json!({"where": filter}))?;
        assert_eq!(pick(&data["managedClusters"]["nodes"], "metadata.name"), expected, "{filter}");
    }
    Ok(())
}

#[test]
fn quantities_are_ordered_by_amount_across_pages() -> Result<()> {
    record_clusters("ordered-amounts")?;
    let sorted = |order| names(&ARCHIVE, "managedclusters", &[("source", "ordered-amounts"), ("sort", order)]);
    for order in ["status.capacity.cpu", "status.capacity.memory"] {
        assert_eq!(sorted(order)?, "tiny small medium twin big odd blank", "{order}");
    }
    let descending = sorted("-status.capacity.cpu,metadata.name")?;
    let amounts = descending.split(' ').filter(|name| !["odd", "blank"].contains(name)).join(" ");
    assert_eq!((amounts.as_str(), descending.split(' ').count()), ("big medium twin small tiny", 7));
    Ok(())
}

#[test]
fn totals_are_in_the_base_unit_and_extremes_as_stored() -> Result<()> {
    record_clusters("summed-amounts")?;
    let query = r#"query($path: String!) { managedClusters(source: "summed-amounts") {
        groups { count sum(path: $path) avg(path: $path) min(path: $path) max(path: $path) } } }"#;
    let memory = ((1024 + 64 + 8 + 64_i64) << 30) + 900_000_000;
    for (path, expected) in [
        ("status.capacity.cpu", json!([[7, 168.5, 33.7, "500m", "128"]])),
        ("status.capacity.memory", json!([[7, memory, memory / 5, "900M", "1Ti"]])),
    ] {
        let data = ARCHIVE.query(query, json!({"path": path}))?;
        assert_eq!(pick(&data["managedClusters"]["groups"], "count sum avg min max"), expected, "{path}");
    }
    Ok(())
}

#[test]
fn a_kind_without_a_schema_has_quantities_where_kubernetes_keeps_them() -> Result<()> {
    let node = |(name, cpu): (&str, Value)| {
        let status = json!({"capacity": {"cpu": cpu}, "nodeInfo": {"bootID": cpu.to_string().replace('"', "")}});
        object("Node", name, json!({"apiVersion": "v1", "status": status}))
    };
    let nodes = [("big", json!("128")), ("odd", json!([1])), ("small", json!("8")), ("tiny", json!("500m"))].map(node);
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &nodes, &["--kind", "nodes"])?;
    let gateway = reader(&database, &[])?;
    assert_eq!(names(&gateway, "nodes", &[("sort", "status.capacity.cpu")])?, "tiny small big odd");
    assert_eq!(names(&gateway, "nodes", &[("fieldSelector", "status.capacity.cpu>=8")])?, "big small");
    assert_eq!(names(&gateway, "nodes", &[("fieldSelector", "status.nodeInfo.bootID=8000m")])?, "", "it is only text");
    let groups = gateway.get("/api/v1/nodes/-/groups?sum=status.capacity.cpu&max=status.capacity.cpu")?.json()?;
    assert_eq!(pick(&groups["items"], "sum max"), json!([[136.5, "128"]]));
    Ok(())
}
