//! The leases that give each source to one replica at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use sqlx::PgConnection;
use uuid::Uuid;

use super::dating::Dating;
use super::generation::announce;
use super::pool::Pool;
use super::write_error::{WriteError, WriteResult};
use super::write_faults::{Purpose, WriteFaults};
use super::{Endpoint, Source, SourceId};
use crate::time::{Time, clock};

/// A lease that is not renewed for this long is free for another replica to take.
const TERM: &str = "interval '10 s'";
/// Any lease that is free for this long is taken, also by a replica that has more than its share.
const GRACE: &str = "interval '3 s'";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// The right to write a source's rows. Every write checks the epoch, so a stale lease is harmless.
#[derive(Clone, Debug)]
pub struct Lease {
    pub source: Source,
    /// A failover can take an epoch back, and another replica then gets the same one.
    holder: Replica,
    epoch: i64,
    /// The source's count of commits, as the database has last confirmed it.
    commits: Arc<AtomicI64>,
}

impl Lease {
    /// Extends a lease under a row lock that lasts until the commit.
    ///
    /// It fails with `Deposed` once the lease has passed to another replica, and also if the database lacks a commit
    /// that it has confirmed, as after a failover: the mirror must then start over from the stored checkpoints.
    pub(super) async fn hold(&self, connection: &mut PgConnection, primary: &Endpoint) -> WriteResult<Held> {
        let hold = format!(
            "WITH locked AS MATERIALIZED (
                 SELECT id, sealed_at FROM source WHERE id = $1 AND epoch = $2 AND holder = $3 FOR NO KEY UPDATE
             ), timed AS MATERIALIZED (SELECT *, clock_timestamp() AS clock FROM locked)
             UPDATE source s SET lease_until = clock + {TERM}, sealed_at = greatest(timed.sealed_at, clock)
             FROM timed WHERE s.id = $1 RETURNING last_seq, commits, timed.sealed_at, clock"
        );
        let (confirmed, asked) = (self.commits.load(Ordering::SeqCst), Instant::now());
        let hold = sqlx::query_as(sqlx::AssertSqlSafe(hold)).bind(self.source.id).bind(self.epoch);
        let held: Option<Held> = hold.bind(self.holder.0).fetch_optional(&mut *connection).await?;
        let held = held.ok_or_else(|| WriteError::Deposed("another replica has taken over".into()))?;
        if held.commits < confirmed {
            tracing::warn!(
                source = self.source.name,
                "the database has lost its last commits, as in a failover or restore; going back to what it has"
            );
            return Err(WriteError::Deposed("the database has lost commits".into()));
        }
        clock::follow(held.clock, asked);
        let mut dating = Dating { connection, source: &self.source, registry: &primary.registry() };
        Ok(Held { clock: dating.next(held.sealed_at, held.clock).await?, ..held })
    }

    pub(super) fn note_commit(&self, commits: i64) {
        self.commits.fetch_max(commits, Ordering::SeqCst);
    }
}

pub enum Renewal {
    /// With how many more sources this replica has than another that could take this one.
    Held {
        surplus: i64,
    },
    Ended(String),
}

/// A source whose row is locked under its lease.
#[derive(sqlx::FromRow)]
pub(super) struct Held {
    pub last_seq: i64,
    commits: i64,
    sealed_at: Option<Time>,
    /// The time to date its next revision by.
    pub clock: Time,
}

#[derive(sqlx::FromRow)]
struct Taken {
    epoch: i64,
    name: String,
    commits: i64,
}

/// This process, as the other replicas know it.
#[derive(Clone, Copy, Debug)]
pub struct Replica(Uuid);

impl Replica {
    pub fn new() -> Self {
        Self(Uuid::new_v4())
    }
}

pub struct Leases {
    /// Leases are renewed on connections of their own, so that a busy mirror keeps its sources.
    pub(super) pool: Pool,
    pub(super) primary: Arc<Endpoint>,
    pub(super) write_faults: Arc<WriteFaults>,
}

