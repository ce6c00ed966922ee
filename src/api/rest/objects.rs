//! Lists and single objects.

use axum::extract::Path;
use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;

use super::export::{Batch, Batches, export};
use super::format::{Format, PageEnd};
use super::items::Items;
use super::listing::Listing;
use super::parameters::{Count, Deleted, Matching, Offset, Page, Shape, SourceAndTime};
use super::paths::{KindPath, ObjectPath};
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::query_string::{List, Query};
use crate::error::Result;
use crate::query::{Order, Paging, Selection};
use crate::reports::{Column, ReportScope};
use crate::store::{Export, ListPart, Parents, Reader, Row, View};

#[derive(Deserialize, JsonSchema)]
pub struct ListQuery {
    #[serde(flatten)]
    pub state: StateQuery,
    #[serde(flatten)]
    pub matching: Matching,
    /// Paths, each with `-` for descending: `-status.inventory.cpu.count,metadata.name`.
    #[serde(default)]
    sort: List,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    offset: Offset,
    #[serde(flatten)]
    count: Count,
    #[serde(flatten)]
    shape: Shape,
}

impl ListQuery {
    fn paging(&self, view: &View) -> Result<Paging> {
        self.page.paging(view.limits())?.with_offset(self.offset.offset)
    }

    /// One page with all that is asked for. Without a limit, it is one more than a reply may have.
    fn whole_list(&self, view: &View) -> Result<Paging> {
        let size = self.page.limit.map_or(view.limits().reply_objects + 1, |limit| limit as usize);
        Paging { after: self.page.r#continue.clone(), ..Paging::first(size) }.with_offset(self.offset.offset)
    }

    /// A row for each object, with the columns that its CSV has.
    pub async fn listing(&self, path: &KindPath, reader: &Reader) -> Result<Listing> {
        let (selection, view) =
            (self.arrange(self.matching.selection_at(path, reader)?, reader)?, self.state.at.view(reader)?);
        let items = Items::new(&self.shape, Format::Csv, view.catalog().kind(selection.kind), view.catalog())?;
        let (names, operands) = items.into_fields();
        let rows = view.page(Parents::Root, &selection, &self.whole_list(&view)?).await?.rows;
        let mut listing = Listing::new(
            &view.values(&rows, &operands).await?,
            view.gaps().await?,
            ReportScope::of_state(view.moment()),
        );
        for (place, (name, operand)) in names.into_iter().zip(&operands).enumerate() {
            let type_name = if operand.many { "JSON" } else { operand.value_type.graphql_name() };
            listing.show(Column { name, type_name, description: "A field of the object.".into() }, format!("/{place}"));
        }
        Ok(listing)
    }

    /// Adds the order, and the deleted objects if they are asked for.
    pub fn arrange(&self, matching: Selection, reader: &Reader) -> Result<Selection> {
        let kind = reader.catalog().kind(matching.kind);
        let keys = self.sort.items().into_iter().map(|key| match key.strip_prefix('-') {
            Some(path) => (path, true),
            None => (key.trim_start_matches('+'), false),
        });
        Ok(Selection {
            order: Order::parse_all(kind, keys, reader.catalog()).map_err(|error| error.within("sort"))?,
            include_deleted: self.state.deleted.are_included(),
            ..matching
        })
    }
}

pub async fn list(call: Call, Path(path): Path<KindPath>, Query(query): Query<ListQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let selection = query.arrange(query.matching.selection_at(&path, &reader)?, &reader)?;
        page(&call, &query, format, &query.state.at.view(&reader)?, Parents::Root, &selection).await
    })
    .await
}

/// A page of a list or of a relation, or all of it as an export.
pub async fn page(
    call: &Call,
    query: &ListQuery,
    format: Format,
    view: &View,
    parents: Parents<'_>,
    selection: &Selection,
) -> Result<Response> {
    let mut items = Items::new(&query.shape, format, view.catalog().kind(selection.kind), view.catalog())?;
    let (is_export, limit) = (call.is_export(format, query.page.limit), query.page.limit);
    let paging = if is_export { query.whole_list(view)? } else { query.paging(view)? };
    if is_export && matches!(parents, Parents::Root) {
        let source =
            view.export(selection, ListPart { after: paging.after.as_deref(), offset: paging.offset, limit }).await?;
        let rows = source.next_batch().await?;
        return export(call, view.clone(), format, Matches { source, rows, items }).boxed().await;
    }
    let page = view.page(parents, selection, &paging).await?;
    let token = page.next_cursor(selection);
    let body = if format.is_lines() {
        items.lines(view, &page.rows).await?
    } else {
        let total_count = match page.total() {
            _ if !query.count.is_wanted() => None,
            Some(total) => Some(total),
            None => Some(view.count(parents, selection).await?),
        };
        let end = PageEnd { r#continue: token.clone(), total_count, change_cursor: Some(view.change_cursor()) };
        format.page(&items.each(view, &page.rows).await?, &end)?
    };
    Ok(call.link_next(call.reply(view, format, body).await?, token.as_deref()))
}

struct Matches {
    source: Export,
    /// Read ahead, to tell whether a batch is the last.
    rows: Vec<Row>,
    items: Items,
}

impl Batches for Matches {
    fn read<'a>(&'a mut self, _: &'a Gateway, view: &'a View) -> BoxFuture<'a, Result<Batch>> {
        async move {
            let lines = self.items.lines(view, &self.rows).await?;
            if !self.rows.is_empty() {
                self.rows = self.source.next_batch().await?;
            }
            Ok(Batch { lines, has_more: !self.rows.is_empty() })
        }
        .boxed()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct StateQuery {
    #[serde(flatten)]
    pub at: SourceAndTime,
    #[serde(flatten)]
    pub deleted: Deleted,
}

impl StateQuery {
    /// The object of a name. A deleted one counts only if it is asked for and no other has the name.
    pub async fn find(&self, view: &View, selection: Selection) -> Result<Option<Row>> {
        match view.one(&selection).await? {
            None if self.deleted.are_included() => view.one(&Selection { include_deleted: true, ..selection }).await,
            found => Ok(found),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ObjectQuery {
    #[serde(flatten)]
    pub state: StateQuery,
    #[serde(flatten)]
    pub shape: Shape,
}

pub async fn one(call: Call, Path(path): Path<ObjectPath>, Query(query): Query<ObjectQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let (kind, view) = (path.kind(reader.catalog())?, query.state.at.view(&reader)?);
        match query.state.find(&view, path.selection(kind)).await? {
            Some(row) => show(&call, &query.shape, format, &view, row).await,
            None => call.reply_not_found(&view, path.not_found(kind)).await,
        }
    })
    .await
}

pub async fn show(call: &Call, shape: &Shape, format: Format, view: &View, row: Row) -> Result<Response> {
    let mut items = Items::new(shape, format, view.catalog().kind(row.kind), view.catalog())?;
    let body = if format.is_lines() {
        items.lines(view, &[row]).await?
    } else {
        format.document(items.each(view, &[row]).await?.concat())?
    };
    call.reply(view, format, body).await
}
