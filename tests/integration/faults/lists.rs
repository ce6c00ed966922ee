//! When a watch cannot resume, a list takes its place. These tests restart or compact a cluster of their own.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use lab::{Cluster, Scratch, User, eventually};

use super::scene::{Scene, metric, serve};
use super::session::Session;
use super::things::Kind;
use crate::stage::{POSTGRES, items};

#[test]
fn after_410_a_list_writes_only_what_differs_and_marks_the_gap() -> Result<()> {
    let cluster = Cluster::start("east")?;
    let Scene { gateway, widgets, source_link, .. } = &Scene::start(&cluster, &[])?;
    let mut history = vec!["ADDED changed=1", "ADDED gone=1", "ADDED reborn=1", "ADDED same=1"];
    ["changed", "gone", "reborn", "same"].into_iter().try_for_each(|name| widgets.put(name, 1))?;
    widgets.expect_history(gateway, &history)?;

    source_link.cut();
    widgets.put("changed", 2)?;
    let unseen = Timestamp::now().to_string();
    widgets.put("changed", 3)?;
    widgets.delete("gone")?;
    widgets.delete("reborn")?;
    widgets.put("reborn", 1)?;
    cluster.expire_resource_versions()?;
    source_link.restore();

    history.extend([
        "MODIFIED changed=3 (listed)",
        "DELETED reborn=1 (listed)",
        "ADDED reborn=1 (listed)",
        "DELETED gone=1 (listed)",
    ]);
    widgets.expect_history(gateway, &history)?;
    widgets.await_state(gateway, "east", "LIVE")?;
    let lives = widgets.list(gateway, &[("includeDeleted", "true"), ("fieldSelector", "metadata.name=reborn")])?;
    let [first, second] = items(&lives["items"]) else { panic!("not two lives: {lives}") };
    assert_ne!(first["metadata"]["uid"], second["metadata"]["uid"]);
    assert!(widgets.warnings(gateway, &[("asOf", &unseen)])?.contains("gap: ShopWidget in east"));
    assert_eq!(widgets.warnings(gateway, &[])?, "");

    // An empty list is as complete as any other.
    source_link.cut();
    ["changed", "reborn", "same"].into_iter().try_for_each(|name| widgets.delete(name))?;
    cluster.expire_resource_versions()?;
    source_link.restore();
    history.extend(["DELETED changed=3 (listed)", "DELETED reborn=1 (listed)", "DELETED same=1 (listed)"]);
    widgets.expect_history(gateway, &history)?;
    widgets.expect(gateway, &[])
}

#[test]
fn a_list_at_an_old_version_does_not_shorten_the_gap_after_it() -> Result<()> {
    let cluster = Cluster::start("east")?;
    let Scene { gateway, widgets, source_link, .. } = &Scene::start(&cluster, &[])?;
    widgets.put("a", 1)?;
    widgets.expect(gateway, &["a=1"])?;

    // etcd can still list the checkpoint's version, but the restarted server's cache cannot watch from it.
    source_link.cut();
    widgets.await_state(gateway, "east", "STALE")?;
    widgets.put("a", 2)?;
    let unseen = Timestamp::now().to_string();
    widgets.put("a", 3)?;
    cluster.stop_api_server()?;
    cluster.start_api_server()?;
    source_link.restore();

    widgets.expect_history(gateway, &["ADDED a=1", "MODIFIED a=3 (listed)"])?;
    widgets.await_state(gateway, "east", "LIVE")?;
    assert!(widgets.warnings(gateway, &[("asOf", &unseen)])?.contains("gap: ShopWidget in east"));
    Ok(())
}

#[test]
fn a_restored_etcd_wins_whatever_its_versions_say() -> Result<()> {
    let (cluster, folder) = (Cluster::start("east")?, Scratch::new("config")?);
    let scene = Scene::start(&cluster, &[])?;
    let Scene { gateway, widgets, .. } = &scene;
    widgets.put("a", 1)?;
    widgets.put("b", 1)?;
    let backup = cluster.snapshot_etcd()?;
    (2..=60).try_for_each(|size| widgets.put("a", size))?;
    widgets.delete("b")?;
    widgets.put("c", 1)?;
    widgets.expect(gateway, &["a=60", "c=1"])?;

    // The checkpoint is now in the cluster's future.
    cluster.restore_etcd(&backup)?;
    widgets.expect(gateway, &["a=1", "b=1"])?;
    widgets.delete("b")?;
    widgets.expect(gateway, &["a=1"])?;

    // This time the cluster has passed the checkpoint before anyone looks, so only reconciling can tell.
    gateway.terminate()?;
    cluster.restore_etcd(&backup)?;
    (2..=60).try_for_each(|size| widgets.put("a", size))?;
    let config = format!("--config={}", folder.write("fleetgraph.yaml", "reconcileEvery: 1s")?.display());
    let gateway = serve(&scene.database, &[cluster.kubeconfig()], &[widgets], &[&config])?;
    widgets.expect(&gateway, &["a=60", "b=1"])
}

#[test]
fn a_long_list_waits_for_the_database_and_outlasts_the_history_of_its_source() -> Result<()> {
    const COUNT: usize = 3500;
    let (cluster, database) = (Cluster::start("east")?, POSTGRES.new_database()?);
    let widgets = Kind::new("Widget").install_in(&cluster)?;
    cluster.prefill_in_bulk((0..COUNT).map(|index| widgets.stored(&format!("w{index:04}"), 1)))?;
    let pages = || metric(&cluster.as_user(User::Admin), "apiserver_request_total", &["\"widgets\"", "\"LIST\""]);
    let before = pages()?;
    crate::stage::BINARY.run(&["migrate", "--database-url", &database.url()])?;

    let session = Session::holding(&database, "LOCK fleetgraph.document IN EXCLUSIVE MODE")?;
    let gateway = serve(&database, &[cluster.kubeconfig()], &[&widgets], &[])?;
    session.await_blocked("INSERT INTO document")?;
    widgets.put("w0000", 2)?;
    widgets.put("w3499", 2)?;
    widgets.delete("w0001")?;
    widgets.delete("w3498")?;
    cluster.compact_etcd()?;
    thread::sleep(Duration::from_secs(2));
    assert!(pages()? - before <= 2.0, "it read more than one page ahead of the database");
    assert_ne!(widgets.status(&gateway, "east")?["state"], "LIVE");

    drop(session);
    widgets.await_state(&gateway, "east", "LIVE")?;
    eventually(|| {
        let count =
            |size| Ok::<_, anyhow::Error>(widgets.list(&gateway, &[("fieldSelector", size)])?["totalCount"].take());
        let counts = [count("spec.size=1")?, count("spec.size=2")?];
        ensure!(counts == [COUNT - 4, 2], "the counts are {counts:?}");
        Ok(())
    })
}
