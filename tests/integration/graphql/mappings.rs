//! An OperatorResourceMapping's owner, and the drift between its values and the workloads'.

use anyhow::Result;
use serde_json::{Value, json};

use super::names;
use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, reader};

#[test]
fn mappings_compare_the_owners_values_with_the_owned_objects() -> Result<()> {
    let reference = |kind, name| json!({"apiVersion": "apps/v1", "kind": kind, "name": name});
    let entry = |kind, path: &str, value: Value| {
        let mut owned = reference(kind, "web");
        owned["path"] = path.into();
        json!({"ownerPath": ".spec.wanted", "owned": owned, "value": value})
    };
    let resources = r#".spec.containers[?(@.name=="app")].resources"#;
    let mut failed = entry("Deployment", ".spec.replicas", Value::Null);
    failed["reason"] = "OwnerError".into();
    let entries = [
        entry("Deployment", ".spec.replicas", json!({"replicas": 2})),
        entry("Deployment", resources, json!({"resources": {"memory": "1Gi", "cpu": "1"}})),
        entry("StatefulSet", ".spec.replicas", json!({"replicas": 2})),
        failed,
    ];
    let containers = json!([{"name": "proxy"}, {"name": "app", "resources": {"cpu": "1000m", "memory": "1Gi"}}]);
    let mut found = reference("Deployment", "operator");
    found["namespace"] = "b".into();
    let spec = json!({"owner": reference("Deployment", "web")});
    let objects = [
        object(
            "Deployment",
            "a/web",
            json!({"apiVersion": "apps/v1", "spec": {"replicas": 3, "containers": containers}}),
        ),
        object("Deployment", "b/operator", json!({"apiVersion": "apps/v1"})),
        object("OperatorResourceMapping", "a/declared", json!({"spec": spec})),
        object(
            "OperatorResourceMapping",
            "a/found",
            json!({"spec": spec, "status": {"owner": found, "ownerValues": entries}}),
        ),
        object("OperatorResourceMapping", "a/unmirrored", json!({"spec": {"owner": reference("StatefulSet", "web")}})),
    ];
    let database = POSTGRES.new_database()?;
    import(&database, "dump", &objects, &["--kind", "deployments.apps"])?;

    let query = r#"{ operatorResourceMappings { nodes {
        owner { raw(path: "metadata.name") } mappings { ownedPath owned { kind } ownerValue ownedValue inSync reason } } } }"#;
    let gateway = reader(&database, &[])?;
    let data = gateway.query(query, json!({}))?;
    let (web, limits) = (json!({"kind": "Deployment"}), json!({"cpu": "1", "memory": "1Gi"}));
    let mappings = json!([
        {"ownedPath": ".spec.replicas", "owned": web, "ownerValue": 2, "ownedValue": 3, "inSync": false, "reason": null},
        {"ownedPath": resources, "owned": web, "ownerValue": limits, "ownedValue": {"cpu": "1000m", "memory": "1Gi"}, "inSync": true, "reason": null},
        {"ownedPath": ".spec.replicas", "owned": null, "ownerValue": 2, "ownedValue": null, "inSync": null, "reason": null},
        {"ownedPath": ".spec.replicas", "owned": web, "ownerValue": null, "ownedValue": 3, "inSync": null, "reason": "OwnerError"},
    ]);
    let expected = json!([
        {"owner": {"raw": "web"}, "mappings": []},
        {"owner": {"raw": "operator"}, "mappings": mappings},
        {"owner": null, "mappings": []},
    ]);
    assert_eq!(data["operatorResourceMappings"]["nodes"], expected);

    for (filter, expected) in [
        (r#"some: {reason: {eq: "OwnerError"}}"#, "found"),
        (r#"some: {ownedPath: {endsWith: "replicas"}, ownerValue: {eq: 2}}"#, "found"),
        (r#"some: {ownedPath: {endsWith: "resources"}, ownerValue: {eq: 2}}"#, ""),
        (r#"some: {ownerValue: {path: "memory", eq: "1Gi"}}"#, "found"),
        (r#"every: {ownerPath: {eq: ".spec.wanted"}}"#, "declared found unmirrored"),
        ("none: {reason: {exists: true}}", "declared unmirrored"),
    ] {
        let list = format!("operatorResourceMappings(where: {{mappings: {{{filter}}}}})");
        assert_eq!(names(&gateway, &list)?, expected, "{filter}");
    }
    Ok(())
}
