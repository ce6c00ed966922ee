//! Large objects: what a small change to one stores, and what its diff needs.

use anyhow::Result;
use lab::Scratch;
use serde_json::{Value, json};

use super::series::{minute, pick, record_in, with};
use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, error_code, import, reader};

/// A root policy of 170 KB, on those clusters that `state` gives one.
fn wide(state: impl Fn(usize) -> Option<&'static str>) -> Value {
    let entry = |number| Some(json!({"clustername": format!("site-{number}"), "compliant": state(number)?}));
    object("Policy", "n/wide", json!({"status": {"status": (0..3500).filter_map(entry).collect::<Value>()}}))
}

#[test]
fn a_flip_or_a_new_cluster_stores_and_diffs_only_itself() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let states = [
        wide(|number| (number != 7).then_some("Compliant")),
        wide(|_| Some("Compliant")),
        wide(|number| Some(if number == 9 { "NonCompliant" } else { "Compliant" })),
    ];
    for (at, policy) in (0..).zip(&states) {
        import(&database, "dump", std::slice::from_ref(policy), &["--at", &minute(at)])?;
    }
    let stored = "
        SET search_path = fleetgraph;
        SELECT (SELECT count(body) FROM document), (SELECT max(length(patch::text)) < 200 FROM document),
               (SELECT count(*) FROM shared_values), (SELECT count(*) FROM stay), (SELECT count(fresh) FROM live)";
    assert_eq!(database.sql(stored)?, "1|t|1|7001|0");

    let gateway = reader(&database, &["--config", &config_file(&folder, &json!({"limits": {"replyBytes": 50_000}}))?])?;
    let history = |selection: &str| {
        gateway.graphql(
            &format!(r#"{{ policy(namespace: "n", name: "wide") {{ history {{ nodes {{ {selection} }} }} }} }}"#),
            json!({}),
        )
    };
    assert_eq!(error_code(&history("object { raw }")?), "LIMIT_EXCEEDED");
    let changes = history("diff { path after }")?["data"]["policy"]["history"]["nodes"].take();
    let path = |number, field| format!(r#"status.status[?(@.clustername=="site-{number}")].{field}"#);
    assert_eq!(pick(&changes[0]["diff"], "path after"), json!([[path(9, "compliant"), "NonCompliant"]]));
    assert_eq!(
        pick(&changes[1]["diff"], "path after"),
        json!([[path(7, "clustername"), "site-7"], [path(7, "compliant"), "Compliant"]])
    );

    // The present of such an object is a patch too, and so is the last state that a deletion takes from it.
    let violated = r#"{ policies(where: {status: {status: {some: {compliant: {eq: "NonCompliant"}}}}}, includeDeleted: BOTH) { totalCount } }"#;
    assert_eq!(gateway.query(&violated.replace("BOTH", "false"), json!({}))?["policies"]["totalCount"], 1);
    record_in(&database, "dump", &[(5, vec![object("Policy", "n/other", json!({}))])])?;
    assert_eq!(gateway.query(&violated.replace("BOTH", "true"), json!({}))?["policies"]["totalCount"], 1);
    Ok(())
}

#[test]
fn a_scrub_reaches_a_base_whose_revision_has_been_pruned() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let job = object("AnsibleJob", "n/job", json!({"spec": {"padding": "x".repeat(2000)}}));
    let states =
        [with(job.clone(), "spec.note", "hunter2"), with(job.clone(), "spec.round", 1), with(job, "spec.round", 2)];
    record_in(&database, "dump", &Vec::from_iter((0..).zip(states.map(|state| vec![state]))))?;
    BINARY.run(&["prune", "--before", &minute(2), "--database-url", &database.url()])?;
    let objects = "SELECT object FROM reporting.ansiblejobs_history ORDER BY valid_from";
    let before = database.sql(objects)?;
    assert!(!before.contains("hunter2") && database.dump()?.contains("hunter2"));

    let config = config_file(&folder, &json!({"kinds": [{"resource": "AnsibleJob", "secrets": ["spec.note"]}]}))?;
    BINARY.run(&["scrub", "--config", &config, "--database-url", &database.url()])?;
    assert!(!database.dump()?.contains("hunter2"));
    assert_eq!(database.sql(objects)?, before);
    Ok(())
}

#[test]
fn a_patch_as_deep_as_an_object_may_be_is_rebuilt() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let nested = |leaf: i64, wrap: fn(Value) -> Value, depth| (0..depth).fold(json!(leaf), |inner, _| wrap(inner));
    let job = |round| {
        let (objects, lists) = (nested(round, |it| json!({"a": it}), 120), nested(round, |it| json!([{"a": it}]), 60));
        (
            round,
            vec![object(
                "AnsibleJob",
                "n/job",
                json!({"spec": {"padding": "x".repeat(9000), "objects": objects, "lists": lists}}),
            )],
        )
    };
    record_in(&database, "dump", &[job(0), job(1)])?;
    assert_eq!(database.sql("SELECT count(patch) FROM fleetgraph.document")?, "1");
    let last =
        database.sql("SELECT object -> 'spec' FROM reporting.ansiblejobs_history ORDER BY valid_from DESC LIMIT 1")?;
    assert_eq!(serde_json::from_str::<Value>(&last)?, job(1).1[0]["spec"]);
    Ok(())
}
