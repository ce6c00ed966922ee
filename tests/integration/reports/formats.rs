//! Reports as sheets, tables and charts, and for a window with no data.

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::{policy, rows};
use crate::history::series::{ARCHIVE, host, minute, record};
use crate::stage::items;
use crate::stage::objects::object;

#[test]
fn a_window_with_no_data_has_its_gap_and_no_rows() -> Result<()> {
    let kinds = [
        "Agent",
        "AzureMachine",
        "ClusterDeployment",
        "Machine",
        "OperatorResourceMapping",
        "Policy",
        "PolicyAutomation",
        "Provider",
    ];
    record("late", &[(0, kinds.map(|kind| object(kind, "n/one", json!({}))).into())])?;
    let timeline = ARCHIVE.get("/api/v1/agents/-/timeline?source=late&since=2025-01-01&until=2025-02-01&step=1d")?;
    assert_eq!(timeline.json()?["items"], json!([]));
    assert!(timeline.header("warning").is_some_and(|warning| warning.contains("gap")));

    let reports = ARCHIVE.query("{ reports { name description columns { name description } } }", json!({}))?;
    assert_eq!(items(&reports["reports"]).len(), 14);
    for report in items(&reports["reports"]) {
        let (name, columns) = (report["name"].as_str().unwrap_or_default(), items(&report["columns"]));
        assert!(columns.iter().chain([report]).all(|described| described["description"] != ""));
        assert_eq!(rows(name, "late", (-60, -30), &[])?, json!([]), "{name}");
        let sheet = ARCHIVE.get(&format!("/api/v1/reports/{name}?source=late&until=2025-02-01&format=csv"))?;
        assert_eq!(sheet.body.trim(), columns.iter().filter_map(|column| column["name"].as_str()).join(","));
    }
    Ok(())
}

#[test]
fn sheets_tables_and_charts_keep_text_as_text() -> Result<()> {
    let state = |role| vec![policy("n/audit", &[("=cmd,<b>", "NonCompliant")]), host("n/a", None, role)];
    record("formats", &[(0, state("worker")), (30, state("<script>"))])?;
    let get = |path: &str, format: &str| {
        let url = format!("/api/v1/{path}source=formats&since={}&until={}&format={format}", minute(0), minute(60));
        ARCHIVE.get(&url)?.success()
    };
    let (report, timeline) = ("reports/policy-compliance?", "agents/-/timeline?by=spec.role&step=1h&");
    let stays = "agents/-/time-in-state?path=spec.role&";

    let sheet = get(report, "csv")?.body;
    let row = csv::Reader::from_reader(sheet.as_bytes()).into_records().next().expect("it has a row")?;
    assert_eq!(row.iter().take(4).collect_vec(), ["formats", "n", "audit", "'=cmd,<b>"]);
    assert_eq!(row[5].parse::<f64>()?, 3600.0);
    let (start, end) = (minute(0), minute(60));
    let expected = format!(
        "at,spec.role,count,observed {start},<script>,0,true {start},worker,1,true {end},<script>,1,true {end},worker,0,true"
    );
    assert_eq!(get(timeline, "csv")?.body.lines().join(" "), expected);

    let table = get(stays, "table")?.body;
    let cells = table.lines().skip(1).map(|line| line.split_whitespace().take(2).join(" ").replace(".0", ""));
    assert_eq!(cells.collect_vec(), ["<script> 1800", "worker 1800"]);

    for (path, label) in [(report, "&lt;b&gt;"), (timeline, "&lt;script&gt;"), (stays, "&lt;script&gt;")] {
        let chart = get(path, "svg")?;
        assert!(chart.header("content-type").is_some_and(|media| media.starts_with("image/svg+xml")));
        assert!(chart.body.contains(label) && !chart.body.contains("<script"), "{}", chart.body);
    }
    for empty in ["install-stages", "cluster-installs", "vm-provisioning"] {
        assert!(get(&format!("reports/{empty}?"), "svg")?.body.trim_end().ends_with("</svg>"));
    }
    Ok(())
}

#[test]
fn a_crowded_chart_keeps_a_violation_that_is_shorter_than_the_gap() -> Result<()> {
    let names = (10..50).map(|number| format!("c{number}")).collect_vec();
    let states = names.iter().map(|name| (name.as_str(), if name == "c49" { "NonCompliant" } else { "Compliant" }));
    record("crowded", &[(0, vec![policy("n/audit", &states.collect_vec())])])?;
    let window = format!("since={}&until={}", minute(-60), minute(10));
    let chart = ARCHIVE.get(&format!("/api/v1/reports/policy-compliance?source=crowded&format=svg&{window}"))?.body;
    assert!(chart.contains("30 of 40") && chart.contains("audit / c49"), "{chart}");
    Ok(())
}
