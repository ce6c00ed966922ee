//! Kinds and fields that the binary does not know.

use anyhow::Result;
use lab::Scratch;
use serde_json::{Value, json};

use super::agent;
use crate::stage::objects::{named, object};
use crate::stage::{BINARY, HUB, POSTGRES, await_state, cluster, expect, import, items, mirror, reader};

const RACKS: &str = "racks.example.com";

fn rack_crd(fields: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let spec = json!({
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Rack", "plural": "racks", "singular": "rack", "shortNames": ["rk"]},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
    });
    object("CustomResourceDefinition", RACKS, json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec}))
}

fn rack(address: &str, spec: Value) -> Value {
    object("Rack", address, json!({"apiVersion": "example.com/v1", "spec": spec}))
}

#[test]
fn crds_come_grow_and_go_while_the_gateway_runs() -> Result<()> {
    let (hub, database) = (cluster("hub", &["Provider"])?, POSTGRES.new_database()?);
    let gateway = mirror(&hub, &database, &["--kind", RACKS])?;
    await_state(&gateway, "Agent", "NOT_INSTALLED")?;

    let mut agents = BINARY.crds()?.into_iter().find(|crd| crd["spec"]["names"]["kind"] == "Agent").expect("a CRD");
    let spec = &mut agents["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
    spec["properties"]["powerWatts"] = json!({"type": "integer"});
    hub.install_crds(&[agents, rack_crd(json!({"units": {"type": "integer"}, "hall": {"type": "string"}}))])?;
    let mut host = agent("a/host", "h");
    host["spec"]["powerWatts"] = 450.into();
    hub.create(&host)?;
    hub.create(&rack("a/r1", json!({"units": 42, "hall": "north"})))?;
    let query = "{ agents(where: {spec: {powerWatts: {gt: 400}}}) { totalCount } racks { nodes { spec { units } } } }";
    expect(&gateway, query, json!({"agents": {"totalCount": 1}, "racks": {"nodes": [{"spec": {"units": 42}}]}}))?;
    assert_eq!(gateway.get("/api/v1/rk")?.json()?["totalCount"], 1);

    // A published field stays, with its type.
    hub.install_crds(&[rack_crd(json!({"units": {"type": "string"}, "cooled": {"type": "boolean"}}))])?;
    lab::eventually(|| hub.apply(&rack("a/r1", json!({"units": "42U", "cooled": true}))))?;
    let query = r#"{ racks { nodes { spec { units hall cooled } raw(path: "spec.units") } } }"#;
    let node = json!({"spec": {"units": null, "hall": null, "cooled": true}, "raw": "42U"});
    expect(&gateway, query, json!({"racks": {"nodes": [node]}}))?;

    hub.remove_crd(RACKS)?;
    await_state(&gateway, "ExampleRack", "NOT_INSTALLED")?;
    let query = "{ racks { totalCount } ever: racks(includeDeleted: true) { totalCount } }";
    expect(&gateway, query, json!({"racks": {"totalCount": 0}, "ever": {"totalCount": 1}}))?;
    assert!(reader(&database, &[])?.get("/schema.graphql")?.body == gateway.get("/schema.graphql")?.body);
    Ok(())
}

#[test]
fn built_in_kinds_take_their_fields_from_the_source() -> Result<()> {
    let labels = json!({"app": "web"});
    let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": "web:1"}]}});
    let spec = json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": pod});
    HUB.create(&object("Deployment", "built-in/web", json!({"apiVersion": "apps/v1", "spec": spec})))?;
    HUB.create(&object("Node", "built-in", json!({"apiVersion": "v1", "spec": {"unschedulable": true}})))?;
    let gateway = mirror(&HUB, &POSTGRES.new_database()?, &["--kind", "deployments.apps", "--kind", "nodes"])?;
    let query = r#"{
        appsDeployments(namespace: "built-in", where: {spec: {template: {spec: {containers: {some: {image: {eq: "web:1"}}}}}}}) {
          nodes { kind spec { replicas strategy { rollingUpdate { maxSurge } } } } }
        coreNode(name: "built-in") { spec { unschedulable } } }"#;
    let deployment =
        json!({"kind": "Deployment", "spec": {"replicas": 2, "strategy": {"rollingUpdate": {"maxSurge": "25%"}}}});
    expect(
        &gateway,
        query,
        json!({"appsDeployments": {"nodes": [deployment]}, "coreNode": {"spec": {"unschedulable": true}}}),
    )
}

