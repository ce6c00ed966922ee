//! Reads and writes a resource's row of the table `sync`.
//!
//! The row is written back whole. No other writer can change it in between, as the source's row is locked.

use std::collections::BTreeMap;

use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{FromRow, PgConnection, Row};

use super::sync::SyncRow;
use crate::store::{SourceId, SyncState};

impl FromRow<'_, PgRow> for SyncRow {
    fn from_row(row: &PgRow) -> sqlx::Result<Self> {
        let state: &str = row.try_get("state")?;
        let Json(set_aside): Json<BTreeMap<String, String>> = row.try_get("set_aside")?;
        Ok(Self {
            // Taking a lease turns any state that this release does not know into STALE.
            state: SyncState::ALL.into_iter().find(|known| known.as_str() == state).unwrap_or(SyncState::Stale),
            error: row.try_get("error")?,
            served: row.try_get("served")?,
            crd_stamp: row.try_get("crd_stamp")?,
            checkpoint: row.try_get("checkpoint")?,
            confirmed_at: row.try_get("confirmed_at")?,
            listed_at: row.try_get("listed_at")?,
            last_batch: row.try_get("last_batch")?,
            set_aside,
            set_aside_since: row.try_get("set_aside_since")?,
        })
    }
}

pub(super) async fn load(connection: &mut PgConnection, source: SourceId, resource: &str) -> sqlx::Result<SyncRow> {
    let load = "
        SELECT state, error, served, crd_stamp, checkpoint, confirmed_at, listed_at, last_batch, set_aside, set_aside_since
        FROM sync WHERE source_id = $1 AND resource = $2";
    sqlx::query_as(load).bind(source).bind(resource).fetch_one(connection).await
}

pub(super) async fn store(
    connection: &mut PgConnection,
    source: SourceId,
    resource: &str,
    row: &SyncRow,
) -> sqlx::Result<()> {
    let store = "
        UPDATE sync SET state = $3, error = $4, served = $5, crd_stamp = $6, checkpoint = $7, confirmed_at = $8,
            listed_at = $9, last_batch = $10, set_aside = $11, set_aside_since = $12
        WHERE source_id = $1 AND resource = $2";
    sqlx::query(store)
        .bind(source)
        .bind(resource)
        .bind(row.state.as_str())
        .bind(&row.error)
        .bind(&row.served)
        .bind(&row.crd_stamp)
        .bind(&row.checkpoint)
        .bind(row.confirmed_at)
        .bind(row.listed_at)
        .bind(row.last_batch)
        .bind(Json(&row.set_aside))
        .bind(row.set_aside_since)
        .execute(connection)
        .await?;
    Ok(())
}
