//! One replica mirrors a source, and another takes its place without losing or repeating a change.

use anyhow::{Result, ensure};
use lab::{Gateway, eventually};

use crate::faults::scene::{EAST, Scene};
use crate::faults::session::Session;

const HISTORY: [&str; 4] = ["ADDED a=1", "MODIFIED a=2", "MODIFIED a=3", "DELETED a=3"];

/// A leader that has written the first change, and a replica that stands by.
fn pair() -> Result<(Scene<'static>, Gateway)> {
    let scene = Scene::start(&EAST, &[])?;
    let standby = scene.replica()?;
    scene.widgets.put("a", 1)?;
    scene.widgets.expect(&standby, &["a=1"])?;
    Ok((scene, standby))
}

/// Makes the other changes, and waits until the standby has mirrored them.
fn carry_on(Scene { widgets, .. }: &Scene, standby: &Gateway) -> Result<()> {
    widgets.put("a", 2)?;
    widgets.put("a", 3)?;
    widgets.delete("a")?;
    widgets.expect_history(standby, &HISTORY)?;
    widgets.await_state(standby, "east", "LIVE").map(drop)
}

/// Waits until the old leader has noticed, and checks that it has written nothing in the meantime.
fn assert_deposed(Scene { gateway, widgets, .. }: &Scene) -> Result<()> {
    eventually(|| {
        ensure!(gateway.log().contains("no longer mirroring"), "it still thinks that it leads");
        Ok(())
    })?;
    widgets.put("b", 1)?;
    widgets.expect_history(gateway, &[&HISTORY[..], &["ADDED b=1"]].concat())?;
    widgets.expect(gateway, &["b=1"])
}

#[test]
fn from_a_replica_that_died() -> Result<()> {
    let (scene, standby) = pair()?;
    let mut next = scene.widgets.subscribe(&standby)?;
    scene.gateway.kill()?;
    carry_on(&scene, &standby)?;
    assert_eq!([next()?, next()?, next()?], HISTORY[1..]);
    Ok(())
}

#[test]
fn from_a_replica_that_hangs() -> Result<()> {
    let (scene, standby) = pair()?;
    scene.gateway.pause()?;
    carry_on(&scene, &standby)?;
    scene.gateway.resume()?;
    assert_deposed(&scene)
}

#[test]
fn from_a_replica_that_still_watches_but_has_lost_the_database() -> Result<()> {
    let (scene, standby) = pair()?;
    scene.database_link.stall();
    carry_on(&scene, &standby)?;
    scene.database_link.restore();
    assert_deposed(&scene)
}

#[test]
fn from_a_replica_that_got_sigterm_with_no_lease_to_wait_for() -> Result<()> {
    let (scene, standby) = pair()?;
    let leader = scene.database.sql("SELECT holder FROM fleetgraph.source")?;
    assert!(scene.gateway.terminate()?.success());
    assert_eq!(scene.database.sql(&format!("SELECT count(*) FROM fleetgraph.source WHERE holder = '{leader}'"))?, "0");
    carry_on(&scene, &standby)
}

#[test]
fn a_leader_that_is_held_between_checking_its_lease_and_committing_writes_nothing() -> Result<()> {
    let (scene, standby) = pair()?;
    // Moving the head is a write's last statement.
    let session = Session::holding(&scene.database, "SELECT FROM fleetgraph.head FOR UPDATE")?;
    scene.widgets.put("a", 2)?;
    session.await_blocked("INSERT INTO log")?;
    scene.gateway.pause()?;
    drop(session);

    carry_on(&scene, &standby)?;
    scene.gateway.resume()?;
    assert_deposed(&scene)?;
    assert_eq!(crate::faults::scene::metric(&scene.gateway, "fleetgraph_revisions_total", &[])?, 1.0);
    Ok(())
}
