//! One state of the database for one request, with its viewer, its budget and the record of what it has read.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::{FutureExt, TryStreamExt};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection};

use super::coverage::Footprint;
use super::rights::{KnownRights, UsedRights};
use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Code, Result};
use crate::metrics::METRICS;
use crate::query::cursor::ChangeCursor;
use crate::query::{Budget, Limits, Viewer};
use crate::store::cutoffs::Cutoffs;
use crate::store::pool::Transaction;
use crate::store::present::State;
use crate::store::registry::{Endpoint, Head, Registry, Snapshot};
use crate::store::sql::Statement;
use crate::time::Time;

/// Its clones and its views share one snapshot and one state in memory, until the last of them is dropped.
#[derive(Clone)]
pub struct Reader(Arc<Shared>);

struct Shared {
    endpoint: Arc<Endpoint>,
    connection: Mutex<Connection>,
    /// It equals the snapshot.
    present: Mutex<Option<Arc<State>>>,
    head: Head,
    opened_at: Time,
    registry: Arc<Registry>,
    viewer: Viewer,
    budget: Budget,
    rights: KnownRights,
    footprint: Mutex<Footprint>,
}

pub(super) enum Connection {
    /// So far, memory has answered.
    NotYet,
    Open(Transaction),
    /// While a statement runs, and for good once one has failed or been abandoned.
    Gone,
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Connection::Open(transaction) = std::mem::replace(&mut *lock(&self.connection), Connection::Gone) {
            transaction.release();
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reader {
    pub(super) fn new(
        endpoint: &Arc<Endpoint>,
        viewer: &Viewer,
        budget: Budget,
        (head, registry): (Head, Arc<Registry>),
        present: Option<Arc<State>>,
        connection: Connection,
    ) -> Self {
        Self(Arc::new(Shared {
            endpoint: endpoint.clone(),
            connection: Mutex::new(connection),
            present: Mutex::new(present),
            head,
            opened_at: Time::now(),
            registry,
            viewer: viewer.clone(),
            budget,
            rights: KnownRights::default(),
            footprint: Mutex::default(),
        }))
    }

    pub(super) fn present(&self) -> Option<Arc<State>> {
        lock(&self.0.present).clone()
    }

    pub(super) fn opened_at(&self) -> Time {
        self.0.opened_at
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.0.registry
    }

    pub fn catalog(&self) -> &Arc<Catalog> {
        &self.0.registry.catalog
    }

    pub fn budget(&self) -> &Budget {
        &self.0.budget
    }

    pub fn limits(&self) -> &Limits {
        &self.0.budget.limits
    }

    pub fn cutoffs(&self) -> &Cutoffs {
        &self.0.registry.cutoffs
    }

    pub fn used_rights(&self) -> UsedRights {
        self.0.rights.used(self.catalog())
    }

    pub(super) fn head(&self) -> &Head {
        &self.0.head
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    pub fn viewer(&self) -> &Viewer {
        &self.0.viewer
    }

    pub(super) fn rights(&self) -> &KnownRights {
        &self.0.rights
    }

    pub(super) fn footprint(&self) -> MutexGuard<'_, Footprint> {
        lock(&self.0.footprint)
    }

    /// Fails unless some kinds have their history at a time. With no kinds, it fails if none has.
    pub(super) fn check_retained(&self, time: Time, kinds: impl IntoIterator<Item = KindId>) -> Result<()> {
        let expired = |whose: String, cutoff| {
            let message = format!("{time} is before the cut-off: {whose} has been pruned up to {cutoff}");
            Err(ApiError::new(Code::HistoryExpired, message))
        };
        let latest = kinds.into_iter().filter_map(|kind| Some((self.cutoffs().of(kind)?, kind))).max();
        match (latest, self.cutoffs().of_all) {
            (_, Some(cutoff)) if time < cutoff => expired("history".into(), cutoff),
            (Some((cutoff, kind)), _) if time < cutoff => {
                expired(format!("the history of {}", self.catalog().kind(kind).name()), cutoff)
            }
            _ => Ok(()),
        }
    }

    /// The position of the last change that this reader sees.
    pub fn position(&self) -> i64 {
        self.head().position
    }

    pub fn cursor(&self, position: i64) -> ChangeCursor {
        let pruned = self.cutoffs().pruning_past(position);
        ChangeCursor { database: self.registry().database, position, pruned, era: self.registry().eras.of(position) }
    }

    /// Where to subscribe from to miss nothing that this reader does not see.
    pub fn change_cursor(&self) -> String {
        self.cursor(self.head().position).write()
    }

    /// The position that a caller's cursor stands for, if that is still in the log, with all changes of some kinds
    /// that came after it.
    pub fn position_of(&self, cursor: &str, kinds: &[KindId]) -> Result<i64> {
        let cursor = ChangeCursor::read(cursor)?;
        let is_ahead = cursor.position > self.head().position;
        if is_ahead && matches!(*lock(&self.0.connection), Connection::NotYet) {
            // Another gateway may have heard of a commit before this one.
            self.budget().room().ask_for_snapshot();
        }
        let is_pruned = |kind: &KindId| self.cutoffs().has_pruned_past(*kind, cursor.position, cursor.pruned);
        if cursor.database != self.registry().database {
            Err(ApiError::bad_request(
                "the cursor is from another database; list again, and go on from the new `changeCursor`",
            ))
        } else if is_ahead && self.registry().is_standby {
            Err(ApiError::bad_request("the cursor is ahead of this replica of the database; try again, or list again"))
        } else if is_ahead || cursor.era != self.registry().eras.of(cursor.position) {
            Err(ApiError::new(
                Code::HistoryExpired,
                "the cursor is from changes that the database has lost in a failover or a restore; list again",
            ))
        } else if kinds.iter().any(is_pruned) {
            let cutoff = self.cutoffs().latest(kinds.iter().copied().filter(is_pruned)).unwrap_or(Time::EARLIEST);
            Err(ApiError::new(
                Code::HistoryExpired,
                format!("the cursor is from before the cut-off at {cutoff}; list again"),
            ))
        } else {
            Ok(cursor.position)
        }
    }

    /// Runs some work on the snapshot's connection. Work that fails, or is dropped, takes the snapshot with it.
    pub(super) async fn on_connection<T>(&self, work: impl AsyncFnOnce(&mut PgConnection) -> Result<T>) -> Result<T> {
        let mut transaction = self.take_transaction().await?;
        let done = work(&mut transaction).await?;
        *lock(&self.0.connection) = Connection::Open(transaction);
        Ok(done)
    }

    /// Takes its snapshot now, for work that cannot be done again later.
    pub async fn pin(&self) -> Result<()> {
        self.on_connection(async |_| Ok(())).await
    }

    async fn take_transaction(&self) -> Result<Transaction> {
        let connection = std::mem::replace(&mut *lock(&self.0.connection), Connection::Gone);
        match connection {
            Connection::Open(transaction) => Ok(transaction),
            Connection::Gone => {
                Err(ApiError::unavailable("an earlier part of the request failed, so this one was not run"))
            }
            Connection::NotYet => {
                let snapshot = self.new_snapshot().await?;
                if snapshot.head == self.0.head {
                    return Ok(snapshot.transaction);
                }
                snapshot.transaction.release();
                self.budget().room().ask_for_snapshot();
                Err(ApiError::unavailable("the database has changed during the request; try again"))
            }
        }
    }

    async fn new_snapshot(&self) -> Result<Snapshot> {
        let endpoint = self.endpoint();
        endpoint.unless_down(endpoint.snapshot(&endpoint.pool, self.limits().query_time(), false).boxed()).await
    }

    /// Takes a later snapshot if this one is lost.
    pub(super) async fn recover(&self) -> Result<()> {
        if matches!(*lock(&self.0.connection), Connection::Gone) {
            let snapshot = self.new_snapshot().await?;
            *lock(&self.0.present) = None;
            *lock(&self.0.connection) = Connection::Open(snapshot.transaction);
        }
        Ok(())
    }

    pub(super) async fn fetch<T: for<'r> FromRow<'r, PgRow> + Send>(&self, statement: Statement) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(statement, |row| {
            rows.push(T::from_row(&row)?);
            Ok(())
        })
        .await?;
        Ok(rows)
    }

    /// Hands over a statement's rows as they arrive.
    pub(super) async fn each(
        &self,
        statement: Statement,
        mut take: impl FnMut(PgRow) -> Result<()> + Send,
    ) -> Result<()> {
        self.run(statement, &mut take).boxed().await
    }

    /// Not generic, so that it is compiled once.
    async fn run(&self, statement: Statement, take: &mut (dyn FnMut(PgRow) -> Result<()> + Send)) -> Result<()> {
        let mut transaction = self.take_transaction().await?;
        METRICS.statements.inc();
        tracing::debug!(target: "fleetgraph::sql", text = statement.text, "statement");
        let read = async {
            let mut rows = statement.query().fetch(&mut *transaction);
            while let Some(row) = rows.try_next().await? {
                take(row)?;
            }
            Ok(())
        };
        self.endpoint().unless_down(read).await?;
        *lock(&self.0.connection) = Connection::Open(transaction);
        Ok(())
    }
}
