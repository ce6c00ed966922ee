//! Connections and transactions.
//!
//! A transaction that is dropped unfinished closes its connection. The server then cancels the statement and rolls
//! back, which is what a caller who has gone away needs. sqlx's own pool would wait for the statement instead, and
//! spends a round trip on each release.

use std::time::Duration;

use deadpool::managed::{self, Metrics, Object, PoolError, RecycleError, RecycleResult};
use sqlx::postgres::{PgConnectOptions, PgRow};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, PgConnection, Row};

use super::errors::unreachable_database;
use crate::error::{ApiError, Result};

/// How long a healthy server may take to accept a connection or to begin a transaction.
pub const TIMEOUT: Duration = Duration::from_secs(4);
/// Old connections are replaced, so that they follow a failover and give back cached plans' memory.
const LIFETIME: Duration = Duration::from_secs(1800);

/// The storage format that this release writes. The database refuses a write that names another.
pub const FORMAT: u32 = 2;

#[derive(Clone)]
pub struct Pool(managed::Pool<Connector>);

struct Connector(PgConnectOptions);

impl managed::Manager for Connector {
    type Type = PgConnection;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<PgConnection> {
        connect(&self.0).await
    }

    async fn recycle(&self, _: &mut PgConnection, metrics: &Metrics) -> RecycleResult<sqlx::Error> {
        if metrics.age() < LIFETIME { Ok(()) } else { Err(RecycleError::message("too old")) }
    }
}

/// sqlx numbers its prepared statements from 1 on each connection. Behind a pooler, clients share server connections,
/// so a name may stand for another client's statement. There, statements go unnamed, which is safe in a transaction.
pub async fn connect(options: &PgConnectOptions) -> sqlx::Result<PgConnection> {
    in_time(async {
        let mut connection = options.connect().await?;
        if !is_pooled(&mut connection).await? {
            return Ok(connection);
        }
        connection.close().await.ok();
        options.clone().statement_cache_capacity(0).connect().await
    })
    .await
}

/// A pooler logs in by itself, and passes on the name from a client's startup message with `SET`.
pub async fn is_pooled(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let question = "SELECT source <> 'client' AS is_pooled FROM pg_catalog.pg_settings WHERE name = 'application_name'";
    connection.fetch_one(sqlx::raw_sql(question)).await?.try_get("is_pooled")
}

async fn in_time<T>(work: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let late = || std::io::Error::new(std::io::ErrorKind::TimedOut, format!("no answer in {} s", TIMEOUT.as_secs()));
    tokio::time::timeout(TIMEOUT, work).await.unwrap_or_else(|_| Err(late().into()))
}

impl Pool {
    pub fn new(options: &PgConnectOptions, size: usize) -> Self {
        let builder = managed::Pool::builder(Connector(options.clone())).max_size(size.max(1));
        // The connection used last has the warmest plans.
        Self(builder.queue_mode(managed::QueueMode::Lifo).build().expect("a pool without timeouts needs no runtime"))
    }

    /// Runs `opening`, which starts with BEGIN, and returns the rows of any statement in it.
    pub async fn begin(&self, opening: &str) -> Result<(Transaction, Vec<PgRow>)> {
        loop {
            let connection = self.0.get().await.map_err(|error| match error {
                PoolError::Backend(error) => unreachable_database(&error),
                other => ApiError::internal(other),
            })?;
            let reused = Object::metrics(&connection).recycle_count > 0;
            let mut transaction = Transaction(Some(connection));
            match in_time(transaction.fetch_all(sqlx::raw_sql(AssertSqlSafe(opening)))).await {
                Ok(rows) => return Ok((transaction, rows)),
                // The server may have restarted while the connections lay idle.
                Err(_) if reused => _ = self.0.retain(|_, _| false),
                Err(error) => return Err(error.into()),
            }
        }
    }

    /// Begins a transaction that may write.
    pub async fn write(&self) -> Result<Transaction> {
        // A process that hangs while it holds a lock must not hold up the other replicas.
        self.write_with("SET LOCAL idle_in_transaction_session_timeout = '8s'").await
    }

    pub async fn write_with(&self, settings: &str) -> Result<Transaction> {
        // Writes look rows up by key. Without statistics, as in a first load, the planner would scan for them.
        let opening = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL search_path = fleetgraph; SET LOCAL jit = off; \
             SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; \
             SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL statement_timeout = 0; \
             SET LOCAL fleetgraph.format = {FORMAT}; {settings}"
        );
        Ok(self.begin(&opening).await?.0)
    }
}

pub struct Transaction(Option<Object<Connector>>);

impl Transaction {
    pub async fn commit(mut self) -> Result<()> {
        self.execute("COMMIT").await?;
        self.0 = None;
        Ok(())
    }

    /// Ends a transaction that wrote nothing and has no statement running, without making the caller wait.
    pub fn release(mut self) {
        tokio::spawn(async move {
            if in_time(self.execute("ROLLBACK")).await.is_ok() {
                drop(self.0.take());
            }
        });
    }
}

impl std::ops::Deref for Transaction {
    type Target = PgConnection;

    fn deref(&self) -> &PgConnection {
        self.0.as_ref().expect("only consuming methods take the connection")
    }
}

impl std::ops::DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut PgConnection {
        self.0.as_mut().expect("only consuming methods take the connection")
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        drop(self.0.take().map(Object::take));
    }
}
