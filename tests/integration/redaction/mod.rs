//! Secrets reach neither the database nor a log, and all else reads back as it was given.

mod cases;
mod upgrade;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::fleet::KINDS;
use lab::{Client, Database, Scratch, eventually};
use serde_json::{Value, json};

use crate::access::config_file;
use crate::stage::objects::object;
use crate::stage::{self, BINARY, HUB, POSTGRES};
use cases::{SECRET, with_copies};

fn redacted(object: &Value) -> Result<Value> {
    Ok(serde_json::from_str(&object.to_string().replace(SECRET, "REDACTED"))?)
}

/// Fails unless the gateway has this object's spec, status and annotations.
fn check(gateway: &Client, expected: &Value) -> Result<()> {
    let kind = KINDS.iter().find(|kind| expected["kind"] == kind.name).context("no such kind")?;
    let stored = gateway.get(&format!("/api/v1/namespaces/redaction/{}/case", kind.plural))?.success()?.json()?;
    for part in ["/spec", "/status", "/metadata/annotations"] {
        let [got, wanted] = [&stored, expected].map(|object| object.pointer(part).unwrap_or(&Value::Null));
        ensure!(got == wanted, "{} has\n{got}, not\n{wanted}", kind.name);
    }
    Ok(())
}

/// Whether a dump has the text, as it is or as bytes.
fn holds(database: &Database, text: &str) -> Result<bool> {
    let dump = database.dump()?;
    Ok(dump.contains(text) || dump.contains(&text.bytes().map(|byte| format!("{byte:02x}")).join("")))
}

#[test]
fn an_import_loses_its_secrets_and_nothing_else() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("import")?);
    let file = folder.write("objects.ndjson", cases::objects().iter().map(with_copies).join("\n"))?;
    let flags = ["--source=dump", "--log-level=trace", "--database-url", &database.url()];
    let output = BINARY.command().arg("import").arg(file).args(flags).output()?;
    let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
    assert!(output.status.success() && !printed.contains(SECRET), "{printed}");

    let gateway = stage::reader(&database, &[])?;
    cases::objects().iter().try_for_each(|object| check(&gateway, &redacted(object)?))?;
    assert!(holds(&database, "welcome")? && !holds(&database, SECRET)?);
    Ok(())
}

#[test]
fn so_does_a_mirror_in_its_lists_and_its_watches() -> Result<()> {
    let (database, objects) = (POSTGRES.new_database()?, cases::objects());
    let listed: Vec<_> = objects.iter().map(|object| HUB.create(&with_copies(object))).try_collect()?;
    let gateway = stage::mirror(&HUB, &database, &["--log-level=trace"])?;
    for (given, mut stored) in objects.iter().zip(listed) {
        // The API server may have pruned or defaulted fields.
        stored["metadata"] = given["metadata"].clone();
        eventually(|| check(&gateway, &redacted(&stored)?))?;
        let link = "https://ops:hunter2@example.com";
        HUB.patch(given, json!({"metadata": {"annotations": {"link": link}}}))?;
        stored["metadata"]["annotations"]["link"] = link.into();
        eventually(|| check(&gateway, &redacted(&stored)?))?;
        HUB.delete(given)?;
    }
    let last = r#"{ operatorResourceMappings(namespace: "redaction") { totalCount } }"#;
    stage::expect(&gateway, last, json!({"operatorResourceMappings": {"totalCount": 0}}))?;
    assert!(!holds(&database, SECRET)? && !gateway.log().contains(SECRET));
    Ok(())
}

fn own_rules() -> Value {
    json!({
        "redaction": {"keys": ["licence"], "paths": ["metadata.annotations['example.com/pin']"]},
        "kinds": [{"resource": "agents", "secrets": ["status.inventory.hostname"]}],
    })
}

/// Objects with secrets that only [`own_rules`] find.
fn unusual(approved: bool) -> [Value; 2] {
    let metadata = json!({"annotations": {"example.com/pin": SECRET}});
    let agent =
        json!({"metadata": metadata, "spec": {"approved": approved}, "status": {"inventory": {"hostname": SECRET}}});
    let job = json!({"metadata": metadata, "spec": {"extra_vars": {"vendor_licence": SECRET, "region": "emea"}}});
    [object("Agent", "redaction/case", agent), object("AnsibleJob", "redaction/case", job)]
}

#[test]
fn the_config_file_adds_rules() -> Result<()> {
    let (database, folder, mut objects) = (POSTGRES.new_database()?, Scratch::new("config")?, unusual(true));
    objects[0]["spec"]["installerArgs"] = SECRET.into();
    stage::import(&database, "dump", &objects, &["--config", &config_file(&folder, &own_rules())?])?;
    let gateway = stage::reader(&database, &[])?;
    objects.iter().try_for_each(|object| check(&gateway, &redacted(object)?))?;
    assert!(!holds(&database, SECRET)?);
    Ok(())
}

#[test]
fn a_rule_that_fits_no_field_is_pointed_out() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let kinds = json!([
        {"resource": "Agent", "secrets": ["spec.hostnme", "spec.hostname", "metadata.annotations['a/b']"]},
        {"resource": "Policy", "secrets": ["spec.policyTemplates"]},
    ]);
    let config = config_file(&folder, &json!({"kinds": kinds}))?;
    let log = lab::Gateway::start(&stage::BINARY, &database.url(), &["--config", &config])?.log();
    assert_eq!(log.matches("may redact nothing").count(), 2, "{log}");
    assert!(log.contains("did you mean `hostname`") && log.contains("policy-templates"), "{log}");
    Ok(())
}

#[test]
fn rules_can_be_turned_off_and_scrub_catches_up() -> Result<()> {
    let (database, folder, objects) = (POSTGRES.new_database()?, Scratch::new("config")?, cases::objects());
    let turned_off = config_file(&folder, &json!({"redaction": {"defaults": false}}))?;
    stage::import(&database, "dump", &objects, &["--config", &turned_off])?;
    let gateway = stage::reader(&database, &[])?;
    objects.iter().try_for_each(|object| check(&gateway, object))?;

    assert!(BINARY.run(&["scrub", "--database-url", &database.url()])?.contains("Redacted 12 of 12"));
    objects.iter().try_for_each(|object| eventually(|| check(&gateway, &redacted(object)?)))?;
    assert!(!holds(&database, SECRET)?);
    Ok(())
}

#[test]
fn scrub_reaches_history_indexes_search_and_a_running_gateway() -> Result<()> {
    let [first, second] = [unusual(false).to_vec(), unusual(true).to_vec()];
    let (database, folder) = (stage::dated(&[("2025-01-01", first), ("2025-02-01", second)])?, Scratch::new("config")?);
    let gateway = stage::reader(&database, &[])?;
    let everything = r#"{
        agents { groups(by: ["status.inventory.hostname"]) { key } nodes { raw history { nodes { object { raw } } } } }
        then: agents(asOf: "2025-01-15") { nodes { metadata { annotations } status { inventory { hostname } } } }
        found: agents(search: "hunter") { totalCount }
    }"#;
    let before = gateway.query(everything, json!({}))?;
    assert_eq!(before["found"]["totalCount"], 1);

    let scrub = ["scrub", "--database-url", &database.url(), "--config", &config_file(&folder, &own_rules())?];
    assert!(BINARY.run(&scrub)?.contains("Redacted 3 of 3"));
    let mut after = redacted(&before)?;
    after["found"]["totalCount"] = 0.into();
    stage::expect(&gateway, everything, after)?;
    assert!(!holds(&database, SECRET)?);
    assert!(BINARY.run(&scrub)?.contains("Redacted 0 of 3"));
    Ok(())
}
