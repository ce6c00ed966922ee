//! Answers worked out from many reads: time in state, the named reports and the fleet's clusters.
//!
//! All of it goes through a reader, and so has that reader's visibility, time and gaps.

mod context;
mod fleet;
mod named;
mod statistics;
mod stays;

use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

pub use fleet::{FleetCluster, FleetPage, FleetRequest};
pub use named::ALL;
pub use stays::time_in_state;

use crate::json;
use crate::problem::{Problem, Result};
use crate::query::{Criteria, Moment, Selection, Window};
use crate::store::{Gap, Identity, Reader};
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
        json::parse_in_order(&self.cells).map_err(Problem::internal)
    }
}

#[derive(Clone, Copy, Default)]
pub struct ReportRequest<'a> {
    pub source: Option<&'a str>,
    pub criteria: Criteria<'a>,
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
        .ok_or_else(|| Problem::unknown("report", name, ALL.iter().map(|report| report.name)))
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
            return Err(Problem::bad_request(format!("`by` has `{}` twice", crate::problem::excerpt(path))));
        }
        let mut columns = self.own_columns();
        for (path, operand) in request.by.iter().zip(&by) {
            let name =
                if self.columns.iter().any(|column| column.0 == *path) { format!("by.{path}") } else { (*path).into() };
            columns.push(Column { name, type_name: operand.value_type.graphql_name(), description: "A path in `by`." });
        }
        reader.focus_window(request.source, window, moment)?;
        let lines = (self.run)(Context { reader: &mut *reader, catalog: &catalog, selection, by, window }).await?;
        reader.forget_objects();
        reader.spend(lines.len())?;
        let rows = lines.into_iter().map(|line| {
            let cells = line.cells()?;
            let own = self.columns.iter().map(|column| &cells[column.0]);
            let values = own.chain(&line.key).chain(std::iter::repeat(&Value::Null));
            let row: IndexMap<_, _> = columns.iter().map(|column| &column.name).zip(values).collect();
            to_raw_value(&row).map_err(Problem::internal)
        });
        let rows = rows.collect::<Result<_>>()?;
        Ok(Table { name: self.name, columns, rows, gaps: reader.gaps(true).await? })
    }
}
