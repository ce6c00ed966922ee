//! A mirror's writes: events, and in the same transaction how far they bring their kind.

use std::collections::BTreeMap;

use sqlx::types::Json;
use uuid::Uuid;

use super::{Event, Tally, Writer};
use crate::catalog::{Kind, Resource};
use crate::problem::{Code, Problem, Result};
use crate::store::lease::TERM;
use crate::store::problems::{self, Reason};
use crate::store::{Lease, Store, SyncState};
use crate::time::Time;

const DELIVERY_MICROS: i64 = 500_000;

/// Where a watch can resume.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    pub resource_version: String,
    /// Tells one revision of the CRD from another. The same versions may read differently under another.
    pub crd_stamp: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A list is under way, and there is nowhere to resume until it is complete.
    Listing,
    /// A list is complete. With `gap`, changes since the kind was last confirmed may have been missed.
    Listed {
        served: &'a Resource,
        checkpoint: &'a Checkpoint,
        gap: bool,
    },
    /// The watch has delivered everything up to this version.
    Watched(&'a str),
    /// The source has no such resource.
    Absent,
    Failed {
        state: SyncState,
        error: &'a str,
    },
    Unchanged,
}

pub struct Update<'a> {
    /// Kept for every attempt at one update, so that it takes effect once.
    pub token: Uuid,
    pub resource: &'a str,
    /// The events with their kind, and the catalog's index version that they were prepared under.
    pub events: Option<(&'a Kind, i32, &'a [Event])>,
    /// Objects that cannot be stored, as `NAMESPACE/NAME`, and why.
    pub set_aside: &'a BTreeMap<String, String>,
    pub progress: Progress<'a>,
    /// Whether the events happened during an outage, and so at some earlier time than they are dated.
    pub replayed: bool,
    /// Up to when the source is known to have had nothing more, however long the database has made this wait.
    pub heard: Option<std::time::Instant>,
}

impl Time {
    /// Where a gap starts that follows a confirmation at this time. Changes that the source had accepted by then
    /// may still have been on their way.
    pub(in crate::store) fn less_delivery(self) -> Self {
        Self(self.0 - DELIVERY_MICROS)
    }
}

impl Writer {
    /// Has the problems worked out that were held back until a kind's first list.
    async fn release_problems(&mut self, resource: &str) -> Result<()> {
        let Ok(listed) = self.registry.catalog.named(resource) else { return Ok(()) };
        let waiting = self.registry.rulebook.kinds().iter().filter(|problems| problems.rests_on(listed.id));
        let kinds = waiting.map(|problems| problems.kind).collect();
        problems::enqueue(&mut self.transaction, &kinds, Reason::FirstList(self.source.id, self.clock)).await
    }

    /// Records a gap up to now. One that has the same start grows, so that a replay of many batches leaves one.
    async fn record_gap(&mut self, resource: &str, since: Option<Time>) -> Result<()> {
        let note = "
            WITH extended AS (UPDATE gap SET until = $4 WHERE source_id = $1 AND resource = $2 AND since = $3 AND until > $3 RETURNING 1)
            INSERT INTO gap SELECT $1, $2, $3, $4 WHERE NOT EXISTS (SELECT FROM extended)";
        let note = sqlx::query(note).bind(self.source.id).bind(resource).bind(since).bind(self.clock);
        note.execute(&mut *self.transaction).await?;
        Ok(())
    }
}

