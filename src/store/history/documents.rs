//! Writes and drops the rows of `document`.

use std::collections::{HashMap, HashSet};

use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use super::bases::{Base, Patch};
use super::revision::{History, Revision};
use crate::error::{ApiError, Result};
use crate::json;
use crate::store::columns::column;

/// A stored revision that new ones follow, with its base.
#[derive(FromRow)]
struct Predecessor {
    id: i64,
    base: i64,
    body: String,
    patch: Option<String>,
    repeated: i32,
}

impl History<'_> {
    /// Stores the documents of some revisions, which are in the order of their ids. Returns those stored as patches.
    pub(super) async fn insert_documents(&mut self, revisions: &[Revision<'_>]) -> Result<HashSet<i64>> {
        let patches = self.patches(revisions).await?;
        let patch_of = |revision: &Revision| patches.get(&revision.id);
        let insert = "
            INSERT INTO document (id, base, repeated, patch, body)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4)::jsonb, unnest($5)::jsonb";
        sqlx::query(insert)
            .bind(column(revisions, |new| new.id))
            .bind(column(revisions, |new| patch_of(new).map(|patch| patch.base)))
            .bind(column(revisions, |new| patch_of(new).map(|patch| patch.repeated as i32)))
            .bind(column(revisions, |new| patch_of(new).map(|patch| patch.text.as_str())))
            .bind(column(revisions, |new| patch_of(new).is_none().then_some(new.record.body.as_str())))
            .execute(&mut *self.connection)
            .await?;
        Ok(patches.into_keys().collect())
    }

    /// The same for revisions that have other documents now. One that is a base stays, under another id, for the patches
    /// that are not among these.
    pub(super) async fn replace_documents(&mut self, revisions: &[Revision<'_>]) -> Result<()> {
        let ids = column(revisions, |revision| revision.id);
        let retire = "
            WITH retired AS MATERIALIZED (
                SELECT id, nextval('retired_base') AS new_id FROM document d
                WHERE id = ANY ($1) AND EXISTS (SELECT FROM document WHERE base = d.id OFFSET 0)
            ), moved AS (
                UPDATE document d SET id = new_id FROM retired WHERE d.id = retired.id
            )
            UPDATE document d SET base = new_id FROM retired WHERE d.base = retired.id";
        sqlx::query(retire).bind(&ids).execute(&mut *self.connection).await?;
        let delete = sqlx::query_scalar("DELETE FROM document WHERE id = ANY ($1) RETURNING base").bind(&ids);
        let bases: Vec<Option<i64>> = delete.fetch_all(&mut *self.connection).await?;
        self.insert_documents(revisions).await?;
        drop_unused_bases(self.connection, bases.into_iter().flatten().collect()).await
    }

    async fn patches(&mut self, revisions: &[Revision<'_>]) -> Result<HashMap<i64, Patch>> {
        let mut encoder = Encoder {
            successors: revisions.iter().filter_map(|revision| Some((revision.previous?, revision))).collect(),
            patches: HashMap::new(),
        };
        let ids: HashSet<_> = revisions.iter().map(|revision| revision.id).collect();
        let stored: Vec<_> = encoder.successors.keys().copied().filter(|id| !ids.contains(id)).collect();
        if !stored.is_empty() {
            // A pruned predecessor does not count, even if it is left as a base: a scrub may not have reached that.
            let load = "
                SELECT r.id, b.id AS base, b.body::text, d.patch::text, coalesce(d.repeated, 0) AS repeated
                FROM revision r,
                     LATERAL (SELECT * FROM document WHERE id = r.id OFFSET 0) d,
                     LATERAL (SELECT * FROM document WHERE id = coalesce(d.base, d.id) OFFSET 0) b
                WHERE r.id = ANY ($1)";
            let mut rows = sqlx::query_as(load).bind(stored).fetch(&mut *self.connection);
            while let Some(Predecessor { id, base, body, patch, repeated }) = rows.try_next().await? {
                let last_patch = patch.as_deref().map(parse).transpose()?;
                encoder.encode_after(
                    id,
                    Base { id: base, object: parse(&body)?, last_patch, repeated: repeated as usize },
                )?;
            }
        }
        // Those that are left are the first of their objects, and so whole.
        for revision in revisions {
            if encoder.successors.contains_key(&revision.id) {
                encoder.encode_after(revision.id, Base::new(revision.id, parse(&revision.record.body)?))?;
            }
        }
        Ok(encoder.patches)
    }
}

struct Encoder<'a> {
    /// The revisions that are still to be encoded, by the one before each.
    successors: HashMap<i64, &'a Revision<'a>>,
    patches: HashMap<i64, Patch>,
}

impl Encoder<'_> {
    /// Encodes the revisions of one object that follow `previous`.
    fn encode_after(&mut self, mut previous: i64, mut base: Base) -> Result<()> {
        while let Some(Revision { id, record, .. }) = self.successors.remove(&previous) {
            let object = parse(&record.body)?;
            match base.patch_for(&object, record.body.len()) {
                Some(patch) => _ = self.patches.insert(*id, patch),
                None => base = Base::new(*id, object),
            }
            previous = *id;
        }
        Ok(())
    }
}

/// Drops the documents of revisions that have been deleted, but no base that a patch still needs.
pub async fn drop_documents(connection: &mut PgConnection, revisions: &[i64]) -> Result<()> {
    let patches =
        sqlx::query_scalar("DELETE FROM document WHERE id = ANY ($1) AND base + 0 IS NOT NULL RETURNING base");
    let mut bases: Vec<i64> = patches.bind(revisions).fetch_all(&mut *connection).await?;
    bases.extend(revisions);
    drop_unused_bases(connection, bases).await
}

async fn drop_unused_bases(connection: &mut PgConnection, candidates: Vec<i64>) -> Result<()> {
    let drop = "
        DELETE FROM document d WHERE id = ANY ($1)
        AND NOT EXISTS (SELECT FROM revision WHERE id = d.id OFFSET 0)
        AND NOT EXISTS (SELECT FROM document WHERE base = d.id OFFSET 0)";
    sqlx::query(drop).bind(candidates).execute(connection).await?;
    Ok(())
}

pub(super) fn parse(text: &str) -> Result<Value> {
    json::parse(text).map_err(ApiError::internal)
}