#[test]
fn declared_relations_and_indexes_cover_earlier_rows() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let crd = rack_crd(json!({"units": {"type": "integer"}, "hosts": {"type": "array", "items": {"type": "string"}}}));
    let earlier = [crd, agent("a/host", "h"), rack("a/r1", json!({"units": 42, "hosts": ["host", "gone"]}))];
    import(&database, "dump", &earlier, &["--kind", RACKS, "--at", "-2h"])?;
    import(
        &database,
        "dump",
        &[rack("a/r1", json!({"units": 48, "hosts": ["host"]})), rack("a/r2", json!({"units": 9}))],
        &[],
    )?;

    // A relation with a mistyped target is never published, so it can be corrected.
    let mistyped = json!({"agents": {"target": "Agnet", "by": [{"name": "spec.hosts[0]"}]}});
    let first =
        folder.write("first.yaml", json!({"kinds": [{"resource": RACKS, "relations": mistyped}]}).to_string())?;
    BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &first.to_string_lossy()])?;

    let hosts = json!({"target": "Agent", "many": true, "by": [{"name": "spec.hosts[*]"}], "reverse": {"name": "rack", "single": true}});
    let config = json!({"kinds": [{"resource": RACKS, "relations": {"agents": hosts}, "sorted": ["spec.units"]}]});
    let config = folder.write("fleetgraph.yaml", config.to_string())?;
    let gateway = lab::Gateway::start(&BINARY, &database.url(), &["--config", &config.to_string_lossy()])?;
    let query = r#"{
        racks(orderBy: {path: "spec.units"}) { nodes { metadata { name } agents { totalCount } } }
        agents(asOf: "-1h", where: {rack: {spec: {units: {eq: 42}}}}) { nodes { rack { metadata { name } } } } }"#;
    let racks = [("r2", 0), ("r1", 1)]
        .map(|(name, hosts)| json!({"metadata": {"name": name}, "agents": {"totalCount": hosts}}));
    expect(&gateway, query, json!({"racks": {"nodes": racks}, "agents": {"nodes": [{"rack": named("r1")}]}}))
}

#[test]
fn names_that_graphql_cannot_take_are_changed() -> Result<()> {
    let spec = json!({"id": "a", "2nd": "b", "a-b": "c", "a_b": "d"});
    let fields = ["id", "2nd", "a-b", "a_b"].into_iter().map(|key| (key, json!({"type": "string"})));
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &[rack("a/r1", spec), rack_crd(fields.collect())], &["--kind", RACKS])?;
    let query =
        r#"{ racks(orderBy: [{path: "spec.a-b"}, {path: "spec._2nd"}]) { nodes { spec { id_ _2nd a_b_ a_b } } } }"#;
    let spec = json!({"id_": "a", "_2nd": "b", "a_b_": "c", "a_b": "d"});
    assert_eq!(reader(&database, &[])?.query(query, json!({}))?, json!({"racks": {"nodes": [{"spec": spec}]}}));
    Ok(())
}

#[test]
fn an_old_crd_with_a_taken_plural_and_an_empty_object_is_served() -> Result<()> {
    const REPORTS: &str = "reports.example.com";
    let fields = |properties| json!({"type": "object", "properties": properties});
    let hollow = fields(json!({"managedFields": {"type": "string"}}));
    let schema = fields(json!({"spec": fields(json!({"title": {"type": "string"}, "hollow": hollow}))}));
    let spec = json!({
        "group": "example.com",
        "scope": "Namespaced",
        "version": "v1",
        "versions": [{"name": "v1", "served": true, "storage": true}],
        "names": {"kind": "Report", "plural": "reports", "singular": "report"},
        "validation": {"openAPIV3Schema": schema},
        "additionalPrinterColumns": [{"name": "Title", "type": "string", "JSONPath": ".spec.title"}],
    });
    let objects = [
        object(
            "CustomResourceDefinition",
            REPORTS,
            json!({"apiVersion": "apiextensions.k8s.io/v1beta1", "spec": spec}),
        ),
        object("Report", "a/r1", json!({"apiVersion": "example.com/v1", "spec": {"title": "Audit"}})),
    ];
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &objects, &["--kind", REPORTS])?;
    let gateway = reader(&database, &[])?;

    let kinds = gateway.get("/api/v1/kinds")?.json()?;
    let kind = items(&kinds["items"]).iter().find(|kind| kind["kind"] == "Report").expect("the kind is listed");
    assert_eq!(kind["plural"], REPORTS);
    let table = gateway.get(&format!("/api/v1/{REPORTS}?format=csv"))?.body;
    assert_eq!(table, "source,namespace,name,Title\r\ndump,a,r1,Audit\r\n");
    let query =
        format!("{{ list: {} {{ nodes {{ spec {{ title }} }} }} }}", kind["listField"].as_str().unwrap_or_default());
    assert_eq!(gateway.query(&query, json!({}))?["list"]["nodes"], json!([{"spec": {"title": "Audit"}}]));
    Ok(())
}
