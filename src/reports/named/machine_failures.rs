use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::query::{Open, Periods};
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{MOVED, condition, first_given, inputs, items};
use crate::reports::row::{EncodedRow, ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};
use crate::store::FleetProblem;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "machine-failures",
    description: "Why did machines fail? A row for each VM failure that overlaps the window, including those of \
                  deleted VMs. A VM that `clusterctl move` has moved is reported by its new management cluster.",
    kind: "AzureMachine",
    scope: Scope::Window,
    columns: columns_of::<MachineFailureRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct MachineFailureRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The Cluster that the VM belongs to.
    cluster: Stored<String>,
    /// Its Machine.
    machine: Stored<String>,
    /// Azure's name for its size.
    vm_size: Stored<String>,
    /// Its Azure region.
    location: Stored<String>,
    /// Azure's state of the VM while it was failed.
    vm_state: Stored<String>,
    /// The failure's reason, from the VM, its Machine or the condition that failed.
    reason: Stored<String>,
    /// The same, in words.
    message: Stored<String>,
    /// When the failure was first recorded.
    failed_at: Time,
    /// When it was no longer failed, if it recovered.
    recovered_at: Option<Time>,
    /// When the VM was deleted, if it was.
    deleted_at: Option<Time>,
}

inputs! {
    struct Vm {
        state: "status.vmState",
        reason: "status.failureReason",
        message: "status.failureMessage",
        machine_reason: "machine.status.failureReason",
        machine_message: "machine.status.failureMessage",
        conditions: "status.conditions",
        cluster: "cluster.metadata.name",
        machine: "machine.metadata.name",
        size: "spec.vmSize",
        location: "location",
        deletion_timestamp: "metadata.deletionTimestamp",
        moved: MOVED,
    }
}

/// The reason that says no more than that something failed.
const GENERIC_REASON: &str = "Failed";

/// The condition that says what went wrong, or null. `Ready` only repeats one of the others.
fn failed_step(conditions: &Value) -> &Value {
    let is_unmet = |condition: &&Value| condition["status"] == "False";
    let failed = items(conditions).iter().filter(is_unmet).filter(|condition| condition["reason"] == "Failed");
    let step = failed.min_by_key(|condition| condition["type"] == "Ready");
    let running = condition(conditions, "VMRunning");
    match step {
        Some(step) => step,
        None if is_unmet(&running) => running,
        None => &Value::Null,
    }
}

fn reason(vm: &Vm) -> &Value {
    first_given([&vm.reason, &vm.machine_reason, &failed_step(&vm.conditions)["reason"]])
}

fn message(vm: &Vm) -> &Value {
    first_given([&vm.message, &vm.machine_message, &failed_step(&vm.conditions)["message"]])
}

/// The first value of a field that is not null. A failed VM loses its Machine and its status as it is torn down, so no
/// single state need have every field.
fn first_known(states: &[&Vm], field: impl Fn(&Vm) -> &Value) -> Stored<String> {
    states.iter().map(|vm| field(vm)).find(|value| !value.is_null()).unwrap_or(&Value::Null).into()
}

/// A failure's rows, in the first period that it lasted into. None unless the VM matched the caller's selectors
/// while it was failed.
fn rows_of(history: &[Interval<Vm>], failure: &FleetProblem, periods: &Periods) -> Option<Vec<EncodedRow>> {
    let (window, failed_at) = (periods.window(), failure.place.opened_at);
    let failed = history.iter().filter(|interval| {
        interval.lasts_past(failed_at) && failure.until.is_none_or(|until| interval.segment.since < until)
    });
    let (inside, before): (Vec<_>, Vec<_>) = failed.partition(|interval| interval.lasts_past(window.since));
    let shown = inside.iter().rfind(|interval| interval.segment.matches)?;
    let afterwards = failure.until.and_then(|until| history.iter().find(|interval| interval.lasts_past(until)));
    let has_recovered = afterwards.is_some_and(|interval| interval.inputs.deletion_timestamp.is_null());
    // States inside the window are preferred, and then the latest before it.
    let states: Vec<_> = inside.iter().chain(before.iter().rev()).map(|interval| &interval.inputs).collect();
    let specific_reason =
        states.iter().map(|vm| reason(vm)).find(|reason| !reason.is_null() && *reason != GENERIC_REASON);
    let row = MachineFailureRow {
        object: ObjectColumns::of(&shown.segment.object),
        cluster: first_known(&states, |vm| &vm.cluster),
        machine: first_known(&states, |vm| &vm.machine),
        vm_size: first_known(&states, |vm| &vm.size),
        location: first_known(&states, |vm| &vm.location),
        vm_state: first_known(&states, |vm| &vm.state),
        reason: specific_reason.unwrap_or(&Value::from(GENERIC_REASON)).into(),
        message: first_known(&states, message),
        failed_at,
        recovered_at: if has_recovered { failure.until } else { None },
        deleted_at: history.last()?.segment.until.filter(|until| *until < window.until),
    };
    Some(EncodedRow::for_each_key(&row, &shown.keys, periods.start(periods.at(failed_at))))
}

async fn run(mut context: Context<'_>) -> Result<()> {
    let (window, mut rows) = (context.window, Vec::new());
    let failures = context.problems(&["vm-failed"], Open::During(window, context.moment)).await?;
    // Following every VM's relations through time is slow, and few namespaces have had a failure.
    context.selection.namespaces = Some(failures.keys().map(|vm| vm.namespace.clone()).unique().collect());
    let visit = |history: &[Interval<Vm>]| {
        let was_moved = history.iter().any(|interval| !interval.inputs.moved.is_null());
        if !was_moved {
            let own_failures = failures.get(&*history[0].segment.object).into_iter().flatten();
            rows.extend(own_failures.filter_map(|failure| rows_of(history, failure, &context.periods)).flatten());
        }
    };
    context.each_history(Time::EARLIEST, visit).await?;
    context.emit(rows).await;
    Ok(())
}
