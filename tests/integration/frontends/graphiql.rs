use anyhow::Result;
use itertools::Itertools;
use lab::tools::ToolSet;
use lab::{Scratch, output_of};
use serde_json::json;

use super::prepare;
use crate::console::scenes;
use crate::stage::objects::object;
use crate::stage::{dated, reader};

/// The addresses of a page's scripts and style sheets.
fn assets(page: &str) -> Vec<&str> {
    let attributes = page.split('"').tuples();
    let links = attributes.filter(|(name, _)| name.ends_with(" src=") || name.ends_with(" href="));
    links.map(|(_, address)| address).collect()
}

#[test]
fn the_gateway_serves_the_page_and_answers_its_examples() -> Result<()> {
    let database = dated(&[("2024-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let gateway = reader(&database, &[])?;
    let page = gateway.get("/graphiql")?.success()?.body;
    assert!(assets(&page).iter().any(|address| address.ends_with("/main.js")), "{page}");
    for address in assets(&page) {
        gateway.get(&format!("/{address}"))?.success()?;
    }

    // Each request carries the whole document, so the subscriptions in it are validated too.
    let examples = gateway.get("/console/graphiql/examples.graphql")?.success()?.body;
    let queries =
        examples.lines().filter_map(|line| line.strip_prefix("query ")?.split([' ', '(']).next()).collect_vec();
    assert!(!queries.is_empty());
    for name in queries {
        let request = json!({"query": examples, "operationName": name});
        let reply = gateway.send("POST", "/graphql", Some(&request))?.json()?;
        assert!(reply["data"].is_object() && reply["errors"].is_null(), "{name}: {reply}");
    }
    Ok(())
}

#[test]
fn both_editors_work_in_a_browser_with_no_other_host() -> Result<()> {
    let (tooling, vendor) = (prepare("xtask/graphiql", &["lint"])?, Scratch::new("graphiql")?);
    output_of(ToolSet::Node.command("node")?.arg(tooling.join("vendor.js")).arg(vendor.path()))?;
    let database = dated(&[("2024-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let gateway = reader(&database, &[])?;
    scenes::play(&["graphiql.test.js"], &[("GATEWAY", &gateway.url()), ("VENDOR", &vendor.path())])
}
