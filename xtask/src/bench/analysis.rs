//! What periods and page numbers cost.

use anyhow::{Result, ensure};
use serde_json::json;

use super::dataset::Dataset;
use super::load::{Request, ask_repeatedly};
use super::past;
use super::table::{Table, Target};

const MAX_OFFSET: usize = 100_000;
const PAGE: usize = 50;

pub fn measure(dataset: &Dataset, table: &mut Table) -> Result<()> {
    let ask = |field: &str| {
        ask_repeatedly(dataset.gateway.address(), &Request::graphql(&format!("{{ answer: {field} }}"), &json!({})))
    };
    let window = format!(r#"since: "{}", until: "{}""#, dataset.start, dataset.start + past::LENGTH);
    let step = format!(r#"step: "{}h""#, past::LENGTH.as_hours() / 12);
    for (title, field, selection) in [
        ("time in each stage", r#"agentTimeInState(path: "status.progress.currentStage""#, "state totalSeconds"),
        ("`install-stages`", r#"report(name: "install-stages""#, "rows"),
        ("`compliance-summary`", r#"report(name: "compliance-summary""#, "rows"),
        ("`cluster-installs`", r#"report(name: "cluster-installs""#, "rows"),
    ] {
        let whole = ask(&format!("{field}, {window}) {{ {selection} }}"))?.1;
        let cut = ask(&format!("{field}, {window}, {step}) {{ {selection} }}"))?.1;
        table.compare(&format!("{title} in twelve periods"), cut, "in one", whole, Target::AtMost(1.5));
    }

    let count = ask("agents { totalCount }")?.1;
    let offset = MAX_OFFSET.min(dataset.loading.agents - PAGE);
    let by_memory = r#"orderBy: {path: "status.inventory.memory.physicalBytes"}"#;
    for (title, order) in [(format!("a page at offset {offset}"), ""), ("↳ by memory".into(), by_memory)] {
        let (page, time) = ask(&format!("agents(offset: {offset}, first: {PAGE} {order}) {{ nodes {{ id }} }}"))?;
        ensure!(page["nodes"][PAGE - 1].is_object(), "the page at offset {offset} is not full");
        table.compare(&title, time, "a count", count, Target::AtMost(1.0));
    }
    Ok(())
}