impl Store {
    pub async fn checkpoint(&self, lease: &Lease, resource: &str) -> Result<Option<Checkpoint>> {
        let mut transaction = self.writes.write().await?;
        let read =
            "SELECT checkpoint, crd_stamp FROM sync WHERE source_id = $1 AND resource = $2 AND checkpoint IS NOT NULL";
        let stored =
            sqlx::query_as(read).bind(lease.source.id).bind(resource).fetch_optional(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(stored.map(|(resource_version, crd_stamp)| Checkpoint { resource_version, crd_stamp }))
    }

    /// Some thousands of the kind's current namespaces and names, from after `after`.
    pub async fn addresses(
        &self,
        lease: &Lease,
        kind: &Kind,
        after: &(String, String),
    ) -> Result<Vec<(String, String)>> {
        let mut writer = self.lock_source(lease).await?;
        let addresses = writer.addresses(kind, after).await?;
        writer.transaction.commit().await?;
        Ok(addresses)
    }

    /// Commits an update. It is FORBIDDEN once the lease has passed to another replica.
    pub async fn record(&self, lease: &Lease, update: &Update<'_>) -> Result<Tally> {
        let mut writer = self.lock_source(lease).await?;
        let read = "SELECT state, error, confirmed_at, last_batch, set_aside <> '{}' FROM sync WHERE source_id = $1 AND resource = $2";
        let read = sqlx::query_as(read).bind(lease.source.id).bind(update.resource);
        let (was, old_error, confirmed_at, last_batch, has_set_aside): (
            String,
            Option<String>,
            Option<Time>,
            Option<Uuid>,
            bool,
        ) = read.fetch_one(&mut *writer.transaction).await?;
        let mut tally = Tally::default();
        if last_batch == Some(update.token) {
            return writer.transaction.commit().await.map(|()| tally);
        }
        let mut settled = Vec::new();
        if let Some((kind, index_version, events)) = update.events.filter(|(.., events)| !events.is_empty()) {
            writer.index_version = index_version;
            tally = writer.apply(kind, events).await?;
            let addresses = events.iter().filter(|_| has_set_aside).map(Event::address);
            settled.extend(addresses.map(|(namespace, name)| format!("{namespace}/{name}")));
        }

        let (state, error) = match update.progress {
            Progress::Listing => (SyncState::Syncing.as_str(), None),
            Progress::Listed { .. } | Progress::Watched(_) => (SyncState::Live.as_str(), None),
            Progress::Absent => (SyncState::NotInstalled.as_str(), None),
            Progress::Failed { state, error } => (state.as_str(), Some(error)),
            Progress::Unchanged => (was.as_str(), old_error.as_deref()),
        };
        let gap = match update.progress {
            Progress::Listed { gap, .. } => gap,
            // Objects may have come and gone unseen, unless a watch saw the last of them go.
            Progress::Absent => {
                confirmed_at.is_none()
                    || ![SyncState::NotInstalled, SyncState::Live].iter().any(|known| known.as_str() == was)
            }
            _ => false,
        };
        writer.announces =
            state != was || error != old_error.as_deref() || has_set_aside || !update.set_aside.is_empty();
        if gap || (update.replayed && tally.revisions() > 0) {
            writer.record_gap(update.resource, confirmed_at.map(Time::less_delivery)).await?;
        }
        if gap && confirmed_at.is_none() {
            writer.release_problems(update.resource).await?;
        }

        let advance = "
            UPDATE sync SET state = $3, error = $4, last_batch = $5,
                confirmed_at = greatest($6, confirmed_at),
                checkpoint = CASE WHEN $7 THEN NULL ELSE coalesce($8, checkpoint) END,
                crd_stamp = coalesce($9, crd_stamp),
                served = CASE WHEN $3 = 'NOT_INSTALLED' THEN NULL ELSE coalesce($10, served) END,
                set_aside = CASE WHEN $11 THEN '{}' ELSE set_aside - $12::text[] END || $13
            WHERE source_id = $1 AND resource = $2";
        let (version, listed) = match update.progress {
            Progress::Listed { served, checkpoint, .. } => {
                (Some(checkpoint.resource_version.as_str()), Some((served, checkpoint)))
            }
            Progress::Watched(version) => (Some(version), None),
            _ => (None, None),
        };
        let absent = matches!(update.progress, Progress::Absent);
        let starts_over = absent || matches!(update.progress, Progress::Listing);
        sqlx::query(advance)
            .bind(lease.source.id)
            .bind(update.resource)
            .bind(state)
            .bind(error)
            .bind(update.token)
            .bind(
                update
                    .heard
                    .filter(|_| absent || version.is_some())
                    .map(|heard| Time(writer.clock.0 - heard.elapsed().as_micros() as i64)),
            )
            .bind(starts_over)
            .bind(version)
            .bind(listed.map(|(_, checkpoint)| &checkpoint.crd_stamp))
            .bind(listed.map(|(served, _)| Json(served)))
            .bind(starts_over)
            .bind(settled)
            .bind(Json(update.set_aside))
            .execute(&mut *writer.transaction)
            .await?;
        writer.commit().await?;
        Ok(tally)
    }

    /// The fence: the epoch is checked under a row lock that lasts until the commit.
    async fn lock_source(&self, lease: &Lease) -> Result<Writer> {
        let mut transaction = self.writes.write().await?;
        let lock = format!(
            "UPDATE source SET lease_until = clock_timestamp() + {TERM} WHERE id = $1 AND epoch = $2
             RETURNING last_seq, problems_seq, greatest(sealed_at, clock_timestamp())"
        );
        let lock = sqlx::query_as(sqlx::AssertSqlSafe(lock)).bind(lease.source.id).bind(lease.epoch);
        let Some((last_seq, problems_seq, clock)) = lock.fetch_optional(&mut *transaction).await? else {
            transaction.release();
            return Err(Problem::new(Code::Forbidden, "another replica has taken over the source"));
        };
        let source = lease.source.clone();
        Ok(Writer {
            transaction,
            source,
            registry: self.primary.registry(),
            last_seq,
            problems_seq,
            clock,
            tick: 1,
            index_version: 0,
            runs: Vec::new(),
            announces: false,
        })
    }
}
