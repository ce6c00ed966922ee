//! A database that loses commits or runs out of space, and clocks that are wrong.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use jiff::Timestamp;
use lab::{Client, Clock, FaultyPostgres, Gateway, Postgres, eventually};
use serde_json::{Value, json};

use crate::faults::scene::{EAST, Scene};
use crate::faults::things::{Kind, Things, describe};
use crate::stage::{BINARY, items};

const DAY: Duration = Duration::from_hours(24);

fn change_cursor(widgets: &Kind, gateway: &Client) -> Result<String> {
    widgets.list(gateway, &[])?["changeCursor"].as_str().map(String::from).context("the list has no change cursor")
}

fn time(value: &Value) -> Result<Timestamp> {
    Ok(value.as_str().with_context(|| format!("{value} is no time"))?.parse()?)
}

fn cutoff(gateway: &Client) -> Result<Option<Timestamp>> {
    let data = gateway.query("{ historyCutoff }", json!({}))?;
    Ok(data["historyCutoff"].as_str().map(str::parse).transpose()?)
}

/// The sizes of the widgets at a time, in the order of their names.
fn sizes_at(widgets: &Kind, gateway: &Client, as_of: &str) -> Result<Vec<u64>> {
    let list = widgets.list(gateway, &[("asOf", as_of)])?;
    Ok(items(&list["items"]).iter().filter_map(|widget| widget["spec"]["size"].as_u64()).collect())
}

fn names_gap(widgets: &Kind, gateway: &Client, as_of: Timestamp) -> Result<bool> {
    Ok(widgets.warnings(gateway, &[("asOf", &format!("{as_of:.6}"))])?.contains("gap:"))
}

fn expect_sizes_a_second_ago(widgets: &Kind, gateway: &Client, expected: &[u64]) -> Result<()> {
    eventually(|| {
        let found = sizes_at(widgets, gateway, "-1s")?;
        ensure!(found == expected, "a second ago the sizes were {found:?}, not {expected:?}");
        Ok(())
    })
}

/// Sets the size of the only widget, and waits until the gateway shows it.
fn resize(widgets: &Things, gateway: &Client, size: u32) -> Result<()> {
    widgets.put("a", size)?;
    widgets.expect(gateway, &[&format!("a={size}")])
}

/// Takes a copy of the database, makes changes that the copy lacks, and goes back to it under a running gateway.
fn check_recovery_from_lost_commits<Saved>(
    save: impl FnOnce(&Postgres, &Scene) -> Result<Saved>,
    go_back: impl FnOnce(&Postgres, &Scene, Saved) -> Result<()>,
) -> Result<()> {
    let postgres = Postgres::start()?;
    let scene = &Scene::on(&EAST, &postgres, &[])?;
    let Scene { gateway, widgets, .. } = scene;
    widgets.put("doomed", 0)?;
    widgets.expect(gateway, &["doomed=0"])?;
    let kept_cursor = change_cursor(widgets, gateway)?;

    let saved = save(&postgres, scene)?;
    widgets.put("lost", 0)?;
    widgets.delete("doomed")?;
    widgets.expect(gateway, &["lost=0"])?;
    let lost_cursor = change_cursor(widgets, gateway)?;
    go_back(&postgres, scene, saved)?;

    // More changes than were lost, so that the log grows past the lost cursor's position.
    (1..=5).try_for_each(|size| widgets.put("later", size))?;
    widgets.expect(gateway, &["later=5", "lost=0"])?;
    widgets.await_state(gateway, "east", "LIVE")?;

    let reply = gateway.get_with("/api/v1/changes", &[("after", &lost_cursor)])?;
    assert!(reply.status == 410 && reply.body.contains("HISTORY_EXPIRED"), "{reply:?}");
    let changes = widgets.changes(gateway, &[("after", &kept_cursor)])?;
    let changes = items(&changes["items"]).iter().map(describe).collect_vec();
    for expected in ["ADDED lost=0", "DELETED doomed=0", "later=5"] {
        assert_eq!(changes.iter().filter(|change| change.contains(expected)).count(), 1, "{expected} in {changes:?}");
    }
    Ok(())
}

#[test]
fn after_a_failover_that_loses_commits_the_mirror_converges_and_only_lost_cursors_expire() -> Result<()> {
    check_recovery_from_lost_commits(
        |postgres, _| postgres.lagging_standby(),
        |postgres, _, standby| postgres.fail_over(standby),
    )
}

#[test]
fn after_a_backup_is_restored_the_mirror_converges_and_only_lost_cursors_expire() -> Result<()> {
    check_recovery_from_lost_commits(|postgres, _| postgres.back_up(), |postgres, _, backup| postgres.restore(backup))
}

#[test]
fn after_a_dump_is_restored_the_mirror_converges_and_only_lost_cursors_expire() -> Result<()> {
    check_recovery_from_lost_commits(
        |_, scene| scene.database.dump(),
        |postgres, scene, dump| {
            scene.database_link.cut();
            postgres.restore_dump(&scene.database, &dump)?;
            scene.database_link.restore();
            Ok(())
        },
    )
}

