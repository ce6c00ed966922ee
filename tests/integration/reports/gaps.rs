//! What answers admit about times that nobody observed.

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::history::live::await_mirrored;
use crate::history::series::{ARCHIVE, host, minute, pick, record, record_in, with};
use crate::stage::{BINARY, HUB, POSTGRES, await_state, error_code, items, mirror, reader};

fn time(value: &Value) -> Result<Timestamp> {
    Ok(value.as_str().with_context(|| format!("{value} is no time"))?.parse()?)
}

#[test]
fn a_timeline_marks_the_points_that_were_not_observed() -> Result<()> {
    record("observed", &[(0, vec![host("n/a", None, "worker")])])?;
    let path = format!("/api/v1/agents/-/timeline?source=observed&step=1h&since={}&until={}", minute(-60), minute(60));
    let points = ARCHIVE.get(&path)?.json()?;
    assert_eq!(pick(&points["items"], "count observed"), json!([[0, false], [1, true], [1, true]]));
    let sheet = ARCHIVE.get(&format!("{path}&format=csv"))?.body;
    assert_eq!(sheet.lines().nth(1), Some(format!("{},0,false", minute(-60)).as_str()));
    Ok(())
}

#[test]
fn a_time_still_to_come_touches_a_gap_that_starts_now() -> Result<()> {
    record("future", &[(0, vec![host("n/a", None, "worker")])])?;
    let query = r#"query($at: DateTime) { agents(source: "future", asOf: $at) { totalCount } }"#;
    let before = Timestamp::now() - SignedDuration::from_micros(1);
    let gaps = ARCHIVE.graphql(query, json!({"at": "2999-01-01"}))?["extensions"]["gaps"].take();
    assert_eq!(pick(&gaps, "source kind until"), json!([["future", "Agent", null]]));
    assert!((before..=Timestamp::now()).contains(&time(&gaps[0]["since"])?), "{gaps}");
    for at in ["now".into(), minute(5)] {
        assert_eq!(ARCHIVE.graphql(query, json!({"at": at}))?["extensions"]["gaps"], Value::Null, "{at}");
    }
    Ok(())
}

#[test]
fn changes_and_history_say_when_the_cut_off_has_shortened_them() -> Result<()> {
    let (old, young) = (|role| host("n/old", None, role), host("n/young", None, "worker"));
    let database = POSTGRES.new_database()?;
    record_in(
        &database,
        "dump",
        &[(0, vec![old("worker")]), (10, vec![old("master")]), (30, vec![old("arbiter"), young])],
    )?;
    BINARY.run(&["prune", "--before", &minute(20), "--database-url", &database.url()])?;
    let gateway = reader(&database, &[])?;
    for (path, is_shortened) in [
        ("changes".into(), true),
        ("namespaces/n/agents/old/history".into(), true),
        ("namespaces/n/agents/young/history".into(), false),
        (format!("changes?kinds=Agent&since={}", minute(25)), false),
    ] {
        let reply = gateway.get(&format!("/api/v1/{path}"))?.success()?;
        let says_so = reply.header("warning").is_some_and(|warning| warning.contains("cut-off"));
        assert_eq!(says_so, is_shortened, "{path}: {reply:?}");
    }
    for query in ["{ changes { totalCount } }", "{ agents { nodes { history { totalCount } } } }"] {
        assert_eq!(gateway.graphql(query, json!({}))?["extensions"]["cutoff"], minute(20), "{query}");
    }
    Ok(())
}

#[test]
fn changes_that_are_replayed_after_an_outage_lie_in_a_gap_and_complete_no_stay() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let rename = |name: &str| HUB.apply(&with(host("outage/a", None, "worker"), "spec.hostname", name));
    let first = rename("a-listed")?;
    let gateway = mirror(&HUB, &database, &[])?;
    await_state(&gateway, "Agent", "LIVE")?;
    await_mirrored(&gateway, "hub", &first)?;
    let since = format!("{:.6}", Timestamp::now());

    gateway.kill()?;
    let outage = format!("{:.6}", Timestamp::now());
    rename("b-replayed")?;
    let replayed = rename("c-replayed")?;
    gateway.restart()?;
    await_mirrored(&gateway, "hub", &replayed)?;
    await_state(&gateway, "Agent", "LIVE")?;
    for name in ["d-watched", "e-last"] {
        await_mirrored(&gateway, "hub", &rename(name)?)?;
    }
    let until = format!("{:.6}", Timestamp::now());

    let query = r#"query($since: DateTime!, $until: DateTime) {
        stays: agentTimeInState(namespace: "outage", path: "spec.hostname", since: $since, until: $until) {
          state completed totalSeconds unobservedSeconds } }"#;
    let reply = gateway.graphql(query, json!({"since": since, "until": until}))?;
    let (stays, gaps) = (items(&reply["data"]["stays"]), &reply["extensions"]["gaps"]);
    let completed: Vec<_> = stays.iter().filter(|stay| stay["completed"] != 0).map(|stay| &stay["state"]).collect();
    assert_eq!(completed, ["d-watched"], "{reply}");

    // Each second of the window is counted once, and those of the outage for the last state that was known.
    assert_eq!(pick(gaps, "source kind"), json!([["hub", "Agent"]]));
    let (start, end): (Timestamp, Timestamp) = (since.parse()?, until.parse()?);
    let lost = time(&gaps[0]["until"])?.duration_since(time(&gaps[0]["since"])?.max(start)).as_secs_f64();
    let sum = |field: &str| stays.iter().filter_map(|stay| stay[field].as_f64()).sum::<f64>();
    assert!((sum("unobservedSeconds") - lost).abs() < 1e-4, "{reply}");
    assert!((sum("totalSeconds") + lost - end.duration_since(start).as_secs_f64()).abs() < 1e-4, "{reply}");
    assert!(stays[0]["state"] == "a-listed" && stays[0]["unobservedSeconds"].as_f64() > Some(0.0), "{reply}");

    let points = gateway.get(&format!("/api/v1/agents/-/timeline?step=1d&since={outage}"))?.json()?;
    assert_eq!(points["items"][0]["observed"], false);
    for (from, expected) in [(&since, gaps), (&until, &Value::Null)] {
        for query in [
            r#"query($from: DateTime) { changes(kinds: ["Agent"], since: $from) { totalCount } }"#,
            r#"query($from: DateTime) { agents(namespace: "outage") { nodes { history(since: $from) { totalCount } } } }"#,
        ] {
            assert_eq!(&gateway.graphql(query, json!({"from": from}))?["extensions"]["gaps"], expected, "{query}");
        }
    }
    Ok(())
}

#[test]
fn a_field_that_fails_leaves_the_gaps_of_the_others() -> Result<()> {
    record("failing", &[(0, (0..100).map(|number| host(&format!("n/a{number}"), None, "worker")).collect())])?;
    let query = r#"query($at: DateTime) {
        agents(source: "failing", asOf: $at) { totalCount }
        agentTimeline(source: "failing", by: ["metadata.name"], since: "-7d", step: "2m") { count } }"#;
    let reply = ARCHIVE.graphql(query, json!({"at": minute(-60)}))?;
    assert_eq!(error_code(&reply), "LIMIT_EXCEEDED");
    assert_eq!(pick(&reply["extensions"]["gaps"], "source kind"), json!([["failing", "Agent"]]));
    Ok(())
}
