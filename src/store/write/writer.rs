//! The transaction of one write: it numbers and dates the revisions, and logs them as it commits.

use std::sync::Arc;

use crate::catalog::{Kind, KindId};
use crate::managers::Writes;
use crate::store::columns::column;
use crate::store::cutoffs::Cutoffs;
use crate::store::pool::Transaction;
use crate::store::problems::Evaluator;
use crate::store::registry::CHANNEL;
use crate::store::scrub::REDACTION_VERSION;
use crate::store::write_error::{WriteError, WriteResult};
use crate::store::{Registry, Source, eras};
use crate::time::Time;

/// A transaction that holds its source's row lock.
pub(super) struct Writer {
    pub transaction: Transaction,
    pub source: Source,
    /// Its rules are those that problems are worked out by.
    pub registry: Arc<Registry>,
    pub last_seq: i64,
    /// The last revision whose problems have been worked out.
    pub problems_seq: i64,
    /// The time of the last revision. Each new one is `tick` later.
    pub clock: Time,
    pub tick: i64,
    /// How many writes may lie between two events of an object, where there is no gap.
    pub writes: Writes,
    pub index_version: i32,
    pub runs: Vec<Run>,
    /// Whether readers must reload their registry.
    pub announces: bool,
}

/// Revisions of one kind with consecutive ids: one row of the log.
pub(super) struct Run {
    pub kind: KindId,
    pub ids: (i64, i64),
    pub times: (Time, Time),
}

#[derive(sqlx::FromRow)]
struct Sealed {
    commits: i64,
    is_same_era: bool,
}

#[derive(sqlx::FromRow)]
struct LockedHead {
    index_version: i32,
    /// As it was before this write.
    generation: i64,
}

impl Writer {
    pub fn next_revision(&mut self) -> (i64, Time) {
        self.last_seq += 1;
        self.clock.0 += self.tick;
        (self.source.revision_ids().start + self.last_seq, self.clock)
    }

    /// The namespaces and names of a kind's current objects after `after`, some thousands at a time.
    pub async fn addresses(&mut self, kind: &Kind, after: &(String, String)) -> WriteResult<Vec<(String, String)>> {
        let page = "
            SELECT namespace, name FROM live WHERE kind = $1 AND source = $2 AND (namespace, name) > ($3, $4)
            ORDER BY namespace, name LIMIT 5000";
        let page = sqlx::query_as(page).bind(kind.id).bind(&self.source.name).bind(&after.0).bind(&after.1);
        Ok(page.fetch_all(&mut *self.transaction).await?)
    }

    pub async fn update_problems(&mut self) -> WriteResult<()> {
        if self.problems_seq < self.last_seq {
            let Registry { catalog, rulebook, .. } = &*self.registry;
            let mut evaluator =
                Evaluator { connection: &mut self.transaction, source: &self.source, catalog, rulebook, cutoff: None };
            evaluator.catch_up(self.problems_seq, self.last_seq).await?;
            self.problems_seq = self.last_seq;
        }
        Ok(())
    }

    /// Logs the revisions and commits. `head` is locked last, so positions are in commit order.
    /// Returns the source's count of commits.
    pub async fn commit(mut self) -> WriteResult<i64> {
        self.update_problems().await?;
        let seal = format!(
            "UPDATE source SET last_seq = $2, sealed_at = $3, commits = commits + 1,
                 redaction_version = CASE WHEN last_seq = 0 THEN $4 ELSE redaction_version END
             WHERE id = $1 RETURNING commits, {} AS is_same_era",
            eras::is_current()
        );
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

    async fn log(&mut self) -> WriteResult<()> {
        let log = "
            WITH moved AS (
                UPDATE head SET position = position + $1, generation = generation + $2::int
                RETURNING position, index_version, generation - $2::int AS generation
            ), logged AS (
                INSERT INTO log
                SELECT moved.position - $1 + sum(last_id - first_id + 1) OVER (ORDER BY last_id), run.*
                FROM moved, unnest($3, $4, $5, $6, $7) AS run (first_id, last_id, earliest, latest, kind)
            )
            SELECT index_version, generation FROM moved, pg_notify($8, position::text)";
        let runs = &self.runs;
        let LockedHead { index_version, generation } = sqlx::query_as(log)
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
        if runs.is_empty() {
            return Ok(());
        }
        // A backfill that has already passed these rows would leave them incomplete for good.
        if index_version != self.index_version || index_version != self.registry.catalog.index_version {
            return Err(WriteError::Retry("the rules changed during the write; try again".into()));
        }
        let mut reloaded = None;
        if generation != self.registry.generation {
            reloaded = Some(Cutoffs::load(&mut self.transaction).await?);
        }
        let cutoffs = reloaded.as_ref().unwrap_or(&self.registry.cutoffs);
        if runs.iter().any(|run| cutoffs.of(run.kind).is_some_and(|cutoff| run.times.0 < cutoff)) {
            return Err(WriteError::Retry(
                "history was pruned past these revisions during the write; try again".into(),
            ));
        }
        Ok(())
    }
}
