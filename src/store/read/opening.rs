//! Opens readers: on a snapshot of the database, or on memory alone if that is known to be current.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::reader::{Connection, Reader};
use crate::error::Result;
use crate::query::{Budget, Viewer};
use crate::store::present::CatchUp;
use crate::store::registry::Endpoint;

/// For so long after the database was asked, its answer holds unless a later commit is announced. This bounds how late
/// a reply shows what nobody announces: noise, and all that a streaming replica replays.
const TRUSTED: Duration = Duration::from_millis(10);
/// How long a request waits for another that is asking the database, before it asks too.
const PATIENCE: Duration = Duration::from_millis(100);

impl Endpoint {
    /// It has a snapshot, and the present in memory if that can be brought to the same edition.
    pub async fn reader(self: &Arc<Self>, viewer: &Viewer, budget: Budget) -> Result<Reader> {
        let open = async {
            let earlier = self.present.current();
            let mut snapshot = self.snapshot(&self.pool, budget.limits.query_time(), false).await?;
            // No later reply may show an earlier state than this one.
            self.advance(snapshot.head.position);
            let present = match earlier {
                Some(earlier) => self.present.state_of(&mut snapshot, earlier, self.catch_up).await?,
                None => None,
            };
            Ok((snapshot, present))
        };
        let (snapshot, present) = self.unless_down(open.boxed()).await?;
        let connection = Connection::Open(snapshot.transaction);
        Ok(Reader::new(self, viewer, budget, (snapshot.head, snapshot.registry), present, connection))
    }

    /// It takes a snapshot only once it needs one. If the database has moved on by then, its work fails, its room
    /// [needs a snapshot](crate::query::Room::needs_snapshot), and the caller must do that work again.
    pub async fn quick_reader(self: &Arc<Self>, viewer: &Viewer, budget: Budget) -> Result<Reader> {
        if budget.room().needs_snapshot() || self.present.current().is_none() {
            return self.reader(viewer, budget).await;
        }
        let (since, position) = (Instant::now() - TRUSTED, *self.position.borrow());
        let known = || {
            let (head, registry, state) = (self.head_seen_since(since)?, self.registry(), self.present.current()?);
            let is_current = head.position >= position && head.generation == registry.generation;
            let is_same = state.edition == head.edition && Arc::ptr_eq(&state.catalog, &registry.catalog);
            (is_current && is_same).then_some(((head, registry), state))
        };
        let (mut found, mut _turn) = (known(), None);
        if found.is_none() && self.catch_up == CatchUp::Publishes {
            _turn = tokio::time::timeout(PATIENCE, self.asking.lock()).await.ok();
            found = known();
        }
        match found {
            Some((head, state)) => Ok(Reader::new(self, viewer, budget, head, Some(state), Connection::NotYet)),
            None => self.reader(viewer, budget).await,
        }
    }
}
