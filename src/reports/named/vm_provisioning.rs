use serde_json::json;

use super::{MAX, P50, P95, VM_LOCATION, VM_SIZE};
use crate::problem::Result;
use crate::reports::context::{Context, MOVED, Stretch, condition, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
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

/// When the stretch at `index` began: by the object's own word, or else as observed if the change itself was.
fn began(life: &[Stretch<8>], index: usize, own: Option<Time>) -> Option<Time> {
    own.or((index > 0 && !life[index].segment.after_gap).then_some(life[index].segment.since))
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut groups, mut moved) = (context.window, Grouped::<(Durations, Durations)>::new(), None);
    context
        .lives(Time::EARLIEST, PATHS, |life| {
            let object = &life[0].segment.object;
            let name = (object.source.clone(), object.namespace.clone(), object.name.clone());
            let is_copy = moved.as_ref() == Some(&name);
            moved = life.iter().any(|stretch| !stretch.values[7].is_null()).then_some(name);
            let Some(index) = life
                .iter()
                .position(|stretch| stretch.values[1] == true)
                .filter(|index| !is_copy && life[*index].segment.matches)
            else {
                return;
            };
            let [created, _, conditions, size, location, ..] = &life[index].values;
            let said = ["Ready", "VMRunning"]
                .map(|name| condition(conditions, name))
                .into_iter()
                .find(|condition| condition["status"] == "True");
            let ready = began(life, index, said.and_then(|condition| time(&condition["lastTransitionTime"])));
            let Some((created, ready)) =
                time(created).zip(ready).filter(|(created, ready)| created <= ready && window.contains(*ready))
            else {
                return;
            };
            let (until_ready, until_running) = groups.at([size, location].into_iter().chain(&life[index].key));
            until_ready.add(ready.seconds_since(created));
            let running = life
                .iter()
                .position(|stretch| stretch.values[5] == "Running")
                .and_then(|index| began(life, index, time(&life[index].values[6])));
            running.inspect(|running| until_running.add(running.seconds_since(created)));
        })
        .await?;
    let lines = groups.sorted().map(|(mut own, (mut ready, mut running))| {
        let key = own.split_off(2);
        let cells = json!({
            "vmSize": own[0], "location": own[1], "count": ready.count(),
            "p50Seconds": ready.percentile(0.5), "p95Seconds": ready.percentile(0.95), "maxSeconds": ready.percentile(1.0),
            "runningCount": running.count(), "runningP50Seconds": running.percentile(0.5), "runningP95Seconds": running.percentile(0.95),
        });
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
