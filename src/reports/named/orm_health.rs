use itertools::Itertools;
use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE};
use crate::catalog::Path;
use crate::problem::Result;
use crate::reports::context::{Context, Found, first_given};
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
        ("healthy", "Boolean", "Whether the state is ok and no entry fails or has drifted."),
        ("mappingCount", "Int", "The number of its entries."),
        ("failingCount", "Int", "Entries that the controller could not map."),
        ("driftedCount", "Int", "Entries whose mirrored workload has another value than the owner."),
        ("controls", "[String]", "Each entry, as `OWNER PATH -> KIND/NAME PATH`."),
        ("message", "String", "All that is wrong, in words."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

fn words<'a>(values: impl IntoIterator<Item = &'a Value>, between: &str) -> String {
    values.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).join(between)
}

fn cells([resolved, asked, state, reason, message]: &[Value; 5], mappings: &[Mapping]) -> Value {
    let named = |reference: &Value| words([&reference["kind"], &reference["name"]], "/");
    let failures =
        mappings.iter().map(|mapping| words([&mapping.entry["reason"], &mapping.entry["message"]], ": ")).zip(mappings);
    let failures: Vec<_> = failures
        .filter(|(why, _)| !why.is_empty())
        .map(|(why, mapping)| words([&mapping.entry["ownerPath"], &why.into()], ": "))
        .collect();
    let drifts = mappings.iter().filter(|mapping| mapping.in_sync() == Some(false));
    let drifts: Vec<_> = drifts
        .map(|one| format!("{} has {}, and its owner {}", named(&one.entry["owned"]), one.owned_value, one.owner_value))
        .collect();
    let own = (state != "ok").then(|| words([first_given([state, &"no state yet".into()]), reason, message], ": "));
    let problems: Vec<_> = own.iter().chain(&failures).chain(&drifts).collect();
    let controls = mappings.iter().map(|Mapping { entry, .. }| {
        format!(
            "{} -> {}",
            words([&entry["ownerPath"]], ""),
            words([&named(&entry["owned"]).into(), &entry["owned"]["path"]], " ")
        )
    });
    json!({
        "owner": named(if resolved["name"].is_string() { resolved } else { asked }),
        "state": state,
        "healthy": problems.is_empty(),
        "mappingCount": mappings.len(),
        "failingCount": failures.len(),
        "driftedCount": drifts.len(),
        "controls": controls.sorted().collect::<Vec<_>>(),
        "message": (!problems.is_empty()).then(|| problems.iter().join("; ")),
    })
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let mut all = Vec::new();
    let paths = ["status.owner", "spec.owner", "status.state", "status.reason", "status.message"];
    context.each(Value::Null, paths, |found: Found<5>| all.push(found)).await?;
    let rows: Vec<_> = all.iter().map(|found| found.object.clone()).collect();
    let mappings = context.reader.mappings(&rows, &Path::of(["status", "ownerValues"])).await?;
    Ok(all
        .into_iter()
        .zip(mappings)
        .map(|(found, mappings)| Line::about(&found.object, found.key, cells(&found.values, &mappings)))
        .collect())
}
