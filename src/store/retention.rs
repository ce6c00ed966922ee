//! Keeps history within its retention, whatever the clocks do.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::prune::{NewCutoffs, Pruner};
use crate::error::Result;
use crate::time::clock::TOLERANCE;
use crate::time::{Period, Time};

/// Clocks that have jumped ahead are believed once they have run evenly for this long.
const PROBATION: Duration = Duration::from_secs(3600);

/// Keeps history within a period, by a time that no single reading of a clock can move ahead.
///
/// That time is the earlier of the database's and this machine's. It gains on the last one that was believed only as
/// fast as time passes, until the clocks' probation is over. So after an outage, pruning is late for an hour.
pub struct Retention {
    /// For the kinds that have none of their own.
    usual: Option<Period>,
    /// By `PLURAL.GROUP`.
    own: BTreeMap<String, Period>,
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
    pub fn new(usual: Option<Period>, own: BTreeMap<String, Period>) -> Self {
        Self { usual, own, last: None }
    }

    /// None if all history is kept.
    pub fn shortest(&self) -> Option<Duration> {
        self.own.values().chain(&self.usual).map(|period| period.duration()).min()
    }

    /// Where history is to start at a time.
    pub fn cutoffs_at(&self, now: Time) -> NewCutoffs {
        let start = |period: &Period| period.times(-1, now).unwrap_or(Time::EARLIEST);
        NewCutoffs {
            usual: self.usual.as_ref().map(start),
            own: self.own.iter().map(|(resource, period)| (resource.clone(), start(period))).collect(),
        }
    }

    /// Returns the number of revisions dropped.
    pub async fn prune(&mut self, pruner: &Pruner) -> Result<u64> {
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
        pruner.prune(&self.cutoffs_at(round.time())).await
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
