//! What a process knows of a database between queries: its catalog, its sources and how fresh they are.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};
use sqlx::types::Json;
use sqlx::{PgConnection, Row};
use tokio::sync::watch;
use uuid::Uuid;

use super::cutoffs::Cutoffs;
use super::eras::Eras;
use super::pool::{Pool, TIMEOUT, Transaction};
use super::present::{CatchUp, Present};
use super::write_faults::WriteFaults;
use super::{DocumentCache, SourceId, kinds};
use crate::catalog::{Catalog, Kind, KindId, Resource};
use crate::error::{ApiError, Result};
use crate::query::Rulebook;
use crate::time::{Time, clock};

/// Notifications only make a process look sooner than this.
const POLL: Duration = Duration::from_secs(1);
pub(super) const CHANNEL: &str = "fleetgraph";

/// How a kind's mirror stands to its source.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, async_graphql::Enum, schemars::JsonSchema,
)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SyncState {
    /// A full list is under way.
    Syncing,
    /// A watch is delivering changes.
    Live,
    /// The watch or the mirror is lost; what was stored is served.
    Stale,
    /// The source has no such resource.
    NotInstalled,
    /// The gateway may not read it.
    Forbidden,
    /// It comes from files.
    Imported,
}

impl SyncState {
    pub const ALL: [Self; 6] =
        [Self::Syncing, Self::Live, Self::Stale, Self::NotInstalled, Self::Forbidden, Self::Imported];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Syncing => "SYNCING",
            Self::Live => "LIVE",
            Self::Stale => "STALE",
            Self::NotInstalled => "NOT_INSTALLED",
            Self::Forbidden => "FORBIDDEN",
            Self::Imported => "IMPORTED",
        }
    }

    /// Whether the mirror may differ from the source.
    pub fn is_behind(self) -> bool {
        matches!(self, Self::Syncing | Self::Stale | Self::Forbidden)
    }
}

/// The table `head`, as one transaction sees it. All three only grow, unless commits are lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Head {
    pub position: i64,
    pub generation: i64,
    pub edition: Edition,
}

/// One state of the current rows and the problems.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edition {
    pub number: i64,
    pub stamp: Uuid,
}

/// One consistent, read-only view of the database, with the registry that belongs to it.
pub(super) struct Snapshot {
    pub transaction: Transaction,
    pub head: Head,
    pub registry: Arc<Registry>,
}

/// The newest head that a snapshot has had, and between which times that was taken.
#[derive(Clone, Copy)]
struct Sighting {
    head: Head,
    asked: Instant,
    answered: Instant,
}

#[derive(Debug, Default)]
pub struct Registry {
    pub generation: i64,
    /// Tells this database's cursors from another's.
    pub(super) database: u64,
    pub(super) eras: Eras,
    pub cutoffs: Cutoffs,
    /// Whether the server replays another's commits, and so may lack the latest.
    pub(super) is_standby: bool,
    /// Whether noise has made some current row's indexed values differ from its revision's.
    pub(super) has_indexed_noise: bool,
    write_faults: Arc<WriteFaults>,
    pub catalog: Arc<Catalog>,
    pub rulebook: Arc<Rulebook>,
    /// Whether new rules are still being applied to the stored problems.
    pub has_outdated_problems: bool,
    /// In the order of their names.
    pub sources: Vec<SourceStatus>,
}

#[derive(Debug)]
pub struct SourceStatus {
    pub id: SourceId,
    pub name: String,
    pub imported: bool,
    pub cluster_uid: Option<String>,
    pub kinds: Vec<KindStatus>,
}

#[derive(Debug)]
pub struct KindStatus {
    /// `PLURAL.GROUP`. The catalog lacks it until some source has had it.
    pub resource: String,
    pub state: SyncState,
    pub version: Option<String>,
    pub confirmed_at: Option<Time>,
    pub error: Option<String>,
    pub set_aside: i64,
    pub set_aside_since: Option<Time>,
    /// One of the objects that were set aside, with the reason.
    pub set_aside_example: Option<String>,
}

impl SourceStatus {
    /// Whether `PLURAL.GROUP` is mirrored or has been imported.
    pub fn has(&self, resource: &str) -> bool {
        self.kinds.iter().any(|status| status.resource == resource)
    }

    pub fn kind(&self, kind: &Kind) -> Option<&KindStatus> {
        let resource = kind.resource.name();
        self.kinds.iter().find(|status| status.resource == resource)
    }
}

