use std::collections::HashMap;
use std::sync::Arc;

use serde_json::json;

use super::{MAX, P50, P95, VM_LOCATION, VM_SIZE};
use crate::error::Result;
use crate::reports::context::{Context, MOVED, Stretch, condition, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
use crate::store::Identity;
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "vm-provisioning",
    description: "How long do VMs take, by size and region? From creation until first ready, and until the Machine runs, for those \
                  that became ready inside the window. A copy that `clusterctl move` made is left out.",
    kind: "AzureMachine",
    columns: &[
        VM_SIZE,
        VM_LOCATION,
        ("count", "Int", "How many VMs became ready."),
        P50,
        P95,
        MAX,
        ("runningCount", "Int", "How many of their Machines reached the phase Running."),
        ("runningP50Seconds", "Float", "The median time from the VM's creation until then."),
        ("runningP95Seconds", "Float", "Its 95th percentile."),
    ],
    chart: Some((&["vmSize", "location"], &["p50Seconds", "p95Seconds"])),
    run: |context| Box::pin(run(context)),
};

const PATHS: [&str; 8] = [
    "metadata.creationTimestamp",
    "status.ready",
    "status.conditions",
    "spec.vmSize",
    "location",
    "machine.status.phase",
    "machine.status.lastUpdated",
    MOVED,
];

/// A namesake that is created later than this after a VM was moved away is a VM of its own.
const MOVE_MICROS: i64 = 3_600_000_000;
/// A VM that is first seen longer than this after its creation may have been ready in between. Its timestamps are
/// then those of a later restart or update.
const UNSEEN_SECONDS: f64 = 3600.0;

/// When the stretch at `index` began: by the object's own word, or else as observed if the change itself was.
fn began(life: &[Stretch<8>], index: usize, own: Option<Time>) -> Option<Time> {
    let created = time(&life[0].values[0])?;
    if index == 0 {
        return own.filter(|own| own.seconds_since(created) <= UNSEEN_SECONDS);
    }
    let segment = &life[index].segment;
    own.or(if segment.after_gap { None } else { Some(segment.since) })
}

/// How long one VM took.
struct Sample {
    object: Arc<Identity>,
    created: Time,
    ready: Time,
    running: Option<Time>,
}

/// The stretch in which the VM first became ready, and its times. None if it never did, or that cannot be told.
fn sample(life: &[Stretch<8>], cutoff: Option<Time>) -> Option<(&Stretch<8>, Sample)> {
    let index = life.iter().position(|stretch| stretch.values[1] == true)?;
    let ([created, _, conditions, ..], oldest) = (&life[index].values, &life[0].segment);
    let created = time(created)?;
    if cutoff.is_some_and(|cutoff| oldest.since <= cutoff) && oldest.since.seconds_since(created) > UNSEEN_SECONDS {
        return None;
    }
    let said = ["Ready", "VMRunning"]
        .map(|name| condition(conditions, name))
        .into_iter()
        .find(|condition| condition["status"] == "True");
    let ready = began(life, index, said.and_then(|condition| time(&condition["lastTransitionTime"])))?;
    let running = life
        .iter()
        .position(|stretch| stretch.values[5] == "Running")
        .and_then(|index| began(life, index, time(&life[index].values[6])));
    (created <= ready).then(|| (&life[index], Sample { object: oldest.object.clone(), created, ready, running }))
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, cutoff, mut groups) = (context.window, context.reader.cutoff(), Grouped::<Vec<Sample>>::new());
    // For each name, the VMs that were moved away, with when a copy may have been made. It may be in any source.
    let mut originals = HashMap::<_, Vec<_>>::new();
    let name = |object: &Identity| (object.namespace.clone(), object.name.clone());
    let take = |life: &[Stretch<8>]| {
        if let Some(Stretch { segment: moved, values, .. }) = life.iter().rfind(|stretch| !stretch.values[7].is_null())
        {
            let (first, gone) = (time(&values[0]).unwrap_or(life[0].segment.since), moved.until.unwrap_or(moved.since));
            let span = first..=Time(gone.0 + MOVE_MICROS);
            originals.entry(name(&moved.object)).or_default().push((moved.object.uid.clone(), span));
        }
        if let Some((stretch, sample)) =
            sample(life, cutoff).filter(|(stretch, sample)| stretch.segment.matches && window.contains(sample.ready))
        {
            groups.at(stretch.values[3..5].iter().chain(&stretch.key)).push(sample);
        }
    };
    context.lives(Time::EARLIEST, PATHS, take).await?;
    let is_copy = |vm: &Sample| {
        let mut namesakes = originals.get(&name(&vm.object)).into_iter().flatten();
        namesakes.any(|(uid, span)| *uid != vm.object.uid && span.contains(&vm.created))
    };
    let lines = groups.sorted().filter_map(|(mut own, samples)| {
        let (mut ready, mut running) = (Durations::default(), Durations::default());
        for vm in samples.iter().filter(|vm| !is_copy(vm)) {
            ready.add(vm.ready.seconds_since(vm.created));
            vm.running.inspect(|at| running.add(at.seconds_since(vm.created)));
        }
        let key = own.split_off(2);
        let cells = json!({
            "vmSize": own[0], "location": own[1], "count": ready.count(),
            "p50Seconds": ready.percentile(0.5), "p95Seconds": ready.percentile(0.95), "maxSeconds": ready.percentile(1.0),
            "runningCount": running.count(), "runningP50Seconds": running.percentile(0.5), "runningP95Seconds": running.percentile(0.95),
        });
        (ready.count() > 0).then(|| Line::new(&cells, key))
    });
    Ok(lines.collect())
}
