//! What an older release has stored is redacted without anyone asking.

use anyhow::{Result, ensure};
use lab::{Database, Scratch};
use serde_json::{Value, json};

use super::cases::SECRET;
use super::{holds, redacted};
use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{self, BINARY, POSTGRES};

const EVERYTHING: &str = r#"{
    agents(first: 3) { nodes { raw history { nodes { object { raw } } } } }
    problems(first: 3) { nodes { message } }
}"#;

/// Hosts with a secret in a searched and indexed field, and in the message of a problem.
fn hosts(count: usize, state: &str) -> Vec<Value> {
    let text = format!("login --password={SECRET}");
    let body = json!({"spec": {"clusterDeploymentName": {"name": "c", "namespace": "redaction"}},
        "status": {"inventory": {"hostname": text}, "debugInfo": {"state": state, "stateInfo": text}}});
    (0..count).map(|number| object("Agent", &format!("redaction/host-{number}"), body.clone())).collect()
}

/// Stores objects with their secrets and, like an older release, with no record of redaction.
fn import_as_older_release(database: &Database, objects: &[Value]) -> Result<()> {
    let folder = Scratch::new("config")?;
    let turned_off = config_file(&folder, &json!({"redaction": {"defaults": false}}))?;
    BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &turned_off])?;
    stage::import(database, "dump", objects, &["--config", &turned_off])?;
    ensure!(holds(database, SECRET)?);
    database.sql("UPDATE fleetgraph.source SET redaction_version = 0").map(drop)
}

#[test]
fn replicas_that_start_together_scrub_before_they_serve() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    import_as_older_release(&database, &hosts(250, "known"))?;
    import_as_older_release(&database, &hosts(250, "error"))?;
    let turned_off = config_file(&folder, &json!({"redaction": {"defaults": false}}))?;
    let before = stage::reader(&database, &["--config", &turned_off])?.query(EVERYTHING, json!({}))?;
    assert!(before["problems"].to_string().contains(SECRET), "{before}");

    std::thread::scope(|scope| {
        let replica = || -> Result<()> {
            assert_eq!(stage::reader(&database, &[])?.query(EVERYTHING, json!({}))?, redacted(&before)?);
            Ok(())
        };
        [scope.spawn(replica), scope.spawn(replica)].into_iter().try_for_each(|replica| replica.join().unwrap())
    })?;
    assert!(!holds(&database, SECRET)?);
    assert!(stage::import(&database, "dump", &hosts(250, "error"), &[])?.contains("250 unchanged"));
    Ok(())
}

#[test]
fn a_scrub_that_was_broken_off_resumes() -> Result<()> {
    let database = POSTGRES.new_database()?;
    import_as_older_release(&database, &hosts(250, "error"))?;
    let migrate = ["migrate", "--database-url", &database.url()];
    let progress = "SELECT redacted_seq BETWEEN 1 AND 249 FROM fleetgraph.source";
    database.sql("ALTER TABLE fleetgraph.source ADD CONSTRAINT obstacle CHECK (redacted_seq < 250)")?;
    assert!(BINARY.run(&migrate).is_err());
    assert_eq!(database.sql(progress)?, "t");

    database.sql("ALTER TABLE fleetgraph.source DROP CONSTRAINT obstacle")?;
    BINARY.run(&migrate)?;
    assert!(!holds(&database, SECRET)?);
    Ok(())
}

#[test]
fn a_new_database_needs_no_scrub() -> Result<()> {
    let database = POSTGRES.new_database()?;
    stage::import(&database, "dump", &hosts(1, "known"), &[])?;
    assert!(!stage::reader(&database, &[])?.log().contains("redaction rules"));
    Ok(())
}
