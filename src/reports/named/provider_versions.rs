use serde_json::json;

use super::{NAME, NAMESPACE, SOURCE};
use crate::error::Result;
use crate::reports::context::{Context, Stretch};
use crate::reports::{Line, Report};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "provider-versions",
    description: "Which provider versions run, and since when? A row for each version that a provider had at some time in the window.",
    kind: "Provider",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        ("providerName", "String", "The provider's short name, such as azure."),
        ("type", "String", "What it provides."),
        ("version", "String", "Its version."),
        ("since", "DateTime", "When the version was first recorded."),
        ("until", "DateTime", "When it was replaced or removed; null if it was current at the window's end."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let (window, mut lines) = (context.window, Vec::new());
    let take = |life: &[Stretch<3>]| {
        for run in life.chunk_by(|a, b| a.values[0] == b.values[0] && b.segment.continues(&a.segment)) {
            let Some(shown) = run.iter().rfind(|stretch| {
                stretch.segment.matches && stretch.segment.until.is_none_or(|until| until > window.since)
            }) else {
                continue;
            };
            let [version, name, provides] = &shown.values;
            let until = run[run.len() - 1].segment.until.filter(|until| *until < window.until);
            let cells = json!({"providerName": name, "type": provides, "version": version, "since": run[0].segment.since, "until": until});
            lines.push(Line::about(&shown.segment.object, shown.key.clone(), cells));
        }
    };
    context.lives(Time::EARLIEST, ["version", "providerName", "type"], take).await?;
    Ok(lines)
}
