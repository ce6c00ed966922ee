//! Changes: the feed, an object's history, and the events of a subscription.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::arguments::Arguments;
use super::cells::{Cell, each};
use super::connections::Paged;
use super::execute::Executor;
use super::objects::by_kind;
use super::selection::Selected;
use crate::error::Result;
use crate::query::Moment;
use crate::store::{Change, ChangePage, Row};

struct ChangePages {
    pages: Vec<ChangePage>,
    cursors: Vec<Vec<String>>,
}

impl<'a> Paged<'a> for ChangePages {
    fn extents(&self) -> Vec<(usize, bool, bool)> {
        self.pages.iter().map(|page| (page.changes.len(), page.has_previous, page.has_next)).collect()
    }

    fn cursor(&self, page: usize, index: usize) -> Option<String> {
        self.cursors[page].get(index).cloned()
    }

    fn nodes<'b>(
        &'b self,
        executor: &'b mut Executor<'a>,
        selected: &'b Selected<'a>,
    ) -> BoxFuture<'b, Result<Vec<Cell>>> {
        let changes: Vec<_> = self.pages.iter().flat_map(|page| page.changes.iter().cloned()).collect();
        async move { executor.changes(selected, &changes).await }.boxed()
    }
}

impl<'a> Executor<'a> {
    pub async fn feed(&mut self, selected: &Selected<'a>, arguments: &Arguments) -> Result<Vec<Cell>> {
        let (wanted, paging) = (arguments.change_filter(self.catalog)?, arguments.paging(&self.gateway.limits)?);
        self.reader.focus(arguments.source(), Moment::Now)?;
        self.reader.note_feed(&wanted, paging.after.as_deref()).await?;
        let mut page = self.reader.changes(&wanted, &paging).await?;
        if self.is_counted(selected) {
            page.total = Some(self.reader.count_changes(&wanted).await?);
        }
        self.change_connections(selected, vec![page]).await
    }

    pub async fn history(&mut self, selected: &Selected<'a>, rows: &[Row]) -> Result<Vec<Cell>> {
        let arguments = self.request.arguments(selected)?;
        let (wanted, paging) = (arguments.change_filter(self.catalog)?, arguments.paging(&self.gateway.limits)?);
        let pages = self.reader.history(rows, false, &wanted, &paging, self.is_counted(selected)).await?;
        self.reader.note_histories(rows, &wanted).await?;
        self.change_connections(selected, pages).await
    }

    fn is_counted(&self, connection: &Selected<'a>) -> bool {
        self.request.fields(connection, connection.type_name()).iter().any(|field| field.name() == "totalCount")
    }

    async fn change_connections(&mut self, selected: &Selected<'a>, pages: Vec<ChangePage>) -> Result<Vec<Cell>> {
        let cursors = pages
            .iter()
            .map(|page| page.changes.iter().map(|change| self.reader.cursor(change.position).write()).collect());
        let paged = ChangePages { cursors: cursors.collect(), pages };
        let mut objects = self.objects_of(paged.pages.len());
        for field in self.request.fields(selected, selected.type_name()) {
            let values = if field.name() == "totalCount" {
                each(&paged.pages, |page| page.total)
            } else {
                self.paged_field(selected, &field, &paged).await
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }

    /// Changes of any kinds.
    pub async fn changes(&mut self, selected: &Selected<'a>, changes: &[Change]) -> Result<Vec<Cell>> {
        let mut cells = vec![Cell::default(); changes.len()];
        for (places, changes) in by_kind(changes, |change| &change.object) {
            let type_name = format!("{}Change", self.catalog.kind(changes[0].object.kind).name());
            let mut objects = self.objects_of(changes.len());
            for field in self.request.fields(selected, &type_name) {
                let values = match field.name() {
                    "cursor" => each(&changes, |change| self.reader.cursor(change.position).write()),
                    "type" => each(&changes, |change| change.change_type.as_str()),
                    "observedAt" => each(&changes, |change| change.object.observed_at),
                    "afterGap" => each(&changes, |change| change.after_gap),
                    "diff" => self.request.plain(&field, self.gateway.diffs(self.reader, &changes).await?),
                    "object" => {
                        self.objects(&field, &changes.iter().map(|change| change.object.clone()).collect::<Vec<_>>())
                            .await
                    }
                    _ => objects.same(&type_name),
                };
                objects.add(&field, values)?;
            }
            places.into_iter().zip(objects.finish()).for_each(|(place, cell)| cells[place] = cell);
        }
        Ok(cells)
    }
}
