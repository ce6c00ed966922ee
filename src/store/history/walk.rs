//! Reads stored revisions with their documents in the order of their ids, a few megabytes at a time.

use std::borrow::Cow;
use std::ops::Range;

use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::{AssertSqlSafe, FromRow, PgConnection};
use uuid::Uuid;

use super::documents::parse;
use super::revision::Revision;
use crate::catalog::{Kind, KindId};
use crate::error::Result;
use crate::managers::ManagedFields;
use crate::patch::Patched;
use crate::query::ChangeType;
use crate::store::Record;
use crate::time::Time;

/// A batch is worked on under its source's lock, which holds up the mirror and the renewal of its lease.
const BATCH_BYTES: usize = 2 << 20;
const MAX_BATCH: usize = 1000;

/// The columns of a revision's row.
#[derive(FromRow)]
pub struct RevisionRow {
    pub id: i64,
    previous: Option<i64>,
    pub valid_from: Time,
    valid_to: Time,
    created_at: Option<Time>,
    pub index_version: i32,
    pub kind: KindId,
    change: ChangeType,
    after_gap: bool,
    hash: Uuid,
    namespace: String,
    name: String,
    uid: String,
}

#[derive(FromRow)]
struct DocumentRow {
    #[sqlx(flatten)]
    row: RevisionRow,
    /// Its base's, if it is a patch.
    body: String,
    #[sqlx(default)]
    base: Option<i64>,
    #[sqlx(default)]
    patch: Option<String>,
    #[sqlx(default)]
    base_has_revision: bool,
}

pub struct StoredRevision {
    pub row: RevisionRow,
    pub object: Value,
    /// The id of its base, if it is a patch.
    pub base: Option<i64>,
    /// That base, if it is no stored revision's document.
    pub orphaned_base: Option<Value>,
}

impl StoredRevision {
    /// With its index under the kind's rules. The hash without noise is not stored for the past, and is nil.
    pub fn reindexed(&self, kind: &Kind) -> Revision<'static> {
        let row = &self.row;
        self.with_record(Record {
            namespace: row.namespace.clone(),
            name: row.name.clone(),
            uid: row.uid.clone(),
            created_at: row.created_at,
            body: self.object.to_string(),
            hash: row.hash,
            hash_without_noise: Uuid::nil(),
            index: kind.index(&self.object),
            managed_fields: ManagedFields::default(),
        })
    }

    /// With other content. It stays filed under its identity, even if a scrub has redacted that.
    pub fn with_record(&self, record: Record) -> Revision<'static> {
        let RevisionRow { id, previous, valid_from, valid_to, change, after_gap, .. } = self.row;
        let [namespace, name, uid] = [&self.row.namespace, &self.row.name, &self.row.uid].map(String::clone);
        let record = Cow::Owned(Record { namespace, name, uid, ..record });
        Revision { id, previous, valid_from, valid_to, change, after_gap, manager: None, record }
    }
}

pub struct Walk {
    /// Takes an id to start after, one to end before, and a limit.
    statement: String,
    /// Neither end is included.
    ids: Range<i64>,
    limit: usize,
}

impl Walk {
    /// Over the revisions between two ids that pass a condition on `revision`.
    pub fn new(ids: Range<i64>, condition: &str) -> Self {
        let statement = format!(
            "SELECT r.*, d.base, d.patch::text, b.body::text, EXISTS (SELECT FROM revision WHERE id = b.id) AS base_has_revision
             FROM (SELECT * FROM revision WHERE id > $1 AND id < $2 AND {condition} ORDER BY id LIMIT $3) r,
                  LATERAL (SELECT * FROM document WHERE id = r.id OFFSET 0) d,
                  LATERAL (SELECT * FROM document WHERE id = coalesce(d.base, d.id) OFFSET 0) b
             ORDER BY r.id"
        );
        Self::by_statement(ids, statement)
    }

    pub fn by_statement(ids: Range<i64>, statement: String) -> Self {
        Self { statement, ids, limit: 8 }
    }

    /// The id that the next batch starts after.
    pub fn reached(&self) -> i64 {
        self.ids.start
    }

    pub fn resume_after(&mut self, id: i64) {
        self.ids.start = id;
    }

    /// Empty at the end.
    pub async fn next(&mut self, connection: &mut PgConnection) -> Result<Vec<StoredRevision>> {
        let query = sqlx::query_as(AssertSqlSafe(self.statement.as_str()));
        let mut rows = query.bind(self.ids.start).bind(self.ids.end).bind(self.limit as i64).fetch(connection);
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < 2 * BATCH_BYTES
            && let Some(DocumentRow { row, body, base, patch, base_has_revision }) = rows.try_next().await?
        {
            bytes += body.len();
            self.ids.start = row.id;
            let whole = parse(&body)?;
            batch.push(match patch {
                None => StoredRevision { row, object: whole, base, orphaned_base: None },
                Some(patch) => {
                    let object = Patched::new(&whole, Some(&parse(&patch)?)).to_value();
                    StoredRevision { row, object, base, orphaned_base: (!base_has_revision).then_some(whole) }
                }
            });
        }
        self.limit = (batch.len() * BATCH_BYTES / bytes.max(1)).clamp(1, MAX_BATCH);
        Ok(batch)
    }
}
