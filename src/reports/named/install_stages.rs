use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::error::Result;
use crate::query::Window;
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::{inputs, time};
use crate::reports::row::{EncodedRow, Stored, columns_of};
use crate::reports::statistics::{ByPeriod, Durations, Grouped, split_key};
use crate::reports::{Report, Scope};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "install-stages",
    description: "How long does each install stage take? Covers the stages that began and ended in the window. It \
                  can be split by any field of the hosts, such as the vendor.",
    kind: "Agent",
    scope: Scope::Window,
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
    /// The mean.
    mean_seconds: Option<f64>,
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

/// When a stage ran, if it began and ended inside the window.
fn timed(this: &HostStage, next: &HostStage, window: Window) -> Option<Window> {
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
    Some(Window { since: start, until: end })
}

async fn run(context: Context<'_>) -> Result<()> {
    let (window, periods, mut stages) = (context.window, &context.periods, Grouped::<ByPeriod<Durations>>::new());
    let visit = |history: &[Interval<Progress>]| {
        for (this, next) in host_stages(history).iter().tuple_windows() {
            let Some(time) = timed(this, next, window) else { continue };
            for key in &this.first.keys {
                stages.in_period(periods.at(time.until), std::iter::once(this.stage).chain(key)).add(time.seconds());
            }
        }
    };
    context.each_history(window.since, visit).await?;
    let rows = stages.by_period().map(|(period, key, mut durations)| {
        let ([stage], key) = split_key(key);
        let row = InstallStageRow {
            stage: stage.into(),
            count: durations.count(),
            p50_seconds: durations.percentile(0.5),
            p95_seconds: durations.percentile(0.95),
            max_seconds: durations.percentile(1.0),
            mean_seconds: durations.mean(),
        };
        EncodedRow::new(&row, key, periods.start(period))
    });
    context.emit(rows.collect()).await;
    Ok(())
}
