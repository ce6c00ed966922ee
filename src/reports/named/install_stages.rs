use itertools::Itertools;
use serde_json::json;

use super::{MAX, P50, P95};
use crate::problem::Result;
use crate::reports::context::{Context, time};
use crate::reports::statistics::{Durations, Grouped};
use crate::reports::{Line, Report};

pub static REPORT: Report = Report {
    name: "install-stages",
    description: "How long does each stage take? From each stage's own start time to the next one's, for the stages that \
                  began and ended inside the window. Split it by hardware with `by`.",
    kind: "Agent",
    columns: &[("stage", "String", "The stage."), ("count", "Int", "How many hosts went through it."), P50, P95, MAX],
    chart: Some((&["stage"], &["p50Seconds", "p95Seconds"])),
    run: |context| Box::pin(run(context)),
};

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut stages) = (context.window, Grouped::<Durations>::new());
    let paths = ["status.progress.currentStage", "status.progress.stageStartTime"];
    context
        .lives(window.since, paths, |life| {
            for (this, next) in life.iter().dedup_by(|a, b| a.values == b.values).tuple_windows() {
                let ([stage, start], [next_stage, end]) = (&this.values, &next.values);
                let is_step = !stage.is_null()
                    && stage != "Done"
                    && stage != "Failed"
                    && !next_stage.is_null()
                    && next_stage != stage;
                // After a gap the next stage that was seen may not be the one that came next.
                let counts = is_step && this.segment.matches && !next.segment.after_gap;
                if let Some((start, end)) = time(start)
                    .zip(time(end))
                    .filter(|(start, end)| counts && start <= end && window.contains(*start) && window.contains(*end))
                {
                    stages.at(std::iter::once(stage).chain(&this.key)).add(end.seconds_since(start));
                }
            }
        })
        .await?;
    let lines = stages.sorted().map(|(mut key, mut taken)| {
        let [p50, p95, max] = [0.5, 0.95, 1.0].map(|share| taken.percentile(share));
        let cells = json!({"stage": key.remove(0), "count": taken.count(), "p50Seconds": p50, "p95Seconds": p95, "maxSeconds": max});
        Line::new(&cells, key)
    });
    Ok(lines.collect())
}
