//! What all requests share, and the turn, time and room within which each is answered.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::caller::Caller;
use super::guard::Exposure;
use super::rest::SavedReport;
use super::{admission, feed, graphql, spool};
use crate::access::Access;
use crate::error::{ApiError, Result};
use crate::ingest::Intake;
use crate::query::{Budget, Limits, Room, Rooms};
use crate::store::{Reader, Store};

pub struct Gateway {
    pub(super) store: Arc<Store>,
    pub(super) intake: Arc<Intake>,
    pub(super) limits: Arc<Limits>,
    /// None under `--auth none`.
    pub(super) access: Option<Access>,
    pub(super) exposure: Exposure,
    pub(super) saved_reports: Vec<SavedReport>,
    pub(super) admission: admission::Admission,
    /// For replies while they are built.
    pub(super) rooms: Rooms,
    /// For replies once they are built.
    pub(super) spool: spool::Spool,
    pub(super) schemas: graphql::Schemas,
    pub(super) feed: feed::Feed,
    /// Ends the open streams.
    pub stopping: CancellationToken,
    /// What a shutdown waits for. A WebSocket outlives the task of the connection that it came on.
    pub(super) connections: TaskTracker,
}

impl Gateway {
    pub fn new(
        store: Arc<Store>,
        intake: Arc<Intake>,
        limits: Limits,
        connections: usize,
        access: Option<Access>,
        exposure: Exposure,
        saved_reports: Vec<SavedReport>,
    ) -> Arc<Self> {
        Arc::new(Self {
            admission: admission::Admission::new(&limits, connections),
            rooms: Rooms::new(limits.reply_bytes),
            spool: spool::Spool::new(limits.spool_bytes),
            store,
            intake,
            limits: Arc::new(limits),
            access,
            exposure,
            saved_reports,
            schemas: graphql::Schemas::default(),
            feed: feed::Feed::default(),
            stopping: CancellationToken::new(),
            connections: TaskTracker::new(),
        })
    }

    /// The work that goes on between requests. It never ends.
    pub async fn run(&self) {
        let access = futures_util::future::OptionFuture::from(self.access.as_ref().map(Access::run));
        // Building the schema takes long enough to notice, so the first query should find it done.
        let schema = async { self.schemas.of(&self.store.reads.registry().catalog).await.ok() };
        tokio::join!(self.feed.follow_log(self), self.feed.expire_batches(), access, schema);
    }

    /// Runs a request's work in its turn, within the time limit and within `room`.
    pub(super) async fn answer<T, F>(&self, caller: &Caller, room: &Room, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.in_room(room, || async {
            let _turn = self.admission.enter(&caller.key).await?;
            self.in_time(work()).await
        })
        .await
    }

    /// Repeats work that the database has overtaken, or that runs out of room. It waits for more room without a turn or
    /// a connection, so small requests pass.
    pub(super) async fn in_room<T, F>(&self, room: &Room, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = tokio::time::Instant::now() + self.limits.query_time();
        loop {
            let has_snapshot = room.needs_snapshot();
            let outcome = work().await;
            if room.needs_snapshot() && !has_snapshot && !room.ran_out() {
                continue;
            } else if !room.ran_out() {
                return outcome;
            }
            drop(outcome);
            tokio::time::timeout_at(deadline, room.enlarge()).await.map_err(|_| Room::crowded())?;
        }
    }

    pub(super) async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let late = |_| {
            ApiError::limit(format!(
                "a query may take at most {} s; narrow it, or filter on indexed paths",
                self.limits.query_seconds
            ))
        };
        tokio::time::timeout(self.limits.query_time(), work).await.map_err(late)?
    }

    /// Only for work inside [`Self::answer`].
    pub(super) async fn reader(&self, caller: &Caller, room: &Room) -> Result<Reader> {
        self.store.reads.quick_reader(&caller.viewer, Budget::new(&self.limits, room)).await
    }
}
