//! Replies that the real API server gives only by accident.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use lab::Gateway;
use serde_json::{Value, json};

use super::scene::serve;
use super::scripted::Scripted;
use super::things::Kind;
use crate::stage::POSTGRES;

const LISTED: [&str; 2] = ["ADDED a=1 (listed)", "ADDED b=1 (listed)"];

/// A gateway that has listed `a` and `b` at version 10, and is about to watch.
fn listed(flags: &[&str]) -> Result<(Scripted, Kind, Gateway)> {
    let widgets = Kind::new("Widget");
    let source = Scripted::start(&widgets)?;
    let gateway = serve(&POSTGRES.new_database()?, &[&source.kubeconfig], &[&widgets], flags)?;
    source.next_list()?.page(&[widgets.stored("a", 1), widgets.stored("b", 1)], 10, "")?;
    Ok((source, widgets, gateway))
}

fn status(code: u16, message: &str) -> Value {
    json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": code, "message": message})
}

fn event(event_type: &str, mut object: Value, version: u32) -> Value {
    object["metadata"]["resourceVersion"] = version.to_string().into();
    json!({"type": event_type, "object": object})
}

#[test]
fn a_busy_server_gets_the_time_that_it_asks_for() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    let (watch, refused) = (source.next_watch()?, Instant::now());
    // Printed on several lines, as the server does for some clients.
    watch.answer(429, "Retry-After: 3\r\n", &format!("{:#}", status(429, "storage is (re)initializing")))?;
    widgets.await_error(&gateway, "scripted", "STALE", "storage is (re)initializing")?;

    let watch = source.next_watch()?;
    assert!(watch.arrived - refused >= Duration::from_secs(3));
    let _open = watch.stream(&[event("MODIFIED", widgets.stored("a", 2), 11)])?;
    widgets.expect_history(&gateway, &[LISTED[0], LISTED[1], "MODIFIED a=2"])
}

#[test]
fn watches_that_close_at_once_are_tried_ever_more_slowly() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    let mut watch = source.next_watch()?;
    for least in [100, 200, 400, 800] {
        let closed = Instant::now();
        watch.answer(200, "", "")?;
        watch = source.next_watch()?;
        assert!(watch.arrived - closed >= Duration::from_millis(least), "it came back before {least} ms");
    }
    widgets.await_error(&gateway, "scripted", "STALE", "closed at once").map(drop)
}

#[test]
fn gone_in_any_form_leads_to_a_list() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    let gone = status(410, "too old resource version");
    let in_stream = format!("{:#}\n", json!({"type": "ERROR", "object": gone}));
    for (size, code, body) in [(2, 410, gone.to_string()), (3, 200, in_stream)] {
        source.next_watch()?.answer(code, "", &body)?;
        source.next_list()?.page(&[widgets.stored("a", size), widgets.stored("b", 1)], 10 * size, "")?;
    }
    widgets.expect_history(&gateway, &[LISTED[0], LISTED[1], "MODIFIED a=2 (listed)", "MODIFIED a=3 (listed)"])
}

#[test]
fn an_event_that_arrives_late_does_not_vouch_for_the_time_that_it_was_under_way() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    let watch = source.next_watch()?.stream(&[event("MODIFIED", widgets.stored("a", 2), 11)])?;
    widgets.expect(&gateway, &["a=2", "b=1"])?;
    // Sizes 3 and 4 are written now. The network holds the first back, and loses the second.
    thread::sleep(Duration::from_secs(1));
    let unseen = Timestamp::now().to_string();
    thread::sleep(Duration::from_secs(4));
    drop(watch.send(&[event("MODIFIED", widgets.stored("a", 3), 12), event("ERROR", status(410, "too old"), 0)])?);

    source.next_list()?.page(&[widgets.stored("a", 5), widgets.stored("b", 1)], 20, "")?;
    widgets.expect(&gateway, &["a=5", "b=1"])?;
    widgets.await_state(&gateway, "scripted", "LIVE")?;
    let warnings = widgets.warnings(&gateway, &[("asOf", &unseen)])?;
    assert!(warnings.contains("gap: ShopWidget in scripted"), "no gap covers {unseen}");
    Ok(())
}

