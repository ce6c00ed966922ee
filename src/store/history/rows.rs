//! Adds revisions, and rewrites stored ones.

use std::collections::HashSet;

use sqlx::FromRow;
use uuid::Uuid;

use super::documents::parse;
use super::revision::{History, Revision};
use super::shared::drop_unused_values;
use super::tracked_lists::ListsDuring;
use crate::error::Result;
use crate::store::columns::{Columns, column};
use crate::store::noise::{self, Refreshed};
use crate::time::Time;

/// A larger object is not copied into `live` at each change. The copy would be most of the write.
const MAX_COPIED_BYTES: usize = 64 << 10;

/// A current object that noise has changed since its revision.
#[derive(FromRow)]
struct Noisy {
    id: i64,
    body: String,
}

impl History<'_> {
    /// Adds revisions, in the order of their ids, after all that their objects have.
    ///
    /// Returns the ids of those that a current row should keep a whole copy of, so that the present needs no patch.
    pub async fn append(&mut self, revisions: &[Revision<'_>], index_version: i32) -> Result<HashSet<i64>> {
        let patched = self.insert_documents(revisions).await?;
        let mut columns = self.derived_columns(revisions).await?;
        let each = || revisions.iter();
        columns.add("id", each().map(|new| new.id))?;
        columns.add("previous", each().map(|new| new.previous))?;
        columns.add("valid_from", each().map(|new| new.valid_from))?;
        columns.add("valid_to", each().map(|new| new.valid_to))?;
        columns.add("change", each().map(|new| new.change))?;
        columns.add("after_gap", each().map(|new| new.after_gap))?;
        columns.add("created_at", each().map(|new| new.record.created_at))?;
        columns.add("namespace", each().map(|new| new.record.namespace.as_str()))?;
        columns.add("name", each().map(|new| new.record.name.as_str()))?;
        columns.add("uid", each().map(|new| new.record.uid.as_str()))?;
        // The move from format 1 has none to give, and runs before the migration that adds the column.
        if each().any(|new| new.manager.is_some()) {
            columns.add("manager", each().map(|new| new.manager.as_deref()))?;
        }
        let same = [columns.bind(self.kind.id)?, columns.bind(&self.source.name)?, columns.bind(index_version)?];
        let insert = format!(
            "INSERT INTO revision (kind, source, index_version, {}) SELECT {}, {}",
            columns.names(""),
            same.join(", "),
            columns.rows()
        );
        columns.run(insert, self.connection).await?;

        // An object's last lists hold until its next revision is added, so that one touches only what it changes.
        let followed: HashSet<_> = each().filter_map(|new| new.previous).collect();
        let end_of = |new: &Revision| if followed.contains(&new.id) { new.valid_to } else { Time::OPEN };
        self.track_lists(&column(revisions, |new| ListsDuring { until: end_of(new), ..ListsDuring::of(new) })).await?;

        let is_worth_copying = |new: &&Revision| patched.contains(&new.id) && new.record.body.len() <= MAX_COPIED_BYTES;
        Ok(each().filter(is_worth_copying).map(|new| new.id).collect())
    }

    /// Replaces stored revisions' documents, and all that is derived from those.
    pub async fn rewrite(&mut self, revisions: &[Revision<'_>], index_version: i32) -> Result<()> {
        self.replace_documents(revisions).await?;
        self.reindex(revisions, index_version).await
    }

    /// Replaces what stored revisions, and their current rows, hold of their documents.
    pub async fn reindex(&mut self, revisions: &[Revision<'_>], index_version: i32) -> Result<()> {
        let ids = column(revisions, |revision| revision.id);
        let shared_before = sqlx::query_scalar("SELECT shared FROM revision WHERE id = ANY ($1)").bind(&ids);
        let shared_before: Vec<Uuid> = shared_before.fetch_all(&mut *self.connection).await?;

        let mut columns = self.derived_columns(revisions).await?;
        let [names, new] = ["", "new."].map(|row| columns.names(row));
        columns.add("id", ids.iter().copied())?;
        let version = columns.bind(index_version)?;
        let update = format!(
            "UPDATE revision r SET (index_version, {names}) = ({version}, {new}) FROM (SELECT {}) new WHERE r.id = new.id",
            columns.rows()
        );
        columns.run(update, self.connection).await?;
        drop_unused_values(self.connection, &shared_before).await?;
        self.track_lists(&column(revisions, ListsDuring::of)).await?;
        self.reindex_current(revisions).await
    }

    async fn reindex_current(&mut self, revisions: &[Revision<'_>]) -> Result<()> {
        let current: Vec<_> = revisions.iter().filter(|revision| revision.valid_to == Time::OPEN).collect();
        if current.is_empty() {
            return Ok(());
        }
        let mut columns = Columns::of_indexes(self.kind, &column(&current, |revision| &revision.record.index))?;
        let [names, new] = ["", "new."].map(|row| columns.names(row));
        columns.add("id", current.iter().map(|revision| revision.id))?;
        let update =
            format!("UPDATE live l SET ({names}) = ({new}) FROM (SELECT {}) new WHERE l.id = new.id", columns.rows());
        columns.run(update, self.connection).await?;

        let noisy = "
            SELECT id, fresh::text AS body FROM live l
            WHERE id = ANY ($1) AND fresh IS NOT NULL AND hash <> (SELECT hash FROM revision WHERE id = l.id)";
        let noisy = sqlx::query_as(noisy).bind(column(&current, |revision| revision.id));
        let noisy: Vec<Noisy> = noisy.fetch_all(&mut *self.connection).await?;
        let indexes = noisy.iter().map(|row| Ok(self.kind.index(&parse(&row.body)?))).collect::<Result<Vec<_>>>()?;
        let refreshed = Vec::from_iter(noisy.iter().zip(&indexes).map(|(row, index)| Refreshed { id: row.id, index }));
        noise::index(self.connection, self.kind, &refreshed).await?;
        let lists = refreshed.iter().filter_map(|Refreshed { id, index }| {
            let revision = current.iter().find(|revision| revision.id == *id)?;
            Some(ListsDuring { lists: Some(&index.lists), ..ListsDuring::of(revision) })
        });
        self.track_lists(&Vec::from_iter(lists)).await
    }

    /// The columns of `revision` that follow from its document.
    async fn derived_columns(&mut self, revisions: &[Revision<'_>]) -> Result<Columns> {
        let mut columns = Columns::of_slots(self.kind, &column(revisions, |revision| &revision.record.index))?;
        columns.add("shared", self.share_values(revisions).await?)?;
        columns.add("hash", revisions.iter().map(|revision| revision.record.hash))?;
        Ok(columns)
    }
}
