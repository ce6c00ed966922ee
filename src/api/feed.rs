//! Streams from the log: change subscriptions and live queries, for every transport.
//!
//! One task reads where each commit touched, so a stream wakes only for what may concern it. Streams that ask the
//! same from the same place share one read. A stream holds a position and a few batches, so a client that stops
//! reading falls behind in the log and loses nothing.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, RwLock};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream, StreamExt};
use moka::future::Cache;
use tokio::sync::{OwnedSemaphorePermit, watch};

use super::Gateway;
use super::caller::Caller;
use super::spool::Parcel;
use crate::catalog::KindId;
use crate::error::{ApiError, Code, Result};
use crate::metrics::METRICS;
use crate::query::cursor::ChangeCursor;
use crate::query::{Budget, ChangeCriteria, ChangeFilter, Moment, Paging, Room, Span, Viewer};
use crate::store::{Change, ChangeLocation, Reader, View};

/// Changes that a stream reads at a time.
const BATCH: usize = 100;
const TICKS_KEPT: usize = 512;
/// How often an open stream has its caller's token and rights looked at again.
const REVIEW: Duration = Duration::from_secs(5);
/// How long a stream waits for a cluster to say what its caller may see.
const GOVERNOR_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// The least time between two runs of a live query, and so between two of its results.
const LIVE_PAUSE: Duration = Duration::from_millis(50);
/// How long a batch is kept for other streams that ask the same.
const SHARED_FOR: Duration = Duration::from_secs(2);

/// For each open stream, the log is left alone for so long after a commit. Every message that is sent by itself costs
/// a system call, so many streams get their changes a few at a time.
const PAUSE_PER_STREAM: Duration = Duration::from_micros(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// Each item is the messages that are ready together.
pub type Messages = BoxStream<'static, Result<Vec<Parcel>>>;

/// Makes a transport's messages of changes, or a live query's one message if there are none to give.
pub trait Render: Send + Sync + 'static {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        view: &'a View,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>>;
}

pub struct Subscription {
    /// Equal for subscriptions that would get equal messages from one position, if their callers were equal.
    pub key: blake3::Hash,
    pub source: Option<String>,
    /// None for a live query.
    pub changes: Option<ChangeFilter>,
    pub after: Option<String>,
    pub render: Box<dyn Render>,
}

pub struct Feed {
    ticks: RwLock<VecDeque<Tick>>,
    /// The position up to which `ticks` reach.
    head: watch::Sender<i64>,
    shared: Cache<Place, Arc<Batch>>,
}

/// Streams at the same place share a read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    subscription: blake3::Hash,
    viewer: String,
    cursor: ChangeCursor,
    /// The registry's, for a live query. 0 for changes.
    generation: i64,
}

/// What one look at the log found.
struct Tick {
    after: i64,
    until: i64,
    /// Of the position `until`. None if the log was not read.
    era: Option<i64>,
    /// None if that is too much to say.
    touched: Option<BTreeSet<ChangeLocation>>,
}

struct Batch {
    messages: Vec<Parcel>,
    /// The hash of a live query's result. None for changes.
    result: Option<blake3::Hash>,
    /// Where the next read starts.
    cursor: ChangeCursor,
    /// The kinds whose changes concern the stream.
    kinds: BTreeSet<KindId>,
}

impl Default for Feed {
    fn default() -> Self {
        let size = |_: &_, batch: &Arc<Batch>| {
            (256 + batch.messages.iter().map(Parcel::size).sum::<usize>()).try_into().unwrap_or(u32::MAX)
        };
        let shared = Cache::builder().weigher(size).max_capacity(16 << 20).time_to_live(SHARED_FOR);
        Self { ticks: RwLock::default(), head: watch::Sender::default(), shared: shared.build() }
    }
}

impl Feed {
    pub async fn follow_log(&self, gateway: &Gateway) {
        let mut positions = gateway.store.primary.positions();
        while positions.changed().await.is_ok() {
            let (after, announced) = (*self.head.borrow(), *positions.borrow_and_update());
            let look = async {
                let reader = gateway.log_reader(&Viewer::Unrestricted, &Room::default()).await?;
                let ChangeCursor { position: until, era, .. } = reader.cursor(reader.position());
                Ok(Tick { after, until, era: Some(era), touched: reader.every_source().touched_since(after).await? })
            };
            let is_followed = self.head.receiver_count() > 0;
            let found = if is_followed && announced != after { gateway.in_time(look).await.ok() } else { None };
            let tick = match found {
                Some(tick) => tick,
                // A notification may arrive after a look has already seen past it.
                None if is_followed && announced < after => continue,
                None => Tick { after, until: announced, era: None, touched: None },
            };
            let until = tick.until;
            if let Some(mut ticks) = self.ticks.write().ok().filter(|_| until != after) {
                // The log goes back only in a failover or a restore.
                ticks.truncate(if until > after { TICKS_KEPT } else { 0 });
                ticks.push_front(tick);
                drop(ticks);
                self.head.send_replace(until);
            }
            let pause = PAUSE_PER_STREAM * self.head.receiver_count().try_into().unwrap_or(u32::MAX);
            // No timer is shorter than this.
            if pause >= Duration::from_millis(1) {
                tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
            }
        }
    }

