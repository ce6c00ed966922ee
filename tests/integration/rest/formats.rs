//! YAML, NDJSON, CSV and tables.

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::{GATEWAY, PROVIDERS};

fn body(path: &str) -> Result<String> {
    Ok(GATEWAY.get(&format!("/api/v1/{path}"))?.success()?.body)
}

#[test]
fn the_accept_header_chooses_like_the_parameter() -> Result<()> {
    for (format, media_type) in
        [("yaml", "application/yaml"), ("ndjson", "application/x-ndjson"), ("csv", "text/csv"), ("table", "text/plain")]
    {
        let reply =
            GATEWAY.with_header("Accept", &format!("application/json;q=0.5, {media_type}")).get("/api/v1/agents")?;
        assert!(reply.header("content-type").is_some_and(|found| found.starts_with(media_type)), "{reply:?}");
        assert_eq!(reply.body, body(&format!("agents?format={format}"))?);
    }
    Ok(())
}

#[test]
fn yaml_and_ndjson_hold_what_json_does() -> Result<()> {
    let list: Value = serde_json::from_str(&body("agents")?)?;
    assert_eq!(serde_saphyr::from_str::<Value>(&body("agents?format=yaml")?)?, list);
    let lines: Vec<Value> = body("agents?format=ndjson")?.lines().map(serde_json::from_str).try_collect()?;
    assert_eq!(Value::from(lines), list["items"]);
    Ok(())
}

#[test]
fn exports_have_every_match_unless_limited() -> Result<()> {
    for (parameters, lines) in [
        ("format=ndjson", PROVIDERS),
        ("format=csv", PROVIDERS + 1),
        ("format=table", PROVIDERS + 1),
        ("format=ndjson&limit=3", 3),
        ("format=csv&limit=1501", 1502),
        ("format=csv&namespace=none", 1),
    ] {
        for list in ["providers?", "changes?kinds=Provider&"] {
            let path = format!("{list}{parameters}");
            let text = body(&path)?;
            assert_eq!((text.lines().count(), text.lines().unique().count()), (lines, lines), "{path}");
        }
    }
    Ok(())
}

#[test]
fn csv_cells_stay_text_in_a_spreadsheet() -> Result<()> {
    let text = body("agents?format=csv&fields=spec.hostname,status.inventory.cpu.count")?;
    let expected =
        "spec.hostname,status.inventory.cpu.count\r\n'=SUM(A1),8\r\n\"a,\"\"b\"\"\n\u{1b}[2J\",64\r\nno,-1\r\n";
    assert_eq!(text, expected);
    let headings = "source,namespace,name,Cluster,Approved,Role,Stage,Hostname,Requested Hostname";
    assert_eq!(body("agents?format=csv")?.lines().next(), Some(headings));
    Ok(())
}

#[test]
fn a_table_is_aligned_and_has_no_control_characters() -> Result<()> {
    let expected = [
        "metadata.name   spec.role   spec.hostname",
        "one             -           =SUM(A1)",
        r#"two             -           a,"b"\n\u{1b}[2J"#,
        "three           -           no",
    ];
    assert_eq!(
        body("agents?format=table&fields=metadata.name,spec.role,spec.hostname")?.lines().collect_vec(),
        expected
    );
    Ok(())
}
