//! Snapshots that one reader hands on to the next. Beginning and ending one costs more than a small query does.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::Instant;

use crate::error::Result;
use crate::store::pool::Transaction;
use crate::store::registry::{Endpoint, Head, Registry};

/// A snapshot is handed on for so long, unless a later commit becomes known first. It bounds how late a reply shows
/// the commits that nobody announces: noise, and all that a streaming replica replays.
const FRESH: Duration = Duration::from_millis(50);
/// One that has lain unused for so long is not taken up again, as the gateway then has time for a new one.
const IDLE: Duration = Duration::from_millis(5);

pub(super) struct Snapshot {
    pub transaction: Transaction,
    pub head: Head,
    expires: Instant,
    last_used: Instant,
    /// Whether a task will end it, should it lie unused when it expires.
    is_watched: bool,
}

#[derive(Default)]
pub(in crate::store) struct IdleSnapshots(Mutex<Vec<Snapshot>>);

impl IdleSnapshots {
    fn lock(&self) -> MutexGuard<'_, Vec<Snapshot>> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Snapshot {
    /// Keeps it from being handed on, as one that has a cursor open must be.
    pub fn expire(&mut self) {
        self.expires = Instant::now();
    }
}

impl Endpoint {
    /// A snapshot that has every commit that this process knows of, with the registry that belongs to it.
    pub(super) async fn fresh_snapshot(&self, timeout: Duration) -> Result<(Snapshot, Arc<Registry>)> {
        let (registry, position) = (self.registry(), *self.position.borrow());
        while let Some(snapshot) = { self.idle_snapshots.lock().pop() } {
            let Snapshot { head, expires, last_used, .. } = snapshot;
            let is_recent = Instant::now() < expires.min(last_used + IDLE);
            if is_recent && head.position >= position && head.generation == registry.generation {
                return Ok((snapshot, registry));
            }
            snapshot.transaction.release();
        }
        let begun = Instant::now();
        let (transaction, head, registry) = self.snapshot(&self.pool, timeout, false).boxed().await?;
        // No later reply may show an earlier state than this one.
        self.advance(head.position);
        Ok((Snapshot { transaction, head, expires: begun + FRESH, last_used: begun, is_watched: false }, registry))
    }

    pub(super) fn hand_on(self: &Arc<Self>, mut snapshot: Snapshot) {
        let (expires, mut unused) = (snapshot.expires, self.idle_snapshots.lock());
        snapshot.last_used = Instant::now();
        if snapshot.last_used >= expires {
            return snapshot.transaction.release();
        }
        if !std::mem::replace(&mut snapshot.is_watched, true) {
            let endpoint = self.clone();
            tokio::spawn(async move {
                tokio::time::sleep_until(expires).await;
                let mut unused = endpoint.idle_snapshots.lock();
                unused.extract_if(.., |old| old.expires <= expires).for_each(|old| old.transaction.release());
            });
        }
        unused.push(snapshot);
    }
}
