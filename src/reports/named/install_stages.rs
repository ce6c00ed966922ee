use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::query::Window;
use crate::reports::Report;
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{inputs, time};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::statistics::{Durations, Grouped};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "install-stages",
    description: "How long does each stage take? From each stage's own start time to the next one's, for the stages that \
                  began and ended inside the window. Split it by hardware with `by`.",
    kind: "Agent",
    columns: columns_of::<InstallStageRow>,
    chart: Some((&["stage"], &["p50Seconds", "p95Seconds"])),
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct InstallStageRow {
    /// The stage.
    stage: Stored<String>,
    /// How many hosts went through it.
    count: usize,
    /// The median.
    p50_seconds: Option<f64>,
    /// The 95th percentile, by linear interpolation.
    p95_seconds: Option<f64>,
    /// The longest.
    max_seconds: Option<f64>,
}

inputs! {
    struct Progress {
        stage: "status.progress.currentStage",
        stage_start: "status.progress.stageStartTime",
    }
}

/// A host's time in one stage.
struct HostStage<'a> {
    first: &'a Interval<Progress>,
    stage: &'a Value,
    /// The last start time that was written. For a day-2 host, the controller first writes a stage with the start time
    /// of the stage before.
    start: Option<Time>,
}

fn host_stages(history: &[Interval<Progress>]) -> Vec<HostStage<'_>> {
    let stages = history.chunk_by(|a, b| a.inputs.stage == b.inputs.stage).map(|intervals| {
        let (first, last) = (&intervals[0], &intervals[intervals.len() - 1]);
        HostStage { first, stage: &first.inputs.stage, start: time(&last.inputs.stage_start) }
    });
    stages.collect()
}

/// How long a stage took, if it began and ended inside the window.
fn seconds(this: &HostStage, next: &HostStage, window: Window) -> Option<f64> {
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

async fn run(context: Context<'_>) -> Result<()> {
    let (window, mut stages) = (context.window, Grouped::<Durations>::new());
    let visit = |history: &[Interval<Progress>]| {
        for (this, next) in host_stages(history).iter().tuple_windows() {
            if let Some(seconds) = seconds(this, next, window) {
                stages.at(std::iter::once(this.stage).chain(&this.first.key)).add(seconds);
            }
        }
    };
    context.each_history(window.since, visit).await?;
    let rows = stages.sorted_split().map(|([stage], key, mut durations)| {
        let row = InstallStageRow {
            stage: stage.into(),
            count: durations.count(),
            p50_seconds: durations.percentile(0.5),
            p95_seconds: durations.percentile(0.95),
            max_seconds: durations.percentile(1.0),
        };
        EncodedRow::new(&row, key)
    });
    context.emit(rows.collect()).await;
    Ok(())
}