#[test]
fn a_gateway_whose_clock_is_60_days_ahead_prunes_nothing_and_knows_the_present() -> Result<()> {
    let started = Timestamp::now();
    let Scene { gateway, widgets, database, .. } = &Scene::start(&EAST, &[])?;
    (1..=2).try_for_each(|size| resize(widgets, gateway, size))?;
    gateway.terminate()?;

    let clock = Clock::new()?;
    clock.set_ahead(60 * DAY)?;
    let kubeconfig = format!("--kubeconfig={}", EAST.kubeconfig().display());
    let flags = [&kubeconfig, "--kind", &widgets.resource(), "--retention=30d"];
    let ahead = Gateway::start_with_clock(&BINARY, &clock, &database.url(), &flags)?;
    resize(widgets, &ahead, 3)?;
    // A gateway prunes when it starts. Nothing shows that it has decided not to, so it is given time.
    sleep(Duration::from_secs(3));

    let cutoff = cutoff(&ahead)?;
    assert!(cutoff.is_none_or(|cutoff| cutoff < started), "the cut-off is {cutoff:?}");
    widgets.expect_history(&ahead, &["ADDED a=1", "MODIFIED a=2", "MODIFIED a=3"])?;
    expect_sizes_a_second_ago(widgets, &ahead, &[3])?;
    eventually(|| {
        let warnings = widgets.warnings(&ahead, &[("asOf", "-1s")])?;
        ensure!(warnings.is_empty(), "a second ago is not a time that the mirror has seen: {warnings}");
        Ok(())
    })
}

#[test]
fn a_database_clock_that_is_a_day_ahead_for_a_while_leaves_true_dates_and_all_history() -> Result<()> {
    let (started, postgres) = (Timestamp::now(), FaultyPostgres::start()?);
    let Scene { gateway, widgets, .. } = &Scene::on(&EAST, &postgres, &["--retention=1h"])?;
    (1..=2).try_for_each(|size| resize(widgets, gateway, size))?;

    postgres.clock.set_ahead(DAY)?;
    let mut sizes_in_episode = Vec::new();
    for size in 3..=5 {
        if size == 5 {
            // A gateway prunes when it starts.
            gateway.terminate()?;
            gateway.restart()?;
        }
        resize(widgets, gateway, size)?;
        sleep(Duration::from_secs(1));
        sizes_in_episode.push((Timestamp::now(), u64::from(size)));
        sleep(Duration::from_secs(1));
    }
    postgres.clock.set_true()?;

    let sent = Timestamp::now();
    resize(widgets, gateway, 6)?;
    let seen = Timestamp::now();
    let cutoff = cutoff(gateway)?;
    assert!(cutoff.is_none_or(|cutoff| cutoff < started), "the cut-off is {cutoff:?}");
    let changes = widgets.changes(gateway, &[])?;
    let changes = items(&changes["items"]);
    assert_eq!(changes.iter().map(|change| change["object"]["spec"]["size"].clone()).collect_vec(), [1, 2, 3, 4, 5, 6]);
    let dated = time(&changes[5]["observedAt"])?;
    assert!((sent..=seen).contains(&dated), "a change between {sent} and {seen} is dated {dated}");

    expect_sizes_a_second_ago(widgets, gateway, &[6])?;
    gateway.restart()?;
    assert_eq!(sizes_at(widgets, gateway, "-1s")?, [6]);
    for (time, size) in sizes_in_episode {
        let found = sizes_at(widgets, gateway, &format!("{time:.6}"))?;
        assert!(found == [size] || names_gap(widgets, gateway, time)?, "at {time} it has {found:?}, not {size}");
    }
    Ok(())
}

#[test]
fn a_full_disk_is_named_everywhere_and_leaves_a_gap() -> Result<()> {
    let postgres = FaultyPostgres::start()?;
    let Scene { gateway, widgets, database, .. } = &Scene::on(&EAST, &postgres, &[])?;
    resize(widgets, gateway, 0)?;
    let doctor = || BINARY.command().args(["doctor", "--database-url", &database.url()]).output();
    assert!(doctor()?.status.success());

    postgres.disk.fill()?;
    // More revisions than the free space in the tables' pages holds.
    (1..=200).try_for_each(|size| widgets.put("a", size))?;
    eventually(|| {
        ensure!(postgres.process().log().contains("No space left on device"), "no write has failed");
        Ok(())
    })?;
    let while_full = Timestamp::now();
    eventually(|| {
        let status = widgets.status(gateway, "east")?;
        let names_disk = status["error"].as_str().is_some_and(|error| error.contains("disk"));
        ensure!(status["state"] != "LIVE" && names_disk, "the status is {status}");
        ensure!(gateway.log().contains("disk"), "the log does not name the disk:\n{}", gateway.log());
        Ok(())
    })?;
    let diagnosis = doctor()?;
    let report = String::from_utf8(diagnosis.stdout)?;
    let names_disk = report.lines().any(|line| line.starts_with("FAIL") && line.contains("disk"));
    assert!(!diagnosis.status.success() && names_disk, "{report}");

    postgres.disk.free()?;
    widgets.expect(gateway, &["a=200"])?;
    assert_eq!(widgets.await_state(gateway, "east", "LIVE")?["error"], Value::Null);
    assert!(names_gap(widgets, gateway, while_full)?, "{while_full} is in no gap");
    assert!(doctor()?.status.success());
    Ok(())
}
