//! Reports, timelines and time in state.

use itertools::Itertools;
use serde_json::json;

use super::arguments::{self, borrowed};
use super::cells::{Cell, Objects, each};
use super::execute::Operation;
use super::fields::{PointField, ReportField};
use super::selection::Selected;
use crate::api::rest::AnyReport;
use crate::catalog::Kind;
use crate::error::Result;
use crate::query::Function;

impl<'a> Operation<'a> {
    pub(super) async fn report(&self, selected: &Selected<'a>, arguments: &arguments::RunReport) -> Result<Vec<Cell>> {
        let mut table = match self.gateway.report_named(&arguments.name)? {
            AnyReport::BuiltIn(report) => report.run(self.reader, arguments.request(&borrowed(&arguments.by))).await?,
            AnyReport::Saved(report) => report.table(arguments.pairs(), self.reader).await?,
        };
        let (rows, written) = (std::mem::take(&mut table.rows), [json!(&table)]);
        let mut report = self.objects_of(selected, "Report", 1);
        while let Some(field) = report.next_field()? {
            let value = match self.request.field_among(&field)? {
                Some(ReportField::Rows) => each([&rows], |rows| rows),
                Some(ReportField::Scope) => self.request.plain(&field, [&table.scope]),
                None => self.request.plain_field(&field, &written),
            };
            report.add(&field, value)?;
        }
        Ok(report.finish())
    }

    pub(super) async fn timeline(&self, selected: &Selected<'a>, kind: &Kind) -> Result<Vec<Cell>> {
        let arguments::Timeline { over, step } = self.request.arguments(selected)?;
        let mut aggregates = Vec::new();
        for field in self.request.fields(selected, "TimelinePoint") {
            let (function, arguments) = match self.request.field_among(&field)? {
                Some(PointField::Sum(arguments)) => (Function::Sum, arguments),
                Some(PointField::Avg(arguments)) => (Function::Avg, arguments),
                None => continue,
            };
            aggregates.push(function.of(&arguments.path, kind, self.reader.catalog())?);
        }
        let points = over.of(kind, Some(&step), self.reader)?.timeline(&aggregates).await?.points;
        let written = points.iter().map(|point| json!(point)).collect_vec();
        let (mut objects, mut aggregates_answered) = (self.objects_of(selected, "TimelinePoint", points.len()), 0);
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field_among(&field)? {
                Some(PointField::Sum(_) | PointField::Avg(_)) => {
                    aggregates_answered += 1;
                    each(&points, |point| &point.aggregates[aggregates_answered - 1])
                }
                None => self.request.plain_field(&field, &written),
            };
            objects.add(&field, values)?;
        }
        Ok(vec![Cell::list(objects.finish())])
    }

    pub(super) async fn time_in_state(&self, selected: &Selected<'a>, kind: &Kind) -> Result<Vec<Cell>> {
        let arguments::TimeInState { over, path, step } = self.request.arguments(selected)?;
        self.request.plain(selected, [over.of(kind, step.as_deref(), self.reader)?.time_in_state(&path).await?])
    }

    fn objects_of(&self, selected: &Selected<'a>, type_name: &str, count: usize) -> Objects<'a> {
        let fields = self.request.fields(selected, type_name);
        Objects::new(self.request, self.reader.budget(), fields, Cell::of(type_name), count)
    }
}
