//! Objects that the API server accepts and a database may not.

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{User, eventually};
use serde_json::{Map, Value, json};

use super::observability::doctor;
use super::scene::{EAST, Scene, metric};
use super::things::{NAMESPACE, Things};

/// Sent as text, which the tests' own JSON parser would refuse. Returns the nested part.
pub fn create_nested(widgets: &Things, name: &str, depth: usize) -> Result<String> {
    let nested = format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
    let mut object = widgets.object(name, 1);
    object["spec"]["extra"] = "NESTED".into();
    let (path, body) = (EAST.collection_path(&object)?, object.to_string().replace("\"NESTED\"", &nested));
    EAST.create_namespace(NAMESPACE)?;
    EAST.as_user(User::Admin).send_bytes("POST", &path, "application/json", body.as_bytes())?.success()?;
    Ok(nested)
}

#[test]
fn awkward_objects_are_stored_and_read_back() -> Result<()> {
    let Scene { gateway, widgets, .. } = &Scene::start(&EAST, &[])?;
    // jsonb would put `b` first, and SQL's functions for building JSON stop at 50 fields.
    let keys = (0..80).map(|index| format!("a{index:02}")).chain(["b".into()]).collect_vec();
    let wide: Map<_, _> = keys.iter().map(|key| (key.clone(), Value::from(1))).collect();
    for (name, extra) in [("nul", json!({"k\0": "x\0y"})), ("wide", wide.clone().into())] {
        let mut object = widgets.object(name, 2);
        object["spec"]["extra"] = extra;
        EAST.create(&object)?;
    }
    let nested = create_nested(widgets, "deep", 200)?;
    let mut mistyped = widgets.stored("mistyped", 0);
    mistyped["spec"]["size"] = "large".into();
    EAST.prefill([mistyped])?;

    for (name, part) in [
        ("nul", "{\"k\u{fffd}\":\"x\u{fffd}y\"}".to_string()),
        ("wide", Value::from(wide).to_string()),
        ("deep", nested),
        ("mistyped", r#""size":"large""#.into()),
    ] {
        let path = format!("/api/v1/namespaces/{NAMESPACE}/widgets/{name}");
        let body = eventually(|| gateway.get(&path)?.success())?.body;
        assert!(body.contains(&part), "{body} lacks {part}");
    }
    let larger = widgets.list(gateway, &[("fieldSelector", "spec.size>1"), ("sort", "spec.size")])?;
    assert_eq!(larger["totalCount"], 2, "{larger}");
    assert_eq!(widgets.status(gateway, "east")?["setAsideCount"], 0);
    Ok(())
}

#[test]
fn an_object_that_nests_too_deeply_is_set_aside_in_plain_view_until_it_is_gone() -> Result<()> {
    let Scene { gateway, widgets, database, source_link, .. } = &Scene::start(&EAST, &[])?;
    // Held back, the three arrive together.
    source_link.stall();
    widgets.put("before", 1)?;
    create_nested(widgets, "abyss", 400)?;
    widgets.put("later", 1)?;
    source_link.restore();

    widgets.expect(gateway, &["before=1", "later=1"])?;
    assert_eq!(widgets.await_error(gateway, "east", "LIVE", "shop/abyss: it nests deeper")?["setAsideCount"], 1);
    assert!(widgets.warnings(gateway, &[])?.contains("with 1 set aside"));
    let reply = gateway.graphql("{ widgets: shopWidgets { totalCount } }", json!({}))?;
    assert_eq!(reply["extensions"]["stale"][0]["setAsideCount"], 1, "{reply}");
    assert_eq!(metric(gateway, "fleetgraph_objects_set_aside", &["Widget"])?, 1.0);
    let (status, findings) = doctor(&database.url(), &[])?;
    assert!(status == Some(1) && findings.contains("set aside shop/abyss"), "{findings}");

    widgets.delete("abyss")?;
    eventually(|| {
        let status = widgets.status(gateway, "east")?;
        ensure!(status["setAsideCount"] == 0 && status["error"].is_null(), "{status}");
        Ok(())
    })?;
    assert_eq!(widgets.warnings(gateway, &[])?, "");
    Ok(())
}
