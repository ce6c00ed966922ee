//! Commits one kind's batches. A batch is kept until it is in the database, however long that takes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use uuid::Uuid;

use super::batch::Batch;
use crate::catalog::EVENTS;
use crate::cluster::Backoff;
use crate::error::excerpt;
use crate::metrics::{Labels, METRICS};
use crate::store::{Event, Events, Lease, Progress, Store, Tally, Update, WriteError, WriteResult};

/// A write that takes longer has a dead connection.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const EVENTS_AT_A_TIME: usize = 100;
/// After a write of Events, their mirror rests three times as long as that took, within these bounds.
const SHORTEST_REST: Duration = Duration::from_millis(20);
const LONGEST_REST: Duration = Duration::from_secs(1);

pub(super) struct KindWriter {
    pub store: Arc<Store>,
    pub lease: Lease,
    pub resource: String,
}

impl KindWriter {
    pub fn labels(&self) -> Labels {
        let catalog = self.store.primary.registry().catalog.clone();
        let kind = catalog.named(&self.resource).map_or(self.resource.as_str(), |kind| kind.name());
        vec![("source", self.lease.source.name.clone()), ("kind", kind.into())]
    }

    /// Writes a batch with the progress that it brings, waiting out a database that is down. It fails only with
    /// `Deposed`.
    pub async fn commit(
        &self,
        batch: Batch,
        progress: Progress<'_>,
        complete_until: Option<Instant>,
    ) -> WriteResult<Tally> {
        if self.resource == EVENTS && batch.kind.is_some() {
            self.commit_gently(batch, progress, complete_until).await
        } else {
            self.commit_whole(batch, progress, complete_until).await
        }
    }

    /// A source's writes take turns. Events take short ones with rests between, so a flood of them delays only itself.
    async fn commit_gently(
        &self,
        mut batch: Batch,
        progress: Progress<'_>,
        complete_until: Option<Instant>,
    ) -> WriteResult<Tally> {
        let mut tally = Tally::default();
        while batch.events.len() > EVENTS_AT_A_TIME {
            let begun = Instant::now();
            tally +=
                self.commit_whole(batch.split_off_first(EVENTS_AT_A_TIME), Progress::Unchanged, complete_until).await?;
            rest_after(begun).await;
        }
        let begun = Instant::now();
        tally += self.commit_whole(batch, progress, complete_until).await?;
        rest_after(begun).await;
        Ok(tally)
    }

    async fn commit_whole(
        &self,
        mut batch: Batch,
        progress: Progress<'_>,
        complete_until: Option<Instant>,
    ) -> WriteResult<Tally> {
        let store = &self.store;
        let (token, mut backoff) = (Uuid::new_v4(), Backoff::default());
        loop {
            let events = batch.kind.as_ref().map(|(catalog, kind)| Events {
                kind: catalog.kind(*kind),
                index_version: catalog.index_version,
                items: &batch.events,
            });
            let update = Update {
                token,
                resource: &self.resource,
                events,
                set_aside: &batch.set_aside,
                progress,
                timing: batch.timing,
                complete_until,
            };
            let outcome = tokio::time::timeout(WRITE_TIMEOUT, store.mirror.record(&self.lease, &update)).await;
            match outcome.unwrap_or_else(|_| Err(WriteError::no_answer())) {
                Ok(tally) => {
                    self.note(&batch, tally);
                    return Ok(tally);
                }
                Err(error @ WriteError::Deposed(_)) => return Err(error),
                Err(WriteError::Rejected(reason)) if !batch.events.is_empty() => {
                    return Box::pin(self.commit_apart(batch, &reason, progress, complete_until)).await;
                }
                Err(error) => {
                    tracing::debug!(source = self.lease.source.name, kind = self.resource, "will write again: {error}")
                }
            }
            backoff.wait(None).await;
            let current = store.primary.registry().catalog.clone();
            if let Some((catalog, kind)) =
                batch.kind.as_mut().filter(|(old, _)| old.index_version < current.index_version)
            {
                for event in &mut batch.events {
                    if let Event::Present { record, .. } | Event::Deleted(record) = event {
                        record.reindex(current.kind(*kind));
                    }
                }
                *catalog = current;
            }
        }
    }

    /// Halves a batch that the database refuses, until the one object at fault can be set aside.
    async fn commit_apart(
        &self,
        mut batch: Batch,
        reason: &str,
        progress: Progress<'_>,
        complete_until: Option<Instant>,
    ) -> WriteResult<Tally> {
        let mut tally = Tally::default();
        if let [only] = batch.events.as_slice() {
            batch.set_aside.insert(format!("{}/{}", only.address().0, only.address().1), excerpt(reason).into());
            batch.events.clear();
        } else {
            let half = batch.split_off_first(batch.events.len() / 2);
            tally = self.commit_whole(half, Progress::Unchanged, complete_until).await?;
        }
        tally += self.commit_whole(batch, progress, complete_until).await?;
        Ok(tally)
    }

    fn note(&self, batch: &Batch, tally: Tally) {
        if !batch.events.is_empty() {
            METRICS.revisions.get_or_create(&self.labels()).inc_by(tally.revisions());
            METRICS
                .batch_events
                .get_or_create(&vec![("source", self.lease.source.name.clone())])
                .observe(batch.events.len() as f64);
        }
        for (object, cause) in &batch.set_aside {
            tracing::warn!(source = self.lease.source.name, kind = self.resource, object, "set aside: {cause}");
        }
    }
}

async fn rest_after(begun: Instant) {
    tokio::time::sleep((begun.elapsed() * 3).clamp(SHORTEST_REST, LONGEST_REST)).await;
}
