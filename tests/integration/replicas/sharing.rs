//! Replicas share the work, and a client cannot tell them apart.

use anyhow::{Context, Result, ensure};
use lab::{Gateway, eventually};
use serde_json::json;

use crate::faults::scene::{EAST, Scene, WEST, metric, serve};
use crate::faults::things::{Kind, describe};
use crate::stage::{POSTGRES, reader};

#[test]
fn sources_spread_over_the_replicas_and_no_change_is_lost_on_the_way() -> Result<()> {
    let (east, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    let west = east.install_in(&WEST)?;
    let start = || serve(&database, &[EAST.kubeconfig(), WEST.kubeconfig()], &[&east], &[]);
    let leads = |gateway: &Gateway| metric(gateway, "fleetgraph_leading", &[]);
    let first = start()?;
    ["east", "west"].into_iter().try_for_each(|source| east.await_state(&first, source, "LIVE").map(drop))?;
    assert_eq!(leads(&first)?, 2.0);

    let (second, mut size) = (start()?, 0);
    eventually(|| {
        size += 1;
        east.put("e", size)?;
        west.put("w", size)?;
        ensure!([leads(&first)?, leads(&second)?] == [1.0, 1.0], "one replica has both sources");
        Ok(())
    })?;
    east.expect(&second, &[&format!("e={size}"), &format!("w={size}")])?;
    assert_eq!(east.changes(&second, &[])?["totalCount"], 2 * size);
    Ok(())
}

#[test]
fn replicas_serve_one_schema_and_honour_each_others_cursors() -> Result<()> {
    let Scene { gateway, widgets, database, source_link, .. } = &Scene::start(&EAST, &[])?;
    ["a", "b"].into_iter().try_for_each(|name| widgets.put(name, 1))?;
    widgets.expect(gateway, &["a=1", "b=1"])?;
    source_link.cut();
    // It has never seen the cluster, and was not told of the kind.
    let other = reader(database, &[])?;
    let schema = gateway.get("/schema.graphql")?.success()?.body;
    assert!(schema.contains("type ShopWidgetSpec") && other.get("/schema.graphql")?.body == schema);

    let page = "query($after: String) { widgets: shopWidgets(first: 1, after: $after) {
        nodes { id metadata { name } } pageInfo { endCursor } changeCursor
    } }";
    let first = gateway.query(page, json!({}))?["widgets"].take();
    let second = other.query(page, json!({"after": first["pageInfo"]["endCursor"]}))?;
    assert_eq!(second["widgets"]["nodes"][0]["metadata"]["name"], "b");
    let node = "query($id: ID!) { node(id: $id) { ... on ShopWidget { metadata { name } } } }";
    assert_eq!(other.query(node, json!({"id": first["nodes"][0]["id"]}))?["node"]["metadata"]["name"], "a");

    source_link.restore();
    widgets.put("a", 2)?;
    widgets.expect(gateway, &["a=2", "b=1"])?;
    let cursor = first["changeCursor"].as_str().context("no cursor")?;
    let line = other
        .lines(&format!("/api/v1/changes?watch=true&after={cursor}"))?
        .find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    assert_eq!(describe(&serde_json::from_str(&line.context("the stream has ended")??)?), "MODIFIED a=2");
    Ok(())
}
