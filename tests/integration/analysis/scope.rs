//! A report says what it covers.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::Scratch;
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{BINARY, dated, reader};

fn scope_of(arguments: &str) -> String {
    format!("{{ report({arguments}) {{ scope {{ since until tz step by }} }} }}")
}

#[test]
fn the_scope_has_the_dates_in_their_zone_and_the_split() -> Result<()> {
    let database = dated(&[("2025-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let gateway = reader(&database, &[])?;
    let scope =
        |arguments| -> Result<Value> { Ok(gateway.query(&scope_of(arguments), json!({}))?["report"]["scope"].take()) };
    assert_eq!(
        scope(
            r#"name: "install-stages", since: "2025-03-01", until: "2025-03-31", tz: "Europe/Berlin", step: "1w", by: ["spec.role"]"#
        )?,
        json!({
            "since": "2025-02-28T23:00:00.000000Z",
            "until": "2025-03-31T22:00:00.000000Z",
            "tz": "Europe/Berlin",
            "step": "1w",
            "by": ["spec.role"],
        })
    );
    assert_eq!(
        scope(r#"name: "free-hosts", until: "2025-03-31""#)?,
        json!({"since": null, "until": "2025-04-01T00:00:00.000000Z", "tz": null, "step": null, "by": []})
    );
    Ok(())
}

#[test]
fn a_default_window_that_pruning_has_shortened_says_so() -> Result<()> {
    let database = dated(&[("2025-01-01", vec![object("Agent", "lab/ada", json!({}))])])?;
    let cutoff = Timestamp::from_second(Timestamp::now().as_second())? - SignedDuration::from_hours(240);
    BINARY.run(&["prune", "--before", &cutoff.to_string(), "--database-url", &database.url()])?;
    let folder = Scratch::new("scope")?;
    let saved = "reports: [{name: hosts, request: agents/-/timeline, parameters: {step: 1d}}]";
    let gateway = reader(&database, &["--config", &folder.write("fleetgraph.yaml", saved)?.to_string_lossy()])?;
    let cutoff = format!("{cutoff:.6}");

    let reply = gateway.graphql(&scope_of(r#"name: "install-stages""#), json!({}))?;
    assert_eq!([&reply["data"]["report"]["scope"]["since"], &reply["extensions"]["cutoff"]], [&cutoff, &cutoff]);
    let warning =
        |path| -> Result<bool> { Ok(gateway.get(path)?.header("warning").is_some_and(|it| it.contains(&cutoff))) };
    assert!(warning("/api/v1/reports/install-stages?format=csv")?);
    assert!(!warning("/api/v1/reports/install-stages?since=-7d")?);
    assert!(warning("/api/v1/reports/hosts?format=csv")?);
    assert!(!warning("/api/v1/reports/hosts?since=-7d")?);
    assert!(!warning("/api/v1/reports/free-hosts")?);
    Ok(())
}
