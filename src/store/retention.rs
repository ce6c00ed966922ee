//! Moves the cut-off, and drops the history that no time from it on can show.

use std::time::{Duration, Instant};

use super::pool::Pool;
use crate::error::Result;
use crate::query::ChangeType;
use crate::time::clock::TOLERANCE;
use crate::time::{Period, Time};

/// Revisions looked at in one transaction.
const BATCH: i64 = 2000;
/// Clocks that have jumped ahead are believed once they have run evenly for this long.
const PROBATION: Duration = Duration::from_secs(3600);

/// Keeps history within a period, by a time that no single reading of a clock can move ahead.
///
/// That time is the earlier of the database's and this machine's. It gains on the last one that was believed only as
/// fast as time passes, until the clocks' probation is over. So after an outage, pruning is late for an hour.
pub struct Retention {
    period: Period,
    last: Option<Round>,
}

#[derive(Clone, Copy)]
struct Round {
    at: Instant,
    reading: Time,
    believed: Time,
    steady_since: Instant,
}

#[derive(sqlx::FromRow)]
struct Clocks {
    now: Time,
    believed_at: Option<Time>,
}

#[derive(sqlx::FromRow)]
struct PrunedBatch {
    /// None once there are no more revisions to look at.
    last_id: Option<i64>,
    dropped: i64,
}

impl Round {
    fn first(reading: Time, at: Instant, believed_before: Option<Time>) -> Self {
        let believed = believed_before.map_or(reading, |before| reading.min(before + TOLERANCE));
        Self { at, reading, believed, steady_since: at }
    }

    fn next(self, reading: Time, at: Instant) -> Self {
        let passed = at - self.at;
        let has_jumped = reading.distance(self.reading + passed) > TOLERANCE;
        let steady_since = if has_jumped { at } else { self.steady_since };
        let believed = if at - steady_since >= PROBATION { reading } else { self.believed + passed };
        Self { at, reading, believed, steady_since }
    }

    fn time(self) -> Time {
        self.believed.min(self.reading)
    }
}

impl Retention {
    pub fn new(period: Period) -> Self {
        Self { period, last: None }
    }

    /// Returns the cut-off now in force, and the number of revisions dropped.
    pub async fn prune(&mut self, pruner: &Pruner) -> Result<(Time, u64)> {
        let mut transaction = pruner.writes.write().await?;
        let clocks = sqlx::query_as("SELECT clock_timestamp() AS now, believed_at FROM head");
        let Clocks { now, believed_at } = clocks.fetch_one(&mut *transaction).await?;
        let (reading, at) = (now.min(Time::here()), Instant::now());
        let round = match self.last {
            Some(last) => last.next(reading, at),
            None => Round::first(reading, at, believed_at),
        };
        let believe = sqlx::query("UPDATE head SET believed_at = greatest(believed_at, $1)").bind(round.time());
        believe.execute(&mut *transaction).await?;
        transaction.commit().await?;
        self.last = Some(round);
        pruner.prune(self.period.times(-1, round.time()).unwrap_or(Time::EARLIEST)).await
    }
}

pub struct Pruner {
    pub(super) writes: Pool,
}

impl Pruner {
    /// Returns the cut-off now in force, which never moves back, and the number of revisions dropped.
    ///
    /// The cut-off commits first. Readers then ask for nothing before it, so they never see a half-pruned past.
    pub async fn prune(&self, before: Time) -> Result<(Time, u64)> {
        let cutoff = self.move_cutoff(before).await?;
        // A revision that ends at the cut-off stays, for the diff of the change that ended it.
        let drop = "
            WITH batch AS (
                SELECT id, valid_to < $2 OR change = $4 AND valid_from < $2 AS expired FROM revision WHERE id > $1 ORDER BY id LIMIT $3
            ), documents AS (
                DELETE FROM document WHERE id = ANY (ARRAY(SELECT id FROM batch WHERE expired))
            ), revisions AS (
                DELETE FROM revision WHERE id = ANY (ARRAY(SELECT id FROM batch WHERE expired)) RETURNING 1
            )
            SELECT (SELECT max(id) FROM batch) AS last_id, (SELECT count(*) FROM revisions) AS dropped";
        let (mut after, mut dropped) = (Some(0_i64), 0);
        while let Some(from) = after {
            let mut transaction = self.writes.write().await?;
            let statement = sqlx::query_as(drop).bind(from).bind(cutoff).bind(BATCH).bind(ChangeType::Deleted);
            let batch: PrunedBatch = statement.fetch_one(&mut *transaction).await?;
            after = batch.last_id;
            dropped += batch.dropped.unsigned_abs();
            transaction.commit().await?;
        }
        for statement in [
            "DELETE FROM log WHERE position = ANY (ARRAY(SELECT position FROM log WHERE latest < $1 ORDER BY position LIMIT $2))",
            "DELETE FROM problem WHERE id = ANY (ARRAY(SELECT id FROM problem WHERE valid_to < $1 LIMIT $2))",
            "DELETE FROM gap WHERE ctid = ANY (ARRAY(SELECT ctid FROM gap WHERE until < $1 LIMIT $2))",
        ] {
            loop {
                let mut transaction = self.writes.write().await?;
                let deleted =
                    sqlx::query(statement).bind(cutoff).bind(BATCH).execute(&mut *transaction).await?.rows_affected();
                transaction.commit().await?;
                if deleted == 0 {
                    break;
                }
            }
        }
        Ok((cutoff, dropped))
    }

