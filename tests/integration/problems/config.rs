//! Rules from the config file.

use anyhow::Result;
use lab::{Database, Gateway, Scratch};
use serde_json::{Value, json};

use super::await_problems;
use crate::access::config_file;
use crate::history::series::{deployment, minute, record_in, with};
use crate::reports::shapes::agent;
use crate::stage::{BINARY, POSTGRES, reader};

fn for_agents(rules: Value) -> Value {
    json!({"kinds": [{"resource": "Agent", "problems": rules}]})
}

pub fn migrate(database: &Database, settings: &Value) -> Result<()> {
    let folder = Scratch::new("rules")?;
    BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &config_file(&folder, settings)?]).map(drop)
}

fn spare(name: &str, approved: bool) -> Value {
    with(agent(name, "known-unbound", &[]), "spec", json!({"approved": approved}))
}

fn unapproved(limit: &str) -> Value {
    let rule =
        json!({"where": {"spec": {"approved": {"eq": false}}}, "for": limit, "message": "status.debugInfo.stateInfo"});
    for_agents(json!({"host-unapproved": rule}))
}

fn await_all(gateway: &Gateway, columns: &str, expected: Value) -> Result<()> {
    await_problems(gateway, &[("since", &minute(0))], columns, expected)
}

#[test]
fn a_rule_holds_for_stored_history_until_it_is_changed_or_removed() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let state = |quick, slow| vec![spare("quick", quick), spare("slow", slow)];
    record_in(&database, "dump", &[(0, state(false, false)), (20, state(true, false)), (50, state(true, true))])?;
    let (gateway, columns) = (reader(&database, &[])?, "name since until");
    await_all(&gateway, columns, json!([]))?;

    migrate(&database, &unapproved("30m"))?;
    await_all(
        &gateway,
        "rule name since until message",
        json!([["host-unapproved", "slow", 30, 50, "Host is known-unbound"]]),
    )?;

    // An import that is run without the file goes by the stored rules.
    record_in(&database, "dump", &[(100, state(false, true))])?;
    await_all(&gateway, columns, json!([["quick", 130, null], ["slow", 30, 50]]))?;

    migrate(&database, &unapproved("10m"))?;
    await_all(&gateway, columns, json!([["quick", 110, null], ["quick", 10, 20], ["slow", 10, 50]]))?;

    migrate(&database, &json!({}))?;
    await_all(&gateway, columns, json!([]))?;
    assert_eq!(database.sql("SELECT count(*) FROM reporting.problems")?, "0");
    assert_eq!(gateway.get("/api/v1/problems?rules=host-unapproved")?.status, 400);
    Ok(())
}

#[test]
fn a_rule_that_reads_a_relation_follows_the_related_object() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let edge = |domain| vec![deployment("n/edge", domain)];
    record_in(&database, "dump", &[(0, vec![agent("a", "known", &[])]), (10, edge("old.test")), (20, edge("new"))])?;
    let condition = json!({"cluster": {"spec": {"baseDomain": {"endsWith": ".test"}}}});
    let rule = json!({"host-in-test": {"where": condition, "message": "cluster.spec.baseDomain"}});
    let folder = Scratch::new("rules")?;
    let gateway = Gateway::start(&BINARY, &database.url(), &["--config", &config_file(&folder, &for_agents(rule))?])?;
    record_in(&database, "dump", &[(30, edge("new.test"))])?;
    let expected = json!([["a", "edge", 30, null, "new.test"], ["a", "edge", 10, 20, "old.test"]]);
    await_all(&gateway, "name cluster since until message", expected)
}

#[test]
fn null_switches_a_built_in_rule_off() -> Result<()> {
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &[(0, vec![agent("a", "error", &[]), agent("b", "insufficient", &[])])])?;
    migrate(&database, &for_agents(json!({"host-blocked": null})))?;
    let gateway = reader(&database, &[])?;
    await_all(&gateway, "rule", json!([["host-failed"]]))?;
    assert_eq!(gateway.get("/api/v1/reports/blocked-hosts")?.success()?.json()?["rows"], json!([]));

    migrate(&database, &json!({}))?;
    await_all(&gateway, "rule", json!([["host-failed"], ["host-blocked"]]))
}

#[test]
fn a_rule_that_cannot_work_is_refused_at_the_start_with_its_key() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("rules")?);
    let sound = json!({"spec": {"approved": {"eq": false}}});
    for (rule, hint) in [
        (json!({"where": {"spec": {"aproved": {"eq": false}}}}), "aproved"),
        (json!({"where": {"spec": {"approved": {"equals": false}}}}), "equals"),
        (json!({"where": sound, "message": "status.debugInfo.stateInf"}), "stateInf"),
        (json!({"where": sound, "since": "spec.approved"}), "since"),
        (json!({"where": sound, "for": "soon"}), "soon"),
        (json!({"where": sound, "fro": "30m"}), "fro"),
        (json!({"where": {"metadata": {"creationTimestamp": {"lt": "-1h"}}}}), "`for`"),
        (json!({"for": "30m"}), "`where`"),
    ] {
        let config = config_file(&folder, &for_agents(json!({"my-rule": rule})))?;
        let refusal = Gateway::start(&BINARY, &database.url(), &["--config", &config]).err();
        let refusal = format!("{:#}", refusal.unwrap_or_else(|| panic!("{rule} was accepted")));
        assert!(refusal.contains("problems.my-rule") && refusal.contains(hint), "{rule}: {refusal}");
    }
    Ok(())
}

#[test]
fn a_misspelt_switch_off_or_report_is_refused_with_or_without_a_mirror() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("rules")?);
    migrate(&database, &json!({}))?;
    let sound = json!({"spec": {"approved": {"eq": false}}});
    for (rules, hint) in [
        (json!({"host-stuk": null}), "did you mean `host-stuck`"),
        (json!({"vm-failed": null}), "problems.vm-failed"),
        (json!({"my-rule": {"where": sound, "report": "nonsense"}}), "unknown report `nonsense`"),
    ] {
        let config = config_file(&folder, &for_agents(rules.clone()))?;
        for mode in ["--no-mirror=true", "--no-mirror=false"] {
            let refusal = Gateway::start(&BINARY, &database.url(), &[mode, "--config", &config]).err();
            let refusal = format!("{:#}", refusal.unwrap_or_else(|| panic!("{rules} was accepted with {mode}")));
            assert!(refusal.contains(hint), "{rules}: {refusal}");
        }
    }
    migrate(&database, &for_agents(json!({"my-rule": {"where": sound, "report": "blocked-hosts"}})))
}

#[test]
fn migrate_without_a_config_file_keeps_the_rules() -> Result<()> {
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &[(0, vec![spare("slow", false)])])?;
    migrate(&database, &unapproved("30m"))?;
    BINARY.run(&["migrate", "--database-url", &database.url()])?;
    assert_eq!(database.sql("SELECT rule FROM reporting.problems")?, "host-unapproved");
    Ok(())
}
