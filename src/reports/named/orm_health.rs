use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::catalog::Path;
use crate::error::Result;
use crate::mappings::{self, Mapping, kinds_to_add};
use crate::query::Identity;
use crate::reports::context::{Context, ObjectState};
use crate::reports::inputs::inputs;
use crate::reports::row::{EncodedRow, ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};
use crate::store::FleetProblem;

pub static REPORT: Report = Report {
    name: "orm-health",
    description: "Which operator field controls a workload, and does the mapping work? A row for each \
                  OperatorResourceMapping. Its entries are checked one by one, because its state stays `ok` when \
                  they fail.",
    kind: "OperatorResourceMapping",
    scope: Scope::State,
    columns: columns_of::<MappingHealthRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MappingHealthRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The operator's resource, as KIND/NAME.
    owner: String,
    /// What the controller says.
    state: Stored<String>,
    /// False if it has the problem mapping-broken or has drifted; null if that cannot be told.
    healthy: Option<bool>,
    /// The number of its entries.
    mapping_count: usize,
    /// Entries that the controller could not map.
    failing_count: usize,
    /// Entries whose mirrored workload has another value than the owner; null if none has and some are unknown.
    drifted_count: Option<usize>,
    /// Each entry, as `OWNER PATH -> KIND/NAME PATH`.
    controls: Vec<String>,
    /// All that is wrong or unknown, in words.
    message: Option<String>,
    /// Entries whose workload cannot be compared, as when its kind is not mirrored.
    unknown_count: usize,
}

inputs! {
    struct Orm {
        resolved_owner: "status.owner",
        requested_owner: "spec.owner",
        state: "status.state",
        reason: "status.reason",
        message: "status.message",
    }
}

/// Joins the values that are non-empty strings.
fn join_texts<'a>(values: impl IntoIterator<Item = &'a Value>, between: &str) -> String {
    values.into_iter().filter_map(Value::as_str).filter(|text| !text.is_empty()).join(between)
}

fn kind_and_name(reference: &Value) -> String {
    join_texts([&reference["kind"], &reference["name"]], "/")
}

/// What the controller finds wrong, in its own words.
fn complaints(Orm { state, reason, message, .. }: &Orm, mappings: &[Mapping]) -> Vec<String> {
    let mut complaints = Vec::new();
    if state.is_null() {
        complaints.push("no state yet".into());
    } else if state != "ok" {
        complaints.push(join_texts([state, reason, message], ": "));
    }
    for Mapping { entry, .. } in mappings.iter().filter(|mapping| mapping.is_failing()) {
        complaints.push(join_texts([&entry["ownerPath"], &entry["reason"], &entry["message"]], ": "));
    }
    complaints
}

fn row(
    object: &Identity,
    orm: &Orm,
    mappings: &[Mapping],
    broken: &HashMap<Identity, Vec<FleetProblem>>,
    missing_kinds: &BTreeSet<String>,
) -> MappingHealthRow {
    let drifted = mappings.iter().filter(|mapping| mapping.in_sync == Some(false)).collect_vec();
    let unknown = mappings.iter().filter(|mapping| !mapping.is_failing() && mapping.in_sync.is_none()).count();
    let mut notes = complaints(orm, mappings);
    for mapping in &drifted {
        notes.push(format!(
            "{} has {}, and its owner {}",
            kind_and_name(&mapping.entry["owned"]),
            mapping.owned_value,
            mapping.owner_value
        ));
    }
    if unknown > 0 && missing_kinds.is_empty() {
        notes.push(format!("drift is unknown for {unknown} of its entries, as a workload or a value is missing"));
    } else if unknown > 0 {
        let kinds = missing_kinds.iter().join(",");
        notes.push(format!("drift is unknown, as the workload's kind is not mirrored: add --kind {kinds}"));
    } else if mappings.is_empty() && orm.state == "ok" {
        notes.push("it has no entries".into());
    }
    let healthy = if broken.contains_key(object) || !drifted.is_empty() {
        Some(false)
    } else if notes.is_empty() {
        Some(true)
    } else {
        None
    };
    let controls = mappings.iter().map(|Mapping { entry, .. }| {
        let owned = join_texts([&kind_and_name(&entry["owned"]).into(), &entry["owned"]["path"]], " ");
        format!("{} -> {owned}", join_texts([&entry["ownerPath"]], ""))
    });
    let owner = if orm.resolved_owner["name"].is_string() { &orm.resolved_owner } else { &orm.requested_owner };
    MappingHealthRow {
        object: ObjectColumns::of(object),
        owner: kind_and_name(owner),
        state: orm.state.clone().into(),
        healthy,
        mapping_count: mappings.len(),
        failing_count: mappings.iter().filter(|mapping| mapping.is_failing()).count(),
        drifted_count: if drifted.is_empty() && unknown > 0 { None } else { Some(drifted.len()) },
        controls: controls.sorted().collect(),
        message: if notes.is_empty() { None } else { Some(notes.join("; ")) },
        unknown_count: unknown,
    }
}

async fn run(context: Context<'_>) -> Result<()> {
    let broken = context.open_problems(&["mapping-broken"]).await?;
    let (registry, all) = (context.view.registry(), context.objects::<Orm>(&Value::Null).await?);
    while let Some(orms) = all.next_batch().await? {
        let objects: Vec<_> = orms.iter().map(|orm| orm.object.clone()).collect();
        let mappings = mappings::read(context.view, &objects, &Path::of(["status", "ownerValues"])).await?;
        let mut rows = Vec::new();
        for (ObjectState { object, inputs, keys }, mappings) in orms.into_iter().zip(mappings) {
            let is_mirrored =
                |resource: &str| registry.source(&object.source).is_some_and(|source| source.has(resource));
            let missing_kinds =
                kinds_to_add(mappings.iter().map(|mapping| &mapping.entry), context.catalog, is_mirrored);
            rows.extend(EncodedRow::for_each_key(
                &row(&object, &inputs, &mappings, &broken, &missing_kinds),
                &keys,
                None,
            ));
        }
        context.emit(rows).await;
    }
    Ok(())
}
