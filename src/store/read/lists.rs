//! Choosing rows: pages, single objects, relations and exports.

use std::sync::Arc;

use itertools::Itertools;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use super::parents::Reading;
use super::{Parents, Reader, Row};
use crate::catalog::{Edge, Relation};
use crate::error::{ApiError, Code, Result};
use crate::query::cursor::{Keys, ObjectId, PageCursors, not_of_this_list};
use crate::query::{Moment, Paging, Selection};
use crate::store::sql::{Builder, Clock, Rows, Sorting, any_of};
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

/// A list that is read in batches from a cursor on the server.
pub struct Export(Moment);

impl Reader {
    pub async fn pages(&mut self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Vec<Page>> {
        let select = |builder: &mut Builder, mut rows: Rows| {
            let sorting = builder.sorting(&rows.scope, selection);
            let (mut start, mut end) = (paging.after.as_deref(), paging.before.as_deref());
            if paging.backward {
                std::mem::swap(&mut start, &mut end);
            }
            let mut beyond = |cursor, backward| beyond(builder, &sorting, selection, cursor, backward);
            let (mut ranges, before_end) = (beyond(start, paging.backward)?, beyond(end, !paging.backward)?);
            if !before_end.is_empty() {
                rows.and(&any_of(&before_end));
            }
            if !(ranges.is_empty() || builder.stops_early) {
                ranges = vec![any_of(&ranges)];
            }
            let columns = rows.scope.row() + &sorting.values();
            Ok(rows.first(&columns, &ranges, &sorting.clause(paging.backward), paging.size + 1))
        };
        // Under a relation, the last column says whose row it is.
        let read = |row: &PgRow| {
            let keys = Row::COLUMNS..row.len() - usize::from(matches!(parents, Parents::Under(..)));
            Ok((Row::read(row, Moment::Now)?, keys.map(|index| row.try_get(index)).collect::<Result<Keys, _>>()?))
        };
        let found = self.for_each_parent(parents, selection, Reading::Page, select, read).await?;
        let pages = found.into_iter().zip(self.moments(parents)).map(|(mut found, moment)| {
            let (has_previous, has_next) = paging.trim(&mut found);
            let (rows, keys) = found.into_iter().map(|(row, keys)| (row.seen_at(moment), keys)).unzip();
            Page { rows, keys, has_previous, has_next }
        });
        let pages: Vec<_> = pages.collect();
        self.spend(pages.iter().map(|page| page.rows.len()).sum())?;
        Ok(pages)
    }

    pub async fn page(&mut self, parents: Parents<'_>, selection: &Selection, paging: &Paging) -> Result<Page> {
        Ok(self.pages(parents, selection, paging).await?.pop().unwrap_or_default())
    }

    /// The object of a name, which must be in one source only. Of several lives, the last.
    pub async fn one(&mut self, selection: &Selection) -> Result<Option<Row>> {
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

    /// The object that an id stands for. This sets the focus.
    pub async fn by_id(&mut self, id: &ObjectId) -> Result<Option<Row>> {
        let (kind, source, moment) = match id {
            ObjectId::Live { kind, source, .. } => (*kind, *source, Moment::Now),
            ObjectId::Past { kind, revision, at } => (*kind, (revision >> SOURCE_SHIFT) as SourceId, Moment::At(*at)),
        };
        let registry = self.registry.clone();
        let source = registry.sources.iter().find(|known| known.id == source && self.viewer.knows_of(&known.name));
        let (Some(kind), Some(source)) = (registry.catalog.get(kind), source) else { return Ok(None) };
        self.focus(Some(&source.name), moment)?;
        match id {
            ObjectId::Live { namespace, name, uid, .. } => {
                Ok(self.one(&Selection::named(kind, Some(namespace), name)).await?.filter(|row| row.uid == *uid))
            }
            ObjectId::Past { revision, .. } => {
                let mut builder = self.builder();
                let text = format!("SELECT namespace, name FROM revision WHERE id = {}", builder.bind(revision));
                let statement = builder.finish(text)?;
                let Some(address) = self.fetch(statement).await?.pop() else { return Ok(None) };
                let selection = Selection::named(kind, address.try_get(0)?, address.try_get(1)?);
                self.consult([kind.id], &selection.reach([])).await?;
                let by_name = self.visibility_by_name(&selection).await?;
                let mut builder =
                    Builder::new(&registry.catalog, by_name.as_ref().unwrap_or(&self.visibility), self.head.cutoff);
                let mut rows = builder.rows(kind.id, Clock::Ever);
                rows.and(&format!("{}.id = {}", rows.scope.alias, builder.bind(revision)));
                let statement = builder.finish(rows.select(&rows.scope.row()))?;
                self.fetch(statement).await?.first().map(|row| Row::read(row, moment)).transpose()
            }
        }
    }

    /// Each parent's objects under an edge, with no filter or paging.
    pub async fn follow(&mut self, edge: &Edge, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let mut all = vec![Vec::new(); parents.len()];
        for relation in &edge.relations {
            all.iter_mut().zip(self.related(relation, parents).await?).for_each(|(all, found)| all.extend(found));
        }
        Ok(all)
    }

    pub async fn related(&mut self, relation: &Arc<Relation>, parents: &[Row]) -> Result<Vec<Vec<Row>>> {
        let select = |builder: &mut Builder, rows: Rows| {
            let select = rows.select(&rows.scope.row());
            Ok(if relation.many {
                format!("{select} ORDER BY {}", builder.sorting(&rows.scope, &Selection::default()).clause(false))
            } else {
                format!("{select} LIMIT 1")
            })
        };
        let read = |row: &PgRow| Row::read(row, Moment::Now);
        let mut found = self
            .for_each_parent(
                Parents::Under(relation, parents),
                &Selection::all(relation.target),
                Reading::Rows,
                select,
                read,
            )
            .await?;
        for (rows, parent) in found.iter_mut().zip(parents) {
            rows.iter_mut().for_each(|row| row.moment = parent.vantage());
        }
        self.spend(found.iter().map(Vec::len).sum())?;
        Ok(found)
    }

    /// Starts to read every match, or the first `limit`. A reader has one export at a time.
    pub async fn export(&mut self, selection: &Selection, after: Option<&str>, limit: Option<i64>) -> Result<Export> {
        let select = |builder: &mut Builder, mut rows: Rows| {
            let sorting = builder.sorting(&rows.scope, selection);
            if after.is_some() {
                rows.and(&any_of(&beyond(builder, &sorting, selection, after, false)?));
            }
            let order = sorting.clause(false);
            builder.volatile = true;
            Ok(format!(
                "DECLARE export NO SCROLL CURSOR FOR {} ORDER BY {order} LIMIT {}",
                rows.select(&rows.scope.row()),
                builder.bind(limit)
            ))
        };
        self.snapshot().expire();
        self.for_each_parent(Parents::Root, selection, Reading::Rows, select, |_| Ok(())).await?;
        Ok(Export(self.moment))
    }

    /// The next rows of an export. After an empty batch it is closed.
    pub async fn next_batch(&mut self, export: &Export) -> Result<Vec<Row>> {
        self.forget_objects();
        let statement = |reader: &Self, text: &str| {
            let mut builder = reader.builder();
            builder.volatile = true;
            builder.finish(text.into())
        };
        let rows = self.fetch(statement(self, "FETCH 200 FROM export")?).await?;
        if rows.is_empty() {
            self.fetch(statement(self, "CLOSE export")?).await?;
        }
        rows.iter().map(|row| Row::read(row, export.0)).collect()
    }
}

/// The ranges of rows that lie beyond a cursor. None if there is no cursor.
fn beyond(
    builder: &mut Builder,
    sorting: &Sorting,
    selection: &Selection,
    cursor: Option<&str>,
    backward: bool,
) -> Result<Vec<String>> {
    let Some(cursor) = cursor else { return Ok(Vec::new()) };
    let keys: Keys = PageCursors::of(selection).read(cursor)?;
    builder.beyond(sorting, &keys, backward).ok_or_else(|| not_of_this_list(cursor))
}
