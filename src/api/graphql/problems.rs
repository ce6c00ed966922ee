//! `problems`.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::cells::Cell;
use super::executor::Executor;
use super::fields::ProblemField;
use super::paged::{Cells, Extent, Paged};
use super::selection::Selected;
use crate::error::Result;
use crate::query::{Paging, ProblemSelection};
use crate::store::{FleetProblem, ProblemPage};

struct SelectedProblems<'a> {
    selection: &'a ProblemSelection,
    page: ProblemPage,
}

impl Paged for SelectedProblems<'_> {
    fn extents(&self) -> Vec<Extent> {
        let ProblemPage { ref problems, has_previous, has_next } = self.page;
        vec![Extent { length: problems.len(), has_previous, has_next }]
    }

    fn cursor(&self, _: usize, index: usize) -> Option<String> {
        self.page.problems.get(index).map(FleetProblem::cursor)
    }

    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a> {
        executor.fleet_problems(selected, &self.page.problems).boxed()
    }

    fn totals<'a>(&'a self, executor: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>> {
        async move { Ok(vec![executor.view.count_problems(self.selection).await?]) }.boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn problems(
        self,
        selected: &Selected<'a>,
        selection: &ProblemSelection,
        paging: &Paging,
    ) -> Result<Vec<Cell>> {
        let page = if self.needs_pages(selected) {
            self.view.problems(selection, paging).await?
        } else {
            paging.after.as_deref().map_or(Ok(()), FleetProblem::check_cursor)?;
            ProblemPage::default()
        };
        self.paged(selected, &SelectedProblems { selection, page }).await
    }

    pub async fn fleet_problems(self, selected: &Selected<'a>, problems: &[FleetProblem]) -> Result<Vec<Cell>> {
        let written = Vec::from_iter(problems.iter().map(|problem| json!(problem)));
        let mut objects = self.objects_of(selected, "FleetProblem", problems.len());
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field_among(&field)? {
                Some(ProblemField::Object) => self.maybe_objects(&field, self.view.objects_of(problems).await?).await,
                None => self.request.plain_field(&field, &written),
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }
}