    async fn move_cutoff(&self, before: Time) -> Result<Time> {
        let last_expired = "
            SELECT l.position - l.last_id + (SELECT max(id) FROM revision WHERE id BETWEEN l.first_id AND l.last_id AND valid_from < $1)
            FROM log l WHERE l.position > $2 AND l.earliest < $1 ORDER BY l.position DESC LIMIT 1";
        let mut transaction = self.writes.write().await?;
        // The long search runs before `head` is locked, and only what was logged meanwhile under the lock.
        let searched: i64 = sqlx::query_scalar("SELECT position FROM head").fetch_one(&mut *transaction).await?;
        let floor: Option<Option<i64>> =
            sqlx::query_scalar(last_expired).bind(before).bind(0_i64).fetch_optional(&mut *transaction).await?;
        let expires = "SELECT EXISTS (SELECT FROM log, head WHERE earliest < $1 AND latest >= coalesce(cutoff, '-infinity') AND $1 > coalesce(cutoff, '-infinity'))";
        let expires_changes: bool = sqlx::query_scalar(expires).bind(before).fetch_one(&mut *transaction).await?;
        sqlx::query("SELECT FROM head FOR UPDATE").execute(&mut *transaction).await?;
        let advance = format!(
            "UPDATE head SET cutoff = greatest(cutoff, $1), floor = greatest(floor, $3, ({last_expired})), prunings = prunings + $4::int RETURNING cutoff"
        );
        let advance = sqlx::query_scalar(sqlx::AssertSqlSafe(advance))
            .bind(before)
            .bind(searched)
            .bind(floor.flatten())
            .bind(expires_changes);
        let cutoff = advance.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(cutoff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);
    const DAY: Duration = Duration::from_secs(86_400);

    #[test]
    fn a_jump_is_believed_only_after_its_probation() {
        let (noon, start) = (Time(1_800_000_000_000_000), Instant::now());
        let jumped = Round::first(noon, start, None).next(noon + MINUTE + DAY, start + MINUTE);
        assert_eq!(jumped.time(), noon + MINUTE);
        assert_eq!(jumped.next(noon + MINUTE * 2, start + MINUTE * 2).time(), noon + MINUTE * 2);
        let lasted = jumped.next(noon + MINUTE + DAY + PROBATION, start + MINUTE + PROBATION);
        assert_eq!(lasted.time(), noon + MINUTE + DAY + PROBATION);
    }

    #[test]
    fn a_start_under_a_wrong_clock_goes_by_the_time_believed_before() {
        let noon = Time(1_800_000_000_000_000);
        assert_eq!(Round::first(noon + DAY, Instant::now(), Some(noon)).time(), noon + TOLERANCE);
    }

    #[test]
    fn a_reading_that_is_behind_delays_pruning_only_while_it_lasts() {
        let (noon, start) = (Time(1_800_000_000_000_000), Instant::now());
        let behind = Round::first(noon, start, None).next(noon - DAY, start + MINUTE);
        assert_eq!(behind.time(), noon - DAY);
        assert_eq!(behind.next(noon + MINUTE * 2, start + MINUTE * 2).time(), noon + MINUTE * 2);
    }
}
