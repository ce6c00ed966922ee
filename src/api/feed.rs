//! Streams from the log: change subscriptions and live queries, for every transport.
//!
//! One task reads each commit's narrow rows, and streams test their filters on those. A stream that lags, or whose filter
//! needs more, reads the log itself, and those that ask the same from the same place share one read.
//! A stream holds a position and a few batches, so a client that stops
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
use crate::store::{Change, ChangeMatcher, LoggedChange, Reader, View};

/// Changes that a stream reads at a time.
const BATCH: usize = 100;
const TICKS_KEPT: usize = 512;
/// In all ticks together.
const CHANGES_KEPT: usize = 5000;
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
    ticks: RwLock<VecDeque<Arc<Tick>>>,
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
    /// None if the log was not read, or had too much to keep.
    found: Option<Found>,
}

struct Found {
    /// Of the position `until`.
    era: i64,
    /// The registry's.
    generation: i64,
    changes: Vec<LoggedChange>,
}

impl Tick {
    fn changes(&self) -> &[LoggedChange] {
        self.found.as_ref().map_or(&[], |found| &found.changes)
    }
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
                let (generation, changes) =
                    (reader.registry().generation, reader.every_source().logged_since(after).await?);
                Ok(Tick { after, until, found: changes.map(|changes| Found { era, generation, changes }) })
            };
            let is_followed = self.head.receiver_count() > 0;
            let found = if is_followed && announced != after { gateway.in_time(look).await.ok() } else { None };
            let tick = match found {
                Some(tick) => tick,
                // A notification may arrive after a look has already seen past it.
                None if is_followed && announced < after => continue,
                None => Tick { after, until: announced, found: None },
            };
            let until = tick.until;
            if let Some(mut ticks) = self.ticks.write().ok().filter(|_| until != after) {
                // The log goes back only in a failover or a restore.
                ticks.truncate(if until > after { TICKS_KEPT } else { 0 });
                ticks.push_front(Arc::new(tick));
                let mut change_count = 0;
                ticks.retain(|tick| {
                    change_count += tick.changes().len();
                    change_count <= CHANGES_KEPT
                });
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

    /// The ticks that have every change after a cursor, newest first. All are of its era, and `suits` their generations.
    fn ticks_after(&self, cursor: ChangeCursor, suits: impl Fn(i64) -> bool) -> Option<Vec<Arc<Tick>>> {
        let (ticks, mut later) = (self.ticks.read().ok()?, Vec::new());
        for tick in ticks.iter().take_while(|tick| tick.until > cursor.position) {
            tick.found.as_ref().filter(|found| found.era == cursor.era && suits(found.generation))?;
            later.push(tick.clone());
            if tick.after <= cursor.position {
                return Some(later);
            }
        }
        None
    }
}

/// Oldest first.
fn changes_in(ticks: &[Arc<Tick>], after: i64) -> impl Iterator<Item = &LoggedChange> {
    ticks.iter().rev().flat_map(|tick| tick.changes()).filter(move |change| change.position > after)
}

struct Follower {
    gateway: Arc<Gateway>,
    caller: Caller,
    subscription: Subscription,
    head: watch::Receiver<i64>,
    cursor: ChangeCursor,
    kinds: BTreeSet<KindId>,
    /// None for a live query, and for a filter that needs SQL.
    matcher: Option<ChangeMatcher>,
    /// The registry's when the stream began. The rows of an earlier tick may lack a slot that the matcher reads.
    generation: i64,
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
        self.store.primary.quick_reader(viewer, Budget::new(&self.limits, room)).await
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
            let matcher = subscription.changes.as_ref().and_then(|changes| ChangeMatcher::new(changes, view.catalog()));
            Ok((view.cursor(position), matcher, view.registry().generation))
        });
        let (cursor, matcher, generation) = start.await?;
        METRICS.streams.inc();
        let mut follower = Follower {
            gateway: self.clone(),
            caller: caller.clone(),
            subscription,
            head,
            cursor,
            kinds: BTreeSet::new(),
            matcher,
            generation,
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
                if let Some(head) = self.head_if_unconcerned().filter(|_| !self.is_orphaned()) {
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

    /// How far the stream can move on without reading, if no change since its cursor concerns it.
    fn head_if_unconcerned(&self) -> Option<i64> {
        let ticks = self.gateway.feed.ticks_after(self.cursor, |generation| generation >= self.generation)?;
        let is_concerned = changes_in(&ticks, self.cursor.position).any(|change| self.is_concerned(change));
        if is_concerned { None } else { Some(ticks[0].until) }
    }

    fn is_concerned(&self, change: &LoggedChange) -> bool {
        let object = change.object();
        let wanted_namespace = self.subscription.changes.as_ref().and_then(|changes| changes.namespace.as_ref());
        self.kinds.contains(&object.kind)
            && self.subscription.source.as_ref().is_none_or(|wanted| *wanted == object.source)
            && wanted_namespace.is_none_or(|wanted| *wanted == object.namespace)
            && self.matcher.as_ref().is_none_or(|matcher| matcher.matches(change))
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
        let Self { gateway, subscription, .. } = self;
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
        let (changes, position) = self.next_changes(&view, wanted).await?;
        let mut messages = Vec::new();
        if !changes.is_empty() {
            messages = subscription.render.render(gateway, &view, &changes).await?;
        }
        Ok(Arc::new(Batch {
            result: None,
            messages: gateway.spool.keep_all(messages).await?,
            cursor: view.cursor(position),
            kinds: wanted.kinds.iter().copied().collect(),
        }))
    }

    /// A batch of the stream's changes, and the position up to which it has them all.
    async fn next_changes(&self, view: &View, wanted: &ChangeFilter) -> Result<(Vec<Change>, i64)> {
        let (cursor, generation) = (self.cursor.write(), view.registry().generation);
        if let Some(matcher) = &self.matcher
            && let Some(ticks) =
                self.gateway.feed.ticks_after(self.cursor, |own| own == generation && own >= self.generation)
            && ticks[0].until <= view.position()
            && let logged = Vec::from_iter(changes_in(&ticks, view.position_of(&cursor, &wanted.owed_kinds)?))
            && let Some(mut changes) = view.changes_among(&logged, wanted, matcher).await?
        {
            let position = if changes.len() > BATCH { changes[BATCH - 1].position } else { ticks[0].until };
            changes.truncate(BATCH);
            return Ok((changes, position));
        }
        let page = view.changes_without_gaps(wanted, &Paging { after: Some(cursor), ..Paging::first(BATCH) }).await?;
        let position = page.changes.last().filter(|_| page.has_next).map_or(view.position(), |last| last.position);
        Ok((page.changes, position))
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
