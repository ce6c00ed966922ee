//! Choosing rows: pages, single objects, relations and exports.

use std::borrow::Cow;
use std::sync::Arc;

use futures_util::FutureExt;
use itertools::Itertools;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::parents::Parents;
use super::reader::Reader;
use super::row::Row;
use super::view::View;
use crate::catalog::{Edge, Kind, KindId, Relation};
use crate::error::{ApiError, Code, Result};
use crate::query::cursor::{Keys, ObjectId, PageCursors};
use crate::query::{Moment, Paging, Reach, Selection};
use crate::store::present::Evaluation;
use crate::store::sql::{self, Context, ListPart, Parent, Start};
use crate::store::{SOURCE_SHIFT, SourceId};

#[derive(Clone, Debug, Default)]
pub struct Page {
    pub rows: Vec<Row>,
    /// For each row, the values that it was ordered by.
    keys: Vec<Keys>,
    pub has_previous: bool,
    pub has_next: bool,
}

impl Page {
    pub fn cursor(&self, index: usize, cursors: &PageCursors) -> Option<String> {
        let row = self.rows.get(index)?;
        let identity = [&row.source, &row.namespace, &row.name, &row.uid].map(|part| Some(part.as_str()));
        Some(cursors.write(&self.keys[index].iter().map(Option::as_deref).chain(identity).collect::<Vec<_>>()))
    }

    /// Where the next page starts, if there is one.
    pub fn next_cursor(&self, selection: &Selection) -> Option<String> {
        self.cursor(self.rows.len().checked_sub(1).filter(|_| self.has_next)?, &PageCursors::of(selection))
    }

    /// The number of all matches, if the page has them all.
    pub fn total(&self) -> Option<i64> {
        (!self.has_previous && !self.has_next).then_some(self.rows.len() as i64)
    }
}

#[derive(Clone)]
pub(in crate::store) struct SortedRow {
    pub row: Row,
    pub keys: Keys,
}

impl FromRow<'_, PgRow> for SortedRow {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        Ok(Self { row: Row::from_row(row)?, keys: row.try_get_unchecked("keys")? })
    }
}

/// Where and when to look for an object whose kind is known.
pub struct Address<'a> {
    pub source: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub moment: Moment,
    /// Whether the last state of a deleted object will do.
    pub or_deleted: bool,
}

/// A list that is read in batches from a cursor on the server. A reader has one at a time.
pub struct Export(View);

impl Reader {
    /// The object that an id stands for, and the view that it is in.
    pub async fn by_id(&self, id: &ObjectId) -> Result<Option<(View, Row)>> {
        let (kind, source, moment) = match id {
            ObjectId::Live { kind, source, .. } => (*kind, *source, Moment::Now),
            ObjectId::Past { kind, revision, at } => (*kind, (revision >> SOURCE_SHIFT) as SourceId, Moment::At(*at)),
        };
        let source = self.known_sources().find(|known| known.id == source);
        let (Some(kind), Some(source)) = (self.catalog().get(kind), source) else { return Ok(None) };
        let view = self.at(Some(&source.name), moment)?;
        let found = match id {
            ObjectId::Live { namespace, name, uid, .. } => {
                view.one(&Selection::named(kind, Some(namespace), name)).await?.filter(|row| row.uid == *uid)
            }
            ObjectId::Past { revision, .. } => view.revision(kind, *revision).await?,
        };
        Ok(found.map(|row| (view, row)))
    }
}

