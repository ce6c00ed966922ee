//! Relations to many, whose links are stored as stays.

use anyhow::Result;
use lab::{Database, Gateway, Scratch};
use serde_json::{Value, json};

use super::series::{minute, record_in};
use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, import, items, reader};

fn clusters() -> Vec<Value> {
    ["a", "b", "c"].map(|name| object("ManagedCluster", name, json!({}))).into()
}

fn placed_on(names: &[&str]) -> Vec<Value> {
    let entries: Value = names.iter().map(|name| json!({"clustername": name})).collect();
    let policy = object("Policy", "n/audit", json!({"spec": {"exempt": names}, "status": {"status": entries}}));
    [clusters(), vec![policy]].concat()
}

/// The policy is on a and b, then on b and c, and is deleted at minute 20.
fn story() -> Result<Database> {
    let database = POSTGRES.new_database()?;
    let afterwards = [clusters(), vec![object("Policy", "n/other", json!({}))]].concat();
    record_in(&database, "dump", &[(0, placed_on(&["a", "b"])), (10, placed_on(&["b", "c"])), (20, afterwards)])?;
    Ok(database)
}

/// The clusters that a relation leads to from the policy, and those from which its reverse leads back.
fn both_ways(gateway: &Gateway, [forward, reverse]: [&str; 2], arguments: &str) -> Result<[String; 2]> {
    let deleted = if arguments.contains("includeDeleted") { "(includeDeleted: true)" } else { "" };
    let query = format!(
        r#"{{ policies(search: "audit" {arguments}) {{ nodes {{ to: {forward} {{ nodes {{ metadata {{ name }} }} }} }} }}
              managedClusters(first: 9 {arguments}) {{ nodes {{ metadata {{ name }} from: {reverse}{deleted} {{ totalCount }} }} }} }}"#
    );
    let found = gateway.query(&query, json!({}))?;
    let name = |cluster: &Value| cluster["metadata"]["name"].as_str().unwrap_or_default().to_owned();
    let targets = found["policies"]["nodes"][0]["to"]["nodes"].as_array().into_iter().flatten();
    let named = items(&found["managedClusters"]["nodes"]).iter().filter(|cluster| cluster["from"]["totalCount"] == 1);
    Ok([targets.map(name).collect(), named.map(name).collect()])
}

fn check_story(gateway: &Gateway, relation: [&str; 2]) -> Result<()> {
    for (at, expected) in [(0, "ab"), (9, "ab"), (10, "bc"), (19, "bc"), (20, "")] {
        assert_eq!(both_ways(gateway, relation, &format!(r#"asOf: "{}""#, minute(at)))?, [expected; 2], "at {at}");
    }
    assert_eq!(both_ways(gateway, relation, "")?, [""; 2]);
    assert_eq!(both_ways(gateway, relation, "includeDeleted: true")?, ["bc"; 2]);
    Ok(())
}

const PLACEMENT: [&str; 2] = ["managedClusters", "rootPolicies"];

#[test]
fn links_hold_for_their_time_in_both_directions_and_outlast_a_rename() -> Result<()> {
    let database = story()?;
    BINARY.run(&["source", "rename", "dump", "hub", "--database-url", &database.url()])?;
    check_story(&reader(&database, &[])?, PLACEMENT)
}

#[test]
fn a_new_relation_to_many_reaches_stored_history() -> Result<()> {
    let (database, folder) = (story()?, Scratch::new("config")?);
    let relation = json!({"target": "ManagedCluster", "many": true, "by": [{"name": "spec.exempt[*]"}], "reverse": {"name": "exemptions"}});
    let config = config_file(&folder, &json!({"kinds": [{"resource": "Policy", "relations": {"exempt": relation}}]}))?;
    BINARY.run(&["migrate", "--config", &config, "--database-url", &database.url()])?;
    let gateway = reader(&database, &[])?;
    check_story(&gateway, ["exempt", "exemptions"])?;
    check_story(&gateway, PLACEMENT)
}

#[test]
fn links_follow_noise() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let config = config_file(&folder, &json!({"noise": {"paths": ["status.status", "spec.exempt"]}}))?;
    import(&database, "dump", &placed_on(&["a"]), &["--config", &config])?;
    import(&database, "dump", &placed_on(&["c"]), &["--config", &config])?;
    assert_eq!(database.sql("SELECT count(*) FROM reporting.policies_history")?, "1");
    assert_eq!(both_ways(&reader(&database, &[])?, PLACEMENT, "")?, ["c"; 2]);
    Ok(())
}
