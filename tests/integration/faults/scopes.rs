//! Whether a kind is namespaced: known, guessed, corrected and changed.

use anyhow::{Result, ensure};
use lab::{Client, Database, eventually};
use serde_json::{Value, json};

use super::scene::{EAST, Scene, serve};
use super::things::Kind;
use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, items, reader};

fn core(kind: &str, address: &str) -> Value {
    object(kind, address, json!({"apiVersion": "v1"}))
}

fn addresses(gateway: &Client, plural: &str, source: &str) -> Result<Vec<String>> {
    let list = gateway.get_with(&format!("/api/v1/{plural}"), &[("source", source)])?.success()?.json()?;
    let address =
        |item: &Value| ["namespace", "name"].map(|key| item["metadata"][key].as_str().unwrap_or("")).join("/");
    Ok(items(&list["items"]).iter().map(address).collect())
}

fn without_namespace(mut object: Value) -> Value {
    object["metadata"].as_object_mut().unwrap().remove("namespace");
    object
}

/// Leaves the catalog as release 0.1.0 would after a wrong guess.
fn misguess(database: &Database, kind: &str, namespaced: bool) -> Result<String> {
    database.sql(&format!(
        "UPDATE fleetgraph.kind SET definition = jsonb_set(definition::jsonb, '{{resource,namespaced}}', '{namespaced}')
         WHERE definition #>> '{{resource,kind}}' = '{kind}'"
    ))
}

#[test]
fn kubernetes_own_kinds_need_no_guess() -> Result<()> {
    let (database, kinds) = (POSTGRES.new_database()?, ["--kind", "services,nodes,endpoints"]);
    import(&database, "dump", &[core("Service", "web"), json!({"apiVersion": "v1", "kind": "NodeList"})], &kinds)?;
    import(&database, "dump", &[core("Service", "a/web"), core("Node", "a/host"), core("Endpoints", "a/web")], &kinds)?;
    let gateway = reader(&database, &[])?;
    assert_eq!(addresses(&gateway, "services", "dump")?, ["a/web", "default/web"]);
    assert_eq!(addresses(&gateway, "nodes", "dump")?, ["/host"]);
    let typed = gateway.query("{ coreEndpointsList { nodes { subsets { ports { port } } } } }", json!({}))?;
    assert_eq!(typed["coreEndpointsList"]["nodes"], json!([{"subsets": null}]));
    Ok(())
}

#[test]
fn a_start_takes_the_namespace_off_nodes_that_were_given_one() -> Result<()> {
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &[core("Node", "host")], &["--kind", "nodes"])?;
    misguess(&database, "Node", true)?;
    database.sql(
        "UPDATE fleetgraph.revision SET namespace = 'default'; UPDATE fleetgraph.live SET namespace = 'default';
         UPDATE fleetgraph.document SET body = jsonb_set(body, '{metadata,namespace}', '\"default\"')",
    )?;
    let gateway = serve(&database, &[], &[], &[])?;
    assert_eq!(addresses(&gateway, "nodes", "dump")?, ["/host"]);
    gateway.get("/api/v1/nodes/host/history")?.success().map(drop)
}

#[test]
fn objects_with_namespaces_and_a_server_correct_a_guess() -> Result<()> {
    let (widgets, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    let (resource, bare) = (widgets.resource(), without_namespace(widgets.object("a", 1)));
    for source in ["git", "dump"] {
        import(&database, source, std::slice::from_ref(&bare), &["--kind", &resource])?;
    }
    let mut elsewhere = widgets.object("a", 2);
    elsewhere["metadata"]["namespace"] = "elsewhere".into();
    import(&database, "dump", &[widgets.object("a", 1), elsewhere.clone()], &[])?;
    widgets.put("a", 1)?;
    EAST.create(&elsewhere)?;
    let gateway = serve(&database, &[EAST.kubeconfig()], &[&widgets], &[])?;
    widgets.expect(&gateway, &["a=2", "a=1"])?;
    assert_eq!(addresses(&gateway, "widgets", "dump")?, ["elsewhere/a", "shop/a"]);
    assert_eq!(addresses(&gateway, "widgets", "git")?, ["/a"]);
    gateway.get("/api/v1/widgets/a?source=git")?.success().map(drop)
}

#[test]
fn a_crd_may_return_with_another_scope() -> Result<()> {
    let Scene { gateway, widgets, .. } = &Scene::start(&EAST, &[])?;
    widgets.put("a", 1)?;
    widgets.expect(gateway, &["a=1"])?;
    EAST.remove_crd(&widgets.resource())?;
    let mut crd = widgets.crd();
    crd["spec"]["scope"] = "Cluster".into();
    EAST.install_crds(&[crd])?;
    let path = format!("/apis/{}/v1/widgets", widgets.group);
    EAST.request("POST", &path, Some(&without_namespace(widgets.object("a", 2))))?;
    widgets.expect(gateway, &["a=2"])?;
    eventually(|| {
        let data = gateway.query(r#"{ shopWidget(name: "a") { spec { size } } }"#, json!({}))?;
        ensure!(data["shopWidget"]["spec"]["size"] == 2, "{data}");
        Ok(())
    })
}