#[derive(sqlx::FromRow)]
struct Facts {
    generation: i64,
    catalog_version: i64,
    database_id: Uuid,
    is_standby: bool,
    has_outdated_problems: bool,
    has_indexed_noise: bool,
}

impl Registry {
    pub(super) async fn load(connection: &mut PgConnection, known: &Self) -> Result<Self> {
        let head = "
            SELECT generation, catalog_version, database_id, pg_is_in_recovery() AS is_standby,
                   EXISTS (SELECT FROM problem_backlog WHERE outdated) AS has_outdated_problems,
                   (SELECT min(id) FROM live WHERE has_indexed_noise) IS NOT NULL AS has_indexed_noise
            FROM head";
        let Facts { generation, catalog_version, database_id, is_standby, has_outdated_problems, has_indexed_noise } =
            sqlx::query_as(head).fetch_one(&mut *connection).await?;
        let (database, eras) = (database_id.as_u64_pair().1, Eras::load(connection).await?);
        let unchanged =
            (catalog_version, database, eras.last()) == (known.catalog.version, known.database, known.eras.last());
        let catalog = if unchanged { known.catalog.clone() } else { Arc::new(kinds::load(connection).await?) };
        let rulebook = if unchanged { known.rulebook.clone() } else { Arc::new(Rulebook::of(&catalog)?) };
        let sources = load_sources(connection, &known.write_faults).await?;
        Ok(Self {
            generation,
            database,
            eras,
            cutoffs: Cutoffs::load(connection).await?,
            is_standby,
            has_indexed_noise,
            write_faults: known.write_faults.clone(),
            catalog,
            rulebook,
            has_outdated_problems,
            sources,
        })
    }

    /// The time from which a kind's problems can be known, as its rules may read other kinds.
    pub(super) fn cutoff_of_problems(&self, kind: KindId) -> Option<Time> {
        let read = self.rulebook.of_kind(kind).map(|problems| problems.kinds_read()).unwrap_or_default();
        self.cutoffs.latest(read.into_iter().chain([kind]))
    }

    pub fn source(&self, name: &str) -> Option<&SourceStatus> {
        self.sources.iter().find(|source| source.name == name)
    }
}

#[derive(sqlx::FromRow)]
struct StatusRow {
    id: SourceId,
    name: String,
    imported: bool,
    cluster_uid: Option<String>,
    /// None for a source that has no kinds yet.
    resource: Option<String>,
    state: Option<String>,
    version: Option<String>,
    confirmed_at: Option<Time>,
    error: Option<String>,
    set_aside: i64,
    set_aside_since: Option<Time>,
    set_aside_example: Option<String>,
}

async fn load_sources(connection: &mut PgConnection, write_faults: &WriteFaults) -> Result<Vec<SourceStatus>> {
    let statuses = "
        SELECT s.id, s.name, s.imported, s.cluster_uid, y.resource, y.confirmed_at, y.set_aside_since, a.*,
               state_now(y.state, y.confirmed_at, s.lease_until) AS state, y.served ->> 'version' AS version,
               coalesce(y.error, CASE WHEN NOT s.imported AND NOT is_held(s.lease_until) THEN 'no gateway is mirroring this source' END) AS error
        FROM source s LEFT JOIN sync y ON y.source_id = s.id,
             LATERAL (SELECT count(*) AS set_aside, min(key || ': ' || value) AS set_aside_example FROM jsonb_each_text(y.set_aside)) a
        ORDER BY s.name, y.resource";
    let mut sources: Vec<SourceStatus> = Vec::new();
    for row in sqlx::query_as::<_, StatusRow>(statuses).fetch_all(connection).await? {
        let StatusRow { id, name, imported, cluster_uid, version, confirmed_at, mut error, .. } = row;
        if sources.last().is_none_or(|last| last.id != id) {
            sources.push(SourceStatus { id, name, imported, cluster_uid, kinds: Vec::new() });
        }
        let (Some(source), Some(resource)) = (sources.last_mut(), row.resource) else { continue };
        let stored = SyncState::ALL.into_iter().find(|known| Some(known.as_str()) == row.state.as_deref());
        let mut state = stored.unwrap_or(SyncState::Stale);
        // The database cannot record that it takes no writes.
        if let Some(fault) = write_faults.error(id, &resource) {
            (state, error) = (SyncState::Stale, Some(fault));
        }
        let StatusRow { set_aside, set_aside_since, set_aside_example, .. } = row;
        source.kinds.push(KindStatus {
            resource,
            state,
            version,
            confirmed_at,
            error,
            set_aside,
            set_aside_since,
            set_aside_example,
        });
    }
    Ok(sources)
}

