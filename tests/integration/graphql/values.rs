//! How stored values read back.

use std::sync::LazyLock;

use anyhow::Result;
use lab::Gateway;
use serde_json::{Value, json};

use super::{names, serving};
use crate::stage::objects::object;

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| {
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": "{}", "note": "kept"});
    let metadata =
        json!({"labels": {"a.b/c": "d"}, "annotations": annotations, "managedFields": [{"manager": "kubectl"}]});
    let status = json!({
        "progress": {},
        "ntpSources": {"sourceName": "no list"},
        "debugInfo": "no object",
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "yesterday"}, {"type": "Bound"}],
        "validationsInfo": {"network": [{"id": "ntp-synced"}], "hardware": []},
        "inventory": {"cpu": {"count": "many", "flags": ["vmx", 7]}, "memory": {"physicalBytes": i64::MAX}},
    });
    let spot = |price: Value| json!({"spotVMOptions": {"maxPrice": price}, "osDisk": {"diskSizeGB": 1_i64 << 31}});
    let objects = vec![
        object("Agent", "a/odd", json!({"metadata": metadata, "spec": {"hostname": "a\0b\\u0000"}, "status": status})),
        object("AzureMachine", "a/old", json!({"spec": spot(json!(0.5)), "status": {"errorReason": "CreateError"}})),
        object(
            "AzureMachine",
            "a/new",
            json!({"spec": spot(json!("0.5")), "status": {"failureReason": "UpdateError"}}),
        ),
        object("Machine", "a/new", json!({"status": {"deprecated": {"v1beta1": {"failureMessage": "no quota"}}}})),
        object("Policy", "a/tls", json!({"spec": {"policy-templates": [{"objectDefinition": {"a": [1, null]}}]}})),
    ];
    serving(objects).expect("the gateway starts")
});

/// The value at the end of a path of fields, such as `spec hostname`.
fn read(kind: &str, name: &str, fields: &[&str]) -> Result<Value> {
    let selection = fields.iter().rev().fold(String::new(), |inner, field| format!("{{ it: {field} {inner} }}"));
    let query = format!(r#"{{ it: {kind}(namespace: "a", name: "{name}") {selection} }}"#);
    let mut data = GATEWAY.query(&query, json!({}))?;
    Ok(data.pointer_mut(&"/it".repeat(fields.len() + 1)).map(Value::take).unwrap_or_default())
}

#[test]
fn values_are_exact_and_those_that_do_not_fit_are_null() -> Result<()> {
    let validations = json!([{"key": "hardware", "value": []}, {"key": "network", "value": [{"id_": "ntp-synced"}]}]);
    for (fields, expected) in [
        (&["status", "inventory", "memory", "physicalBytes"][..], json!(i64::MAX)),
        (&["spec", "hostname"], json!("a\u{fffd}b\\u0000")),
        (&["status", "progress { currentStage }"], json!({"currentStage": null})),
        (&["status", "debugInfo { state }"], json!(null)),
        (&["status", "inventory", "cpu { count flags }"], json!({"count": null, "flags": ["vmx", null]})),
        (&["status", "conditions { at: lastTransitionTime }"], json!([{"at": null}, {"at": null}])),
        (&["status", "validationsInfo { key value { id_ } }"], validations),
        (&["metadata", "annotations"], json!({"note": "kept"})),
    ] {
        assert_eq!(read("agent", "odd", fields)?, expected, "{fields:?}");
    }
    assert_eq!(read("azureMachine", "old", &["spec", "spotVMOptions", "maxPrice"])?, json!(0.5));
    assert_eq!(read("azureMachine", "new", &["spec", "spotVMOptions", "maxPrice"])?, json!("0.5"));
    assert_eq!(read("azureMachine", "new", &["spec", "osDisk", "diskSizeGB"])?, json!(null));
    let templates = read("policy", "tls", &["spec", "policy_templates { objectDefinition }"])?;
    assert_eq!(templates, json!([{"objectDefinition": {"a": [1, null]}}]));
    Ok(())
}

#[test]
fn raw_reads_any_path() -> Result<()> {
    for (path, expected) in [
        ("status.inventory.cpu.count", json!("many")),
        (".status.progress", json!({})),
        ("metadata.labels['a.b/c']", json!("d")),
        (r"metadata.labels.a\.b/c", json!("d")),
        (r#"status.conditions[?(@.type=="Ready")].status"#, json!("True")),
        ("status.conditions[1].type", json!("Bound")),
        ("status.conditions[*].type", json!(["Ready", "Bound"])),
        ("status.validationsInfo.network[0].id", json!("ntp-synced")),
        ("metadata.managedFields", json!(null)),
        ("no.such.field", json!(null)),
    ] {
        assert_eq!(read("agent", "odd", &[&format!("raw(path: {})", json!(path))])?, expected, "{path}");
    }
    Ok(())
}

#[test]
fn failures_fall_back_to_the_fields_of_other_versions() -> Result<()> {
    assert_eq!(read("azureMachine", "old", &["status", "failureReason"])?, "CreateError");
    assert_eq!(read("machine", "new", &["status", "failureMessage"])?, "no quota");
    assert_eq!(names(&GATEWAY, r#"azureMachines(where: {status: {failureReason: {eq: "CreateError"}}})"#)?, "old");
    assert_eq!(names(&GATEWAY, r#"azureMachines(orderBy: {path: "status.failureReason"})"#)?, "old new");
    Ok(())
}

#[test]
fn a_mistyped_list_has_no_items() -> Result<()> {
    let query = r#"query($path: String! = "status.ntpSources[0].sourceName") {
        agents { nodes { raw(path: $path) } groups(by: [$path]) { key } } }"#;
    assert_eq!(
        GATEWAY.query(query, json!({}))?["agents"],
        json!({"nodes": [{"raw": null}], "groups": [{"key": [null]}]})
    );
    Ok(())
}
