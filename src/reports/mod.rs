//! Answers worked out from many reads: time in state, the named reports and the fleet's clusters.
//!
//! All of it goes through a view, and so has that view's visibility, time and gaps.

mod compliance;
mod context;
mod disks;
mod fleet;
mod inputs;
mod named;
mod over_time;
mod row;
mod running;
mod scope;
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
pub use over_time::OverTime;
pub use row::{Column, columns_of};
pub use running::Running;
pub use scope::ReportScope;
pub use stays::StateDuration;

use crate::error::{ApiError, Result, excerpt};
use crate::query::{Criteria, Filter, Grouping, Moment, Paging, Selection, WindowWords, selector};
use crate::store::{Gap, Parents, Reader, View};
use context::Context;
use row::EncodedRow;

/// What `by` takes on policies besides paths: the annotations that say what a policy is there to meet.
const POLICY_ANNOTATIONS: [(&str, &str); 3] = [
    ("standard", "policy.open-cluster-management.io/standards"),
    ("category", "policy.open-cluster-management.io/categories"),
    ("control", "policy.open-cluster-management.io/controls"),
];

/// What a report is about.
#[derive(PartialEq)]
enum Scope {
    /// The moment at the window's end.
    State,
    Window,
}

pub struct Report {
    pub name: &'static str,
    pub description: &'static str,
    /// The kind that selectors and `by` apply to.
    kind: &'static str,
    scope: Scope,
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
    pub window: WindowWords<'a>,
}

#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReportInfo {
    pub name: String,
    pub description: String,
    pub kind: String,
    pub columns: Vec<Column>,
    /// Whether it covers a window and takes `step`. The others show the state at `until`.
    pub has_window: bool,
    /// For a saved report, the REST route that it asks.
    pub request: Option<String>,
    /// For a saved report, its time zone, if it has one.
    pub tz: Option<String>,
    /// For a saved report, the length of its periods, if it has them.
    pub step: Option<String>,
}

/// A row is an object keyed by column name.
#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "Report")]
pub struct Table {
    pub name: String,
    pub columns: Vec<Column>,
    /// Each is an object with the columns in their order.
    #[graphql(skip)]
    #[schemars(with = "Vec<serde_json::Map<String, Value>>")]
    pub rows: Vec<Box<RawValue>>,
    pub gaps: Vec<Gap>,
    /// The selectors and `by` paths that found nothing.
    pub warnings: Vec<String>,
    /// REST leaves it out: it moves with the clock, and would change the ETag of a report that has not changed.
    #[graphql(skip)]
    #[serde(skip)]
    pub scope: ReportScope,
}

pub fn named(name: &str) -> Result<&'static Report> {
    ALL.iter()
        .copied()
        .find(|report| report.name == name)
        .ok_or_else(|| ApiError::unknown("report", name, ALL.iter().map(|report| report.name)))
}

impl Report {
    pub fn info(&self) -> ReportInfo {
        let [name, description, kind] = [self.name, self.description, self.kind].map(String::from);
        let (columns, has_window) = ((self.columns)(), self.has_periods());
        ReportInfo { name, description, kind, columns, has_window, request: None, tz: None, step: None }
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
        if request.window.step.is_some() && !self.has_periods() {
            return Err(ApiError::bad_request(format!(
                "{} gives the state at one time, so it takes no `step`",
                self.name
            )));
        }
        let cutoff = reader.cutoffs().of(kind.id);
        let window = request.window.window(cutoff)?;
        if self.has_periods() {
            reader.note_cutoff(request.window.shortening(window, cutoff));
        }
        let periods = request.window.periods(window, reader.limits())?;
        let moment = if request.window.until.is_some() { Moment::At(window.until.just_before()) } else { Moment::Now };
        let selection = Selection::matching(kind, request.criteria, catalog)?;
        let annotations = if self.has_cluster_rows() { &POLICY_ANNOTATIONS[..] } else { &[] };
        let by = Grouping::with_annotations(kind, request.by, annotations, catalog)?;
        if let Some(path) = request.by.iter().duplicates().next() {
            return Err(ApiError::bad_request(format!("`by` has `{}` twice", excerpt(path))));
        }
        let own_columns =
            periods.start(0).map(|_| Column::of_period()).into_iter().chain((self.columns)()).collect_vec();
        let by_columns = request.by.iter().zip(&by.operands).map(|(path, operand)| Column::of_path(path, operand));
        let by_columns = by_columns.map(|column| column.apart_from(&own_columns)).collect_vec();
        let view = reader.during(request.source, window, moment)?;
        let cluster_filter = self.cluster_filter(request.cluster_selector)?;
        let (run, own_view, own_selection) = (self.run, view.clone(), selection.clone());
        let batches = try_fn_stream(move |output| async move {
            let (view, catalog, selection, output) = (&own_view, own_view.catalog(), own_selection, &output);
            run(Context { view, catalog, selection, by, window, periods, moment, cluster_filter, output }).await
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
        let scope = ReportScope {
            since: Some(window.since).filter(|_| self.has_periods()),
            by: by_columns.iter().map(|column| column.name.clone()).collect(),
            ..ReportScope::of_window(window, request.window)
        };
        let columns = own_columns.into_iter().chain(by_columns).collect();
        let table = Table { name: self.name.into(), columns, rows, gaps: view.gaps().await?, warnings, scope };
        Ok((table, has_more.then_some(running)))
    }

    pub fn has_periods(&self) -> bool {
        self.scope == Scope::Window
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
