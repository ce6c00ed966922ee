//! Connections. What all kinds of them share is [`Paged`]; a list of objects also has groups and a change cursor.

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::arguments::Arguments;
use super::cells::{Cell, each};
use super::execute::Executor;
use super::selection::Selected;
use crate::catalog::Kind;
use crate::error::Result;
use crate::query::cursor::PageCursors;
use crate::query::{Function, Selection};
use crate::store::{Page, Parents, Row};

/// One page for each parent.
pub trait Paged<'a>: Sync {
    /// Each page's length, and whether there is more before it and after it.
    fn extents(&self) -> Vec<(usize, bool, bool)>;

    fn cursor(&self, page: usize, index: usize) -> Option<String>;

    /// The nodes of all pages, one after the other.
    fn nodes<'b>(
        &'b self,
        executor: &'b mut Executor<'a>,
        selected: &'b Selected<'a>,
    ) -> BoxFuture<'b, Result<Vec<Cell>>>;
}

struct ObjectPages {
    pages: Vec<Page>,
    rows: Vec<Row>,
    cursors: PageCursors,
}

impl<'a> Paged<'a> for ObjectPages {
    fn extents(&self) -> Vec<(usize, bool, bool)> {
        self.pages.iter().map(|page| (page.rows.len(), page.has_previous, page.has_next)).collect()
    }

    fn cursor(&self, page: usize, index: usize) -> Option<String> {
        self.pages[page].cursor(index, &self.cursors)
    }

    fn nodes<'b>(
        &'b self,
        executor: &'b mut Executor<'a>,
        selected: &'b Selected<'a>,
    ) -> BoxFuture<'b, Result<Vec<Cell>>> {
        executor.objects(selected, &self.rows).boxed()
    }
}

impl<'a> Executor<'a> {
    /// `nodes`, `edges`, `pageInfo` or `__typename` of the connection `parent`.
    pub async fn paged_field(
        &mut self,
        parent: &Selected<'a>,
        field: &Selected<'a>,
        paged: &impl Paged<'a>,
    ) -> Result<Vec<Cell>> {
        let extents = paged.extents();
        let lengths = || extents.iter().map(|extent| extent.0);
        match field.name() {
            "nodes" => Ok(Cell::lists(paged.nodes(self, field).await?, lengths())),
            "edges" => {
                let mut edges = self.objects_of(lengths().sum());
                for inner in self.request.fields(field, field.type_name()) {
                    let places =
                        lengths().enumerate().flat_map(|(page, length)| (0..length).map(move |index| (page, index)));
                    let values = match inner.name() {
                        "cursor" => each(places, |(page, index)| paged.cursor(page, index)),
                        "node" => paged.nodes(self, &inner).await,
                        _ => edges.same(field.type_name()),
                    };
                    edges.add(&inner, values)?;
                }
                Ok(Cell::lists(edges.finish(), lengths()))
            }
            "pageInfo" => {
                let infos = extents.iter().enumerate().map(|(page, &(length, has_previous, has_next))| {
                    let (start, end) = (paged.cursor(page, 0), length.checked_sub(1).and_then(|last| paged.cursor(page, last)));
                    json!({"hasNextPage": has_next, "hasPreviousPage": has_previous, "startCursor": start, "endCursor": end})
                });
                self.request.plain(field, infos)
            }
            _ => each(&extents, |_| parent.type_name()),
        }
    }

    /// A connection of objects for the root, or for each parent.
    pub async fn connections(
        &mut self,
        selected: &Selected<'a>,
        arguments: &Arguments,
        kind: &Kind,
        parents: Parents<'_>,
    ) -> Result<Vec<Cell>> {
        let (selection, paging) = (arguments.selection(kind, self.catalog)?, arguments.paging(&self.gateway.limits)?);
        let fields = self.request.fields(selected, selected.type_name());
        let count = match parents {
            Parents::Root => 1,
            Parents::Under(_, rows) => rows.len(),
        };
        let is_paged = fields.iter().any(|field| ["nodes", "edges", "pageInfo"].contains(&field.name()));
        let cursors = PageCursors::of(&selection);
        let pages = if is_paged {
            self.reader.pages(parents, &selection, &paging).await?
        } else {
            [&paging.after, &paging.before]
                .into_iter()
                .flatten()
                .try_for_each(|cursor| cursors.read::<serde::de::IgnoredAny>(cursor).map(drop))?;
            vec![Page::default(); count]
        };
        let mut totals: Option<Vec<i64>> = pages.iter().map(|page| page.total().filter(|_| is_paged)).collect();
        let paged =
            ObjectPages { rows: pages.iter().flat_map(|page| page.rows.iter().cloned()).collect(), pages, cursors };
        let mut objects = self.objects_of(count);
        for field in fields {
            let values = match field.name() {
                "totalCount" => {
                    if totals.is_none() {
                        totals = Some(self.reader.counts(parents, &selection).await?);
                    }
                    each(totals.iter().flatten(), |total| total)
                }
                "groups" => self.groups(&field, kind, parents, &selection).await,
                "changeCursor" => objects.same(&self.reader.change_cursor()),
                _ => self.paged_field(selected, &field, &paged).await,
            };
            objects.add(&field, values)?;
        }
        Ok(objects.finish())
    }

    async fn groups(
        &mut self,
        selected: &Selected<'a>,
        kind: &Kind,
        parents: Parents<'_>,
        selection: &Selection,
    ) -> Result<Vec<Cell>> {
        let by = kind.keys(&self.request.arguments(selected)?.texts("by"), self.catalog)?;
        let fields = self.request.fields(selected, "Group");
        let function = |field: &Selected| Function::ALL.into_iter().find(|function| function.name() == field.name());
        let aggregates = fields.iter().filter_map(|field| {
            let function = function(field)?;
            Some(
                self.request
                    .arguments(field)
                    .and_then(|arguments| function.of(arguments.required("path"), kind, self.catalog)),
            )
        });
        let aggregates = aggregates.collect::<Result<Vec<_>>>()?;
        let found = self.reader.groups(parents, selection, &by, &aggregates).await?;
        let groups = || found.iter().flatten();
        let (mut objects, mut next_aggregate) = (self.objects_of(groups().count()), 0..);
        for field in fields {
            let values = match field.name() {
                "__typename" => objects.same("Group"),
                "key" => each(groups(), |group| &group.key),
                "count" => each(groups(), |group| group.count),
                _ => {
                    let index = next_aggregate.next().unwrap_or_default();
                    each(groups(), |group| &group.aggregates[index])
                }
            };
            objects.add(&field, values)?;
        }
        Ok(Cell::lists(objects.finish(), found.iter().map(Vec::len)))
    }
}