    /// The cache drops old batches only while it is in use, and until then they keep their place in the spool.
    pub async fn expire_batches(&self) {
        loop {
            tokio::time::sleep(SHARED_FOR).await;
            self.shared.run_pending_tasks().await;
        }
    }

    /// The head, if no change after the cursor is one that `concerns`, and all are of the cursor's era.
    fn skip(&self, cursor: ChangeCursor, concerns: impl Fn(&ChangeLocation) -> bool) -> Option<i64> {
        let ticks = self.ticks.read().ok()?;
        for tick in ticks.iter() {
            if tick.era != Some(cursor.era) || tick.touched.as_ref()?.iter().any(&concerns) {
                return None;
            } else if tick.after <= cursor.position {
                return Some(ticks.front()?.until);
            }
        }
        None
    }
}

struct Follower {
    gateway: Arc<Gateway>,
    caller: Caller,
    subscription: Subscription,
    head: watch::Receiver<i64>,
    cursor: ChangeCursor,
    kinds: BTreeSet<KindId>,
    waiting: Vec<Parcel>,
    /// The hash of a live query's last result.
    last: Option<blake3::Hash>,
    /// When the last read ended.
    read_at: Instant,
    reviewed: Instant,
    _permit: OwnedSemaphorePermit,
}

impl Gateway {
    /// Streams read the primary, whose commits are what wakes them. A replica may not have those yet.
    async fn log_reader(&self, viewer: &Viewer, room: &Room) -> Result<Reader> {
        self.store.primary.reader(viewer, Budget::new(&self.limits, room)).await
    }

    /// The changes that a stream is to have. Its cluster is the one that the name means now.
    pub(super) async fn choose_streamed(
        &self,
        caller: &Caller,
        source: Option<&str>,
        criteria: &ChangeCriteria<'_>,
    ) -> Result<ChangeFilter> {
        self.in_time(async {
            let _turn = self.admission.evaluations.acquire().await;
            let view = self.log_reader(&caller.viewer.watching(), &Room::default()).await?.at(source, Moment::Now)?;
            Ok(view.choose_changes(criteria, Some(Span::at(Moment::Now))).await?.1)
        })
        .await
    }

    /// Opens a stream. A subscription that is wrong fails here, before anything has been sent.
    pub(super) async fn follow(self: &Arc<Self>, caller: &Caller, subscription: Subscription) -> Result<Messages> {
        let (permit, head) = (self.admission.stream()?, self.feed.head.subscribe());
        let start = self.in_time(async {
            let _turn = self.admission.evaluations.acquire().await;
            let reader = self.log_reader(&caller.viewer, &Room::default()).await?;
            let view = reader.at(subscription.source.as_deref(), Moment::Now)?;
            let kinds = subscription.changes.as_ref().map_or(&[][..], |changes| &changes.owed_kinds);
            let position = match &subscription.after {
                Some(after) => view.position_of(after, kinds)?,
                None => view.position(),
            };
            Ok(view.cursor(position))
        });
        let cursor = start.await?;
        METRICS.streams.inc();
        let mut follower = Follower {
            gateway: self.clone(),
            caller: caller.clone(),
            subscription,
            head,
            cursor,
            kinds: BTreeSet::new(),
            waiting: Vec::new(),
            last: None,
            read_at: Instant::now(),
            reviewed: Instant::now(),
            _permit: permit,
        };
        follower.read().await?;
        let messages = stream::unfold(Some(follower), async |follower| {
            let mut follower = follower?;
            let message = follower.next().await;
            let goes_on = message.is_ok();
            Some((message, goes_on.then_some(follower)))
        });
        Ok(messages.boxed())
    }
}

impl Follower {
    async fn next(&mut self) -> Result<Vec<Parcel>> {
        let mut failing_since = None;
        loop {
            let is_live_query = self.subscription.changes.is_none();
            let is_due = self.reviewed.elapsed() >= REVIEW;
            if is_due {
                self.caller = self.gateway.identify_again(&self.caller).await?;
                self.reviewed = Instant::now();
            }
            if !self.waiting.is_empty() {
                return Ok(std::mem::take(&mut self.waiting));
            }
            // Rights and sources change without a trace in the log, so a live query also runs again now and then.
            // And a stream that is ahead of the log must find out whether that has been restored from a backup.
            if !(is_due && (is_live_query || self.cursor.position > *self.head.borrow() || self.is_orphaned())) {
                let position = self.cursor.position;
                let moved = tokio::time::timeout(
                    REVIEW.saturating_sub(self.reviewed.elapsed()),
                    self.head.wait_for(|head| *head > position),
                );
                if moved.await.is_err() {
                    continue;
                }
                let unconcerned = self.gateway.feed.skip(self.cursor, |touch| self.is_concerned(touch));
                if let Some(head) = unconcerned.filter(|_| !self.is_orphaned()) {
                    self.cursor = ChangeCursor { position: head, pruned: 0, ..self.cursor };
                    continue;
                }
            }
            if is_live_query {
                tokio::time::sleep_until((self.read_at + LIVE_PAUSE).into()).await;
            }
            match self.read().await {
                // The log keeps the stream's place through an outage of the database.
                Err(error) if error.code == Code::Unavailable => tokio::time::sleep(RETRY_PAUSE).await,
                Err(error)
                    if error.code == Code::Unreviewed
                        && failing_since.get_or_insert_with(Instant::now).elapsed() < GOVERNOR_TIMEOUT =>
                {
                    tokio::time::sleep(RETRY_PAUSE).await
                }
                Err(error) => return Err(error),
                Ok(()) => failing_since = None,
            }
        }
    }

