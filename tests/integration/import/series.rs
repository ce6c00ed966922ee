//! How one import follows another.

use anyhow::Result;
use lab::Client;
use serde_json::{Value, json};

use super::{agent, column, refusal};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, expect, import, reader};

fn expect_revisions(client: &Client, count: usize) -> Result<()> {
    expect(client, "{ changes { totalCount } }", json!({"changes": {"totalCount": count}}))
}

fn with_uid(mut object: Value, uid: &str) -> Value {
    object["metadata"]["uid"] = uid.into();
    object
}

#[test]
fn objects_are_told_apart_by_name_and_uid() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let copied = [("a/one", "first"), ("a/two", "copy"), ("a/one", "last")]
        .map(|(at, hostname)| with_uid(agent(at, hostname), "u1"));
    let objects = [&copied[..], &[agent("a/without", "none")]].concat();
    assert!(import(&database, "dump", &objects, &[])?.contains("1 object whose name comes again"));
    let gateway = reader(&database, &[])?;
    assert_eq!(column(&gateway, "dump", "spec.hostname")?, "last copy none");
    let uids = column(&gateway, "dump", "metadata.uid")?;
    assert_eq!(uids.split(' ').count(), 3);

    assert!(import(&database, "dump", &objects, &[])?.contains("3 unchanged"));
    expect_revisions(&gateway, 3)?;
    assert!(
        import(&database, "dump", &[agent("a/one", "edited"), agent("a/without", "edited")], &[])?
            .contains("2 changed")
    );
    assert_eq!(column(&gateway, "dump", "metadata.uid")?, uids);
    // Another uid is another life: one ends, and one begins.
    import(&database, "dump", &[with_uid(agent("a/two", "copy"), "u2")], &[])?;
    expect_revisions(&gateway, 7)
}

#[test]
fn pruning_deletes_only_within_the_inputs_kinds_and_source() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let objects = [agent("a/kept", ""), agent("b/dropped", ""), object("InfraEnv", "a/env", json!({}))];
    import(&database, "dump", &objects, &[])?;
    import(&database, "other", &objects, &[])?;
    assert!(import(&database, "dump", &objects[..1], &["--prune"])?.contains("1 deleted"));
    let gateway = reader(&database, &[])?;
    assert_eq!(column(&gateway, "dump", "metadata.name")?, "kept");
    assert_eq!(column(&gateway, "other", "metadata.name")?, "kept dropped");
    expect(&gateway, "{ infraEnvs { totalCount } }", json!({"infraEnvs": {"totalCount": 2}}))
}

#[test]
fn time_only_moves_forward() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let load = |at: &str| import(&database, "dump", &[agent("a/host", at)], &["--at", at]);
    load("2020-03-01T12:00:00+02:00")?;
    let numbers = ["20200401", "1585699200"].map(|number| (number, "epoch milliseconds"));
    for (at, hint) in
        [("2020-02-01", "2020-03-01"), ("2999-01-01", "future"), ("noon", "RFC 3339")].into_iter().chain(numbers)
    {
        let message = refusal(load(at));
        assert!(message.contains(hint), "{message}");
    }
    let gateway = reader(&database, &[])?;
    assert_eq!(column(&gateway, "dump", "observedAt")?, "2020-03-01T10:00:00.000000Z");
    Ok(())
}

#[test]
fn a_kind_with_no_schema_has_the_common_fields() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let objects = [object("Rack", "a/r1", json!({"apiVersion": "example.com/v1", "spec": {"units": 42}}))];
    assert!(import(&database, "dump", &objects, &[])?.contains("1 Rack"));
    let complains = |kind| import(&database, "dump", &objects, &["--kind", kind]).map(|said| said.contains(kind));
    assert!(complains("rakcs.example.com")? && !complains("racks.example.com")?);
    let query = r#"{ racks(where: {raw: {path: "spec.units", gt: 40}}) { nodes { kind raw(path: "spec") } } }"#;
    let gateway = reader(&database, &[])?;
    expect(&gateway, query, json!({"racks": {"nodes": [{"kind": "Rack", "raw": {"units": 42}}]}}))
}
