//! Runs the examples on the demo's fleet.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::{Client, Database, Scratch, eventually};
use serde_json::{Value, json};

use super::page::Page;
use super::terminal::{Terminal, check_data};
use crate::stage::demo::DEMO;
use crate::stage::objects::object;
use crate::stage::{HUB, POSTGRES, await_state, items, mirror};

fn first_event(client: &Client, subscription: &str, variables: &Value) -> Result<Value> {
    let request = [("query", subscription), ("variables", &variables.to_string())];
    let path = format!("/graphql?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(request).finish());
    let mut lines = client.with_header("Accept", "text/event-stream").lines(&path)?.map_while(Result::ok);
    let data = lines.find_map(|line| line.strip_prefix("data:").map(String::from)).context("no event came")?;
    let mut event: Value = serde_json::from_str(&data)?;
    ensure!(event.get("errors").is_none(), "got {event}");
    Ok(event["data"].take())
}

fn run_graphql(document: &str) -> Result<()> {
    let variables = if document.contains("$cursor") { json!({"cursor": DEMO.cursor}) } else { json!({}) };
    check_data(&if document.starts_with("subscription") {
        first_event(&DEMO.gateway, document, &variables)?
    } else {
        DEMO.gateway.query(document, variables)?
    })
}

fn run_sql(statement: &str) -> Result<()> {
    ensure!(!DEMO.database.sql(statement)?.trim().is_empty(), "there are no rows");
    Ok(())
}

/// `database` is the one that the page's `fleetgraph` commands use.
fn run_page(name: &str, database: &Database) -> Result<()> {
    let page = Page::read(name)?;
    let terminal = Terminal { gateway: &DEMO.gateway, database, cursor: &DEMO.cursor };
    let outcomes = itertools::chain!(
        page.blocks("graphql").into_iter().map(|document| (document, run_graphql(document))),
        page.blocks("sql").into_iter().map(|statement| (statement, run_sql(statement))),
        page.commands().into_iter().map(|(command, shown)| (command, terminal.check(command, shown))),
    );
    let outcomes = outcomes.collect_vec();
    ensure!(!outcomes.is_empty(), "{name} has no examples");
    let failures =
        outcomes.into_iter().filter_map(|(example, outcome)| Some(format!("{example}\n{:#}", outcome.err()?)));
    let failures = failures.collect_vec();
    ensure!(failures.is_empty(), "in {name}:\n\n{}", failures.join("\n\n"));
    Ok(())
}

macro_rules! pages {
    ($($test:ident: $name:literal,)*) => {$(
        #[test]
        fn $test() -> Result<()> {
            run_page($name, &DEMO.database)
        }
    )*};
}

pages! {
    readme: "README.md",
    graphql: "docs/graphql.md",
    rest: "docs/rest.md",
    kubectl: "docs/kubectl.md",
    queries: "docs/queries.md",
    errors: "docs/errors.md",
    history: "docs/history.md",
    events: "docs/events.md",
    subscriptions: "docs/subscriptions.md",
    clusters: "docs/clusters.md",
    reports: "docs/reports.md",
    timelines: "docs/timelines.md",
    sql: "docs/sql.md",
    problems: "docs/problems.md",
    operations: "docs/operations.md",
}

#[test]
fn importing() -> Result<()> {
    run_page("docs/import.md", &POSTGRES.new_database()?)
}

#[test]
fn every_report_is_shown() -> Result<()> {
    let (page, listed) = (Page::read("docs/reports.md")?, DEMO.gateway.query("{ reports { name } }", json!({}))?);
    for name in items(&listed["reports"]).iter().filter_map(|report| report["name"].as_str()) {
        let route = format!("/reports/{name}");
        assert!(page.commands().iter().any(|(command, shown)| command.contains(&route) && !shown.is_empty()), "{name}");
    }
    Ok(())
}

#[test]
fn the_config_on_the_page_of_kinds_makes_its_query_work() -> Result<()> {
    let (page, folder, database) = (Page::read("docs/extending.md")?, Scratch::new("kinds")?, POSTGRES.new_database()?);
    let config = folder.write("fleetgraph.yaml", page.blocks("yaml")[0])?;
    let gateway = mirror(&HUB, &database, &["--config", &config.to_string_lossy()])?;
    HUB.request("POST", "/api/v1/nodes", Some(&json!({"metadata": {"name": "manual-node"}})))?;
    HUB.create(&object("Machine", "manual/worker", json!({"status": {"nodeRef": {"name": "manual-node"}}})))?;
    await_state(&gateway, "KubeNode", "LIVE")?;
    eventually(|| check_data(&gateway.query(page.blocks("graphql")[0], json!({}))?))
}
