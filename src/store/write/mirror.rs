//! A mirror's writes: events, and in the same transaction how far they bring their kind.

use std::sync::Arc;
use std::time::Instant;

use super::events::Tally;
use super::sync::{Now, advance};
use super::sync_table;
use super::update::{Checkpoint, Update};
use super::writer::Writer;
use crate::catalog::Kind;
use crate::managers::Writes;
use crate::store::generation::announce;
use crate::store::lease::Held;
use crate::store::pool::Pool;
use crate::store::problems::{self, Reason};
use crate::store::write_error::{WriteError, WriteResult};
use crate::store::write_faults::{Purpose, WriteFaults};
use crate::store::{Endpoint, Lease, gaps};

impl Writer {
    /// Has the problems worked out that were held back until a kind's first list.
    async fn release_problems(&mut self, resource: &str) -> WriteResult<()> {
        let Ok(listed) = self.registry.catalog.named(resource) else { return Ok(()) };
        let waiting = self.registry.rulebook.kinds().iter().filter(|problems| problems.rests_on(listed.id));
        let kinds = waiting.map(|problems| problems.kind).collect();
        Ok(problems::enqueue(&mut self.transaction, &kinds, Reason::Since(self.source.id, self.clock)).await?)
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
        let before = sync_table::load(&mut writer.transaction, lease.source.id, update.resource).await?;
        let mut tally = Tally::default();
        if let Some(events) = before.unwritten_events(update) {
            writer.index_version = events.index_version;
            tally = writer.apply(events.kind, events.items).await?;
        }
        let now = Now { clock: writer.clock, instant: Instant::now() };
        let (after, new_gaps) = advance(&before, update, tally, now);
        for gap in new_gaps {
            gaps::record(&mut writer.transaction, lease.source.id, update.resource, gap.since, gap.until).await?;
            if gap.ends_with_first_list() {
                writer.release_problems(update.resource).await?;
            }
        }
        sync_table::store(&mut writer.transaction, lease.source.id, update.resource, &after).await?;
        writer.announces |= after.concerns_readers(&before);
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
        let Held { last_seq, clock, .. } = lease.hold(&mut transaction, &self.primary).await?;
        let source = lease.source.clone();
        Ok(Writer {
            transaction,
            source,
            registry: self.primary.registry(),
            last_seq,
            problems_seq: last_seq,
            clock,
            tick: 1,
            writes: Writes::One,
            index_version: 0,
            runs: Vec::new(),
            announces: false,
        })
    }
}
