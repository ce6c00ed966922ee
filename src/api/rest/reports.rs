//! The named reports.

use axum::extract::Path;
use axum::response::Response;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Deserialize;

use super::aggregates::label;
use super::format::{Format, columns};
use super::parameters::{Keys, Matching, Period, Source};
use crate::api::call::Call;
use crate::api::chart;
use crate::api::query_string::{List, Query};
use crate::error::{ApiError, Result};
use crate::reports::{self, Report, ReportRequest, Table};
use crate::store::parse_document;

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
        let table = report.run(&reader, request).await?;
        let body = match report.chart {
            Some((labels, measures)) if format == Format::Svg => {
                bar_chart(&table, labels, measures, request.by.len())?.into_bytes()
            }
            _ => format.envelope(&table, &table.rows, &columns(table.columns.iter().map(|column| &column.name)))?,
        };
        call.reply(&reader, format, body).await
    })
    .await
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