impl Leases {
    /// Tells the other replicas which sources this one can mirror.
    pub async fn heartbeat(&self, replica: Replica, sources: &[SourceId]) -> WriteResult<()> {
        let mut transaction = self.pool.write().await?;
        let beat = "
            WITH gone AS (DELETE FROM replica WHERE seen_at NOT BETWEEN now() - interval '1 hour' AND now() + interval '1 hour' AND id <> $1)
            INSERT INTO replica VALUES ($1, $2, now()) ON CONFLICT (id) DO UPDATE SET sources = $2, seen_at = now()";
        sqlx::query(beat).bind(replica.0).bind(sources).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Takes a source's lease if it is free, and no replica with fewer sources is there to take it.
    /// It fails with `SourceMissing` if the database has lost the source.
    pub async fn acquire(&self, replica: Replica, source: &Source) -> WriteResult<Option<Lease>> {
        let taken = self.take_lease(replica, source).await;
        match &taken {
            Ok(_) => self.write_faults.forget(source.id),
            Err(error) => self.note_write_fault(source, error),
        }
        taken
    }

    async fn take_lease(&self, replica: Replica, source: &Source) -> WriteResult<Option<Lease>> {
        let mut transaction = self.pool.write_with(&lock_settings()).await?;
        let take = format!(
            "UPDATE source SET epoch = epoch + 1, holder = $1, lease_until = now() + {TERM}
             WHERE id = $2 AND NOT imported AND (holder = $1 OR NOT is_held(lease_until) AND (NOT is_held(lease_until + {GRACE}) OR {} <= 0))
             RETURNING epoch, name, commits",
            surplus()
        );
        let taken = sqlx::query_as(sqlx::AssertSqlSafe(take))
            .bind(replica.0)
            .bind(source.id)
            .fetch_optional(&mut *transaction)
            .await?;
        if taken.is_some() {
            // Nothing is known to be live until this replica's own watches say so.
            let doubt = "
                UPDATE sync SET state = CASE WHEN state = 'SYNCING' THEN state ELSE 'STALE' END, error = NULL
                WHERE source_id = $1 AND state <> 'NOT_INSTALLED'";
            sqlx::query(doubt).bind(source.id).execute(&mut *transaction).await?;
            announce(&mut transaction).await?;
        }
        let exists = sqlx::query_scalar("SELECT EXISTS (SELECT FROM source WHERE id = $1)").bind(source.id);
        let exists: bool = exists.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        if !exists {
            return Err(WriteError::SourceMissing(source.name.clone()));
        }
        Ok(taken.map(|Taken { epoch, name, commits }| Lease {
            source: Source { id: source.id, name },
            holder: replica,
            epoch,
            commits: Arc::new(AtomicI64::new(commits)),
        }))
    }

    pub async fn renew(&self, lease: &Lease) -> WriteResult<Renewal> {
        match self.extend(lease).await {
            Ok(surplus) => {
                self.write_faults.succeeded(lease.source.id, Purpose::Lease);
                Ok(Renewal::Held { surplus })
            }
            Err(WriteError::Deposed(reason)) => Ok(Renewal::Ended(reason)),
            Err(error) => {
                self.note_write_fault(&lease.source, &error);
                Err(error)
            }
        }
    }

    async fn extend(&self, lease: &Lease) -> WriteResult<i64> {
        let mut transaction = self.pool.write_with(&lock_settings()).await?;
        lease.hold(&mut transaction, &self.primary).await?;
        let surplus = sqlx::query_scalar(sqlx::AssertSqlSafe(format!("SELECT {}", surplus())));
        let surplus = surplus.bind(lease.holder.0).bind(lease.source.id).fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(surplus)
    }

    fn note_write_fault(&self, source: &Source, error: &WriteError) {
        // The endpoint's monitor already reports a database that is down.
        if self.primary.outage().is_none() {
            self.write_faults.failed(source, Purpose::Lease, error);
        }
    }

    /// Frees one source for a replica that has fewer.
    pub async fn release(&self, lease: &Lease) -> WriteResult<()> {
        let mut transaction = self.pool.write().await?;
        let free = "UPDATE source SET epoch = epoch + 1, holder = NULL, lease_until = now() WHERE id = $1 AND epoch = $2 AND holder = $3";
        sqlx::query(free)
            .bind(lease.source.id)
            .bind(lease.epoch)
            .bind(lease.holder.0)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }

    /// Frees all of a replica's sources as it shuts down, so that others take them at once.
    pub async fn resign(&self, replica: Replica) -> WriteResult<()> {
        let mut transaction = self.pool.write().await?;
        let free = "
            WITH gone AS (DELETE FROM replica WHERE id = $1)
            UPDATE source SET epoch = epoch + 1, holder = NULL, lease_until = now() WHERE holder = $1";
        sqlx::query(free).bind(replica.0).execute(&mut *transaction).await?;
        announce(&mut transaction).await?;
        Ok(transaction.commit().await?)
    }
}

fn lock_settings() -> String {
    format!(
        "SET LOCAL idle_in_transaction_session_timeout = '8s'; SET LOCAL lock_timeout = {}",
        LOCK_TIMEOUT.as_millis()
    )
}

/// How many more sources the replica `$1` holds than the least busy other one that can mirror the source `$2`.
fn surplus() -> String {
    let load =
        |replica| format!("(SELECT count(*) FROM source s WHERE s.holder = {replica} AND is_held(s.lease_until))");
    format!(
        "coalesce({} - (SELECT min({}) FROM replica r WHERE r.id <> $1 AND $2 = ANY (r.sources) AND r.seen_at BETWEEN now() - {GRACE} AND now() + {GRACE}), 0)",
        load("$1"),
        load("r.id")
    )
}
