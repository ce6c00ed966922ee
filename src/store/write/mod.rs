//! The one write path, for watches and imports. Revisions, current rows and the log commit together.

mod batch;
mod import;
mod mirror;

use std::sync::Arc;

use uuid::Uuid;

pub use import::Import;
pub use mirror::{Checkpoint, Progress, Timing, Update};

use super::columns::{Columns, column};
use super::pool::Transaction;
use super::problems::Evaluator;
use super::registry::CHANNEL;
use super::scrub::REDACTION_VERSION;
use super::{Registry, SOURCE_SHIFT, Source, eras};
use crate::catalog::{Index, Kind, KindId};
use crate::error::{ApiError, Result};
use crate::json;
use crate::time::Time;

/// An object that is ready to be stored: normalised, redacted and indexed.
#[derive(Clone, Debug)]
pub struct Record {
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub created_at: Option<Time>,
    pub labels: Option<String>,
    pub body: String,
    /// Of `body`.
    pub hash: Uuid,
    /// Of the object without its noise. A new one makes a revision. It is stored in the column `digest`.
    pub hash_without_noise: Uuid,
    pub index: Index,
}

impl Record {
    /// Brings the index up to a newer catalog.
    pub fn reindex(&mut self, kind: &Kind) {
        self.index = kind.index(&json::parse(&self.body).unwrap_or_default());
    }
}

#[derive(Clone, Debug)]
pub enum Event {
    /// The object is so now. `after_gap` says that a list found it, and no watch saw it become so.
    Present { record: Record, after_gap: bool },
    /// The object was deleted, in this last state.
    Deleted(Record),
    /// Whatever had this name is gone.
    Missing { namespace: String, name: String, after_gap: bool },
}

impl Event {
    pub fn address(&self) -> (&str, &str) {
        match self {
            Self::Present { record, .. } | Self::Deleted(record) => (&record.namespace, &record.name),
            Self::Missing { namespace, name, .. } => (namespace, name),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: u64,
    pub modified: u64,
    pub deleted: u64,
    /// Objects that were as stored, or differed by noise only.
    pub unchanged: u64,
}

impl Tally {
    pub fn revisions(self) -> u64 {
        self.added + self.modified + self.deleted
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.modified += other.modified;
        self.deleted += other.deleted;
        self.unchanged += other.unchanged;
    }
}

/// A transaction that holds its source's row lock.
struct Writer {
    transaction: Transaction,
    source: Source,
    /// Its rules are those that problems are worked out by.
    registry: Arc<Registry>,
    last_seq: i64,
    /// The last revision whose problems are stored.
    problems_seq: i64,
    /// The time of the last revision. Each new one is `tick` later.
    clock: Time,
    tick: i64,
    index_version: i32,
    runs: Vec<Run>,
    /// Whether readers must reload their registry.
    announces: bool,
}

/// Revisions of one kind with consecutive ids: one row of the log.
struct Run {
    kind: KindId,
    ids: (i64, i64),
    times: (Time, Time),
}

#[derive(sqlx::FromRow)]
struct Sealed {
    commits: i64,
    is_same_era: bool,
}

#[derive(sqlx::FromRow)]
struct LockedHead {
    index_version: i32,
    cutoff: Option<Time>,
}

impl Writer {
    fn next_revision(&mut self) -> (i64, Time) {
        self.last_seq += 1;
        self.clock.0 += self.tick;
        ((i64::from(self.source.id) << SOURCE_SHIFT) + self.last_seq, self.clock)
    }

    /// The namespaces and names of a kind's current objects after `after`, some thousands at a time.
    async fn addresses(&mut self, kind: &Kind, after: &(String, String)) -> Result<Vec<(String, String)>> {
        let page = "
            SELECT namespace, name FROM live WHERE kind = $1 AND source = $2 AND (namespace, name) > ($3, $4)
            ORDER BY namespace, name LIMIT 5000";
        let page = sqlx::query_as(page).bind(kind.id).bind(&self.source.name).bind(&after.0).bind(&after.1);
        Ok(page.fetch_all(&mut *self.transaction).await?)
    }

    async fn update_problems(&mut self) -> Result<()> {
        if self.problems_seq < self.last_seq {
            let Registry { catalog, rulebook, .. } = &*self.registry;
            let mut evaluator =
                Evaluator { connection: &mut self.transaction, source: &self.source, catalog, rulebook };
            evaluator.catch_up(self.problems_seq, self.last_seq).await?;
            self.problems_seq = self.last_seq;
        }
        Ok(())
    }

    /// Logs the revisions and commits. `head` is locked last, so positions are in commit order.
    /// Returns the source's count of commits.
    async fn commit(mut self) -> Result<i64> {
        self.update_problems().await?;
        // `redacted_seq` keeps up unless an older release has left revisions that are still to be scrubbed.
        let seal = format!(
"UPDATE source SET last_seq = $2, problems_seq = $2, sealed_at = $3, commits = commits + 1,
                redaction_version = CASE WHEN last_seq = 0 THEN $4 ELSE redaction_version END,
                redacted_seq = CASE WHEN last_seq = 0 OR (redaction_version, redacted_seq) = ($4, last_seq) THEN $2 ELSE redacted_seq END
            WHERE id = $1 RETURNING commits, {} AS is_same_era", eras::is_current());
        let seal = sqlx::query_as(sqlx::AssertSqlSafe(seal)).bind(self.source.id).bind(self.last_seq).bind(self.clock);
        let Sealed { commits, is_same_era } = seal.bind(REDACTION_VERSION).fetch_one(&mut *self.transaction).await?;
        if !is_same_era {
            eras::begin(&mut self.transaction).await?;
        }
        if !self.runs.is_empty() || self.announces {
            self.log().await?;
        }
        self.transaction.commit().await?;
        Ok(commits)
    }

    async fn log(&mut self) -> Result<()> {
        let log = "
            WITH moved AS (
                UPDATE head SET position = position + $1, generation = generation + $2::int RETURNING position, index_version, cutoff
            ), logged AS (
                INSERT INTO log
                SELECT moved.position - $1 + sum(last_id - first_id + 1) OVER (ORDER BY last_id), run.*
                FROM moved, unnest($3, $4, $5, $6, $7) AS run (first_id, last_id, earliest, latest, kind)
            )
            SELECT index_version, cutoff FROM moved, pg_notify($8, position::text)";
        let runs = &self.runs;
        let LockedHead { index_version, cutoff } = sqlx::query_as(log)
            .bind(runs.iter().map(|run| run.ids.1 - run.ids.0 + 1).sum::<i64>())
            .bind(self.announces)
            .bind(column(runs, |run| run.ids.0))
            .bind(column(runs, |run| run.ids.1))
            .bind(column(runs, |run| run.times.0))
            .bind(column(runs, |run| run.times.1))
            .bind(column(runs, |run| run.kind))
            .bind(CHANNEL)
            .fetch_one(&mut *self.transaction)
            .await?;
        if let Some(first) = runs.first() {
            // A backfill that has already passed these rows would leave them incomplete for good.
            if index_version != self.index_version || index_version != self.registry.catalog.index_version {
                return Err(ApiError::unavailable("the rules changed during the write; try again"));
            } else if cutoff.is_some_and(|cutoff| first.times.0 < cutoff) {
                return Err(ApiError::unavailable(
                    "history was pruned past these revisions during the write; try again",
                ));
            }
        }
        Ok(())
    }
}
