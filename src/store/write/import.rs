//! An import: one transaction, whose revisions all have one time.

use std::collections::HashMap;
use std::sync::Arc;

use sqlx::types::Json;

use super::events::{Event, Tally};
use super::writer::Writer;
use crate::catalog::{Catalog, Kind, Resource};
use crate::managers::Writes;
use crate::store::dating::Dating;
use crate::store::pool::Pool;
use crate::store::write_error::{WriteError, WriteResult};
use crate::store::{Endpoint, Source, SourceId};
use crate::time::Time;
use crate::time::clock::TOLERANCE;

pub struct Import(Writer);

#[derive(sqlx::FromRow)]
struct LockedSource {
    id: SourceId,
    imported: bool,
    last_seq: i64,
    sealed_at: Option<Time>,
    now: Time,
    cutoff: Option<Time>,
}

pub struct Imports {
    pub(in crate::store) writes: Pool,
    pub(in crate::store) primary: Arc<Endpoint>,
}

impl Imports {
    /// Locks or creates the source, and checks that revisions may be dated `at`, which is now by default.
    pub async fn begin(&self, name: &str, at: Option<Time>, catalog: &Catalog) -> WriteResult<Import> {
        let mut transaction = self.writes.write_with("").await?;
        let create = "INSERT INTO source (name, imported) SELECT $1, true WHERE NOT EXISTS (SELECT FROM source WHERE name = $1) ON CONFLICT DO NOTHING";
        sqlx::query(create).bind(name).execute(&mut *transaction).await?;
        let lock = "
            WITH locked AS (SELECT id, imported, last_seq, sealed_at FROM source WHERE name = $1 FOR UPDATE)
            SELECT locked.*, clock_timestamp() AS now, cutoff FROM locked, head";
        let LockedSource { id, imported, last_seq, sealed_at: newest, now, cutoff } =
            sqlx::query_as(lock).bind(name).fetch_one(&mut *transaction).await?;
        let clock = at.unwrap_or(now.max(newest.unwrap_or(now)));
        let refusal = if !imported {
            format!("`{name}` is a live source, and a source is either live or imported; choose another --source")
        } else if at.is_some_and(|at| at > now + TOLERANCE) {
            format!("--at {clock} is in the future")
        } else if let Some(newest) = newest.filter(|newest| clock < *newest) {
            format!(
                "--at {clock} is before the newest import of `{name}`, at {newest}; import in order of time, or into another source"
            )
        } else if let Some(cutoff) = cutoff.filter(|cutoff| clock < *cutoff) {
            format!("--at {clock} is before the cut-off at {cutoff}, up to which history has been pruned")
        } else {
            let (source, index_version) = (Source { id, name: name.into() }, catalog.index_version);
            return Ok(Import(Writer {
                transaction,
                source,
                registry: self.primary.registry(),
                last_seq,
                problems_seq: last_seq,
                clock,
                tick: 0,
                writes: Writes::Unknown,
                index_version,
                runs: Vec::new(),
                announces: true,
            }));
        };
        Err(WriteError::Rejected(refusal))
    }
}

impl Import {
    pub fn time(&self) -> Time {
        self.0.clock
    }

    /// The uids of the current objects of these namespaces and names.
    pub async fn uids<'a>(
        &mut self,
        kind: &Kind,
        addresses: &[(&'a str, &'a str)],
    ) -> WriteResult<HashMap<(&'a str, &'a str), String>> {
        let current = self.0.current(kind, addresses.iter().copied()).await?;
        Ok(current.into_iter().map(|(address, object)| (address, object.uid)).collect())
    }

    pub async fn addresses(&mut self, kind: &Kind, after: &(String, String)) -> WriteResult<Vec<(String, String)>> {
        self.0.addresses(kind, after).await
    }

    pub async fn apply(&mut self, kind: &Kind, events: &[Event]) -> WriteResult<Tally> {
        let (at, name) = (self.0.clock, kind.name());
        if let Some(cutoff) = self.0.registry.cutoffs.of(kind.id).filter(|cutoff| at < *cutoff && !events.is_empty()) {
            return Err(WriteError::Rejected(format!(
                "--at {at} is before the cut-off of {name} at {cutoff}, up to which its history has been pruned"
            )));
        }
        self.0.apply(kind, events).await
    }

    /// Notes that the input covers a kind. The time before the first such import is a gap.
    pub async fn cover(&mut self, served: &Resource, from_crd: bool) -> WriteResult<()> {
        let cover = "
            WITH first AS (
                INSERT INTO gap SELECT $1, $2, NULL, $3 WHERE NOT EXISTS (SELECT FROM sync WHERE source_id = $1 AND resource = $2)
            )
            INSERT INTO sync (source_id, resource, state, confirmed_at, served) VALUES ($1, $2, 'IMPORTED', $3, $4)
            ON CONFLICT (source_id, resource) DO UPDATE
            SET confirmed_at = $3, served = CASE WHEN $5 THEN $4 ELSE sync.served || jsonb_build_object('version', $4 -> 'version', 'namespaced', $4 -> 'namespaced') END";
        let cover = sqlx::query(cover).bind(self.0.source.id).bind(served.name()).bind(self.0.clock).bind(Json(served));
        cover.bind(from_crd).execute(&mut *self.0.transaction).await?;
        Ok(())
    }

    pub async fn commit(mut self) -> WriteResult<()> {
        let (Writer { transaction, source, registry, clock, .. }, now) = (&mut self.0, Time::now());
        if *clock > now + TOLERANCE {
            Dating { connection: transaction, source, registry }.mark_ahead(*clock, now).await?;
        }
        self.0.update_problems().await?;
        // From here on `head` is locked, which every source's writes need.
        sqlx::raw_sql("SET LOCAL idle_in_transaction_session_timeout = '8s'").execute(&mut *self.0.transaction).await?;
        self.0.commit().await?;
        Ok(())
    }
}
