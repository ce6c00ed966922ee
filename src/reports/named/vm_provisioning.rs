use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::query::Identity;
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{MOVED, condition, inputs, time};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::statistics::{ByPeriod, Durations, Grouped, split_key};
use crate::reports::{Report, Scope};

use crate::time::Time;

pub static REPORT: Report = Report {
    name: "vm-provisioning",
    description: "How long do VMs take to provision, by size and region? The time from creation until the VM is \
                  ready, and until its Machine runs, for the VMs that became ready in the window.",
    kind: "AzureMachine",
    scope: Scope::Window,
    columns: columns_of::<VmProvisioningRow>,
    chart: Some((&["vmSize", "location"], &["p50Seconds", "p95Seconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VmProvisioningRow {
    /// Azure's name for its size.
    vm_size: Stored<String>,
    /// Its Azure region.
    location: Stored<String>,
    /// How many VMs became ready.
    count: usize,
    /// The median.
    p50_seconds: Option<f64>,
    /// The 95th percentile, by linear interpolation.
    p95_seconds: Option<f64>,
    /// The longest.
    max_seconds: Option<f64>,
    /// How many of their Machines reached the phase Running.
    running_count: usize,
    /// The median time from the VM's creation until then.
    running_p50_seconds: Option<f64>,
    /// Its 95th percentile.
    running_p95_seconds: Option<f64>,
    /// The mean time until a VM was ready.
    mean_seconds: Option<f64>,
    /// The mean time until its Machine ran.
    running_mean_seconds: Option<f64>,
}

inputs! {
    struct Vm {
        created: "metadata.creationTimestamp",
        ready: "status.ready",
        conditions: "status.conditions",
        size: "spec.vmSize",
        location: "location",
        machine_phase: "machine.status.phase",
        machine_updated: "machine.status.lastUpdated",
        moved: MOVED,
    }
}

/// A VM that is created more than this after one of the same name was moved away is not its copy.
const MOVE_MICROS: i64 = 3_600_000_000;
/// A VM that is first seen longer than this after its creation may have been ready in between. Its timestamps are
/// then those of a later restart or update.
const UNSEEN_SECONDS: f64 = 3600.0;

/// When the interval at `index` began: the time that the object reports, or else the time at which the change was
/// observed. None if neither can be trusted.
fn began(history: &[Interval<Vm>], index: usize, reported: Option<Time>) -> Option<Time> {
    let created = time(&history[0].inputs.created)?;
    if index == 0 {
        return reported.filter(|reported| reported.seconds_since(created) <= UNSEEN_SECONDS);
    }
    let segment = &history[index].segment;
    reported.or(if segment.after_gap { None } else { Some(segment.since) })
}

/// How long one VM took.
#[derive(Clone)]
struct Sample {
    object: Arc<Identity>,
    created: Time,
    ready: Time,
    running: Option<Time>,
}

/// The interval in which the VM first became ready, and its times. None if it never did, or that cannot be told.
fn sample(history: &[Interval<Vm>], cutoff: Option<Time>) -> Option<(&Interval<Vm>, Sample)> {
    let ready_index = history.iter().position(|interval| interval.inputs.ready == true)?;
    let (vm, oldest) = (&history[ready_index].inputs, &history[0].segment);
    let created = time(&vm.created)?;
    if cutoff.is_some_and(|cutoff| oldest.since <= cutoff) && oldest.since.seconds_since(created) > UNSEEN_SECONDS {
        return None;
    }
    let conditions = ["Ready", "VMRunning"].map(|name| condition(&vm.conditions, name));
    let met = conditions.into_iter().find(|condition| condition["status"] == "True");
    let ready = began(history, ready_index, met.and_then(|condition| time(&condition["lastTransitionTime"])))?;
    if ready < created {
        return None;
    }
    let running_index = history.iter().position(|interval| interval.inputs.machine_phase == "Running");
    let running = running_index.and_then(|index| began(history, index, time(&history[index].inputs.machine_updated)));
    Some((&history[ready_index], Sample { object: oldest.object.clone(), created, ready, running }))
}

/// A VM that `clusterctl move` took away.
struct MovedVm {
    uid: String,
    /// The creation times that its copy can have.
    copy_created: RangeInclusive<Time>,
}

/// By namespace and name, without the source: a copy may be in any source.
#[derive(Default)]
struct MovedVms(HashMap<(String, String), Vec<MovedVm>>);

impl MovedVms {
    fn add_if_moved(&mut self, history: &[Interval<Vm>]) {
        let Some(moved) = history.iter().rfind(|interval| !interval.inputs.moved.is_null()) else { return };
        let created = time(&moved.inputs.created).unwrap_or(history[0].segment.since);
        let gone = moved.segment.until.unwrap_or(moved.segment.since);
        let object = &moved.segment.object;
        let vm = MovedVm { uid: object.uid.clone(), copy_created: created..=Time(gone.0 + MOVE_MICROS) };
        self.0.entry((object.namespace.clone(), object.name.clone())).or_default().push(vm);
    }

    fn has_original_of(&self, vm: &Sample) -> bool {
        let Some(same_name) = self.0.get(&(vm.object.namespace.clone(), vm.object.name.clone())) else { return false };
        same_name.iter().any(|moved| moved.uid != vm.object.uid && moved.copy_created.contains(&vm.created))
    }
}

async fn run(context: Context<'_>) -> Result<()> {
    let (window, cutoff) = (context.window, context.view.cutoffs().of(context.selection.kind));
    let (mut groups, mut moved) = (Grouped::<ByPeriod<Vec<Sample>>>::new(), MovedVms::default());
    let visit = |history: &[Interval<Vm>]| {
        moved.add_if_moved(history);
        if let Some((interval, sample)) = sample(history, cutoff)
            && interval.segment.matches
            && window.contains(sample.ready)
        {
            let (vm, period) = (&interval.inputs, context.periods.at(sample.ready));
            for key in &interval.keys {
                groups.in_period(period, [&vm.size, &vm.location].into_iter().chain(key)).push(sample.clone());
            }
        }
    };
    context.each_history(Time::EARLIEST, visit).await?;
    let mut rows = Vec::new();
    for (period, key, samples) in groups.by_period() {
        let ([size, location], key) = split_key(key);
        let (mut ready, mut running) = (Durations::default(), Durations::default());
        for vm in samples.iter().filter(|vm| !moved.has_original_of(vm)) {
            ready.add(vm.ready.seconds_since(vm.created));
            if let Some(running_at) = vm.running {
                running.add(running_at.seconds_since(vm.created));
            }
        }
        if ready.count() == 0 {
            continue;
        }
        let row = VmProvisioningRow {
            vm_size: size.into(),
            location: location.into(),
            count: ready.count(),
            p50_seconds: ready.percentile(0.5),
            p95_seconds: ready.percentile(0.95),
            max_seconds: ready.percentile(1.0),
            running_count: running.count(),
            running_p50_seconds: running.percentile(0.5),
            running_p95_seconds: running.percentile(0.95),
            mean_seconds: ready.mean(),
            running_mean_seconds: running.mean(),
        };
        rows.push(EncodedRow::new(&row, key, context.periods.start(period)));
    }
    context.emit(rows).await;
    Ok(())
}
