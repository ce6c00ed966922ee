//! Answers worked out from many reads: time in state, the named reports and the fleet's clusters.
//!
//! All of it goes through a reader, and so has that reader's visibility, time and gaps.

mod context;
mod disks;
mod fleet;
mod named;
mod row_cluster;
mod statistics;
mod stays;
mod unobserved;

use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub use fleet::{FleetCluster, FleetPage, FleetRequest, Members, ProblemRequest};
pub use named::ALL;
pub use named::orm_health::kinds_to_add;
pub use stays::time_in_state;

use crate::error::{ApiError, Result, excerpt};
use crate::json;
use crate::query::{Criteria, Filter, Moment, Paging, Selection, Window, selector};
use crate::store::{Gap, Identity, Parents, Reader};
use context::Context;

const DEFAULT_DAYS: i64 = 30;

pub struct Report {
    pub name: &'static str,
    pub description: &'static str,
    /// The kind that selectors and `by` apply to.
    kind: &'static str,
    /// Name, type and description. Columns can be added to a released report, and never changed.
    columns: &'static [(&'static str, &'static str, &'static str)],
    /// For a report of durations: the columns that name a chart's bars, and those that it draws.
    pub chart: Option<(&'static [&'static str], &'static [&'static str])>,
    run: for<'a> fn(Context<'a>) -> BoxFuture<'a, Result<Vec<Line>>>,
}

/// A row as a report makes it: an object with its own columns, and the values of the caller's `by`.
struct Line {
    /// As text, which takes a sixth of the memory. There may be a hundred thousand rows.
    cells: String,
    key: Vec<Value>,
}

impl Line {
    fn new(cells: &Value, key: Vec<Value>) -> Self {
        Self { cells: cells.to_string(), key }
    }

    /// A row about an object, which starts with its source, namespace and name.
    fn about(object: &Identity, key: Vec<Value>, mut cells: Value) -> Self {
        for (column, value) in [("source", &object.source), ("namespace", &object.namespace), ("name", &object.name)] {
            cells[column] = value.as_str().into();
        }
        Self::new(&cells, key)
    }

    fn cells(&self) -> Result<Value> {
        json::parse_in_order(&self.cells).map_err(ApiError::internal)
    }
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

#[derive(Serialize)]
pub struct Table {
    pub name: &'static str,
    pub columns: Vec<Column>,
    /// Each is an object with the columns in their order.
    pub rows: Vec<Box<RawValue>>,
    pub gaps: Vec<Gap>,
    /// The selectors and `by` paths that found nothing.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    type_name: &'static str,
    description: &'static str,
}

pub fn named(name: &str) -> Result<&'static Report> {
    ALL.iter()
        .copied()
        .find(|report| report.name == name)
        .ok_or_else(|| ApiError::unknown("report", name, ALL.iter().map(|report| report.name)))
}

impl Report {
    fn own_columns(&self) -> Vec<Column> {
        self.columns
            .iter()
            .map(|&(name, type_name, description)| Column { name: name.into(), type_name, description })
            .collect()
    }

    pub fn info(&self) -> Value {
        json!({"name": self.name, "description": self.description, "kind": self.kind, "columns": self.own_columns()})
    }

    /// Runs the report. Each path of `by` adds a column of that name, and splits the rows that sum up many objects.
    pub async fn run(&self, reader: &mut Reader, request: ReportRequest<'_>) -> Result<Table> {
        let (catalog, cutoff) = (reader.catalog(), reader.cutoff());
        let kind = catalog.named(self.kind)?;
        let window = Window::parse(request.since, request.until, |until| {
            let since = until.days_earlier(DEFAULT_DAYS);
            cutoff.filter(|cutoff| *cutoff < until).map_or(since, |cutoff| since.max(cutoff))
        })?;
        let moment = if request.until.is_some() { Moment::At(window.until.just_before()) } else { Moment::Now };
        let (selection, by) =
            (Selection::matching(kind, request.criteria, &catalog)?, kind.keys(request.by, &catalog)?);
        if let Some(path) = itertools::Itertools::duplicates(request.by.iter()).next() {
            return Err(ApiError::bad_request(format!("`by` has `{}` twice", excerpt(path))));
        }
        let mut columns = self.own_columns();
        for (path, operand) in request.by.iter().zip(&by) {
            let name =
                if self.columns.iter().any(|column| column.0 == *path) { format!("by.{path}") } else { (*path).into() };
            columns.push(Column { name, type_name: operand.value_type.graphql_name(), description: "A path in `by`." });
        }
        reader.focus_window(request.source, window, moment)?;
        let cluster_filter = self.cluster_filter(request.cluster_selector)?;
        let context = Context {
            reader: &mut *reader,
            catalog: &catalog,
            selection: selection.clone(),
            by,
            window,
            moment,
            cluster_filter,
        };
        let lines = (self.run)(context).await?;
        reader.forget_objects();
        let warnings = self.warnings(reader, &selection, request, &lines).await?;
        warnings.iter().for_each(|warning| reader.warn(warning.clone()));
        reader.spend(lines.len())?;
        let rows = lines.into_iter().map(|line| {
            let cells = line.cells()?;
            let own = self.columns.iter().map(|column| &cells[column.0]);
            let values = own.chain(&line.key).chain(std::iter::repeat(&Value::Null));
            let row: IndexMap<_, _> = columns.iter().map(|column| &column.name).zip(values).collect();
            to_raw_value(&row).map_err(ApiError::internal)
        });
        let rows = rows.collect::<Result<_>>()?;
        Ok(Table { name: self.name, columns, rows, gaps: reader.gaps(true).await?, warnings })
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
        reader: &mut Reader,
        selection: &Selection,
        request: ReportRequest<'_>,
        lines: &[Line],
    ) -> Result<Vec<String>> {
        let (kind, mut warnings) = (self.kind, Vec::new());
        let for_clusters = |advice| if self.has_cluster_rows() { advice } else { "" };
        if !lines.is_empty() {
            for (index, path) in request.by.iter().enumerate() {
                if lines.iter().all(|line| line.key.get(index).is_none_or(Value::is_null)) {
                    let advice = for_clusters("; a path into the cluster starts with `managedCluster.`");
                    warnings.push(format!("by: no {kind} in this report has a value at `{}`{advice}", excerpt(path)));
                }
            }
            return Ok(warnings);
        }
        let ever = Selection { include_deleted: true, ..selection.clone() };
        if !ever.filter.is_empty() && reader.page(Parents::Root, &ever, &Paging::first(1)).await?.rows.is_empty() {
            let advice = for_clusters("; choose clusters with `clusterSelector`");
            warnings.push(format!("selectors apply to the kind {kind}, and none matches at the window's end{advice}"));
        } else if request.cluster_selector.is_some_and(|text| !text.is_empty()) {
            warnings.push("clusterSelector: no ManagedCluster that has a policy matches".into());
        }
        Ok(warnings)
    }
}
