//! `problems`.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::arguments::Arguments;
use super::cells::{Cell, each};
use super::connections::Paged;
use super::execute::Executor;
use super::selection::Selected;
use crate::error::Result;
use crate::reports::ProblemRequest;
use crate::store::{FleetProblem, ProblemPage};

impl<'a> Paged<'a> for ProblemPage {
    fn extents(&self) -> Vec<(usize, bool, bool)> {
        vec![(self.problems.len(), self.has_previous, self.has_next)]
    }

    fn cursor(&self, _: usize, index: usize) -> Option<String> {
        self.problems.get(index).map(FleetProblem::cursor)
    }

    fn nodes<'b>(
        &'b self,
        executor: &'b mut Executor<'a>,
        selected: &'b Selected<'a>,
    ) -> BoxFuture<'b, Result<Vec<Cell>>> {
        executor.fleet_problems(selected, &self.problems).boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn problems(&mut self, selected: &Selected<'a>, arguments: &Arguments) -> Result<Vec<Cell>> {
        let request = ProblemRequest {
            source: arguments.source(),
            cluster: arguments.text("cluster"),
            rules: arguments.texts("rules"),
            as_of: arguments.text("asOf"),
            since: arguments.text("since"),
            until: arguments.text("until"),
        };
        let (selection, paging) = (request.select(self.reader).await?, arguments.paging(&self.gateway.limits)?);
        let fields = self.request.fields(selected, selected.type_name());
        let mut page = ProblemPage::default();
        if fields.iter().any(|field| field.name() != "totalCount") {
            page = self.reader.problems(&selection, &paging).await?;
        }
        let mut connection = self.objects_of(1);
        for field in fields {
            let values = if field.name() == "totalCount" {
                connection.same(&self.reader.count_problems(&selection).await?)
            } else {
                self.paged_field(selected, &field, &page).await
            };
            connection.add(&field, values)?;
        }
        Ok(connection.finish())
    }

    pub async fn fleet_problems(&mut self, selected: &Selected<'a>, problems: &[FleetProblem]) -> Result<Vec<Cell>> {
        let written: Vec<_> = problems.iter().map(|problem| serde_json::json!(problem)).collect();
        let mut objects = self.objects_of(problems.len());
        for field in self.request.fields(selected, "FleetProblem") {
            let values = match field.name() {
                "__typename" => objects.same("FleetProblem"),
                "object" => {
                    let rows = self.reader.objects_of(problems).await?;
                    self.maybe_objects(&field, rows.into_iter().map(Vec::from_iter).collect()).await
                }
                name => each(&written, |problem| &problem[name]),
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }
}