/// The resources as one source presents them, with its own printer columns.
pub(super) async fn served(connection: &mut PgConnection, source: SourceId) -> Result<Vec<Resource>> {
    let served =
        sqlx::query_scalar("SELECT served FROM sync WHERE source_id = $1 AND served IS NOT NULL ORDER BY resource");
    let served: Vec<Json<Resource>> = served.bind(source).fetch_all(connection).await?;
    Ok(served.into_iter().map(|resource| resource.0).collect())
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Its clock is the gateway's too.
    Primary,
    Replica,
}

/// One PostgreSQL server that answers queries.
pub struct Endpoint {
    role: Role,
    pub(super) pool: Pool,
    pub(super) cache: Arc<DocumentCache>,
    /// Apart from the pool, so that a busy gateway is not taken for a lost database.
    monitor: Pool,
    options: PgConnectOptions,
    registry: watch::Sender<Arc<Registry>>,
    pub(super) position: watch::Sender<i64>,
    latest: Mutex<Option<Sighting>>,
    /// Held by the request that asks for the head on behalf of those that come with it.
    pub(super) asking: tokio::sync::Mutex<()>,
    pub present: Arc<Present>,
    pub(super) catch_up: CatchUp,
    pub(super) outage: watch::Sender<Option<ApiError>>,
    pub(super) usage: tokio::sync::Mutex<Option<Arc<super::usage::Usage>>>,
}

impl Endpoint {
    pub(super) fn new(
        role: Role,
        options: &PgConnectOptions,
        connections: usize,
        cache: Arc<DocumentCache>,
        (present, catch_up): (Arc<Present>, CatchUp),
        write_faults: Arc<WriteFaults>,
    ) -> Self {
        Self {
            role,
            pool: Pool::new(options, connections),
            cache,
            monitor: Pool::new(options, 1),
            options: options.clone(),
            registry: watch::Sender::new(Arc::new(Registry { write_faults, ..Registry::default() })),
            position: watch::Sender::default(),
            latest: Mutex::default(),
            asking: Default::default(),
            present,
            catch_up,
            outage: watch::Sender::default(),
            usage: Default::default(),
        }
    }

    pub fn registry(&self) -> Arc<Registry> {
        self.registry.borrow().clone()
    }

    pub fn cache(&self) -> &DocumentCache {
        &self.cache
    }

    /// Follows the log's head.
    pub fn positions(&self) -> watch::Receiver<i64> {
        self.position.subscribe()
    }

    /// Notes that the log has reached a position.
    pub(super) fn advance(&self, reached: i64) {
        self.position.send_if_modified(|position| {
            let has_moved = reached > *position;
            *position = reached.max(*position);
            has_moved
        });
    }

    /// Why queries cannot be answered now, if they cannot.
    pub fn outage(&self) -> Option<ApiError> {
        self.outage.borrow().clone()
    }

