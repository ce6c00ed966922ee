//! `diff`.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;

use super::cells::{Cell, each};
use super::executor::Executor;
use super::fields::DifferenceField;
use super::paged::{Cells, Extent, Paged};
use super::selection::Selected;
use crate::api::differences::DifferencePage;
use crate::error::Result;
use crate::query::Paging;
use crate::store::{Comparison, Difference};

struct ComparedPage<'a> {
    comparison: &'a Comparison,
    page: DifferencePage,
    has_previous: bool,
}

impl Paged for ComparedPage<'_> {
    fn extents(&self) -> Vec<Extent> {
        vec![Extent {
            length: self.page.differences.len(),
            has_previous: self.has_previous,
            has_next: self.page.has_next,
        }]
    }

    fn cursor(&self, _: usize, index: usize) -> Option<String> {
        self.page.differences.get(index).map(Difference::cursor)
    }

    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a> {
        executor.differences(selected, &self.page.differences).boxed()
    }

    fn totals<'a>(&'a self, executor: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>> {
        async move {
            if !self.has_previous && !self.page.has_next {
                return Ok(vec![self.page.differences.len() as i64]);
            }
            Ok(vec![executor.gateway.count_differences(self.comparison).await?])
        }
        .boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn diff(self, selected: &Selected<'a>, comparison: &Comparison, paging: &Paging) -> Result<Vec<Cell>> {
        let page = self.gateway.differences(comparison, paging.after.as_deref(), paging.size).await?;
        self.view.budget().spend(page.differences.len())?;
        self.paged(selected, &ComparedPage { comparison, page, has_previous: paging.after.is_some() }).await
    }

    async fn differences(self, selected: &Selected<'a>, differences: &[Difference]) -> Result<Vec<Cell>> {
        let mut objects = self.objects_of(selected, "ObjectDifference", differences.len());
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field(&field)? {
                DifferenceField::Type => each(differences, |difference| difference.change_type),
                DifferenceField::Object => {
                    self.objects(&field, &differences.iter().map(|it| it.object.clone()).collect_vec()).await
                }
                DifferenceField::Diff => {
                    let sides = differences.iter().map(Difference::sides).collect_vec();
                    self.request.plain(&field, self.gateway.diffs(self.view, &sides).await?)
                }
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }
}
