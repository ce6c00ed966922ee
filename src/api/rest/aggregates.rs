//! Groups, timelines and time in state.

use axum::extract::Path;
use axum::response::Response;
use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format::{self, Format, SheetColumn, columns};
use super::objects::StateQuery;
use super::parameters::{Keys, Matching, Source};
use super::paths::KindPath;
use crate::api::call::Call;
use crate::api::chart;
use crate::api::query_string::{List, Query};
use crate::catalog::{Catalog, Kind, Operand};
use crate::error::Result;
use crate::query::{Aggregate, Function, Moment, Selection, Window};
use crate::reports;
use crate::store::{Parents, Reader, Timeline, View};
use crate::time::{Calendar, Time};

const DURATION_COLUMNS: [&str; 6] =
    ["totalSeconds", "completed", "p50Seconds", "p95Seconds", "maxSeconds", "unobservedSeconds"];

/// A column for each path of `by`, out of an item's `key`.
fn key_columns(keys: &Keys) -> Vec<SheetColumn> {
    keys.by.items().into_iter().enumerate().map(|(index, path)| (path.into(), format!("/key/{index}"))).collect()
}

/// What a chart calls the line or the bar of a key.
pub fn label<'a>(key: impl IntoIterator<Item = &'a Value>) -> String {
    let label =
        key.into_iter().map(|value| if value.is_null() { "(none)".into() } else { format::text(value) }).join(" / ");
    if label.is_empty() { "all".into() } else { label }
}

#[derive(Deserialize, JsonSchema)]
pub struct GroupsQuery {
    #[serde(flatten)]
    state: StateQuery,
    #[serde(flatten)]
    matching: Matching,
    #[serde(flatten)]
    keys: Keys,
    /// Paths to sum.
    #[serde(default)]
    sum: List,
    /// Paths to average.
    #[serde(default)]
    avg: List,
    /// Paths to find the least of.
    #[serde(default)]
    min: List,
    /// Paths to find the greatest of.
    #[serde(default)]
    max: List,
}

impl GroupsQuery {
    /// The aggregates, and the name of each in the reply.
    fn aggregates(&self, kind: &Kind, catalog: &Catalog) -> Result<(Vec<Aggregate>, Vec<String>)> {
        let (mut aggregates, mut names) = (Vec::new(), Vec::new());
        for function in Function::ALL {
            let paths = match function {
                Function::Sum => self.sum.items(),
                Function::Avg => self.avg.items(),
                Function::Min => self.min.items(),
                Function::Max => self.max.items(),
            };
            for path in &paths {
                aggregates.push(function.of(path, kind, catalog)?);
                names.push(if paths.len() == 1 {
                    function.name().into()
                } else {
                    format!("{}({path})", function.name())
                });
            }
        }
        Ok((aggregates, names))
    }
}

/// One path's aggregate is under `sum`, `avg`, `min` or `max`. Several are under `sum(PATH)` and so on.
#[derive(Serialize, JsonSchema)]
pub struct GroupItem {
    key: Vec<Value>,
    count: i64,
    #[serde(flatten)]
    #[schemars(skip)]
    aggregates: IndexMap<String, Value>,
}

pub async fn groups(call: Call, Path(path): Path<KindPath>, Query(query): Query<GroupsQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let (catalog, include_deleted) = (reader.catalog(), query.state.deleted.are_included());
        let selection = Selection { include_deleted, ..query.matching.selection_at(&path, &reader)? };
        let kind = catalog.kind(selection.kind);
        let by = kind.keys(&query.keys.by.items(), catalog)?;
        let (aggregates, names) = query.aggregates(kind, catalog)?;
        let groups = query.state.at.view(&reader)?.groups(Parents::Root, &selection, &by, &aggregates).await?;

        let items = Vec::from_iter(groups.into_iter().flatten().map(|group| GroupItem {
            key: group.key,
            count: group.count,
            aggregates: names.iter().cloned().zip(group.aggregates).collect(),
        }));
        let shown = [key_columns(&query.keys), columns(["count"]), columns(&names)].concat();
        call.reply(&reader, format, format.items(&items, &shown)?).await
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
struct OverTime {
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
    keys: Keys,
}

/// The objects of a kind during a window.
struct Scope<'a> {
    view: View,
    kind: &'a Kind,
    selection: Selection,
    by: Vec<Operand>,
    window: Window,
}

impl OverTime {
    fn scope<'a>(&self, path: &KindPath, reader: &'a Reader) -> Result<Scope<'a>> {
        let selection = self.matching.selection_at(path, reader)?;
        let window = Window::parse(Some(&self.since), self.until.as_deref(), |until| until)?;
        let kind = reader.catalog().kind(selection.kind);
        let by = kind.keys(&self.keys.by.items(), reader.catalog())?;
        Ok(Scope { view: reader.during(self.source.name(), window, Moment::Now)?, kind, selection, by, window })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct TimelineQuery {
    #[serde(flatten)]
    over: OverTime,
    /// As `15m`, `1h`, `1d` or `1mo`.
    #[schemars(example = &"1d")]
    step: String,
}

pub async fn timeline(call: Call, Path(path): Path<KindPath>, Query(query): Query<TimelineQuery>) -> Result<Response> {
    let format = call.format(Format::CHARTED)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let Scope { view, kind, selection, by, window } = query.over.scope(&path, &reader)?;
        let steps = window.steps(&query.step, &Calendar::of(&query.over.since), view.limits())?;
        let timeline = view.timeline(&selection, &by, &steps).await?;
        let body = if format == Format::Svg {
            timeline_chart(kind, &steps, &timeline)?.into_bytes()
        } else {
            let shown = [columns(["at"]), key_columns(&query.over.keys), columns(["count", "observed"])].concat();
            format.items(&timeline.points, &shown)?
        };
        call.reply(&view, format, body).await
    })
    .await
}

fn timeline_chart(kind: &Kind, steps: &[Time], Timeline { points, gaps }: &Timeline) -> Result<String> {
    let key_count = points.len() / steps.len();
    let series = (0..key_count).map(|key| {
        let counts = points[key..].iter().step_by(key_count).map(|point| point.count as f64);
        (label(&points[key].key), counts.collect())
    });
    let gaps = gaps.iter().map(|gap| (gap.since, gap.until)).unique().collect_vec();
    chart::lines(&format!("{} objects (UTC)", kind.name()), steps, series.collect(), &gaps)
}

#[derive(Deserialize, JsonSchema)]
pub struct TimeInStateQuery {
    #[serde(flatten)]
    over: OverTime,
    /// The path whose value is the state.
    #[schemars(example = &"metadata.generation")]
    path: String,
}

pub async fn time_in_state(
    call: Call,
    Path(path): Path<KindPath>,
    Query(query): Query<TimeInStateQuery>,
) -> Result<Response> {
    let format = call.format(Format::CHARTED)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let Scope { view, kind, selection, by, window } = query.over.scope(&path, &reader)?;
        let state = kind.single_operand(&query.path, view.catalog())?;
        let durations = reports::time_in_state(&view, &selection, state, &by, window).await?;
        let body = if format == Format::Svg {
            let bars = durations.iter().map(|duration| {
                (label([&duration.state].into_iter().chain(&duration.key)), vec![duration.total_seconds])
            });
            chart::bars(&format!("Time in {}", query.path), &["totalSeconds"], bars.collect())?.into_bytes()
        } else {
            let shown = [columns(["state"]), key_columns(&query.over.keys), columns(DURATION_COLUMNS)].concat();
            format.items(&durations, &shown)?
        };
        call.reply(&view, format, body).await
    })
    .await
}
