//! What analysts and frontends ask for: periods, sums, saved reports, SQL at a time, and page numbers.

mod offsets;
mod periods;
mod saved;
mod scope;
mod sql;
mod sums;

use anyhow::Result;
use lab::Client;
use serde_json::{Value, json};

use crate::history::series::{ARCHIVE, host, record, with};
use crate::reports::shapes::{agent, running};
use crate::stage::items;

/// The words of a REST reply that blames the caller.
fn refusal(gateway: &Client, path: &str) -> Result<String> {
    let reply = gateway.get(&format!("/api/v1/{path}"))?;
    assert_eq!(reply.status, 400, "{path}: {}", reply.body);
    Ok(reply.json()?["detail"].as_str().unwrap_or_default().into())
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_default()
}

#[test]
fn without_tokens_the_viewer_has_no_name() -> Result<()> {
    let nobody = json!({"name": null, "groups": []});
    assert_eq!(ARCHIVE.get("/api/v1/viewer")?.json()?, nobody);
    assert_eq!(ARCHIVE.query("{ viewer { name groups } }", json!({}))?["viewer"], nobody);
    Ok(())
}

#[test]
fn one_fragment_reads_the_conditions_of_any_kind() -> Result<()> {
    record("conditions", &[(0, vec![agent("a", "known", &[("Connected True", 0)]), running("v", 0)])])?;
    let list = r#"(source: "conditions") { nodes { status { conditions { ...Said } } } }"#;
    let query = format!("{{ agents{list} azureMachines{list} }} fragment Said on Condition {{ type status }}");
    let data = ARCHIVE.query(&query, json!({}))?;
    let first = |kind: &str| items(&data[kind]["nodes"][0]["status"]["conditions"])[0].clone();
    assert_eq!(first("agents"), json!({"type": "Connected", "status": "True"}));
    assert_eq!(first("azureMachines"), json!({"type": "Ready", "status": "True"}));
    Ok(())
}

#[test]
fn a_mac_address_is_found_however_it_is_punctuated() -> Result<()> {
    let wired =
        |name, mac: &str| with(host(name, None, "worker"), "status.inventory.interfaces", json!([{"macAddress": mac}]));
    record("macs", &[(0, vec![wired("n/a", "52:54:00:ab:cd:ef"), wired("n/b", "52:54:00:AB:CD:00")])])?;
    for (text, count) in [
        ("52-54-00-AB-CD-EF", 1),
        ("5254.00ab.cdef", 1),
        ("525400abcd00", 1),
        ("AB-CD-EF", 1),
        ("525400", 2),
        ("52-54-00-ab-cd-11", 0),
    ] {
        let found = ARCHIVE.get_with("/api/v1/agents", &[("source", "macs"), ("search", text)])?.json()?;
        assert_eq!(found["totalCount"], count, "{text}");
    }
    Ok(())
}
