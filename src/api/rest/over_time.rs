//! Timelines and time in state.

use axum::extract::Path;
use axum::response::Response;
use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::aggregates::{NamedAggregates, label};
use super::format::Format;
use super::listing::Listing;
use super::parameters::{Keys, Matching, Source, Step, Sums, Zone};
use super::paths::KindPath;
use crate::api::call::Call;
use crate::api::chart;
use crate::api::query_string::Query;
use crate::error::Result;
use crate::query::{Function, WindowWords};
use crate::reports::{OverTime, StateDuration};
use crate::store::{Reader, Timeline, TimelinePoint};
use crate::time::Time;

const DURATION_COLUMNS: [&str; 7] =
    ["totalSeconds", "completed", "p50Seconds", "p95Seconds", "maxSeconds", "unobservedSeconds", "meanSeconds"];

#[derive(Deserialize, JsonSchema)]
struct OverTimeQuery {
    #[serde(flatten)]
    source: Source,
    #[serde(flatten)]
    matching: Matching,
    /// The start of the window.
    #[schemars(title = "requiredSince", example = &"-7d")]
    since: String,
    /// The end of the window, which is not part of it. A date means that day's end.
    until: Option<String>,
    #[serde(flatten)]
    zone: Zone,
    #[serde(flatten)]
    keys: Keys,
}

impl OverTimeQuery {
    fn over_time<'a>(&'a self, step: Option<&'a str>, path: &KindPath, reader: &Reader) -> Result<OverTime<'a>> {
        let words =
            WindowWords { since: Some(&self.since), until: self.until.as_deref(), tz: self.zone.tz.as_deref(), step };
        OverTime::new(
            reader,
            self.source.name(),
            self.matching.selection_at(path, reader)?,
            &self.keys.by.items(),
            words,
        )
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TimelineQuery {
    #[serde(flatten)]
    over: OverTimeQuery,
    /// As `15m`, `1h`, `1d` or `1mo`.
    #[schemars(example = &"1d")]
    step: String,
    #[serde(flatten)]
    sums: Sums,
}

/// A point with its sums and means, named as a group's are.
#[derive(Serialize)]
struct PointItem<'a> {
    #[serde(flatten)]
    point: &'a TimelinePoint,
    #[serde(flatten)]
    aggregates: IndexMap<String, Value>,
}

impl TimelineQuery {
    async fn read(&self, path: &KindPath, reader: &Reader) -> Result<(OverTime<'_>, NamedAggregates, Timeline)> {
        let over = self.over.over_time(Some(&self.step), path, reader)?;
        let lists = [(Function::Sum, &self.sums.sum), (Function::Avg, &self.sums.avg)];
        let named = NamedAggregates::new(&lists, over.kind(), reader.catalog())?;
        let timeline = over.timeline(&named.aggregates).await?;
        Ok((over, named, timeline))
    }

    pub async fn listing(&self, path: &KindPath, reader: &Reader) -> Result<Listing> {
        let (over, named, Timeline { points, gaps }) = self.read(path, reader).await?;
        let items = points.iter().map(|point| PointItem { point, aggregates: named.by_name(point.aggregates.clone()) });
        let mut listing = Listing::new(&items.collect_vec(), gaps, over.scope());
        listing.show_fields::<TimelinePoint>(&["at"]);
        listing.show_key(&self.over.keys.by.items(), &over.by.operands);
        listing.show_fields::<TimelinePoint>(&["count", "observed"]);
        named.show_in(&mut listing);
        Ok(listing)
    }

    /// It draws the first sum or mean, or else the counts.
    async fn chart(&self, path: &KindPath, reader: &Reader) -> Result<String> {
        let (over, named, Timeline { points, gaps }) = self.read(path, reader).await?;
        let steps = over.steps()?;
        let key_count = points.len() / steps.len();
        let height = |point: &TimelinePoint| point.aggregates.first().map_or(Some(point.count as f64), Value::as_f64);
        let series = (0..key_count).map(|key| {
            let heights = points[key..].iter().step_by(key_count).map(|point| height(point).unwrap_or_default());
            (label(&points[key].key), heights.collect())
        });
        let title = match named.columns.first() {
            Some(column) => column.description.trim_end_matches('.').into(),
            None => format!("{} objects", over.kind().name()),
        };
        let gaps = gaps.iter().map(|gap| (gap.since, gap.until)).unique().collect_vec();
        chart::lines(&format!("{title} (UTC)"), &steps, series.collect(), &gaps)
    }
}

pub async fn timeline(call: Call, Path(path): Path<KindPath>, Query(query): Query<TimelineQuery>) -> Result<Response> {
    let format = call.format(Format::CHARTED)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let body = match format {
            Format::Svg => query.chart(&path, &reader).await?.into_bytes(),
            _ => query.listing(&path, &reader).await?.write(format)?,
        };
        call.reply(&reader, format, body).await
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct TimeInStateQuery {
    #[serde(flatten)]
    over: OverTimeQuery,
    /// The path whose value is the state.
    #[schemars(example = &"metadata.generation")]
    path: String,
    #[serde(flatten)]
    periods: Step,
}

impl TimeInStateQuery {
    fn over_time(&self, path: &KindPath, reader: &Reader) -> Result<OverTime<'_>> {
        self.over.over_time(self.periods.step.as_deref(), path, reader)
    }

    pub async fn listing(&self, path: &KindPath, reader: &Reader) -> Result<Listing> {
        let over = self.over_time(path, reader)?;
        let mut listing = Listing::new(&over.time_in_state(&self.path).await?, over.view.gaps().await?, over.scope());
        if self.periods.step.is_some() {
            listing.show_fields::<StateDuration>(&["periodStart"]);
        }
        listing.show_fields::<StateDuration>(&["state"]);
        listing.show_key(&self.over.keys.by.items(), &over.by.operands);
        listing.show_fields::<StateDuration>(&DURATION_COLUMNS);
        Ok(listing)
    }

    async fn chart(&self, path: &KindPath, reader: &Reader) -> Result<String> {
        let durations = self.over_time(path, reader)?.time_in_state(&self.path).await?;
        let bars = durations.iter().map(|duration| {
            let period = duration.period_start.map(Time::to_short_string).map(Value::from);
            (label(period.iter().chain([&duration.state]).chain(&duration.key)), vec![duration.total_seconds])
        });
        chart::bars(&format!("Time in {}", self.path), &["totalSeconds"], bars.collect())
    }
}

pub async fn time_in_state(
    call: Call,
    Path(path): Path<KindPath>,
    Query(query): Query<TimeInStateQuery>,
) -> Result<Response> {
    let format = call.format(Format::CHARTED)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let body = match format {
            Format::Svg => query.chart(&path, &reader).await?.into_bytes(),
            _ => query.listing(&path, &reader).await?.write(format)?,
        };
        call.reply(&reader, format, body).await
    })
    .await
}
