//! Answers worked out from many reads: time in state, the named reports and the fleet's clusters.
//!
//! All of it goes through a view, and so has that view's visibility, time and gaps.

mod compliance;
mod context;
mod disks;
mod fleet;
mod inputs;
mod named;
mod row;
mod row_cluster;
mod running;
mod statistics;
mod stays;
mod unobserved;

use async_fn_stream::try_fn_stream;
use async_graphql::SimpleObject;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

pub use fleet::{
    Branch, Capacity, ClusterSummary, FleetOrder, FleetPage, FleetRequest, Members, ProblemRequest, TreeMember,
    cluster_by_id, cluster_tree, one_cluster,
};
pub use named::ALL;
pub use running::Running;
pub use stays::{StateDuration, time_in_state};

use crate::catalog::Operand;
use crate::error::{ApiError, Result, excerpt};
use crate::query::{Criteria, Filter, Moment, Paging, Selection, Window, selector};
use crate::store::{Gap, Parents, Reader, View};
use context::Context;
use row::EncodedRow;

const DEFAULT_DAYS: i64 = 30;

pub struct Report {
    pub name: &'static str,
    pub description: &'static str,
    /// The kind that selectors and `by` apply to.
    kind: &'static str,
    /// `columns_of` the report's row struct. Columns can be added to a released report, and never changed.
    columns: fn() -> Vec<Column>,
    /// For a report of durations: the columns that name a chart's bars, and those that it draws.
    pub chart: Option<(&'static [&'static str], &'static [&'static str])>,
    run: for<'a> fn(Context<'a>) -> BoxFuture<'a, Result<()>>,
}

#[derive(Clone, Copy, Default)]
pub struct ReportRequest<'a> {
    pub source: Option<&'a str>,
    pub criteria: Criteria<'a>,
    pub cluster_selector: Option<&'a str>,
    pub by: &'a [&'a str],
    pub since: Option<&'a str>,
    pub until: Option<&'a str>,
}

#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportInfo {
    name: &'static str,
    description: &'static str,
    kind: &'static str,
    columns: Vec<Column>,
}

/// A row is an object keyed by column name.
#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "Report")]
pub struct Table {
    pub name: &'static str,
    pub columns: Vec<Column>,
    /// Each is an object with the columns in their order.
    #[graphql(skip)]
    #[schemars(with = "Vec<serde_json::Map<String, Value>>")]
    pub rows: Vec<Box<RawValue>>,
    pub gaps: Vec<Gap>,
    /// The selectors and `by` paths that found nothing.
    pub warnings: Vec<String>,
}

#[derive(Clone, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    #[graphql(name = "type")]
    type_name: &'static str,
    description: String,
}

pub fn named(name: &str) -> Result<&'static Report> {
    ALL.iter()
        .copied()
        .find(|report| report.name == name)
        .ok_or_else(|| ApiError::unknown("report", name, ALL.iter().map(|report| report.name)))
}

impl Report {
    pub fn info(&self) -> ReportInfo {
        ReportInfo { name: self.name, description: self.description, kind: self.kind, columns: (self.columns)() }
    }

    /// Runs the report to its end, for a reply that holds all of it.
    pub async fn run(&self, reader: &Reader, request: ReportRequest<'_>) -> Result<Table> {
        let limit = reader.limits().reply_objects;
        let (table, rest) = self.start(reader, request, limit).await?;
        if rest.is_some() {
            return Err(ApiError::limit(format!(
                "a report has at most {limit} rows in one reply; narrow it with a selector, or stream NDJSON or CSV"
            )));
        }
        reader.budget().spend(table.rows.len())?;
        Ok(table)
    }

