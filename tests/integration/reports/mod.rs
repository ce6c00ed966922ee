//! Timelines, time in state, the named reports, the fleet's clusters and the SQL views.

mod amounts;
mod compliance;
mod diffs;
mod fleet;
mod formats;
mod gaps;
mod governance;
mod hosts;
mod installs;
mod machines;
mod over_time;
pub mod shapes;
mod views;

use anyhow::Result;
use serde_json::{Value, json};

use crate::history::series::{ARCHIVE, minute};
use crate::stage::items;
use shapes::{cloud, condition, machine, policy, vm};

/// A report's rows for a window in minutes. Every source's first import is at minute 0, so that a window from before
/// has a gap. GraphQL and REST must agree on all of it.
fn rows(name: &str, source: &str, (since, until): (i64, i64), more: &[(&str, &str)]) -> Result<Value> {
    let window = [minute(since), minute(until)];
    let parameters = [&[("source", source), ("since", &window[0]), ("until", &window[1])], more].concat();
    let reply = ARCHIVE.get_with(&format!("/api/v1/reports/{name}"), &parameters)?.success()?;
    let arguments: String = parameters.iter().map(|(key, value)| format!(", {key}: {}", json!(value))).collect();
    let fields = "name columns { name type description } rows warnings gaps { source kind since until }";
    let query = format!("{{ report(name: \"{name}\"{arguments}) {{ {fields} }} }}");
    let mut report = ARCHIVE.query(&query, json!({}))?["report"].take();
    assert_eq!(report, reply.json()?);

    let opening = |gap: &Value| gap["source"] == source && gap["since"].is_null() && gap["until"] == minute(0);
    assert_eq!(items(&report["gaps"]).iter().any(opening), since < 0, "{}", report["gaps"]);
    assert!(since >= 0 || reply.header("warning").is_some_and(|warning| warning.contains("gap")));
    Ok(report["rows"].take())
}
