use std::fs;

use anyhow::Result;
use itertools::Itertools;
use lab::tools::{ToolSet, project_root};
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
    links.map(|(_, address)| address).filter(|address| !address.starts_with("data:")).collect()
}

#[test]
fn the_gateway_serves_the_page_and_answers_its_examples() -> Result<()> {
    let database = dated(&[("2024-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let gateway = reader(&database, &[])?;
    let page = gateway.get("/graphiql")?.success()?.body;
    assert!(assets(&page).contains(&"console/graphiql/main.js"), "{page}");
    for address in assets(&page).iter().filter(|address| !address.starts_with("https://")) {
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

/// The script fails unless the plain page's versions and hashes are those of the locked packages.
#[test]
fn the_vendored_assets_need_no_other_host_and_work_in_a_browser() -> Result<()> {
    let (tooling, vendor) = (prepare("xtask/graphiql", &["lint"])?, Scratch::new("graphiql")?);
    output_of(ToolSet::Node.command("node")?.arg(tooling.join("vendor.js")).arg(vendor.path()))?;

    let plain = fs::read_to_string(project_root().join("console/graphiql/index.html"))?;
    let vendored = fs::read_to_string(vendor.join("index.html"))?;
    assert!(!vendored.contains("//"), "{vendored}");
    for (original, copy) in assets(&plain).into_iter().zip_eq(assets(&vendored)) {
        match copy.strip_prefix("console/graphiql/vendor/") {
            Some(name) => assert!(original.ends_with(name) && vendor.join(name).is_file(), "{original}: {copy}"),
            None => assert_eq!(copy, original),
        }
    }

    let database = dated(&[("2024-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let gateway = reader(&database, &[])?;
    scenes::play("graphiql.test.js", &[("GATEWAY", &gateway.url()), ("VENDOR", &vendor.path())])
}