    /// Gives the report with its first rows, and if there are more, the means to go on. Each path of `by` adds a column
    /// of that name, and splits the rows that sum up many objects.
    pub async fn start(
        &self,
        reader: &Reader,
        request: ReportRequest<'_>,
        first_rows: usize,
    ) -> Result<(Table, Option<Running>)> {
        let catalog = reader.catalog();
        let kind = catalog.named(self.kind)?;
        let window = Window::parse(request.since, request.until, |until| {
            let since = until.days_earlier(DEFAULT_DAYS);
            match reader.cutoffs().of(kind.id) {
                Some(cutoff) if cutoff < until => since.max(cutoff),
                _ => since,
            }
        })?;
        let moment = if request.until.is_some() { Moment::At(window.until.just_before()) } else { Moment::Now };
        let selection = Selection::matching(kind, request.criteria, catalog)?;
        let by = kind.keys(request.by, catalog)?;
        if let Some(path) = request.by.iter().duplicates().next() {
            return Err(ApiError::bad_request(format!("`by` has `{}` twice", excerpt(path))));
        }
        let own_columns = (self.columns)();
        let by_columns: Vec<_> =
            request.by.iter().zip(&by).map(|(path, operand)| by_column(path, operand, &own_columns)).collect();
        let view = reader.during(request.source, window, moment)?;
        let cluster_filter = self.cluster_filter(request.cluster_selector)?;
        let (run, own_view, own_selection) = (self.run, view.clone(), selection.clone());
        let batches = try_fn_stream(move |output| async move {
            let (view, catalog, selection, output) = (&own_view, own_view.catalog(), own_selection, &output);
            run(Context { view, catalog, selection, by, window, moment, cluster_filter, output }).await
        });
        let mut running = Running::new(view.clone(), by_columns.clone(), batches.fuse().boxed());
        let rows = running.take_encoded(first_rows).await?;
        let has_more = running.has_more();
        view.budget().forget_objects();
        let warnings = if has_more { Vec::new() } else { self.warnings(&view, &selection, request, &rows).await? };
        for warning in &warnings {
            view.warn(warning.clone());
        }
        let rows = rows.into_iter().map(|row| row.with_key(&by_columns)).collect::<Result<_>>()?;
        let columns = own_columns.into_iter().chain(by_columns).collect();
        Ok((Table { name: self.name, columns, rows, gaps: view.gaps().await?, warnings }, has_more.then_some(running)))
    }

    /// Whether its rows are about ManagedClusters too, so that it takes `clusterSelector`.
    pub fn has_cluster_rows(&self) -> bool {
        self.kind == "Policy"
    }

    fn cluster_filter(&self, selector: Option<&str>) -> Result<Filter> {
        match selector.filter(|text| !text.is_empty()) {
            None => Ok(Filter::default()),
            Some(text) if self.has_cluster_rows() => {
                selector::labels(text).map_err(|error| error.within("clusterSelector"))
            }
            Some(_) => Err(ApiError::bad_request(format!("{} takes no `clusterSelector`", self.name))),
        }
    }

    /// An empty report or column may mean that all is well, or that the request asked about the wrong kind.
    async fn warnings(
        &self,
        view: &View,
        selection: &Selection,
        request: ReportRequest<'_>,
        rows: &[EncodedRow],
    ) -> Result<Vec<String>> {
        let (kind, mut warnings) = (self.kind, Vec::new());
        let for_clusters = |advice| if self.has_cluster_rows() { advice } else { "" };
        if !rows.is_empty() {
            for (index, path) in request.by.iter().enumerate() {
                if rows.iter().all(|row| row.key.get(index).is_none_or(Value::is_null)) {
                    let advice = for_clusters("; a path into the cluster starts with `managedCluster.`");
                    warnings.push(format!("by: no {kind} in this report has a value at `{}`{advice}", excerpt(path)));
                }
            }
            return Ok(warnings);
        }
        let ever = Selection { include_deleted: true, ..selection.clone() };
        if !ever.filter.is_empty() && view.page(Parents::Root, &ever, &Paging::first(1)).await?.rows.is_empty() {
            let advice = for_clusters("; choose clusters with `clusterSelector`");
            warnings.push(format!("selectors apply to the kind {kind}, and none matches at the window's end{advice}"));
        } else if request.cluster_selector.is_some_and(|text| !text.is_empty()) {
            warnings.push("clusterSelector: no ManagedCluster that has a policy matches".into());
        }
        Ok(warnings)
    }
}

/// The column for a path of `by`. It is named `by.PATH` if the report has a column of the path's name.
fn by_column(path: &str, operand: &Operand, own_columns: &[Column]) -> Column {
    let is_taken = own_columns.iter().any(|column| column.name == path);
    Column {
        name: if is_taken { format!("by.{path}") } else { path.into() },
        type_name: operand.value_type.graphql_name(),
        description: "A path in `by`.".into(),
    }
}
