use itertools::Itertools;
use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE, VM_CLUSTER, VM_LOCATION, VM_MACHINE, VM_SIZE};
use crate::error::Result;
use crate::query::{Open, Window};
use crate::reports::context::{Context, MOVED, Stretch, condition, first_given, items};
use crate::reports::{Line, Report};
use crate::store::FleetProblem;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "machine-failures",
    description: "Why did machines fail? Each problem vm-failed that lasted into the window, of deleted and \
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
        ("reason", "String", "The failure's reason, from the VM, its Machine or the condition that failed."),
        ("message", "String", "The same, in words."),
        ("failedAt", "DateTime", "When the failure was first recorded."),
        ("recoveredAt", "DateTime", "When it was no longer failed, if it recovered."),
        ("deletedAt", "DateTime", "When the VM was deleted, if it was."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

const PATHS: [&str; 12] = [
    "status.vmState",
    "status.failureReason",
    "status.failureMessage",
    "machine.status.failureReason",
    "machine.status.failureMessage",
    "status.conditions",
    "cluster.metadata.name",
    "machine.metadata.name",
    "spec.vmSize",
    "location",
    "metadata.deletionTimestamp",
    MOVED,
];

type VmStretch = Stretch<12>;

fn is_being_deleted(Stretch { values: [.., deleting, _], .. }: &VmStretch) -> bool {
    !deleting.is_null()
}

fn is_being_moved(Stretch { values: [.., moved], .. }: &VmStretch) -> bool {
    !moved.is_null()
}

/// The condition that says what went wrong, or null. `Ready` only repeats one of the others.
fn failed_step(conditions: &Value) -> &Value {
    let is_unmet = |condition: &&Value| condition["status"] == "False";
    let failed = items(conditions).iter().filter(is_unmet).filter(|condition| condition["reason"] == "Failed");
    let step = failed.min_by_key(|condition| condition["type"] == "Ready");
    step.or(Some(condition(conditions, "VMRunning")).filter(is_unmet)).unwrap_or(&Value::Null)
}

fn cells(values: &[Value; 12]) -> Value {
    let [state, reason, message, machine_reason, machine_message, conditions, cluster, machine, size, location, ..] =
        values;
    let step = failed_step(conditions);
    json!({
        "cluster": cluster, "machine": machine, "vmSize": size, "location": location, "vmState": state,
        "reason": first_given([reason, machine_reason, &step["reason"], &"Failed".into()]),
        "message": first_given([message, machine_message, &step["message"]]),
    })
}

/// What is known of one failure. As things are torn down, later stretches may know less than earlier ones.
fn known<'a>(stretches: impl Iterator<Item = &'a VmStretch>) -> Value {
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

/// None unless the VM matched the caller's selectors while it was failed.
fn line(life: &[VmStretch], failure: &FleetProblem, window: Window) -> Option<Line> {
    let lasts_past = |stretch: &VmStretch, time: Time| stretch.segment.until.is_none_or(|until| until > time);
    let failed_at = failure.place.opened_at;
    let failed = life.iter().filter(|stretch| {
        lasts_past(stretch, failed_at) && failure.until.is_none_or(|until| stretch.segment.since < until)
    });
    let (inside, before): (Vec<_>, Vec<_>) = failed.partition(|stretch| lasts_past(stretch, window.since));
    let shown = inside.iter().rfind(|stretch| stretch.segment.matches)?;
    let afterwards = failure.until.and_then(|until| life.iter().find(|stretch| lasts_past(stretch, until)));
    let has_recovered = afterwards.is_some_and(|stretch| !is_being_deleted(stretch));
    let mut cells = known(inside.iter().chain(before.iter().rev()).copied());
    cells["failedAt"] = failed_at.into();
    cells["recoveredAt"] = failure.until.filter(|_| has_recovered).into();
    cells["deletedAt"] = life.last()?.segment.until.filter(|until| *until < window.until).into();
    Some(Line::about(&shown.segment.object, shown.key.clone(), cells))
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut lines) = (context.window, Vec::new());
    let failures = context.problems(&["vm-failed"], Open::During(window, context.moment)).await?;
    // Following every VM's relations through time is slow, and few namespaces have had a failure.
    context.selection.namespaces = Some(failures.keys().map(|vm| vm.namespace.clone()).unique().collect());
    let take = |life: &[VmStretch]| {
        if !life.iter().any(is_being_moved) {
            let own = failures.get(&*life[0].segment.object).into_iter().flatten();
            lines.extend(own.filter_map(|failure| line(life, failure, window)));
        }
    };
    context.lives(Time::EARLIEST, PATHS, take).await?;
    Ok(lines)
}
