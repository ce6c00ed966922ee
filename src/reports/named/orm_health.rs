use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE};
use crate::catalog::{Catalog, Path, group_of, pluralise};
use crate::error::Result;
use crate::reports::context::{Context, Found};
use crate::reports::{Line, Report};
use crate::store::Mapping;

pub static REPORT: Report = Report {
    name: "orm-health",
    description: "Which operator field controls a workload, and is the mapping sound? A row for each OperatorResourceMapping, judged \
                  by its entries, as its state stays `ok` while they fail.",
    kind: "OperatorResourceMapping",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        ("owner", "String", "The operator's resource, as KIND/NAME."),
        ("state", "String", "What the controller says."),
        (
            "healthy",
            "Boolean",
            "False if it has the problem mapping-broken or has drifted; null if that cannot be told.",
        ),
        ("mappingCount", "Int", "The number of its entries."),
        ("failingCount", "Int", "Entries that the controller could not map."),
        (
            "driftedCount",
            "Int",
            "Entries whose mirrored workload has another value than the owner; null if none has and some are unknown.",
        ),
        ("controls", "[String]", "Each entry, as `OWNER PATH -> KIND/NAME PATH`."),
        ("message", "String", "All that is wrong or unknown, in words."),
        ("unknownCount", "Int", "Entries whose workload cannot be compared, as when its kind is not mirrored."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

fn words<'a>(values: impl IntoIterator<Item = &'a Value>, between: &str) -> String {
    values.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).join(between)
}

fn named(reference: &Value) -> String {
    words([&reference["kind"], &reference["name"]], "/")
}

/// The `PLURAL.GROUP` of each kind that some entries control, and that is not mirrored.
pub fn kinds_to_add<'a>(
    entries: impl IntoIterator<Item = &'a Value>,
    catalog: &Catalog,
    is_mirrored: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let resources = entries.into_iter().filter_map(|entry| {
        let kind = entry["owned"]["kind"].as_str().filter(|kind| !kind.is_empty() && *kind != "Secret")?;
        let group = group_of(entry["owned"]["apiVersion"].as_str().unwrap_or_default());
        let guessed = format!("{}.{group}", pluralise(&kind.to_lowercase())).trim_end_matches('.').to_owned();
        Some(catalog.by_group_and_kind(group, kind).map_or(guessed, |known| known.resource.name()))
    });
    resources.filter(|resource| !is_mirrored(resource)).collect()
}

/// What the controller finds wrong, in its own words.
fn complaints([_, _, state, reason, message]: &[Value; 5], mappings: &[Mapping]) -> Vec<String> {
    let mut complaints = Vec::new();
    if state.is_null() {
        complaints.push("no state yet".into());
    } else if state != "ok" {
        complaints.push(words([state, reason, message], ": "));
    }
    for Mapping { entry, .. } in mappings.iter().filter(|mapping| mapping.is_failing()) {
        complaints.push(words([&entry["ownerPath"], &entry["reason"], &entry["message"]], ": "));
    }
    complaints
}

fn cells(values: &[Value; 5], mappings: &[Mapping], is_broken: bool, missing_kinds: &BTreeSet<String>) -> Value {
    let [resolved, asked, state, ..] = values;
    let drifted = mappings.iter().filter(|mapping| mapping.in_sync() == Some(false)).collect_vec();
    let unknown = mappings.iter().filter(|mapping| !mapping.is_failing() && mapping.in_sync().is_none()).count();
    let mut notes = complaints(values, mappings);
    for one in &drifted {
        notes.push(format!(
            "{} has {}, and its owner {}",
            named(&one.entry["owned"]),
            one.owned_value,
            one.owner_value
        ));
    }
    if unknown > 0 && missing_kinds.is_empty() {
        notes.push(format!("drift is unknown for {unknown} of its entries, as a workload or a value is missing"));
    } else if unknown > 0 {
        let kinds = missing_kinds.iter().join(",");
        notes.push(format!("drift is unknown, as the workload's kind is not mirrored: add --kind {kinds}"));
    } else if mappings.is_empty() && state == "ok" {
        notes.push("it has no entries".into());
    }
    let healthy = if is_broken || !drifted.is_empty() {
        Some(false)
    } else if notes.is_empty() {
        Some(true)
    } else {
        None
    };
    let controls = mappings.iter().map(|Mapping { entry, .. }| {
        let owned = words([&named(&entry["owned"]).into(), &entry["owned"]["path"]], " ");
        format!("{} -> {owned}", words([&entry["ownerPath"]], ""))
    });
    json!({
        "owner": named(if resolved["name"].is_string() { resolved } else { asked }),
        "state": state,
        "healthy": healthy,
        "mappingCount": mappings.len(),
        "failingCount": mappings.iter().filter(|mapping| mapping.is_failing()).count(),
        "driftedCount": if drifted.is_empty() && unknown > 0 { None } else { Some(drifted.len()) },
        "unknownCount": unknown,
        "controls": controls.sorted().collect_vec(),
        "message": if notes.is_empty() { None } else { Some(notes.join("; ")) },
    })
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let broken = context.open_problems(&["mapping-broken"]).await?;
    let mut all = Vec::new();
    let paths = ["status.owner", "spec.owner", "status.state", "status.reason", "status.message"];
    context.each(Value::Null, paths, |found: Found<5>| all.push(found)).await?;
    let rows: Vec<_> = all.iter().map(|found| found.object.clone()).collect();
    let mappings = context.reader.mappings(&rows, &Path::of(["status", "ownerValues"])).await?;
    let registry = context.reader.registry();
    let lines = all.into_iter().zip(mappings).map(|(Found { object, values, key }, mappings)| {
        let is_mirrored = |resource: &str| registry.source(&object.source).is_some_and(|source| source.has(resource));
        let missing_kinds = kinds_to_add(mappings.iter().map(|mapping| &mapping.entry), context.catalog, is_mirrored);
        Line::about(&object, key, cells(&values, &mappings, broken.contains_key(&object.identity), &missing_kinds))
    });
    Ok(lines.collect())
}
