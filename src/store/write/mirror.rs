//! A mirror's writes: events, and in the same transaction how far they bring their kind.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sqlx::types::Json;
use uuid::Uuid;

use super::events::{Event, Tally};
use super::writer::Writer;
use crate::catalog::{Kind, Resource};
use crate::store::generation::announce;
use crate::store::lease::Held;
use crate::store::pool::Pool;
use crate::store::problems::{self, Reason};
use crate::store::write_error::{WriteError, WriteResult};
use crate::store::write_faults::{Purpose, WriteFaults};
use crate::store::{Endpoint, Lease, SyncState, gaps};
use crate::time::Time;

/// A change that is recorded later than this after it was sent has no true date.
const LATE: Duration = Duration::from_secs(2);

/// Where a watch can resume.
#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Checkpoint {
    #[sqlx(rename = "checkpoint")]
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
        begun: Instant,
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

/// What is known of when a batch's events happened. A revision is dated by its commit.
#[derive(Clone, Copy, Debug, Default)]
pub enum Timing {
    /// They are part of a first list or a list after an outage, whose end records the gap.
    #[default]
    Listed,
    /// A watch has delivered them, the oldest perhaps this early.
    Watched(Instant),
    /// They happened during an outage, since the kind was last confirmed.
    Replayed,
    /// A list has found what the watch should have delivered, at some time since the list before.
    Reconciled,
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
    pub timing: Timing,
    /// Up to when the source is known to have had nothing more, however long the database has made this wait.
    pub heard: Option<Instant>,
}

/// A resource's row in `sync`, before an update.
#[derive(sqlx::FromRow)]
struct Before {
    state: String,
    error: Option<String>,
    confirmed_at: Option<Time>,
    listed_at: Option<Time>,
    last_batch: Option<Uuid>,
    has_set_aside: bool,
    set_aside_since: Option<Time>,
}

impl Update<'_> {
    /// Whether the update ends a time in which changes may have been missed altogether.
    fn ends_outage(&self, before: &Before) -> bool {
        match self.progress {
            Progress::Listed { gap, .. } => gap,
            // Objects may have come and gone unseen, unless a watch saw the last of them go.
            Progress::Absent => {
                let was_known =
                    [SyncState::NotInstalled, SyncState::Live].map(SyncState::as_str).contains(&&*before.state);
                before.confirmed_at.is_none() || !was_known
            }
            _ => false,
        }
    }

    /// If the events' dates are not true, when the mirror was last known to be right.
    fn misdated_since(&self, before: &Before) -> Option<Time> {
        match self.timing {
            Timing::Listed => None,
            Timing::Watched(sent) => before.confirmed_at.filter(|_| sent.elapsed() > LATE),
            Timing::Replayed => before.confirmed_at,
            Timing::Reconciled => before.listed_at.or(before.confirmed_at),
        }
    }
}

impl Writer {
    /// Has the problems worked out that were held back until a kind's first list.
    async fn release_problems(&mut self, resource: &str) -> WriteResult<()> {
        let Ok(listed) = self.registry.catalog.named(resource) else { return Ok(()) };
        let waiting = self.registry.rulebook.kinds().iter().filter(|problems| problems.rests_on(listed.id));
        let kinds = waiting.map(|problems| problems.kind).collect();
        Ok(problems::enqueue(&mut self.transaction, &kinds, Reason::Since(self.source.id, self.clock)).await?)
    }

    /// Records a gap from the time at which the mirror was last known to be right, if ever, up to now.
    async fn record_gap(&mut self, resource: &str, known_at: Option<Time>) -> WriteResult<()> {
        let since = known_at.map(Time::less_delivery);
        Ok(gaps::record(&mut self.transaction, self.source.id, resource, since, self.clock).await?)
    }

    /// Stores a resource's state, and where its watch resumes. `settled` are objects that are no longer set aside.
    async fn advance(&mut self, update: &Update<'_>, before: &Before, settled: &[String]) -> WriteResult<()> {
        let (state, error) = match update.progress {
            Progress::Listing => (SyncState::Syncing.as_str(), None),
            Progress::Listed { .. } | Progress::Watched(_) => (SyncState::Live.as_str(), None),
            Progress::Absent => (SyncState::NotInstalled.as_str(), None),
            Progress::Failed { state, error } => (state.as_str(), Some(error)),
            Progress::Unchanged => (before.state.as_str(), before.error.as_deref()),
        };
        self.announces |= state != before.state || error != before.error.as_deref();
        self.announces |= before.has_set_aside || !update.set_aside.is_empty();
        let (version, listed) = match update.progress {
            Progress::Listed { served, checkpoint, begun, .. } => {
                (Some(checkpoint.resource_version.as_str()), Some((served, checkpoint, begun)))
            }
            Progress::Watched(version) => (Some(version), None),
            _ => (None, None),
        };
        let is_absent = matches!(update.progress, Progress::Absent);
        let starts_over = is_absent || matches!(update.progress, Progress::Listing);
        let heard = update.heard.filter(|_| is_absent || version.is_some());
        let advance = "
            UPDATE sync SET state = $3, error = $4, last_batch = $5,
                confirmed_at = greatest($6, confirmed_at),
                checkpoint = CASE WHEN $7 THEN NULL ELSE coalesce($8, checkpoint) END,
                crd_stamp = coalesce($9, crd_stamp),
                served = CASE WHEN $3 = 'NOT_INSTALLED' THEN NULL ELSE coalesce($10, served) END,
                listed_at = coalesce($11, listed_at),
                set_aside = CASE WHEN $7 THEN '{}' ELSE set_aside - $12::text[] END || $13
            WHERE source_id = $1 AND resource = $2 RETURNING set_aside <> '{}'";
        let has_set_aside: bool = sqlx::query_scalar(advance)
            .bind(self.source.id)
            .bind(update.resource)
            .bind(state)
            .bind(error)
            .bind(update.token)
            .bind(heard.map(|heard| self.clock - heard.elapsed()))
            .bind(starts_over)
            .bind(version)
            .bind(listed.map(|(_, checkpoint, _)| &checkpoint.crd_stamp))
            .bind(listed.map(|(served, ..)| Json(served)))
            .bind(listed.map(|(.., begun)| self.clock - begun.elapsed()))
            .bind(settled)
            .bind(Json(update.set_aside))
            .fetch_one(&mut *self.transaction)
            .await?;
        if has_set_aside != before.set_aside_since.is_some() {
            self.turn_set_aside(update.resource, before).await?;
        }
        Ok(())
    }

