//! Connections of objects, which also have groups and a change cursor.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::de::IgnoredAny;
use tokio::sync::OnceCell;

use super::arguments::{self, borrowed};
use super::cells::{Cell, each};
use super::executor::Executor;
use super::fields::{GroupField, ObjectConnectionField};
use super::paged::{Cells, Extent, Paged};
use super::selection::Selected;
use crate::catalog::Kind;
use crate::error::Result;
use crate::query::cursor::PageCursors;
use crate::query::{Function, Grouping, Selection};
use crate::store::{Page, Parents, Row};

struct ObjectPages<'a> {
    parents: Parents<'a>,
    selection: Selection,
    pages: Vec<Page>,
    /// Those of all pages.
    rows: Vec<Row>,
    cursors: PageCursors,
    totals: OnceCell<Vec<i64>>,
}

impl Paged for ObjectPages<'_> {
    fn extents(&self) -> Vec<Extent> {
        let extent =
            |page: &Page| Extent { length: page.rows.len(), has_previous: page.has_previous, has_next: page.has_next };
        self.pages.iter().map(extent).collect()
    }

    fn cursor(&self, page: usize, index: usize) -> Option<String> {
        self.pages[page].cursor(index, &self.cursors)
    }

    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a> {
        executor.objects(selected, &self.rows)
    }

    fn totals<'a>(&'a self, executor: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>> {
        async move { self.totals.get_or_try_init(|| executor.view.counts(self.parents, &self.selection)).await.cloned() }.boxed()
    }
}

impl<'a> Executor<'a> {
    /// A connection for the root, or for each parent.
    pub async fn connections(
        self,
        selected: &Selected<'a>,
        arguments: &arguments::List,
        kind: &Kind,
        parents: Parents<'_>,
    ) -> Result<Vec<Cell>> {
        let (selection, paging) =
            (arguments.selection(kind, self.view.catalog())?, arguments.paging(self.view.limits())?);
        let cursors = PageCursors::of(&selection);
        let (pages, totals) = if self.needs_pages(selected) {
            let pages = self.view.pages(parents, &selection, &paging).await?;
            let totals = pages.iter().map(Page::total).collect();
            (pages, totals)
        } else {
            for cursor in paging.after.iter().chain(&paging.before) {
                cursors.read::<IgnoredAny>(cursor)?;
            }
            (vec![Page::default(); parents.count()], None)
        };
        let rows = pages.iter().flat_map(|page| page.rows.iter().cloned()).collect();
        let pages = ObjectPages { parents, selection, pages, rows, cursors, totals: OnceCell::new_with(totals) };

        let mut connections = self.objects_of(selected, selected.type_name(), parents.count());
        while let Some(field) = connections.next_field()? {
            connections.add(&field, self.connection_field(&field, kind, &pages).await)?;
        }
        Ok(connections.finish())
    }

    async fn connection_field(self, field: &Selected<'a>, kind: &Kind, pages: &ObjectPages<'_>) -> Result<Vec<Cell>> {
        match self.request.field_among(field)? {
            Some(ObjectConnectionField::Groups(arguments)) => self.groups(field, &arguments, kind, pages).boxed().await,
            Some(ObjectConnectionField::ChangeCursor) => {
                Ok(vec![Cell::of(&self.view.change_cursor()); pages.pages.len()])
            }
            None => self.paged_field(field, pages).await,
        }
    }

    async fn groups(
        self,
        selected: &Selected<'a>,
        arguments: &arguments::GroupBy,
        kind: &Kind,
        of: &ObjectPages<'_>,
    ) -> Result<Vec<Cell>> {
        let catalog = self.view.catalog();
        let by = Grouping::new(kind, &borrowed(&arguments.by), catalog)?.operands;
        let mut aggregates = Vec::new();
        for field in self.request.fields(selected, "Group") {
            let (function, arguments) = match self.request.field_among(&field)? {
                Some(GroupField::Sum(arguments)) => (Function::Sum, arguments),
                Some(GroupField::Avg(arguments)) => (Function::Avg, arguments),
                Some(GroupField::Min(arguments)) => (Function::Min, arguments),
                Some(GroupField::Max(arguments)) => (Function::Max, arguments),
                Some(GroupField::Key | GroupField::Count) | None => continue,
            };
            aggregates.push(function.of(&arguments.path, kind, catalog)?);
        }
        let found = self.view.groups(of.parents, &of.selection, &by, &aggregates).await?;
        let groups = || found.iter().flatten();
        let (mut objects, mut aggregates_answered) = (self.objects_of(selected, "Group", groups().count()), 0);
        while let Some(field) = objects.next_field()? {
            let values = match self.request.field(&field)? {
                GroupField::Key => each(groups(), |group| &group.key),
                GroupField::Count => each(groups(), |group| group.count),
                GroupField::Sum(_) | GroupField::Avg(_) | GroupField::Min(_) | GroupField::Max(_) => {
                    aggregates_answered += 1;
                    each(groups(), |group| &group.aggregates[aggregates_answered - 1])
                }
            };
            objects.add(&field, values)?;
        }
        Ok(Cell::lists(objects.finish(), found.iter().map(Vec::len)))
    }
}
