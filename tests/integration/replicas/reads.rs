//! `--read-database-url`.

use std::thread;

use anyhow::{Result, ensure};
use lab::{Postgres, eventually};
use serde_json::json;

use super::pgbouncer::PgBouncer;
use crate::faults::scene::{EAST, serve};
use crate::faults::things::Kind;
use crate::limits::unread::{AGENTS, EXPORT, bulky_fleet};
use crate::stage::{POSTGRES, import, reader};

#[test]
fn queries_go_to_a_streaming_replica_whose_lag_shows_as_staleness() -> Result<()> {
    let primary = Postgres::start()?;
    let (widgets, database) = (Kind::new("Widget").install_in(&EAST)?, primary.new_database()?);
    let standby = primary.replica()?;
    let copy = database.at_port(standby.port());
    let gateway = serve(&database, &[EAST.kubeconfig()], &[&widgets], &["--read-database-url", &copy.url()])?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    // A standby passes on no notification, so this gateway learns of changes only by looking.
    let remote = reader(&copy, &[])?;
    let (mut next, mut next_remote) = (widgets.subscribe(&gateway)?, widgets.subscribe(&remote)?);
    widgets.put("a", 1)?;
    assert_eq!([next()?, next_remote()?], ["ADDED a=1"; 2]);

    standby.superuser().sql("SELECT pg_wal_replay_pause()")?;
    widgets.await_state(&gateway, "east", "STALE")?;
    widgets.put("a", 2)?;
    assert_eq!(next()?, "MODIFIED a=2");
    widgets.expect(&gateway, &["a=1"])?;
    // `sources` looks for itself. Other replies learn of a lease that has run out within a second.
    eventually(|| {
        let warnings = widgets.warnings(&gateway, &[])?;
        ensure!(warnings.contains("ShopWidget in east is STALE"), "the warnings are `{warnings}`");
        Ok(())
    })?;
    let reply = gateway.graphql("{ widgets: shopWidgets { totalCount } }", json!({}))?;
    assert_eq!(reply["extensions"]["stale"][0]["state"], "STALE", "{reply}");

    standby.superuser().sql("SELECT pg_wal_replay_resume()")?;
    assert_eq!(next_remote()?, "MODIFIED a=2");
    widgets.expect(&gateway, &["a=2"])?;
    widgets.await_state(&gateway, "east", "LIVE").map(drop)
}

#[test]
fn a_slow_export_lets_the_replica_replay_and_still_shows_one_moment() -> Result<()> {
    let primary = Postgres::start()?;
    let (database, fleet) = (primary.new_database()?, bulky_fleet());
    import(&database, "dump", &fleet, &[])?;
    let standby = primary.replica()?;
    let copy = database.at_port(standby.port());
    let gateway = reader(&database, &["--read-database-url", &copy.url()])?;
    let mut export = gateway.with_header("Accept-Encoding", "identity").lines(EXPORT)?;
    export.next().transpose()?;

    eventually(|| {
        let held = copy
            .sql("SELECT count(*) FROM pg_stat_activity WHERE backend_xmin IS NOT NULL AND pid <> pg_backend_pid()")?;
        ensure!(held == "0", "{held} snapshots are held");
        Ok(())
    })?;
    // Replaying this vacuum would have to wait for any snapshot that still sees the deleted rows, and then end it.
    import(&database, "dump", &fleet[..1], &["--prune"])?;
    database.sql("VACUUM fleetgraph.live")?;
    standby.catch_up_with(&primary)?;
    assert_eq!(gateway.query("{ agents { totalCount } }", json!({}))?["agents"]["totalCount"], 1);

    assert_eq!(export.try_fold(1, |count, line| line.map(|_| count + 1))?, AGENTS);
    Ok(())
}

#[test]
fn reads_work_through_pgbouncer_in_transaction_mode() -> Result<()> {
    let (widgets, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    let pooler = PgBouncer::start(&database, POSTGRES.port())?;
    let pooled = database.at_port(pooler.port).url();
    let gateway = serve(&database, &[EAST.kubeconfig()], &[&widgets], &["--read-database-url", &pooled])?;
    widgets.await_state(&gateway, "east", "LIVE")?;
    widgets.put("a", 1)?;
    widgets.put("b", 2)?;
    widgets.expect(&gateway, &["a=1", "b=2"])?;

    // Clients side by side, so that the pooler opens several server connections and hands them round.
    let client = || {
        (0..5).try_for_each(|_| {
            ensure!(widgets.list(&gateway, &[])?["totalCount"] == 2);
            ensure!(widgets.list(&gateway, &[("fieldSelector", "spec.size>1")])?["totalCount"] == 1);
            ensure!(widgets.changes(&gateway, &[])?["totalCount"] == 2);
            widgets.status(&gateway, "east").map(drop)
        })
    };
    thread::scope(|scope| [(); 3].map(|()| scope.spawn(client)).map(|client| client.join().expect("no client panics")))
        .into_iter()
        .collect::<Result<()>>()?;

    // A name that is left on a server connection could stand for another client's statement. The connections take
    // turns, so this looks at each.
    for _ in 0..8 {
        let named = "SELECT count(*) FROM pg_prepared_statements";
        assert_eq!(database.at_port(pooler.port).sql(named)?, "0");
    }

    let warning = "--database-url leads through a connection pooler";
    assert!(!gateway.log().contains(warning));
    assert!(reader(&database.at_port(pooler.port), &[])?.log().contains(warning));

    drop(pooler);
    assert_eq!(gateway.get("/api/v1/widgets")?.status, 503, "the reads did not go through the pooler");
    Ok(())
}