impl View {
    pub async fn pages(&self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Vec<Page>> {
        let in_memory = |memory: &Evaluation| memory.pages(parents, selection, paging);
        let found = match self.lists_from_memory(parents, selection, selection.reach([]), in_memory).await? {
            Some(found) => found,
            None => self.pages_by_sql(parents, selection, paging).boxed().await?,
        };
        let mut pages = Vec::new();
        for (mut found, moment) in found.into_iter().zip(self.moments(parents)) {
            let (has_previous, has_next) = paging.trim(&mut found);
            let (rows, keys) = found.into_iter().map(|found| (found.row.seen_at(moment), found.keys)).unzip();
            pages.push(Page { rows, keys, has_previous, has_next });
        }
        self.budget().spend(pages.iter().map(|page| page.rows.len()).sum())?;
        Ok(pages)
    }

    async fn pages_by_sql(
        &self,
        parents: Parents<'_>,
        selection: &Selection,
        paging: &Paging,
    ) -> Result<Vec<Vec<SortedRow>>> {
        let mut paging = Cow::Borrowed(paging);
        if paging.offset > 0 && matches!(parents, Parents::Root) {
            let Some(after) = self.cursor_before(selection, paging.offset).await? else { return Ok(vec![Vec::new()]) };
            paging = Cow::Owned(Paging { after: Some(after), ..Paging::first(paging.size) });
        }
        let plan = |sql: &Context, start: Start| sql.page(start, selection, &paging);
        self.for_each_parent(parents, selection, selection.reach([]), plan).await
    }

    /// None if the list is shorter than the offset.
    async fn cursor_before(&self, selection: &Selection, offset: usize) -> Result<Option<String>> {
        let statement =
            self.sql_for(selection, &selection.reach([])).await?.cursor_before(self.moment(), selection, offset)?;
        Ok(self.fetch::<(Keys,)>(statement).await?.pop().map(|(keys,)| PageCursors::of(selection).write(&keys)))
    }

    pub async fn page(&self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Page> {
        Ok(self.pages(parents, selection, paging).await?.pop().unwrap_or_default())
    }

    /// The object of a name, which must be in one source only. Of several lives, the last.
    pub async fn one(&self, selection: &Selection) -> Result<Option<Row>> {
        let rows = self.page(Parents::Root, selection, &Paging::first(1000)).await?.rows;
        if rows.iter().any(|row| row.source != rows[0].source) {
            let sources = rows.iter().map(|row| &row.source).dedup().join(", ");
            return Err(ApiError::new(
                Code::Ambiguous,
                format!("`{}` is in several sources ({sources}); name one with `source`", rows[0].name),
            ));
        }
        Ok(rows.into_iter().max_by_key(|row| row.id))
    }

    async fn revision(&self, kind: &Kind, id: i64) -> Result<Option<Row>> {
        let statement = self.sql([], &Reach::default()).await?.address_of(id)?;
        let Some((namespace, name)) = self.fetch::<(String, String)>(statement).await?.pop() else { return Ok(None) };
        let selection = Selection::named(kind, Some(&namespace), &name);
        let statement = self.sql_for(&selection, &Reach::default()).await?.revision(kind.id, id)?;
        Ok(self.fetch::<Row>(statement).await?.pop().map(|row| row.seen_at(self.moment())))
    }

    /// The object of a kind at each address.
    pub async fn find(&self, kind: KindId, addresses: &[Address<'_>]) -> Result<Vec<Option<Row>>> {
        let parent = |address: &Address<'_>| Parent {
            source: self.sources().iter().find(|source| *source == address.source).map_or("", String::as_str),
            namespace: Cow::Owned(address.namespace.into()),
            name: Cow::Owned(address.name.into()),
            links: None,
            id: None,
            at: address.moment.time(),
            is_deleted: address.or_deleted,
        };
        let sql = self.sql([kind], &Reach::default()).await?;
        let in_memory = |memory: &Evaluation| {
            let find = |Address { source, namespace, name, moment, or_deleted }: &Address| {
                (*moment == Moment::Now && !or_deleted).then(|| memory.find(kind, [source, namespace, name]))
            };
            addresses.iter().map(find).collect()
        };
        if let Some(found) = self.in_memory(&sql, in_memory).await? {
            return Ok(found);
        }
        let parents = addresses.iter().map(parent).map(Some).collect();
        let found: Vec<Vec<Row>> =
            self.look_up(&sql, None, parents, |sql: &Context, start: Start| sql.every_row(start, kind)).await?;
        Ok(found
            .iter()
            .zip(addresses)
            .map(|(rows, address)| rows.first().map(|row| row.seen_at(address.moment)))
            .collect())
    }

    /// Each parent's objects under an edge, with no filter or paging.
    pub async fn follow(&self, edge: &Edge, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let mut all = vec![Vec::new(); parents.len()];
        // `children` asks each kind in turn, and most sources have only some.
        for relation in edge.relations.iter().filter(|it| !(edge.open && edge.common) || self.may_have(it.target)) {
            all.iter_mut().zip(self.related(relation, parents).await?).for_each(|(all, found)| all.extend(found));
        }
        Ok(all)
    }

    pub async fn related(&self, relation: &Arc<Relation>, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let (under, all) = (Parents::Under(relation, parents), Selection::all(relation.target));
        let plan = |sql: &Context, start: Start| sql.every_row(start, relation.target);
        let in_memory = |memory: &Evaluation| memory.related(relation, parents);
        let mut found = match self.lists_from_memory(under, &all, Reach::default(), in_memory).await? {
            Some(found) => found,
            None => self.for_each_parent(under, &all, Reach::default(), plan).boxed().await?,
        };
        for (rows, parent) in found.iter_mut().zip(parents) {
            rows.iter_mut().for_each(|row| row.moment = parent.moment_for(relation));
        }
        self.budget().spend(found.iter().map(Vec::len).sum())?;
        Ok(found)
    }

    /// Starts to read the matches.
    pub async fn export(&self, selection: &Selection, part: ListPart<'_>) -> Result<Export> {
        let sql = self.sql_for(selection, &selection.reach([])).await?;
        let statement = sql.open_export(self.moment(), selection, part)?;
        self.each(statement, |_| Ok(())).await?;
        Ok(Export(self.clone()))
    }
}

impl Export {
    /// The next rows. After an empty batch the export is closed.
    pub async fn next_batch(&self) -> Result<Vec<Row>> {
        let Self(view) = self;
        view.budget().forget_objects();
        let rows: Vec<Row> = view.fetch(sql::fetch_from_export()?).await?;
        if rows.is_empty() {
            view.each(sql::close_export()?, |_| Ok(())).await?;
        }
        Ok(rows.iter().map(|row| row.seen_at(view.moment())).collect())
    }
}
