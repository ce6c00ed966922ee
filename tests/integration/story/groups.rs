//! `--kind '*.GROUP'`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{POSTGRES, await_state, cluster, expect, import, mirror, reader};

fn crd(kind: &str, group: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let spec = json!({
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
    });
    let body = json!({"apiVersion": "apiextensions.k8s.io/v1", "spec": spec});
    object("CustomResourceDefinition", &format!("{plural}.{group}"), body)
}

fn one(kind: &str, group: &str) -> Value {
    object(kind, "n/one", json!({"apiVersion": format!("{group}/v1")}))
}

const KINDS: [(&str, &str); 3] = [("Rack", "example.com"), ("Fan", "power.example.com"), ("Door", "myexample.com")];
const COUNTS: &str = "{ racks { totalCount } fans { totalCount } }";

#[test]
fn a_group_and_its_subgroups_are_mirrored_as_their_crds_come() -> Result<()> {
    let (hub, [first, later @ ..]) = (cluster("hub", &["Provider"])?, KINDS);
    hub.install_crds(&[crd(first.0, first.1)])?;
    let gateway = mirror(&hub, &POSTGRES.new_database()?, &["--kind", "*.example.com"])?;
    await_state(&gateway, "ExampleRack", "LIVE")?;
    hub.install_crds(&later.map(|(kind, group)| crd(kind, group)))?;
    KINDS.into_iter().try_for_each(|(kind, group)| hub.create(&one(kind, group)).map(drop))?;
    expect(&gateway, COUNTS, json!({"racks": {"totalCount": 1}, "fans": {"totalCount": 1}}))?;
    assert_eq!(gateway.get("/api/v1/doors")?.status, 404);
    Ok(())
}

#[test]
fn an_import_takes_a_group_too() -> Result<()> {
    let (database, objects) =
        (POSTGRES.new_database()?, KINDS.map(|(kind, group)| [crd(kind, group), one(kind, group)]));
    import(&database, "dump", &objects.concat(), &["--kind", "*.example.com"])?;
    let gateway = reader(&database, &[])?;
    expect(&gateway, COUNTS, json!({"racks": {"totalCount": 1}, "fans": {"totalCount": 1}}))?;
    assert_eq!(gateway.get("/api/v1/doors")?.status, 404);
    for pattern in ["*", "*.", "rack*.example.com"] {
        let error = import(&database, "dump", &objects.concat(), &["--kind", pattern]).unwrap_err().to_string();
        assert!(error.contains("GROUP"), "{pattern}: {error}");
    }
    Ok(())
}