    /// Gives up on a statement when the monitor finds the database gone. A stalled connection gives no error itself.
    pub(super) async fn unless_down<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut outages = self.outage.subscribe();
        let down = async {
            loop {
                if outages.changed().await.is_err() {
                    std::future::pending::<()>().await;
                } else if let Some(problem) = outages.borrow().clone() {
                    return problem;
                }
            }
        };
        tokio::select! {
            biased;
            result = work => result,
            error = down => Err(error),
        }
    }

    pub(super) fn latest_head(&self) -> Head {
        self.latest.lock().unwrap_or_else(PoisonError::into_inner).map(|latest| latest.head).unwrap_or_default()
    }

    /// The newest head, if the database has given that since a time.
    pub(super) fn head_seen_since(&self, since: Instant) -> Option<Head> {
        let latest = *self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        latest.filter(|latest| latest.asked >= since).map(|latest| latest.head)
    }

    fn note_head(&self, head: Head, asked: Instant) {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        // Of two snapshots at once, either may be the later. One that began afterwards is, whatever it shows.
        if latest.is_none_or(|latest| (head, asked) > (latest.head, latest.asked) || asked > latest.answered) {
            *latest = Some(Sighting { head, asked, answered: Instant::now() });
        }
    }

    pub(super) async fn snapshot(&self, pool: &Pool, timeout: Duration, reload: bool) -> Result<Snapshot> {
        // One round trip. The connection check is what ends a statement whose client has gone. The planner expects
        // tens of thousands of groups from two keys, and would sort every row unless a hash table of those fits.
        let opening = format!(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL search_path = fleetgraph; SET LOCAL jit = off; \
             SET LOCAL client_connection_check_interval = 500; SET LOCAL statement_timeout = {}; \
             SET LOCAL hash_mem_multiplier = 8; \
             SELECT position, generation, edition, edition_stamp, era, \
                    (extract(epoch FROM clock_timestamp()) * 1000000)::bigint AS now FROM head",
            timeout.as_millis().min(i32::MAX as u128)
        );
        let asked = Instant::now();
        let (mut transaction, rows) = pool.begin(&opening).await?;
        let row = rows.first().ok_or_else(|| ApiError::internal("the table `head` is empty"))?;
        if self.role == Role::Primary {
            clock::follow(Time(row.try_get("now")?), asked);
        }
        let edition = Edition { number: row.try_get("edition")?, stamp: row.try_get("edition_stamp")? };
        let head = Head { position: row.try_get("position")?, generation: row.try_get("generation")?, edition };
        let mut registry = self.registry();
        // After a failover or a restore, the same generation may stand for another state.
        let reload = reload || registry.eras.last() != row.try_get::<i64, _>("era")?;
        if reload || registry.generation != head.generation {
            let known =
                std::mem::replace(&mut registry, Arc::new(Registry::load(&mut transaction, &self.registry()).await?));
            // Only a lost race makes a snapshot older than what is known, or else a restored backup.
            self.registry.send_if_modified(|current| {
                let newer = current.generation <= registry.generation || (reload && Arc::ptr_eq(current, &known));
                if newer {
                    *current = registry.clone();
                }
                newer
            });
        }
        self.note_head(head, asked);
        Ok(Snapshot { transaction, head, registry })
    }

    /// Catches up with the database, if it has changed.
    pub async fn refresh(&self) -> Result<Arc<Registry>> {
        self.look(&self.pool, false).await
    }

    async fn look(&self, pool: &Pool, reload: bool) -> Result<Arc<Registry>> {
        let known_before = *self.position.borrow();
        let Snapshot { transaction, head, registry } = self.snapshot(pool, TIMEOUT, reload).await?;
        transaction.commit().await?;
        // A commit that was announced during the look is only newer than the snapshot. One from before it is lost.
        if reload && head.position < known_before {
            self.position.send_replace(head.position);
        } else {
            self.advance(head.position);
        }
        Ok(registry)
    }

    /// Keeps the registry, the head and the outage current. It never ends.
    pub async fn monitor(&self) {
        loop {
            tokio::time::sleep(POLL).await;
            let looked = tokio::time::timeout(TIMEOUT * 2, self.look(&self.monitor, true)).await;
            let outage = looked.unwrap_or_else(|_| Err(ApiError::unavailable("the database does not answer"))).err();
            match (&outage, self.outage()) {
                (Some(error), None) => tracing::warn!("{error}"),
                (None, Some(_)) => tracing::info!("the database is back"),
                _ => {}
            }
            if outage != self.outage() {
                self.outage.send_replace(outage);
            }
        }
    }

    /// Moves the head as soon as a commit is announced, which only a primary does. It never ends.
    pub async fn follow_commits(&self) {
        loop {
            if let Err(error) = self.listen().await {
                tracing::debug!(%error, "cannot listen for changes; polling for them");
                tokio::time::sleep(POLL).await;
            }
        }
    }

    async fn listen(&self) -> sqlx::Result<()> {
        let pool =
            PgPoolOptions::new().max_connections(1).acquire_timeout(TIMEOUT).connect_lazy_with(self.options.clone());
        let mut listener = PgListener::connect_with(&pool).await?;
        listener.listen(CHANNEL).await?;
        // A connection that has silently died looks like a quiet one, so a quiet one is replaced now and then.
        while let Ok(notification) = tokio::time::timeout(Duration::from_secs(60), listener.recv()).await {
            if let Ok(announced) = notification?.payload().parse::<i64>() {
                self.advance(announced);
            }
        }
        Ok(())
    }
}
