//! Reads back current objects, for a write that must know what they were.

use std::collections::HashMap;

use serde_json::Value;
use sqlx::FromRow;
use uuid::Uuid;

use super::writer::Writer;
use crate::catalog::Kind;
use crate::json;
use crate::managers::ManagedFields;
use crate::patch::Patched;
use crate::store::Record;
use crate::store::write_error::{WriteError, WriteResult};
use crate::time::Time;

#[derive(FromRow)]
struct LiveRow {
    id: i64,
    namespace: String,
    name: String,
    uid: String,
    created_at: Option<Time>,
    hash: Uuid,
    #[sqlx(rename = "digest")]
    hash_without_noise: Uuid,
    body: String,
    patch: Option<String>,
}

pub(super) struct StoredObject(LiveRow);

impl StoredObject {
    pub fn object(&self) -> WriteResult<Value> {
        let parse = |text: &str| json::parse(text).map_err(WriteError::internal);
        let patch = self.0.patch.as_deref().map(parse).transpose()?;
        Ok(Patched::new(&parse(&self.0.body)?, patch.as_ref()).to_value())
    }

    pub fn into_record(self, kind: &Kind) -> WriteResult<Record> {
        let object = self.object()?;
        let LiveRow { namespace, name, uid, created_at, hash, hash_without_noise, .. } = self.0;
        let (body, index, managed_fields) = (object.to_string(), kind.index(&object), ManagedFields::default());
        Ok(Record { namespace, name, uid, created_at, body, hash, hash_without_noise, index, managed_fields })
    }
}

impl Writer {
    /// The current objects that have these revisions, with their noise.
    pub(super) async fn stored_objects(&mut self, revisions: Vec<i64>) -> WriteResult<HashMap<i64, StoredObject>> {
        if revisions.is_empty() {
            return Ok(HashMap::new());
        }
        let load = "
            SELECT l.id, namespace, name, uid, created_at, hash, digest, coalesce(fresh, d.body, base_body(d.base))::text AS body,
                   CASE WHEN fresh IS NULL THEN d.patch::text END AS patch
            FROM live l JOIN document d USING (id) WHERE l.id = ANY ($1)";
        let rows: Vec<LiveRow> = sqlx::query_as(load).bind(revisions).fetch_all(&mut *self.transaction).await?;
        Ok(rows.into_iter().map(|row| (row.id, StoredObject(row))).collect())
    }
}
