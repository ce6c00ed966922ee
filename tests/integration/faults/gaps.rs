//! A change that has no true date lies in a gap, however it came by that.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lab::{Scratch, eventually};

use super::objects::create_nested;
use super::scene::{EAST, Scene};
use super::session::Session;

/// Longer than the delay that the gateway takes for ordinary.
const DELAY: Duration = Duration::from_secs(3);

fn is_in_gap(scene: &Scene, time: Timestamp) -> Result<bool> {
    Ok(scene.widgets.warnings(&scene.gateway, &[("asOf", &time.to_string())])?.contains("gap"))
}

#[test]
fn a_change_that_waited_for_the_database_is_in_a_gap() -> Result<()> {
    let scene = &Scene::start(&EAST, &[])?;
    let session = Session::holding(&scene.database, "LOCK fleetgraph.document IN EXCLUSIVE MODE")?;
    scene.widgets.put("a", 1)?;
    session.await_blocked("INSERT INTO document")?;
    scene.widgets.put("a", 2)?;
    let changed = Timestamp::now();
    sleep(DELAY);
    drop(session);
    scene.widgets.expect(&scene.gateway, &["a=2"])?;
    assert!(is_in_gap(scene, changed)?);
    Ok(())
}

#[test]
fn a_change_that_waited_for_a_paused_gateway_is_in_a_gap() -> Result<()> {
    let scene = &Scene::start(&EAST, &[])?;
    scene.gateway.pause()?;
    scene.widgets.put("a", 1)?;
    let changed = Timestamp::now();
    sleep(DELAY);
    scene.gateway.resume()?;
    scene.widgets.expect(&scene.gateway, &["a=1"])?;
    assert!(is_in_gap(scene, changed)?);
    Ok(())
}

#[test]
fn a_change_that_a_stalled_link_held_back_is_in_a_gap() -> Result<()> {
    let scene = &Scene::start(&EAST, &[])?;
    scene.source_link.stall();
    scene.widgets.put("a", 1)?;
    let changed = Timestamp::now();
    sleep(DELAY * 2);
    scene.source_link.restore();
    scene.widgets.expect(&scene.gateway, &["a=1"])?;
    assert!(is_in_gap(scene, changed)?);
    Ok(())
}

#[test]
fn what_a_reconcile_finds_may_date_from_the_list_before() -> Result<()> {
    let folder = Scratch::new("config")?;
    let config = format!("--config={}", folder.write("fleetgraph.yaml", "reconcileEvery: 10s")?.display());
    let scene = &Scene::start(&EAST, &[&config])?;
    scene.widgets.put("a", 1)?;
    scene.widgets.expect(&scene.gateway, &["a=1"])?;
    scene.database.sql("UPDATE fleetgraph.live SET digest = gen_random_uuid()")?;
    let wrong = Timestamp::now();
    // The watch goes on confirming the kind.
    for size in 1..=3 {
        sleep(DELAY / 3);
        scene.widgets.put("b", size)?;
    }
    eventually(|| {
        ensure!(is_in_gap(scene, wrong)?, "there is no gap");
        Ok(())
    })
}

#[test]
fn the_time_for_which_an_object_is_set_aside_is_a_gap() -> Result<()> {
    let scene = &Scene::start(&EAST, &[])?;
    create_nested(&scene.widgets, "abyss", 400)?;
    scene.widgets.await_error(&scene.gateway, "east", "LIVE", "shop/abyss")?;
    let during = Timestamp::now();
    assert!(is_in_gap(scene, during)?);
    scene.widgets.delete("abyss")?;
    eventually(|| {
        ensure!(!is_in_gap(scene, Timestamp::now())?, "the gap is still open");
        Ok(())
    })?;
    assert!(is_in_gap(scene, during)?);
    Ok(())
}