    /// Opens the gap of a resource's first object that is set aside, or closes it after the last.
    async fn turn_set_aside(&mut self, resource: &str, before: &Before) -> WriteResult<()> {
        let since = match before.set_aside_since {
            Some(since) => {
                self.record_gap(resource, Some(since)).await?;
                None
            }
            None => Some(before.confirmed_at.unwrap_or(self.clock)),
        };
        let turn = sqlx::query("UPDATE sync SET set_aside_since = $3 WHERE source_id = $1 AND resource = $2");
        turn.bind(self.source.id).bind(resource).bind(since).execute(&mut *self.transaction).await?;
        Ok(())
    }
}

pub struct MirrorWrites {
    pub(in crate::store) writes: Pool,
    pub(in crate::store) primary: Arc<Endpoint>,
    pub(in crate::store) write_faults: Arc<WriteFaults>,
}

impl MirrorWrites {
    pub async fn checkpoint(&self, lease: &Lease, resource: &str) -> WriteResult<Option<Checkpoint>> {
        let mut transaction = self.writes.write().await?;
        let read =
            "SELECT checkpoint, crd_stamp FROM sync WHERE source_id = $1 AND resource = $2 AND checkpoint IS NOT NULL";
        let stored =
            sqlx::query_as(read).bind(lease.source.id).bind(resource).fetch_optional(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(stored)
    }

    /// Some thousands of the kind's current namespaces and names, from after `after`.
    pub async fn addresses(
        &self,
        lease: &Lease,
        kind: &Kind,
        after: &(String, String),
    ) -> WriteResult<Vec<(String, String)>> {
        let mut writer = self.lock_source(lease).await?;
        let addresses = writer.addresses(kind, after).await?;
        writer.transaction.commit().await?;
        Ok(addresses)
    }

    /// Commits an update. It fails with `Deposed` once the lease has ended.
    pub async fn record(&self, lease: &Lease, update: &Update<'_>) -> WriteResult<Tally> {
        let (written, purpose) = (self.write(lease, update).await, Purpose::Resource(update.resource.into()));
        match &written {
            Err(error @ (WriteError::Retry(_) | WriteError::Internal(_))) => {
                // The endpoint's monitor already reports a database that is down.
                if self.primary.outage().is_none()
                    && let Some(error) = self.write_faults.failed(&lease.source, purpose, error)
                {
                    self.store_write_fault(lease, update.resource, &error).await.ok();
                }
            }
            _ => self.write_faults.succeeded(lease.source.id, purpose),
        }
        written
    }

    async fn write(&self, lease: &Lease, update: &Update<'_>) -> WriteResult<Tally> {
        let mut writer = self.lock_source(lease).await?;
        let before = "
            SELECT state, error, confirmed_at, listed_at, last_batch, set_aside <> '{}' AS has_set_aside, set_aside_since
            FROM sync WHERE source_id = $1 AND resource = $2";
        let before = sqlx::query_as(before).bind(lease.source.id).bind(update.resource);
        let before: Before = before.fetch_one(&mut *writer.transaction).await?;
        let (mut tally, mut settled) = (Tally::default(), Vec::new());
        let is_written = before.last_batch == Some(update.token);
        if let Some((kind, index_version, events)) =
            update.events.filter(|(.., events)| !is_written && !events.is_empty())
        {
            writer.index_version = index_version;
            tally = writer.apply(kind, events).await?;
            let addresses = events.iter().filter(|_| before.has_set_aside).map(Event::address);
            settled.extend(addresses.map(|(namespace, name)| format!("{namespace}/{name}")));
        }
        if let Some(since) = update.misdated_since(&before).filter(|_| tally.revisions() > 0) {
            writer.record_gap(update.resource, Some(since)).await?;
        }
        if !is_written && update.ends_outage(&before) {
            writer.record_gap(update.resource, before.confirmed_at).await?;
            if before.confirmed_at.is_none() {
                writer.release_problems(update.resource).await?;
            }
        }
        writer.advance(update, &before, &settled).await?;
        lease.note_commit(writer.commit().await?);
        Ok(tally)
    }

    /// Tells the other replicas and `doctor`. A full disk often has room for that much.
    async fn store_write_fault(&self, lease: &Lease, resource: &str, error: &str) -> WriteResult<()> {
        let mut transaction = self.writes.write().await?;
        lease.hold(&mut transaction, &self.primary).await?;
        let note = "UPDATE sync SET state = 'STALE', error = $3 WHERE source_id = $1 AND resource = $2 AND error IS DISTINCT FROM $3";
        let note = sqlx::query(note).bind(lease.source.id).bind(resource).bind(error);
        if note.execute(&mut *transaction).await?.rows_affected() > 0 {
            announce(&mut transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn lock_source(&self, lease: &Lease) -> WriteResult<Writer> {
        let mut transaction = self.writes.write().await?;
        let Held { last_seq, problems_seq, clock, .. } = lease.hold(&mut transaction, &self.primary).await?;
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
