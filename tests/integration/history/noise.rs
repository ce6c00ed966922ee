//! Filters and groups agree with the output, whatever noise has changed.

use anyhow::Result;
use lab::{Client, Scratch};
use serde_json::{Value, json};

use super::series::{host, pick, with};
use crate::access::config_file;
use crate::stage::{BINARY, POSTGRES, import, reader};

fn count(gateway: &Client, parameters: &[(&str, &str)]) -> Result<Value> {
    Ok(gateway.get_with("/api/v1/agents", parameters)?.success()?.json()?["totalCount"].take())
}

#[test]
fn noise_on_an_indexed_path_or_a_label_reaches_filters_and_groups() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let mut settings = json!({"noise": {"paths": ["spec.role", "metadata.labels.tier"]}});
    let config = config_file(&folder, &settings)?;
    for role in ["worker", "master"] {
        let agent = with(host("n/a", None, role), "metadata.labels", json!({"tier": role}));
        import(&database, "dump", &[agent], &["--config", &config])?;
    }
    let agrees = |config: &str| {
        let gateway = reader(&database, &["--config", config])?;
        for (role, expected) in [("master", 1), ("worker", 0)] {
            for with_deleted in ["false", "true"] {
                let selectors =
                    [("fieldSelector", format!("spec.role={role}")), ("labelSelector", format!("tier={role}"))];
                for (name, selector) in &selectors {
                    let found = count(&gateway, &[(name, selector), ("includeDeleted", with_deleted)])?;
                    assert_eq!(found, expected, "{selector}, includeDeleted={with_deleted}");
                }
            }
        }
        let groups = gateway.query(r#"{ agents { groups(by: ["spec.role"]) { key count } } }"#, json!({}))?;
        assert!(groups.to_string().contains("master") && !groups.to_string().contains("worker"), "{groups}");
        assert_eq!(pick(&gateway.get("/api/v1/changes")?.json()?["items"], "type"), json!([["ADDED"]]));
        anyhow::Ok(())
    };
    agrees(&config)?;

    // A backfill indexes the revisions again, and must not bring their values back.
    settings["kinds"] = json!([{"resource": "Agent", "indexed": ["spec.machineConfigPool"]}]);
    let config = config_file(&folder, &settings)?;
    BINARY.run(&["migrate", "--database-url", &database.url(), "--config", &config])?;
    agrees(&config)
}

#[test]
fn an_untyped_path_finds_what_it_shows_and_no_more() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let extra = json!({"map": {"k": "in-map"}, "list": [{"other": 1}, {"k": "in-list"}], "text": "alone"});
    let agent =
        with(with(host("n/a", None, "worker"), "metadata.labels", json!({"tier": "gold"})), "spec.extra", extra);
    import(&database, "dump", &[agent], &[])?;
    let gateway = reader(&database, &[])?;
    for (path, value, is_there) in [
        ("raw.metadata.labels[*]", "gold", true),
        ("raw.spec.extra.map[*]", "in-map", true),
        ("raw.spec.extra.map.*", "in-map", true),
        ("raw.spec.extra.list[*].k", "in-list", true),
        ("raw.spec.extra.list.*", "in-list", false),
        ("raw.spec.extra.*.k", "in-list", false),
        ("raw.spec.extra.text[*]", "alone", false),
    ] {
        let shown = gateway.get_with("/api/v1/agents", &[("fields", path)])?.success()?.json()?["items"].take();
        assert_eq!(shown.to_string().contains(value), is_there, "{path} shows {shown}");
        assert_eq!(count(&gateway, &[("fieldSelector", &format!("{path}={value}"))])?, i32::from(is_there), "{path}");
    }
    Ok(())
}
