//! Runs the examples on the demo's fleet, with fewer moments of its past.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};
use lab::fleet::{Detail, Fleet, KINDS, Kind};
use lab::simulation::Simulation;
use lab::{Client, Database, Gateway, Scratch, eventually};
use serde_json::{Value, json};

use super::page::Page;
use super::terminal::{Terminal, check_data};
use crate::stage::objects::object;
use crate::stage::{HUB, POSTGRES, await_state, import, items, mirror, reader};

const DAY: i64 = 24 * 60;
/// In minutes before now, as the ages below are.
const ROLLOUT: i64 = 5 * DAY;
const INCIDENT: i64 = 5 * 60;

struct Demo {
    gateway: Gateway,
    database: Database,
    /// That of the first change, so that a stream from it has something to send.
    cursor: String,
}

static DEMO: LazyLock<Demo> = LazyLock::new(|| demo().expect("the fleet is imported"));

fn demo() -> Result<Demo> {
    let (database, now) = (POSTGRES.new_database()?, Timestamp::now());
    let time_at = |age| (now - SignedDuration::from_mins(age)).to_string();
    let mut simulation = Simulation::new(1, 12, Detail::Rich, time_at(31 * DAY).parse()?);
    for age in [31 * DAY, 12 * DAY, ROLLOUT, ROLLOUT - 10, ROLLOUT - 15, 0] {
        let time = time_at(age);
        if age == 12 * DAY {
            // Enough for some VMs to be replaced.
            for days in (13..20).rev() {
                simulation.step(time_at(days * DAY).parse()?);
            }
        }
        if age == 0 {
            for moment in simulation.plan_incident(time_at(INCIDENT).parse()?) {
                simulation.follow_plans(moment);
                import_fleet(&database, simulation.fleet(), &moment.to_string())?;
            }
        }
        if age == ROLLOUT {
            simulation.step_with_rollout(time.parse()?);
        } else {
            simulation.step(time.parse()?);
        }
        import_fleet(&database, simulation.fleet(), &time)?;
    }
    let gateway = reader(&database, &[])?;
    let first = gateway.query("{ changes(first: 1) { nodes { cursor } } }", json!({}))?;
    let cursor = first["changes"]["nodes"][0]["cursor"].as_str().context("there is no change")?.into();
    Ok(Demo { gateway, database, cursor })
}

fn import_fleet(database: &Database, fleet: &Fleet, time: &str) -> Result<()> {
    let mut objects = KINDS.map(Kind::empty_list).to_vec();
    objects.extend(fleet.objects().map(|object| fleet.with_managed_fields(object)));
    import(database, "demo", &objects, &["--at", time, "--prune"]).map(drop)
}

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
