use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE, VM_CLUSTER, VM_LOCATION, VM_MACHINE, VM_SIZE};
use crate::problem::Result;
use crate::reports::context::{Context, Found, MOVED, Stretch, condition, first_given};
use crate::reports::{Line, Report};

pub static REPORT: Report = Report {
    name: "machine-failures",
    description: "Why did machines fail? Each VM that was failed at some time in the window, or whose Machine was, deleted and \
                  replaced ones too. One that `clusterctl move` took away is left to its new cluster.",
    kind: "AzureMachine",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        VM_CLUSTER,
        VM_MACHINE,
        VM_SIZE,
        VM_LOCATION,
        ("vmState", "String", "Azure's state of the VM while it was failed."),
        ("reason", "String", "The failure's reason, from the VM, its Machine or its VMRunning condition."),
        ("message", "String", "The same, in words."),
        ("failedAt", "DateTime", "When the failure was first recorded."),
        ("recoveredAt", "DateTime", "When it was no longer failed, if it recovered."),
        ("deletedAt", "DateTime", "When the VM was deleted, if it was."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

/// The first six say whether it is failed.
const PATHS: [&str; 12] = [
    "status.vmState",
    "status.failureReason",
    "status.failureMessage",
    "machine.status.phase",
    "machine.status.failureReason",
    "machine.status.failureMessage",
    "status.conditions",
    "cluster.metadata.name",
    "machine.metadata.name",
    "spec.vmSize",
    "location",
    MOVED,
];

fn is_failed(values: &[Value; 12]) -> bool {
    let [state, reason, message, phase, machine_reason, machine_message, ..] = values;
    state == "Failed" || phase == "Failed" || !first_given([reason, message, machine_reason, machine_message]).is_null()
}

fn cells(values: &[Value; 12]) -> Value {
    let [state, reason, message, _, machine_reason, machine_message, conditions, cluster, machine, size, location, _] =
        values;
    let running =
        Some(condition(conditions, "VMRunning")).filter(|running| running["status"] == "False").unwrap_or(&Value::Null);
    json!({
        "cluster": cluster, "machine": machine, "vmSize": size, "location": location, "vmState": state,
        "reason": first_given([reason, machine_reason, &running["reason"], &"Failed".into()]),
        "message": first_given([message, machine_message, &running["message"]]),
    })
}

/// A filter for VMs or Machines that have failed, by this field of their status or otherwise.
fn failure(state: &str) -> Value {
    json!({"status": {"_or": [{state: {"eq": "Failed"}}, {"failureReason": {"exists": true}}, {"failureMessage": {"exists": true}}]}})
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    // Following every VM's relations through time is slow, and few namespaces have ever had a failure.
    let mut namespaces = Vec::new();
    for (kind, state) in [("AzureMachine", "vmState"), ("Machine", "phase")] {
        let failed = context.about(kind)?.selection_with(&failure(state))?;
        namespaces.extend(context.reader.namespaces_ever(&failed).await?);
    }
    context.selection.namespaces = Some(namespaces);

    let (window, mut lines) = (context.window, Vec::new());
    let take = |life: &[Stretch<12>]| {
        let failed = |stretch: &Stretch<12>| is_failed(&stretch.values);
        let in_window = |stretch: &Stretch<12>| {
            stretch.segment.matches && stretch.segment.until.is_none_or(|until| until > window.since)
        };
        let Some(last) = life.iter().rposition(|stretch| failed(stretch) && in_window(stretch)) else { return };
        if life.iter().any(|stretch| !stretch.values[11].is_null()) {
            return;
        }
        let first = life[..last].iter().rposition(|stretch| !failed(stretch)).map_or(0, |healthy| healthy + 1);
        // As things are torn down, later stretches may know less than earlier ones.
        let mut known = json!({});
        for stretch in &life[first..=last] {
            let said = cells(&stretch.values);
            let fresh = said.as_object().into_iter().flatten().filter(|(column, value)| {
                !value.is_null() && (known[column].is_null() || known[column] == "Failed" && *column == "reason")
            });
            fresh
                .map(|(column, value)| (column.clone(), value.clone()))
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|(column, value)| known[column] = value);
        }
        known["failedAt"] = life[first].segment.since.into();
        known["recoveredAt"] =
            life[last..].iter().find(|stretch| !failed(stretch)).map(|stretch| stretch.segment.since).into();
        known["deletedAt"] = life[life.len() - 1].segment.until.filter(|until| *until < window.until).into();
        lines.push(Line::about(&life[last].segment.object, life[last].key.clone(), known));
    };
    context.lives(crate::time::Time::EARLIEST, PATHS, take).await?;
    Ok(lines)
}

/// The VMs that are failed at the window's end, which needs no history.
pub(in crate::reports) async fn current(mut context: Context<'_>) -> Result<Vec<Line>> {
    let filter = json!({"_or": [failure("vmState"), {"machine": failure("phase")}]});
    let mut lines = Vec::new();
    let take = |Found { object, values, key }: Found<12>| {
        lines.extend((is_failed(&values) && values[11].is_null()).then(|| Line::about(&object, key, cells(&values))));
    };
    context.each(filter, PATHS, take).await?;
    Ok(lines)
}
