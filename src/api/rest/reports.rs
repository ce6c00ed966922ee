//! The built-in reports.

use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::aggregates::label;
use super::export::{Batch, Batches, export};
use super::format::{Format, Sheet, ndjson};
use super::parameters::{Keys, Matching, Period, Source, Step, Zone};
use crate::api::call::Call;
use crate::api::query_string::List;
use crate::api::{Gateway, chart};
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::WindowWords;
use crate::reports::{Report, ReportRequest, Running, Table};
use crate::store::{Reader, View, parse_document};

/// A report with more rows is streamed, so many at a time.
const BATCH: usize = 10_000;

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
    zone: Zone,
    #[serde(flatten)]
    periods: Step,
    #[serde(flatten)]
    keys: Keys,
    /// A label selector on the row's ManagedCluster.
    #[serde(default)]
    cluster_selector: List,
}

impl ReportQuery {
    /// The report with its first rows.
    pub async fn start(&self, report: &Report, reader: &Reader, first_rows: usize) -> Result<(Table, Option<Running>)> {
        let where_clause = self.matching.where_clause(reader.limits())?;
        report.start(reader, self.request(where_clause.as_ref(), &self.keys.by.items()), first_rows).await
    }

    pub async fn run(&self, report: &Report, reader: &Reader) -> Result<Table> {
        let where_clause = self.matching.where_clause(reader.limits())?;
        report.run(reader, self.request(where_clause.as_ref(), &self.keys.by.items())).await
    }

    fn request<'a>(&'a self, where_clause: Option<&'a Value>, by: &'a [&'a str]) -> ReportRequest<'a> {
        let window = WindowWords {
            since: self.period.since.as_deref(),
            until: self.period.until.as_deref(),
            tz: self.zone.tz.as_deref(),
            step: self.periods.step.as_deref(),
        };
        let (criteria, cluster_selector) = (self.matching.criteria(where_clause), self.cluster_selector.text());
        ReportRequest { source: self.source.name(), criteria, cluster_selector, by, window }
    }
}

pub fn formats(report: &Report) -> &'static [Format] {
    if report.chart.is_some() { Format::CHARTED } else { Format::DATA }
}

/// `name` is the report's own, or that of a saved one that asks for it.
pub async fn answer(call: &Call, report: &Report, name: &str, query: &ReportQuery) -> Result<Response> {
    let format = call.format(formats(report))?;
    call.answer(|| async {
        let reader = call.reader().await?;
        if format.is_lines() {
            return lines(call, &reader, format, query.start(report, &reader, BATCH).await?).await;
        }
        let table = Table { name: name.into(), ..query.run(report, &reader).await? };
        let body = match report.chart {
            Some((labels, measures)) if format == Format::Svg => {
                bar_chart(&table, labels, measures, query.keys.by.items().len())?.into_bytes()
            }
            _ => format.document(json::to_vec(&table))?,
        };
        call.reply(&reader, format, body).await
    })
    .await
}

/// A line for each row, however many there are.
pub async fn lines(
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

/// A bar for each row, named by its period, by the columns in `labels` and by the last `key_count`, which are those of `by`.
fn bar_chart(table: &Table, labels: &[&str], measures: &[&str], key_count: usize) -> Result<String> {
    let key_columns = table.columns[table.columns.len() - key_count..].iter().map(|column| column.name.as_str());
    let labels = ["periodStart"].iter().chain(labels).copied().chain(key_columns).collect_vec();
    let mut bars = Vec::new();
    for row in &table.rows {
        let row = parse_document(row.get().as_bytes())?;
        let lengths = measures.iter().map(|&measure| row[measure].as_f64().unwrap_or_default());
        bars.push((label(labels.iter().filter_map(|&column| row.get(column))), lengths.collect()));
    }
    chart::bars(&table.name, measures, bars)
}