#[test]
fn an_incomplete_list_sweeps_nothing() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    source.next_watch()?.answer(410, "", "")?;
    let mut list = source.next_list()?;
    for (code, body) in [
        (410, status(410, "the continue parameter is too old").to_string()),
        (500, status(500, "etcd is down").to_string()),
        (200, r#"{"metadata": {"resourceVersion": "20"}, "items": ["#.into()),
        (200, status(200, "this is no list").to_string()),
    ] {
        list.page(&[widgets.stored("a", 1)], 20, "two")?;
        let second = source.next_list()?;
        assert!(second.head.contains("continue=two"), "{}", second.head);
        second.answer(code, "", &body)?;
        list = source.next_list()?;
        assert!(!list.head.contains("continue="), "{}", list.head);
        assert_ne!(widgets.status(&gateway, "scripted")?["state"], "LIVE");
        widgets.expect_history(&gateway, &LISTED)?;
    }
    list.page(&[widgets.stored("a", 1)], 20, "")?;
    widgets.expect_history(&gateway, &[LISTED[0], LISTED[1], "DELETED b=1 (listed)"])
}

#[test]
fn a_watch_runs_beside_a_slow_list_and_its_newer_states_win() -> Result<()> {
    let (source, widgets, gateway) = listed(&[])?;
    source.next_watch()?.answer(410, "", "")?;
    source.next_list()?.page(&[widgets.stored("a", 1)], 20, "two")?;
    let watch = source.next_watch()?;
    assert!(watch.has_parameter("resourceversion=20"), "{}", watch.head);
    let _open =
        watch.stream(&[event("DELETED", widgets.stored("b", 1), 21), event("MODIFIED", widgets.stored("c", 2), 22)])?;
    widgets.expect(&gateway, &["a=1", "c=2"])?;

    source.next_list()?.page(&[widgets.stored("b", 1), widgets.stored("c", 1)], 20, "")?;
    assert!(source.next_watch()?.has_parameter("resourceversion=22"));
    widgets.expect(&gateway, &["a=1", "c=2"])
}

#[test]
fn watches_ask_for_bookmarks_and_no_compression_and_resume_from_a_bookmark() -> Result<()> {
    let (source, _, gateway) = listed(&[])?;
    let watch = source.next_watch()?;
    for part in ["accept-encoding: identity", "allowwatchbookmarks=true", "timeoutseconds="] {
        assert!(watch.head.contains(part), "{} lacks {part}", watch.head);
    }
    assert!(watch.has_parameter("resourceversion=10"), "{}", watch.head);
    drop(watch.stream(&[event("BOOKMARK", json!({}), 77)])?);
    let _unanswered = source.next_watch()?;

    gateway.terminate()?;
    gateway.restart()?;
    assert!(source.next_watch()?.has_parameter("resourceversion=77"));
    Ok(())
}

#[test]
fn a_body_that_cannot_be_decoded_stays_out_of_logs_and_statuses() -> Result<()> {
    let (source, widgets, gateway) = listed(&["--log-level=trace"])?;
    let quoting = status(500, r#"cannot convert {"spec": {"password": "hunter2"}}"#).to_string();
    let mut watch = source.next_watch()?;
    for (code, body) in [(200, "{\"type\": [\"hunter2\"]}\n"), (200, "hunter2\n"), (500, &quoting)] {
        watch.answer(code, "", body)?;
        watch = source.next_watch()?;
        let status = widgets.await_state(&gateway, "scripted", "STALE")?;
        assert!(!status.to_string().contains("hunter2"), "{status}");
    }
    watch.answer(410, "", "")?;
    source.next_list()?.answer(200, "", r#"{"metadata": "hunter2"}"#)?;
    widgets.await_error(&gateway, "scripted", "STALE", "unusable")?;
    let log = gateway.log();
    assert!(log.contains("unusable") && !log.contains("hunter2"), "{log}");
    Ok(())
}
