use itertools::Itertools;
use serde_json::{Value, json};

use super::{MAX, P50, P95};
use crate::error::Result;
use crate::query::Window;
use crate::reports::context::{Context, Stretch, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "install-stages",
    description: "How long does each stage take? From each stage's own start time to the next one's, for the stages that \
                  began and ended inside the window. Split it by hardware with `by`.",
    kind: "Agent",
    columns: &[("stage", "String", "The stage."), ("count", "Int", "How many hosts went through it."), P50, P95, MAX],
    chart: Some((&["stage"], &["p50Seconds", "p95Seconds"])),
    run: |context| Box::pin(run(context)),
};

/// A host's time in one stage.
struct Visit<'a> {
    first: &'a Stretch<2>,
    stage: &'a Value,
    /// The last that was written. For a day-2 host the controller first writes a stage with the start of the one before.
    start: Option<Time>,
}

fn visits(life: &[Stretch<2>]) -> Vec<Visit<'_>> {
    let runs = life.chunk_by(|a, b| a.values[0] == b.values[0]);
    runs.map(|run| Visit { first: &run[0], stage: &run[0].values[0], start: time(&run[run.len() - 1].values[1]) })
        .collect()
}

/// How long a stage took, if it began and ended inside the window.
fn seconds(this: &Visit, next: &Visit, window: Window) -> Option<f64> {
    let is_step = !this.stage.is_null() && this.stage != "Done" && !next.stage.is_null();
    // After a gap the next stage that was seen may not be the one that came next.
    if !is_step || !this.first.segment.matches || next.first.segment.after_gap {
        return None;
    }
    let (start, end) = (this.start?, next.start?);
    let awaits_correction = start == end && ["Joined", "Done"].iter().any(|stage| next.stage == stage);
    if start > end || awaits_correction || !window.contains(start) || !window.contains(end) {
        return None;
    }
    Some(end.seconds_since(start))
}

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut stages) = (context.window, Grouped::<Durations>::new());
    let take = |life: &[Stretch<2>]| {
        for (this, next) in visits(life).iter().tuple_windows() {
            if let Some(seconds) = seconds(this, next, window) {
                stages.at(std::iter::once(this.stage).chain(&this.first.key)).add(seconds);
            }
        }
    };
    context.lives(window.since, ["status.progress.currentStage", "status.progress.stageStartTime"], take).await?;
    let lines = stages.sorted().map(|(mut key, mut taken)| {
        let [p50, p95, max] = [0.5, 0.95, 1.0].map(|share| taken.percentile(share));
        let cells = json!({"stage": key.remove(0), "count": taken.count(), "p50Seconds": p50, "p95Seconds": p95, "maxSeconds": max});
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
