//! What every release in `tests/releases/` promised: that its database opens, and that programs for it keep working.

mod upgrade;

use anyhow::{Context, Result};
use itertools::Itertools;
use lab::release::{ANSWERS, DATABASE, Release, SURFACE, ask, surface};
use lab::{Database, Scratch, output_of};
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, import, reader};

pub fn restored(release: &Release) -> Result<Database> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("release")?);
    let dump = folder.write("dump.sql", release.read(DATABASE)?)?;
    output_of(database.command("psql").args(["--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file"]).arg(dump))?;
    Ok(database)
}

fn upgraded(database: Database) -> Result<Database> {
    BINARY.run(&["migrate", "--database-url", &database.url()])?;
    Ok(database)
}

/// The first place at which an answer lacks something of an older one. Objects may have gained fields.
fn loss(old: &Value, new: &Value) -> Option<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(_)) => {
            old.iter().find_map(|(key, old)| Some(format!(".{key}{}", loss(old, &new[key])?)))
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => old
            .iter()
            .zip(new)
            .enumerate()
            .find_map(|(index, (old, new))| Some(format!("[{index}]{}", loss(old, new)?))),
        _ => (old != new).then(|| format!(" was {:.300} and is {:.300}", old.to_string(), new.to_string())),
    }
}

#[test]
fn every_release_keeps_its_answers_and_its_surface() -> Result<()> {
    let releases = Release::all()?;
    assert!(!releases.is_empty());
    for release in releases {
        let (database, name) = (upgraded(restored(&release)?)?, release.folder.display());
        let gateway = reader(&database, &[])?;
        for line in release.read(ANSWERS)?.lines() {
            let (request, old): (String, Value) = serde_json::from_str(line)?;
            let new = ask(&gateway, &request).with_context(|| format!("{name}: {request}"))?;
            assert_eq!(loss(&old, &new), None, "{name}: {request}");
        }

        let (promised, kept) = (release.read(SURFACE)?, surface(&BINARY, &gateway, &database)?);
        let broken = promised.lines().filter(|line| !kept.contains(*line)).collect_vec();
        assert!(broken.is_empty(), "{name} promised:\n{}", broken.join("\n"));

        // It can also be carried on.
        import(&database, "dump", &[object("Agent", "later/added", json!({}))], &[])?;
        let last = gateway
            .query(r#"{ changes(source: "dump", last: 1) { nodes { object { metadata { name } } } } }"#, json!({}))?;
        assert_eq!(last["changes"]["nodes"][0]["object"]["metadata"]["name"], "added", "{name}");
    }
    Ok(())
}

#[test]
fn objects_that_the_first_release_filed_under_no_namespace_return_to_theirs() -> Result<()> {
    let database = restored(&Release::of("0.1.0"))?;
    for table in ["revision", "live"] {
        database.sql(&format!("UPDATE fleetgraph.{table} SET namespace = '' WHERE name = 'notes'"))?;
    }
    let database = upgraded(database)?;
    let gateway = reader(&database, &[])?;
    let query = r#"{ coreConfigMaps(source: "hub", namespace: "site") { totalCount }
                     gaps(source: "hub", kinds: ["CoreConfigMap"]) { since until } }"#;
    let data = gateway.query(query, json!({}))?;
    assert_eq!(data["coreConfigMaps"]["totalCount"], 1);
    let is_recent = database
        .sql("SELECT max(until) > now() - interval '1 hour' FROM fleetgraph.gap WHERE resource = 'configmaps'")?;
    assert_eq!(is_recent, "t", "its history is a gap up to the upgrade: {}", data["gaps"]);
    assert_eq!(database.sql("SELECT count(checkpoint) FROM fleetgraph.sync WHERE resource = 'configmaps'")?, "0");
    Ok(())
}

#[test]
fn an_answer_may_gain_fields_and_lose_nothing() {
    let old = json!({"items": [{"a": 1}]});
    assert_eq!(loss(&old, &json!({"items": [{"a": 1, "b": 2}]})), None);
    assert_eq!(loss(&old, &json!({"items": [{}]})).as_deref(), Some(".items[0].a was 1 and is null"));
    assert!(loss(&old, &json!({"items": []})).is_some());
}
