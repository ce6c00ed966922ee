//! A database that crashes, hangs, or commits in another order than it began.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Gateway, Postgres, Proxy, eventually};
use serde_json::json;

use super::scene::{EAST, Scene, WEST, metric, serve};
use super::session::Session;
use super::things::{Kind, describe};
use crate::stage::{POSTGRES, error_code, items, reader};

fn assert_unavailable(gateway: &Gateway) -> Result<()> {
    assert_eq!(error_code(&gateway.graphql("{ agents { totalCount } }", json!({}))?), "UNAVAILABLE");
    eventually(|| {
        ensure!(gateway.get("/readyz")?.status == 503, "it is still ready");
        Ok(())
    })?;
    assert_eq!((gateway.get("/api/v1/widgets")?.status, gateway.get("/healthz")?.status), (503, 200));
    assert_eq!(metric(gateway, "fleetgraph_database_up", &[])?, 0.0);
    Ok(())
}

#[test]
fn the_watch_waits_for_a_database_that_crashes_or_hangs_and_drops_nothing() -> Result<()> {
    let postgres = Postgres::start()?;
    let Scene { gateway, widgets, database_link, .. } = &Scene::on(&EAST, &postgres, &[])?;
    let mut next = widgets.subscribe(gateway)?;
    widgets.put("a", 0)?;
    assert_eq!(next()?, "ADDED a=0");

    // More events than the gateway queues.
    postgres.crash()?;
    (1..=200).try_for_each(|size| widgets.put("a", size))?;
    assert_unavailable(gateway)?;
    postgres.restart()?;
    for size in 1..=200 {
        assert_eq!(next()?, format!("MODIFIED a={size}"));
    }

    database_link.stall();
    widgets.put("a", 201)?;
    widgets.delete("a")?;
    assert_unavailable(gateway)?;
    database_link.restore();
    assert_eq!([next()?, next()?], ["MODIFIED a=201", "DELETED a=201"]);
    gateway.wait_until_ready()
}

#[test]
fn a_subscriber_gets_what_was_announced_while_its_gateway_was_not_listening() -> Result<()> {
    let Scene { gateway, widgets, database, .. } = &Scene::start(&EAST, &[])?;
    let link = Proxy::start(POSTGRES.port())?;
    let reader = reader(&database.at_port(link.port()), &[])?;
    let mut next = widgets.subscribe(&reader)?;

    link.cut();
    widgets.put("a", 1)?;
    widgets.put("a", 2)?;
    widgets.expect(gateway, &["a=2"])?;
    link.restore();
    assert_eq!([next()?, next()?], ["ADDED a=1", "MODIFIED a=2"]);
    Ok(())
}

#[test]
fn a_cursor_skips_neither_a_late_commit_nor_the_rest_of_a_transaction() -> Result<()> {
    let (east, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    let west = east.install_in(&WEST)?;
    ["a", "b"].into_iter().try_for_each(|name| east.put(name, 1))?;
    let gateway = serve(&database, &[EAST.kubeconfig(), WEST.kubeconfig()], &[&east], &[])?;
    ["east", "west"].into_iter().try_for_each(|source| east.await_state(&gateway, source, "LIVE").map(drop))?;
    let mut cursor = None::<String>;
    let mut next = || {
        eventually(|| {
            let parameters = [("limit", "1")].into_iter().chain(cursor.as_deref().map(|after| ("continue", after)));
            let page = east.changes(&gateway, &parameters.collect_vec())?;
            let [change] = items(&page["items"]) else { anyhow::bail!("no change follows: {page}") };
            cursor = change["cursor"].as_str().map(String::from);
            Ok(describe(change))
        })
    };
    assert_eq!([next()?, next()?], ["ADDED a=1 (listed)", "ADDED b=1 (listed)"]);

    // The write to `a` gets its revision, and then waits to replace the current row.
    let session = Session::holding(&database, "SELECT FROM fleetgraph.live WHERE name = 'a' FOR UPDATE")?;
    east.put("a", 2)?;
    session.await_blocked("INSERT INTO live")?;
    west.put("early", 1)?;
    assert_eq!(next()?, "ADDED early=1");
    drop(session);
    assert_eq!(next()?, "MODIFIED a=2");
    Ok(())
}

#[test]
fn filters_are_planned_for_their_values_and_leave_no_prepared_statement() -> Result<()> {
    let postgres = Postgres::start_with(&["log_statement=all"])?;
    let Scene { gateway, widgets, .. } = &Scene::on(&EAST, &postgres, &[])?;
    for terms in 1..=12 {
        let selector = (0..terms).map(|term| format!("label{term}=skewed")).join(",");
        widgets.list(gateway, &[("labelSelector", &selector), ("asOf", "now")])?;
    }
    let log = postgres.process().log();
    let filtered = log.split("LOG:  ").filter(|entry| entry.contains("skewed")).collect_vec();
    assert!(filtered.len() >= 12, "the log has {} of the statements", filtered.len());
    assert_eq!(filtered.iter().find(|entry| !entry.starts_with("execute <unnamed>")), None);
    Ok(())
}
