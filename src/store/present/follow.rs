//! Holds the newest state, and keeps it up with the database.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::Notify;

use super::edits::Advanced;
use super::state::State;
use crate::error::Result;
use crate::store::registry::{Endpoint, Snapshot};

/// A request applies up to so many edited rows itself. After more, SQL answers until the follower has caught up.
const ROWS_IN_A_REQUEST: usize = 4000;
/// After more, loading anew takes less memory and hardly more time.
const ROWS_IN_THE_FOLLOWER: usize = 200_000;
const PAUSE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_secs(30);
/// How long a fleet that is past the limit is left to SQL before it is tried again.
const PAUSE_PAST_LIMIT: Duration = Duration::from_secs(600);
const LOAD_TIMEOUT: Duration = Duration::from_secs(600);

pub struct Present {
    /// None until it has been loaded, and while the fleet is past the limit.
    state: Mutex<Option<Arc<State>>>,
    /// In bytes.
    limit: usize,
    has_tried_to_load: AtomicBool,
    /// Wakes the follower.
    behind: Notify,
}

/// What catching up does with the state that it makes.
#[derive(Clone, Copy, PartialEq)]
pub enum CatchUp {
    Publishes,
    /// The copy follows a replica, and this is its primary, which may be ahead.
    KeepsToItself,
}

impl Present {
    pub fn new(limit: usize) -> Self {
        let has_tried_to_load = AtomicBool::new(limit == 0);
        Self { state: Mutex::default(), limit, has_tried_to_load, behind: Notify::new() }
    }

    pub fn bytes(&self) -> usize {
        self.current().map_or(0, |state| state.bytes)
    }

    pub fn has_tried_to_load(&self) -> bool {
        self.has_tried_to_load.load(Ordering::Relaxed)
    }

    pub(in crate::store) fn current(&self) -> Option<Arc<State>> {
        self.lock().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Option<Arc<State>>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The state that equals a snapshot, if that is near. `earlier` was current before the snapshot was taken.
    pub(in crate::store) async fn state_of(
        &self,
        snapshot: &mut Snapshot,
        earlier: Arc<State>,
        catch_up: CatchUp,
    ) -> Result<Option<Arc<State>>> {
        let nearest = self.current().filter(|state| state.edition.number <= snapshot.head.edition.number);
        let Advanced::To(state) = nearest.unwrap_or(earlier).advance(snapshot, ROWS_IN_A_REQUEST).await? else {
            self.behind.notify_one();
            return Ok(None);
        };
        if catch_up == CatchUp::Publishes {
            self.publish(&state);
        }
        Ok(Some(state))
    }

    /// Takes a state that was made from one that it had, unless it has a later one by now.
    fn publish(&self, state: &Arc<State>) {
        let mut current = self.lock();
        if current.as_ref().is_some_and(|current| current.edition.number <= state.edition.number) {
            let replaced = current.replace(state.clone());
            // Freeing it may take a while.
            drop(current);
            drop(replaced);
        }
    }

    fn discard(&self) {
        let discarded = self.lock().take();
        drop(discarded);
    }
}

impl Endpoint {
    /// Loads the present, and follows the edits that no request has applied. It never ends.
    pub async fn follow_present(&self) {
        let present = &*self.present;
        if present.limit == 0 {
            return std::future::pending().await;
        }
        let mut retry_pause = PAUSE;
        loop {
            match self.catch_up().await {
                Ok(bytes) if bytes > present.limit => {
                    tracing::warn!(
                        limit = present.limit,
                        "the fleet does not fit `database.memoryBytes`, so SQL answers for the present, more slowly"
                    );
                    present.discard();
                    present.has_tried_to_load.store(true, Ordering::Relaxed);
                    tokio::time::sleep(PAUSE_PAST_LIMIT).await;
                }
                Ok(_) => {
                    present.has_tried_to_load.store(true, Ordering::Relaxed);
                    retry_pause = PAUSE;
                    tokio::time::timeout(PAUSE, present.behind.notified()).await.ok();
                }
                Err(error) if present.current().is_some() => {
                    tracing::debug!(%error, "cannot bring the present in memory up to date");
                    tokio::time::sleep(PAUSE).await;
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot load the present into memory, so SQL answers, more slowly");
                    present.has_tried_to_load.store(true, Ordering::Relaxed);
                    tokio::time::sleep(retry_pause).await;
                    retry_pause = LONGEST_RETRY_PAUSE.min(retry_pause * 2);
                }
            }
        }
    }

    /// Returns the size of the newest state.
    async fn catch_up(&self) -> Result<usize> {
        let (present, current) = (&*self.present, self.present.current());
        if let Some(state) = &current
            && state.edition == self.latest_head().edition
            && Arc::ptr_eq(&state.catalog, &self.registry().catalog)
        {
            return Ok(state.bytes);
        }
        let work = async {
            let mut snapshot = self.snapshot(&self.pool, LOAD_TIMEOUT, false).await?;
            if let Some(state) = current
                && let Advanced::To(next) = state.advance(&mut snapshot, ROWS_IN_THE_FOLLOWER).await?
            {
                snapshot.transaction.release();
                present.publish(&next);
                return Ok(next.bytes);
            }
            present.discard();
            let started = std::time::Instant::now();
            let state = State::load(&mut snapshot, present.limit).await?;
            let (bytes, objects) = (state.bytes, state.objects.len());
            if bytes <= present.limit {
                snapshot.transaction.release();
                *present.lock() = Some(Arc::new(state));
                tracing::info!(objects, bytes, seconds = started.elapsed().as_secs_f32(), "the present is in memory");
            }
            Ok(bytes)
        };
        self.unless_down(work).await
    }
}
