//! What all connections share.

use futures_util::future::BoxFuture;

use super::cells::{Cell, each};
use super::executor::Executor;
use super::fields::{ConnectionField, EdgeField, PageInfo};
use super::selection::Selected;
use crate::error::Result;

pub type Cells<'a> = BoxFuture<'a, Result<Vec<Cell>>>;

#[derive(Clone, Copy)]
pub struct Extent {
    pub length: usize,
    pub has_previous: bool,
    pub has_next: bool,
}

/// One page for each parent.
pub trait Paged: Sync {
    fn extents(&self) -> Vec<Extent>;

    fn cursor(&self, page: usize, index: usize) -> Option<String>;

    /// The nodes of all pages, one after the other.
    fn nodes<'a>(&'a self, executor: Executor<'a>, selected: &'a Selected<'a>) -> Cells<'a>;

    /// Each parent's number of matches.
    fn totals<'a>(&'a self, executor: Executor<'a>) -> BoxFuture<'a, Result<Vec<i64>>>;
}

impl<'a> Executor<'a> {
    /// Whether a connection selects more than its counts, so that its pages must be read.
    pub fn needs_pages(&self, connection: &Selected<'a>) -> bool {
        let fields = self.request.fields(connection, connection.type_name());
        fields.iter().any(|field| {
            use ConnectionField::{Edges, Nodes, PageInfo};
            matches!(self.request.field_among(field), Ok(Some(Nodes | Edges | PageInfo)))
        })
    }

    /// A connection for each page.
    pub async fn paged(self, selected: &Selected<'a>, pages: &dyn Paged) -> Result<Vec<Cell>> {
        let mut connections = self.objects_of(selected, selected.type_name(), pages.extents().len());
        while let Some(field) = connections.next_field()? {
            connections.add(&field, self.paged_field(&field, pages).await)?;
        }
        Ok(connections.finish())
    }

    pub async fn paged_field(self, field: &Selected<'a>, pages: &dyn Paged) -> Result<Vec<Cell>> {
        let extents = pages.extents();
        let lengths = extents.iter().map(|extent| extent.length);
        match self.request.field(field)? {
            ConnectionField::Nodes => Ok(Cell::lists(pages.nodes(self, field).await?, lengths)),
            ConnectionField::Edges => Ok(Cell::lists(self.edges(field, pages).await?, lengths)),
            ConnectionField::TotalCount => each(pages.totals(self).await?, |total| total),
            ConnectionField::PageInfo => {
                let infos = extents.iter().enumerate().map(|(page, extent)| PageInfo {
                    has_next_page: extent.has_next,
                    has_previous_page: extent.has_previous,
                    start_cursor: pages.cursor(page, 0),
                    end_cursor: extent.length.checked_sub(1).and_then(|last| pages.cursor(page, last)),
                });
                self.request.plain(field, infos)
            }
        }
    }

    async fn edges(self, selected: &Selected<'a>, pages: &dyn Paged) -> Result<Vec<Cell>> {
        let mut places = Vec::new();
        for (page, extent) in pages.extents().into_iter().enumerate() {
            places.extend((0..extent.length).map(|index| (page, index)));
        }
        let mut edges = self.objects_of(selected, selected.type_name(), places.len());
        while let Some(field) = edges.next_field()? {
            let values = match self.request.field(&field)? {
                EdgeField::Cursor => each(&places, |&(page, index)| pages.cursor(page, index)),
                EdgeField::Node => pages.nodes(self, &field).await,
            };
            edges.add(&field, values)?;
        }
        Ok(edges.finish())
    }
}
