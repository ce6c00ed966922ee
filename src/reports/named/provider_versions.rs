use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::query::{PeriodNumber, Periods};
use crate::reports::context::{Context, Interval};
use crate::reports::inputs::inputs;
use crate::reports::row::{EncodedRow, ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};
use crate::time::Time;

pub static REPORT: Report = Report {
    name: "provider-versions",
    description: "Which provider versions run, and since when? A row for each version that a provider had at some time in the window.",
    kind: "Provider",
    scope: Scope::Window,
    columns: columns_of::<ProviderVersionRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProviderVersionRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The provider's short name, such as azure.
    provider_name: Stored<String>,
    /// What it provides.
    #[serde(rename = "type")]
    provider_type: Stored<String>,
    /// Its version.
    version: Stored<String>,
    /// When the version was first recorded.
    since: Time,
    /// When it was replaced or removed; null if it was current at the window's end.
    until: Option<Time>,
}

inputs! {
    struct Provider {
        version: "version",
        name: "providerName",
        provider_type: "type",
    }
}

/// The rows for consecutive intervals with one version. None unless one of them matches the caller's selectors
/// inside the period.
fn rows_of(intervals: &[Interval<Provider>], periods: &Periods, period: PeriodNumber) -> Option<Vec<EncodedRow>> {
    let window = periods.get(period);
    let intervals = &intervals[..intervals.partition_point(|interval| interval.segment.since < window.until)];
    let shown = intervals.iter().rfind(|interval| interval.segment.matches && interval.lasts_past(window.since))?;
    let row = ProviderVersionRow {
        object: ObjectColumns::of(&shown.segment.object),
        provider_name: shown.inputs.name.clone().into(),
        provider_type: shown.inputs.provider_type.clone().into(),
        version: shown.inputs.version.clone().into(),
        since: intervals.first()?.segment.since,
        until: intervals.last()?.segment.until.filter(|until| *until < window.until),
    };
    Some(EncodedRow::for_each_key(&row, &shown.keys, periods.start(period)))
}

async fn run(context: Context<'_>) -> Result<()> {
    let (periods, mut rows) = (&context.periods, Vec::new());
    let visit = |history: &[Interval<Provider>]| {
        let versions = history.chunk_by(|a, b| a.inputs.version == b.inputs.version && b.segment.continues(&a.segment));
        for intervals in versions {
            let (since, until) = (intervals[0].segment.since, intervals[intervals.len() - 1].segment.until);
            let touched = periods.split(since, until.unwrap_or(Time::LATEST));
            rows.extend(touched.filter_map(|(period, _)| rows_of(intervals, periods, period)).flatten());
        }
    };
    context.each_history(Time::EARLIEST, visit).await?;
    context.emit(rows).await;
    Ok(())
}
