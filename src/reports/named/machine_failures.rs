use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE, VM_CLUSTER, VM_LOCATION, VM_MACHINE, VM_SIZE};
use crate::problem::Result;
use crate::reports::context::{Context, Found, MOVED, Stretch, condition, first_given};
use crate::reports::{Line, Report};

pub static REPORT: Report = Report {
    name: "machine-failures",
    description: "Why did machines fail? Each failure of a VM or its Machine that lasted into the window, of deleted and \
                  replaced ones too. A VM that `clusterctl move` took away is left to its new cluster.",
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

/// The first seven say whether it is failed.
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

/// The reason that the provider gives `VMRunning` when it cannot make a VM. It may set no other sign of that.
const PROVISION_FAILED: &str = "VMProvisionFailed";

fn is_failed(values: &[Value; 12]) -> bool {
    let [state, reason, message, phase, machine_reason, machine_message, conditions, ..] = values;
    condition(conditions, "VMRunning")["reason"] == PROVISION_FAILED
        || state == "Failed"
        || phase == "Failed"
        || !first_given([reason, message, machine_reason, machine_message]).is_null()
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

fn vm_failure() -> Value {
    let refused = json!({"type": {"eq": "VMRunning"}, "reason": {"eq": PROVISION_FAILED}});
    json!({"_or": [failure("vmState"), {"status": {"conditions": {"some": refused}}}]})
}

/// What is known of one failure. As things are torn down, later stretches may know less than earlier ones.
fn known<'a>(stretches: impl Iterator<Item = &'a Stretch<12>>) -> Value {
    let mut known = json!({});
    for stretch in stretches {
        for (column, value) in cells(&stretch.values).as_object().into_iter().flatten() {
            if !value.is_null() && (known[column].is_null() || known[column] == "Failed" && column == "reason") {
                known[column] = value.clone();
            }
        }
    }
    known
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    // Following every VM's relations through time is slow, and few namespaces have ever had a failure.
    let mut namespaces = Vec::new();
    for (kind, filter) in [("AzureMachine", vm_failure()), ("Machine", failure("phase"))] {
        let failed = context.about(kind)?.selection_with(&filter)?;
        namespaces.extend(context.reader.namespaces_ever(&failed).await?);
    }
    context.selection.namespaces = Some(namespaces);

    let (window, mut lines) = (context.window, Vec::new());
    let take = |life: &[Stretch<12>]| {
        if life.iter().any(|stretch| !stretch.values[11].is_null()) {
            return;
        }
        let lasts = |stretch: &Stretch<12>| stretch.segment.until.is_none_or(|until| until > window.since);
        let deleted = life[life.len() - 1].segment.until.filter(|until| *until < window.until);
        let mut runs = life.chunk_by(|a, b| is_failed(&a.values) == is_failed(&b.values)).peekable();
        while let Some(run) = runs.next() {
            let shown = run.iter().rfind(|stretch| stretch.segment.matches && lasts(stretch));
            let Some(shown) = shown.filter(|stretch| is_failed(&stretch.values)) else { continue };
            let (before, inside) = run.split_at(run.partition_point(|stretch| !lasts(stretch)));
            let mut cells = known(inside.iter().chain(before.iter().rev()));
            cells["failedAt"] = run[0].segment.since.into();
            cells["recoveredAt"] = runs.peek().map(|healthy| healthy[0].segment.since).into();
            cells["deletedAt"] = deleted.into();
            lines.push(Line::about(&shown.segment.object, shown.key.clone(), cells));
        }
    };
    context.lives(crate::time::Time::EARLIEST, PATHS, take).await?;
    Ok(lines)
}

/// The VMs that are failed at the window's end, which needs no history.
pub(in crate::reports) async fn current(mut context: Context<'_>) -> Result<Vec<Line>> {
    let filter = json!({"_or": [vm_failure(), {"machine": failure("phase")}]});
    let mut lines = Vec::new();
    let take = |Found { object, values, key }: Found<12>| {
        lines.extend((is_failed(&values) && values[11].is_null()).then(|| Line::about(&object, key, cells(&values))));
    };
    context.each(filter, PATHS, take).await?;
    Ok(lines)
}
