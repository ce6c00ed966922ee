//! Sources and kinds that are no longer what the settings once said.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use lab::{Proxy, User, eventually_within};

use super::scene::{EAST, WEST, serve};
use super::things::Kind;
use crate::stage::POSTGRES;

#[test]
fn another_cluster_under_a_known_name_sweeps_nothing() -> Result<()> {
    let (widgets, link) = (Kind::new("Widget").install_in(&EAST)?, Proxy::start(EAST.port())?);
    widgets.install_in(&WEST)?.put("stranger", 1)?;
    widgets.put("a", 1)?;
    let kubeconfig = EAST.kubeconfig_for(&User::Mirror.token(), link.port())?;
    let gateway = serve(&POSTGRES.new_database()?, &[&kubeconfig], &[&widgets], &[])?;
    widgets.await_state(&gateway, "east", "LIVE")?;

    fs::write(&kubeconfig, fs::read_to_string(WEST.kubeconfig())?.replace("\"west\"", "\"east\""))?;
    link.cut();
    widgets.await_error(&gateway, "east", "STALE", "another cluster")?;
    widgets.expect_history(&gateway, &["ADDED a=1 (listed)"])?;

    let refusal = format!("{:#}", gateway.restart().expect_err("it started on another cluster"));
    assert!(refusal.contains("fleetgraph source rename east"), "{refusal}");
    Ok(())
}

#[test]
fn a_source_or_kind_that_leaves_the_settings_keeps_its_rows_and_is_not_live() -> Result<()> {
    let (widgets, gadgets) = (Kind::new("Widget").install_in(&EAST)?, Kind::new("Gadget").install_in(&EAST)?);
    widgets.install_in(&WEST)?.put("western", 1)?;
    gadgets.put("a", 1)?;
    let database = POSTGRES.new_database()?;
    let before = serve(&database, &[EAST.kubeconfig(), WEST.kubeconfig()], &[&widgets, &gadgets], &[])?;
    widgets.await_state(&before, "west", "LIVE")?;
    gadgets.await_state(&before, "east", "LIVE")?;
    before.terminate()?;

    let after = serve(&database, &[EAST.kubeconfig()], &[&widgets], &[])?;
    widgets.await_state(&after, "east", "LIVE")?;
    widgets.await_error(&after, "west", "STALE", "no gateway")?;
    eventually_within(Duration::from_secs(90), || {
        ensure!(gadgets.warnings(&after, &[])?.contains("ShopGadget in east is STALE"), "gadgets are served as live");
        Ok(())
    })?;
    widgets.expect(&after, &["western=1"])?;
    gadgets.expect(&after, &["a=1"])
}
