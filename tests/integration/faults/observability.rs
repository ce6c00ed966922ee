//! How an operator learns what is wrong: freshness, metrics, logs and `doctor`.

use anyhow::{Context, Result, ensure};
use lab::{Proxy, User, eventually};
use serde_json::{Value, json};

use super::scene::{EAST, Scene, metric};
use super::things::Kind;
use crate::stage::{BINARY, POSTGRES};

/// Its exit status, and all that it printed.
pub fn doctor(database_url: &str, flags: &[&str]) -> Result<(Option<i32>, String)> {
    let output = BINARY.command().args(["doctor", "--database-url", database_url]).args(flags).output()?;
    Ok((output.status.code(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

#[test]
fn a_lost_source_shows_wherever_its_objects_are_read() -> Result<()> {
    let Scene { gateway, widgets, source_link, .. } = &Scene::start(&EAST, &[])?;
    let stale = || {
        Ok::<_, anyhow::Error>(
            gateway.graphql("{ widgets: shopWidgets { totalCount } }", json!({}))?["extensions"]["stale"].take(),
        )
    };
    let is_in = |state| metric(gateway, "fleetgraph_kind_state", &["\"east\"", "\"ShopWidget\"", state]);
    widgets.put("a", 1)?;
    widgets.expect(gateway, &["a=1"])?;

    source_link.cut();
    let status = widgets.await_error(gateway, "east", "STALE", "cannot reach")?;
    let confirmed = status["confirmedAt"].as_str().context("it was never confirmed")?;
    assert_eq!(status["objectCount"], 1);
    assert_eq!(stale()?, json!([{"source": "east", "kind": "ShopWidget", "state": "STALE", "confirmedAt": confirmed}]));
    let warning = format!("299 - \"stale: ShopWidget in east is STALE, last confirmed at {confirmed}\"");
    assert_eq!(widgets.warnings(gateway, &[])?, warning);
    assert_eq!((is_in("STALE")?, is_in("LIVE")?), (1.0, 0.0));
    assert!(metric(gateway, "fleetgraph_source_errors_total", &["ShopWidget"])? >= 1.0);
    gateway.get("/readyz")?.success()?;

    source_link.restore();
    widgets.await_state(gateway, "east", "LIVE")?;
    assert_eq!((stale()?, widgets.warnings(gateway, &[])?), (Value::Null, String::new()));
    assert_eq!((is_in("STALE")?, is_in("LIVE")?), (0.0, 1.0));
    Ok(())
}

#[test]
fn metrics_count_the_work_and_name_no_object() -> Result<()> {
    let Scene { gateway, widgets, .. } = &Scene::start(&EAST, &[])?;
    let mut next = widgets.subscribe(gateway)?;
    for size in 1..=2 {
        widgets.put("private-name", size)?;
        next()?;
    }
    gateway.get("/api/v1/namespaces/shop/widgets/private-name")?.success()?;

    // The other kind that is listed is Event.
    let exact = [
        ("revisions_total", 2.0),
        ("lists_total", 2.0),
        ("batch_events_sum", 2.0),
        ("watch_lag_seconds_count", 2.0),
        ("subscribers", 1.0),
        ("leading", 1.0),
        ("objects", 1.0),
        ("database_up", 1.0),
    ];
    let read = |name| metric(gateway, &format!("fleetgraph_{name}"), &[]);
    eventually(|| {
        exact.into_iter().try_for_each(|(name, expected)| {
            ensure!(read(name)? == expected, "{name} is {}, not {expected}", read(name)?);
            Ok(())
        })
    })?;
    for name in ["request_duration_seconds_count", "database_size_bytes", "kind_confirmed_timestamp_seconds"] {
        assert!(read(name)? > 0.0, "{name}");
    }
    assert!(read("cache_hits_total")? + read("cache_misses_total")? > 0.0);
    assert!(!gateway.get("/metrics")?.body.contains("private-name"));
    Ok(())
}

#[test]
fn json_logs_carry_the_id_of_each_request() -> Result<()> {
    let Scene { gateway, .. } = &Scene::start(&EAST, &["--log-format=json", "--log-level=debug"])?;
    let given = gateway.with_header("X-Request-Id", "from \"the\" client").get("/api/v1/widgets?search=private")?;
    assert_eq!(given.header("x-request-id"), Some("from \"the\" client"));
    let made = gateway.get("/api/v1/nothings")?;
    gateway.terminate()?;

    let lines = gateway.log().lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    assert!(lines.iter().all(|line| ["timestamp", "level", "message"].iter().all(|key| line[key].is_string())));
    for reply in [given, made] {
        let id = reply.header("x-request-id").context("the reply has no id")?;
        let line = lines.iter().find(|line| line["span"]["id"] == id && line["message"] == "answered");
        assert_eq!(line.with_context(|| format!("no line has the id {id}"))?["status"], reply.status);
    }
    assert!(!gateway.log().contains("private"));
    Ok(())
}

#[test]
fn doctor_names_each_fault_with_its_remedy() -> Result<()> {
    let (widgets, database) = (Kind::new("Widget").install_in(&EAST)?, POSTGRES.new_database()?);
    let (lost_source, lost_database) = (Proxy::start(EAST.port())?, Proxy::start(POSTGRES.port())?);
    lost_source.cut();
    lost_database.cut();
    let (url, lost_url) = (database.url(), database.at_port(lost_database.port()).url().replace('@', ":hunter2@"));
    let (mirror, bob) = (User::Mirror.token(), User::Bob.token());
    let cases = [
        (&url, &*mirror, EAST.port(), 0, vec!["migrations are pending", "2 kinds can be mirrored", "not installed"]),
        (&url, &bob, EAST.port(), 1, vec!["FAIL  source east: may not read widgets", "Grant `list` and `watch`"]),
        (&url, "revoked-token", EAST.port(), 1, vec!["401", "Check its address and credentials"]),
        (&url, &mirror, lost_source.port(), 1, vec!["FAIL  source east: cannot reach"]),
        (&lost_url, &mirror, EAST.port(), 1, vec!["FAIL  database", "2 kinds can be mirrored"]),
    ];
    for (url, token, port, expected, phrases) in cases {
        let kubeconfig = format!("--kubeconfig={}", EAST.kubeconfig_for(token, port)?.display());
        let (status, findings) = doctor(url, &[&kubeconfig, "--kind", &widgets.resource()])?;
        assert_eq!(status, Some(expected), "{findings}");
        assert!(phrases.iter().all(|phrase| findings.contains(phrase)), "{findings} lacks one of {phrases:?}");
        assert!(!findings.contains("hunter2") && !findings.contains(token), "{findings}");
    }
    let kubeconfig = format!("--kubeconfig={}", EAST.kubeconfig_for(&mirror, EAST.port())?.display());
    let (status, findings) = doctor(&url, &[&kubeconfig, "--kind", "componentstatuses"])?;
    assert!(status == Some(1) && findings.contains("no watch for componentstatuses"), "{findings}");
    assert_eq!(database.sql("SELECT to_regclass('fleetgraph.head')")?, "", "doctor changes nothing");
    Ok(())
}
