//! Changes: the feed, an object's history, and the events of a subscription.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::Itertools;
use serde_json::json;
use tokio::sync::OnceCell;

use super::arguments;
use super::cells::Cell;
use super::executor::Executor;
use super::fields::ChangeField;
use super::objects::by_kind;
use super::paged::{Cells, Extent, Paged};
use super::selection::Selected;
use crate::api::changes::ChangeSummary;
use crate::error::Result;
use crate::query::{ChangeCriteria, ChangeFilter, Paging};
use crate::store::{Change, ChangePage, HistoryOf, Row, View};

struct ChangePages<'a> {
    view: &'a View,
    wanted: ChangeFilter,
    /// The objects whose histories these are. None for the feed.
    objects: Option<&'a [Row]>,
    pages: Vec<ChangePage>,
    totals: OnceCell<Vec<i64>>,
}

impl Paged for ChangePages<'_> {
    fn extents(&self) -> Vec<Extent> {
        let extent = |page: &ChangePage| Extent {
            length: page.changes.len(),
            has_previous: page.has_previous,
            has_next: page.has_next,
        };
        self.pages.iter().map(extent).collect()
    }

    fn cursor(&self, page: usize, index: usize) -> Option<String> {
        self.pages[page].changes.get(index).map(|change| self.view.cursor(change.position).write())
    }

    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a> {
        let changes = self.pages.iter().flat_map(|page| page.changes.iter().cloned()).collect_vec();
        async move { executor.changes(selected, &changes).await }.boxed()
    }

    fn totals<'a>(&'a self, _: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>> {
        let count = move || async move {
            match self.objects {
                Some(objects) => self.view.count_history(objects, HistoryOf::Object, &self.wanted).await,
                None => Ok(vec![self.view.count_changes(&self.wanted).await?]),
            }
        };
        async move { self.totals.get_or_try_init(count).await.cloned() }.boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn feed(self, selected: &Selected<'a>, wanted: ChangeFilter, paging: &Paging) -> Result<Vec<Cell>> {
        let view = self.view;
        let pages = vec![view.changes(&wanted, paging).await?];
        self.paged(selected, &ChangePages { view, wanted, objects: None, pages, totals: OnceCell::new() }).await
    }

    pub async fn history(
        self,
        selected: &Selected<'a>,
        arguments: &arguments::History,
        rows: &[Row],
    ) -> Result<Vec<Cell>> {
        let view = self.view;
        let wanted = ChangeFilter::new(&arguments.period.of(ChangeCriteria::default())?, view.catalog())?;
        let pages = view.history(rows, HistoryOf::Object, &wanted, &arguments.page.paging(view.limits())?).await?;
        self.paged(selected, &ChangePages { view, wanted, objects: Some(rows), pages, totals: OnceCell::new() }).await
    }

    /// Changes of any kinds.
    pub async fn changes(self, selected: &Selected<'a>, changes: &[Change]) -> Result<Vec<Cell>> {
        let mut cells = vec![Cell::default(); changes.len()];
        for (places, changes) in by_kind(changes, |change| &change.object) {
            let rows = changes.iter().map(|change| change.object.clone()).collect_vec();
            let written = changes.iter().map(|change| json!(ChangeSummary::of(change, self.view))).collect_vec();
            let type_name = format!("{}Change", self.view.catalog().kind(rows[0].kind).name());
            let mut objects = self.objects_of(selected, &type_name, changes.len());
            while let Some(field) = objects.next_field()? {
                let values = match self.request.field_among(&field)? {
                    Some(ChangeField::Diff) => {
                        let sides = changes.iter().map(Change::sides).collect_vec();
                        self.request.plain(&field, self.gateway.diffs(self.view, &sides).await?)
                    }
                    Some(ChangeField::Object) => self.objects(&field, &rows).await,
                    None => self.request.plain_field(&field, &written),
                };
                objects.add(&field, values)?;
            }
            places.into_iter().zip(objects.finish()).for_each(|(place, cell)| cells[place] = cell);
        }
        Ok(cells)
    }
}
