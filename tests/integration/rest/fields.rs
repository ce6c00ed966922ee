//! What a client learns of a kind's paths, and the selectors that it builds from them.

use anyhow::Result;
use itertools::Itertools;
use lab::{Database, Gateway};
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{dated, items, reader};

fn hosts() -> Result<(Database, Gateway)> {
    let host = |name: &str, requested: Option<&str>, reported: &str| {
        let status =
            json!({"inventory": {"hostname": reported}, "conditions": [{"type": "Ready", "reason": reported}]});
        object("Agent", &format!("lab/{name}"), json!({"spec": {"hostname": requested}, "status": status}))
    };
    let hosts = vec![host("a", Some("Zeta,1"), "localhost"), host("b", None, "Beta"), host("c", Some("Alpha"), "~x")];
    let database = dated(&[("2025-01-01", hosts)])?;
    let gateway = reader(&database, &[])?;
    Ok((database, gateway))
}

#[test]
fn every_listed_path_can_be_shown_and_filtered_by() -> Result<()> {
    let (_database, gateway) = hosts()?;
    for kind in items(&gateway.get("/api/v1/kinds")?.json()?["items"]) {
        let route = format!("/api/v1/{}", kind["plural"].as_str().unwrap());
        let fields = gateway.get(&format!("{route}/-/fields"))?.success()?.json()?;
        let paths = items(&fields["items"]).iter().filter_map(|field| field["path"].as_str()).collect_vec();
        assert!(paths.contains(&"metadata.name"), "{route}");
        for paths in paths.chunks(20) {
            let selector = paths.iter().map(|path| format!("{path}!=")).join(",");
            gateway.get_with(&route, &[("fields", &paths.join(",")), ("fieldSelector", &selector)])?.success()?;
        }
    }
    Ok(())
}

#[test]
fn a_path_is_described_with_its_type_or_refused() -> Result<()> {
    let (_database, gateway) = hosts()?;
    let describe = |paths| gateway.get_with("/api/v1/agents/-/fields", &[("paths", paths)]);
    let found =
        describe("status.conditions,status.inventory.disks[*].sizeBytes,cluster.managedCluster.status.capacity.cpu")?;
    let found = found.success()?.json()?;
    let types = items(&found["items"]).iter().map(|field| json!([field["type"], field["many"]])).collect::<Value>();
    assert_eq!(types, json!([["List", false], ["Int64", true], ["Quantity", false]]));
    assert!(describe("spec.aproved")?.body.contains("did you mean `approved`"));

    let all = gateway.get("/api/v1/agents/-/fields")?.json()?;
    let stage = items(&all["items"]).iter().find(|field| field["column"] == "Stage");
    assert_eq!(stage.map(|field| &field["path"]), Some(&json!("status.progress.currentStage")));
    Ok(())
}

#[test]
fn hosts_sort_by_hostname_and_are_selected_by_a_part_of_it() -> Result<()> {
    let (_database, gateway) = hosts()?;
    let kinds = gateway.get("/api/v1/kinds")?.json()?;
    assert!(items(&kinds["items"]).iter().any(|kind| kind["name"] == "Agent" && kind["title"] == "hostname"));
    for as_of in ["", "2025-02-01"] {
        for (selector, expected) in [
            ("", json!(["Alpha", "Beta", "Zeta,1"])),
            ("hostname~=ETA", json!(["Beta", "Zeta,1"])),
            (r"hostname ~= a\,1", json!(["Zeta,1"])),
            ("status.conditions[?(@.type=='Ready')].reason~=local", json!(["Zeta,1"])),
            ("status.inventory.hostname=~x", json!(["Alpha"])),
            ("hostname~=%", json!([])),
        ] {
            let parameters =
                [("fieldSelector", selector), ("sort", "hostname"), ("fields", "hostname"), ("asOf", as_of)];
            let parameters = parameters.into_iter().filter(|(_, value)| !value.is_empty()).collect_vec();
            let list = gateway.get_with("/api/v1/agents", &parameters)?.success()?.json()?;
            let hostnames: Value = items(&list["items"]).iter().map(|item| item["hostname"].clone()).collect();
            assert_eq!(hostnames, expected, "{selector} {as_of}");
        }
    }
    let refused = gateway.get_with("/api/v1/agents", &[("fieldSelector", "status.inventory.cpu.count~=6")])?;
    assert!(refused.status == 400 && refused.body.contains("is not text"), "{}", refused.body);
    Ok(())
}
