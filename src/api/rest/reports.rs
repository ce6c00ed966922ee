//! The named reports.

use axum::extract::Path;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::aggregates::label;
use super::export::{Batch, Batches, export};
use super::format::{Format, Sheet, columns, ndjson};
use super::parameters::{Keys, Matching, Period, Source};
use crate::api::call::Call;
use crate::api::query_string::{List, Query};
use crate::api::{Gateway, chart};
use crate::error::{ApiError, Result};
use crate::json;
use crate::reports::{self, Report, ReportRequest, Running, Table};
use crate::store::{Reader, View, parse_document};

/// A report with more rows is streamed, so many at a time.
const BATCH: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
pub struct ReportsQuery {}

pub async fn list(call: Call, _: Query<ReportsQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    let items = reports::ALL.iter().map(|report| report.info()).collect_vec();
    call.answer(|| async {
        let body = format.items(&items, &columns(["name", "kind", "description"]))?;
        call.reply(&call.reader().await?, format, body).await
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportQuery {
    #[serde(flatten)]
    source: Source,
    #[serde(flatten)]
    matching: Matching,
    #[serde(flatten)]
    period: Period,
    #[serde(flatten)]
    keys: Keys,
    /// A label selector on the row's ManagedCluster.
    #[serde(default)]
    cluster_selector: List,
}

pub fn formats(report: &Report) -> &'static [Format] {
    if report.chart.is_some() { Format::CHARTED } else { Format::DATA }
}

pub async fn run(call: Call, Path(name): Path<String>, Query(query): Query<ReportQuery>) -> Result<Response> {
    let report = reports::named(&name).map_err(|error| ApiError::not_found(error.message))?;
    let format = call.format(formats(report))?;
    let where_clause = query.matching.where_clause(&call.gateway.limits)?;
    let request = ReportRequest {
        source: query.source.name(),
        criteria: query.matching.criteria(where_clause.as_ref()),
        cluster_selector: query.cluster_selector.text(),
        by: &query.keys.by.items(),
        since: query.period.since.as_deref(),
        until: query.period.until.as_deref(),
    };
    call.answer(|| async {
        let reader = call.reader().await?;
        if format.is_lines() {
            return lines(&call, &reader, format, report.start(&reader, request, BATCH).await?).await;
        }
        let table = report.run(&reader, request).await?;
        let body = match report.chart {
            Some((labels, measures)) if format == Format::Svg => {
                bar_chart(&table, labels, measures, request.by.len())?.into_bytes()
            }
            _ => format.document(json::to_vec(&table))?,
        };
        call.reply(&reader, format, body).await
    })
    .await
}

/// A line for each row, however many there are.
async fn lines(
    call: &Call,
    reader: &Reader,
    format: Format,
    (table, rest): (Table, Option<Running>),
) -> Result<Response> {
    let names = table.columns.into_iter().map(|column| column.name).collect_vec();
    let mut lines = Lines { sheet: format.is_sheet().then(|| Sheet::new(format, names.clone())), names };
    let first = lines.write(&table.rows)?;
    match rest {
        Some(rest) => export(call, rest.view().clone(), format, Remainder { first: Some(first), lines, rest }).await,
        None => call.reply(reader, format, first).await,
    }
}

struct Lines {
    /// None for NDJSON.
    sheet: Option<Sheet>,
    names: Vec<String>,
}

impl Lines {
    fn write(&mut self, rows: &[Box<RawValue>]) -> Result<Vec<u8>> {
        let Some(sheet) = &mut self.sheet else {
            return Ok(ndjson(rows.iter().map(|row| row.get().into())));
        };
        let cells = |row: &RawValue| {
            let mut row = json::parse_in_order(row.get()).map_err(ApiError::internal)?;
            Ok(self.names.iter().map(|name| row[name].take()).collect())
        };
        Ok(sheet.write(&rows.iter().map(AsRef::as_ref).map(cells).collect::<Result<Vec<_>>>()?))
    }
}

struct Remainder {
    first: Option<Vec<u8>>,
    lines: Lines,
    rest: Running,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, _: &'a Gateway, _: &'a View) -> BoxFuture<'a, Result<Batch>> {
        async move {
            let lines = match self.first.take() {
                Some(first) => first,
                None => self.lines.write(&self.rest.take(BATCH).await?)?,
            };
            Ok(Batch { lines, has_more: self.rest.has_more() })
        }
        .boxed()
    }
}

/// A bar for each row, named by the columns in `labels` and by the last `key_count`, which are those of `by`.
fn bar_chart(table: &Table, labels: &[&str], measures: &[&str], key_count: usize) -> Result<String> {
    let key_columns = table.columns[table.columns.len() - key_count..].iter().map(|column| column.name.as_str());
    let labels = labels.iter().copied().chain(key_columns).collect_vec();
    let mut bars = Vec::new();
    for row in &table.rows {
        let row = parse_document(row.get().as_bytes())?;
        let lengths = measures.iter().map(|&measure| row[measure].as_f64().unwrap_or_default());
        bars.push((label(labels.iter().filter_map(|&column| row.get(column))), lengths.collect()));
    }
    chart::bars(table.name, measures, bars)
}