    /// Whether the source that it names has been renamed or removed. A read then says so.
    fn is_orphaned(&self) -> bool {
        let named = self.subscription.source.as_deref().filter(|name| !name.is_empty());
        named.is_some_and(|name| self.gateway.store.primary.registry().source(name).is_none())
    }

    fn is_concerned(&self, ChangeLocation { kind, source, namespace }: &ChangeLocation) -> bool {
        let wanted_namespace = self.subscription.changes.as_ref().and_then(|changes| changes.namespace.as_ref());
        self.kinds.contains(kind)
            && self.subscription.source.as_ref().is_none_or(|wanted| wanted == source)
            && wanted_namespace.is_none_or(|wanted| wanted == namespace)
    }

    fn place(&self) -> Place {
        let Self { gateway, subscription, cursor, .. } = self;
        let (cursor, generation) = match subscription.changes {
            Some(_) => (*cursor, 0),
            None => {
                let position = cursor.position.max(*self.head.borrow());
                (ChangeCursor { position, ..*cursor }, gateway.store.primary.registry().generation)
            }
        };
        let viewer = self.caller.viewer.watching().identity().to_owned();
        Place { subscription: subscription.key, viewer, cursor, generation }
    }

    async fn read(&mut self) -> Result<()> {
        let batch = self.shared_batch().await?;
        self.read_at = Instant::now();
        self.take(&batch);
        // A stream that lags takes what others have read since, and sends it all at once. That is how it catches up.
        while self.subscription.changes.is_some()
            && self.waiting.len() < BATCH
            && self.cursor.position < *self.head.borrow()
        {
            let next = self.gateway.feed.shared.get(&self.place()).await;
            let Some(next) = next.filter(|next| next.cursor.position > self.cursor.position) else { break };
            self.take(&next);
        }
        Ok(())
    }

    async fn shared_batch(&self) -> Result<Arc<Batch>> {
        let (shared, place) = (&self.gateway.feed.shared, self.place());
        let batch = match shared.get(&place).await {
            Some(batch) => batch,
            None => {
                let room = self.gateway.rooms.room();
                let read = Box::pin(self.gateway.in_room(&room, || self.gateway.in_time(self.new_batch(&room))));
                shared.try_get_with(place.clone(), read).await.map_err(Arc::<ApiError>::unwrap_or_clone)?
            }
        };
        // A read that found the log at its end must not answer for that place once the log has grown.
        if self.subscription.changes.is_some() && batch.cursor.position == place.cursor.position {
            shared.invalidate(&place).await;
        }
        Ok(batch)
    }

    async fn new_batch(&self, room: &Room) -> Result<Arc<Batch>> {
        let Self { gateway, subscription, cursor, .. } = self;
        let _turn = gateway.admission.evaluations.acquire().await;
        let reader = gateway.log_reader(&self.caller.viewer.watching(), room).await?;
        let view = reader.at(subscription.source.as_deref(), Moment::Now)?;
        let Some(wanted) = &subscription.changes else {
            let messages = subscription.render.render(gateway, &view, &[]).await?;
            return Ok(Arc::new(Batch {
                result: messages.first().map(|result| blake3::hash(result)),
                messages: gateway.spool.keep_all(messages).await?,
                cursor: view.cursor(view.position()),
                kinds: view.kinds_read(),
            }));
        };
        let paging = Paging { after: Some(cursor.write()), ..Paging::first(BATCH) };
        let page = view.changes_without_gaps(wanted, &paging).await?;
        let position = match page.changes.last() {
            Some(last) if page.has_next => last.position,
            _ => view.position(),
        };
        let mut messages = Vec::new();
        if !page.changes.is_empty() {
            messages = subscription.render.render(gateway, &view, &page.changes).await?;
        }
        Ok(Arc::new(Batch {
            result: None,
            messages: gateway.spool.keep_all(messages).await?,
            cursor: view.cursor(position),
            kinds: wanted.kinds.iter().copied().collect(),
        }))
    }

    fn take(&mut self, batch: &Batch) {
        self.cursor = batch.cursor;
        self.kinds.clone_from(&batch.kinds);
        let is_repeated = batch.result.is_some() && batch.result == self.last;
        if !is_repeated {
            self.last = batch.result;
            self.waiting.extend_from_slice(&batch.messages);
        }
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        METRICS.streams.dec();
    }
}
