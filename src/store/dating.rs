//! Keeps a source's dates true when the database's clock is not.
//!
//! A source's dates never go back, so a clock that was a day ahead for a moment would date all later changes
//! tomorrow. Each leap forward is therefore noted. When the clock comes back, the leap is taken out of the dates again.

use std::collections::BTreeSet;
use std::time::Duration;

use sqlx::PgConnection;

use super::generation::announce;
use super::problems::{self, Reason};
use super::{Registry, Source, gaps};
use crate::error::Result;
use crate::time::Time;
use crate::time::clock::{self, TOLERANCE};

const LEAPS_KEPT: i64 = 100;
/// This machine's clock vouches for a date that is this near to it.
const NEAR: Duration = Duration::from_secs(60);

/// Works in a transaction that holds the source's row lock.
pub(super) struct Dating<'a> {
    pub connection: &'a mut PgConnection,
    pub source: &'a Source,
    pub registry: &'a Registry,
}

#[derive(Clone, Copy, sqlx::FromRow)]
struct Leap {
    since: Time,
    until: Time,
}

impl Dating<'_> {
    /// The time to date a live source's next revision by, given its last date and the database's clock.
    pub async fn next(&mut self, sealed_at: Option<Time>, now: Time) -> Result<Time> {
        let sealed_at = sealed_at.unwrap_or(now);
        if now > sealed_at + TOLERANCE {
            self.note_leap(Leap { since: sealed_at, until: now }).await?;
        } else if sealed_at > now + TOLERANCE {
            if self.take_back_leaps(sealed_at, now).await? {
                return Ok(now);
            }
            self.mark_ahead(sealed_at, now).await?;
        }
        Ok(sealed_at.max(now))
    }

    async fn note_leap(&mut self, leap: Leap) -> Result<()> {
        let note = "
            WITH forgotten AS (
                DELETE FROM leap WHERE source_id = $1
                AND until < (SELECT until FROM leap WHERE source_id = $1 ORDER BY until DESC OFFSET $4 LIMIT 1)
            )
            INSERT INTO leap VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let note = sqlx::query(note).bind(self.source.id).bind(leap.since).bind(leap.until).bind(LEAPS_KEPT);
        note.execute(&mut *self.connection).await?;
        // Any other leap is an outage, which is a gap only if something has changed meanwhile.
        if clock::has_just_jumped() {
            gaps::record_for_source(self.connection, self.source.id, leap.since.less_delivery(), leap.until).await?;
        }
        Ok(())
    }

    /// Returns false if the leaps do not explain why the dates are ahead. The clock may then be wrong now instead.
    async fn take_back_leaps(&mut self, sealed_at: Time, now: Time) -> Result<bool> {
        let leaps =
            sqlx::query_as("SELECT since, until FROM leap WHERE source_id = $1 AND until > $2 ORDER BY until DESC");
        let leaps: Vec<Leap> = leaps.bind(self.source.id).bind(now).fetch_all(&mut *self.connection).await?;
        let skipped: Duration = leaps.iter().map(|leap| leap.length()).sum();
        if sealed_at - skipped > now || sealed_at.distance(Time::here()) < NEAR {
            return Ok(false);
        }
        let Some(since) = leaps.last().map(|first| first.since) else { return Ok(false) };
        for leap in leaps {
            self.take_back(leap).await?;
        }
        let seal = "
            WITH forgotten AS (DELETE FROM leap WHERE source_id = $1 AND until > $2)
            UPDATE source SET sealed_at = $2 WHERE id = $1";
        sqlx::query(seal).bind(self.source.id).bind(now).execute(&mut *self.connection).await?;
        gaps::record_for_source(self.connection, self.source.id, since.less_delivery(), now).await?;
        let kinds: BTreeSet<_> = self.registry.rulebook.kinds().iter().map(|problems| problems.kind).collect();
        problems::enqueue(self.connection, &kinds, Reason::Since(self.source.id, since)).await?;
        announce(self.connection).await?;
        tracing::warn!(
            source = self.source.name,
            "the database's clock was ahead; the changes since {since} have been dated anew, and that time is a gap"
        );
        Ok(true)
    }

    /// Moves all dates from a leap's end on to just after its start. They keep their order and their distances.
    async fn take_back(&mut self, leap: Leap) -> Result<()> {
        // A gap may start, and a confirmation may lie, inside the leap.
        let moved = |column: &str| {
            format!("{column} = CASE WHEN {column} > $2 - $3 THEN greatest({column}, $2) - $3 ELSE {column} END")
        };
        let statements = [
            "UPDATE revision r SET valid_to = valid_to - $3 WHERE id = ANY (ARRAY(
                 SELECT ended.id FROM revision later, LATERAL (
                     SELECT id FROM revision WHERE (kind, source, namespace, name, valid_to)
                         = (later.kind, later.source, later.namespace, later.name, later.valid_from) OFFSET 0
                 ) ended WHERE later.id > $4 AND later.id < $5))"
                .to_owned(),
            "UPDATE revision SET valid_from = valid_from - $3 WHERE id > $4 AND id < $5".to_owned(),
            "UPDATE live SET valid_from = valid_from - $3 WHERE id > $4 AND id < $5".to_owned(),
            "UPDATE log SET earliest = earliest - $3, latest = latest - $3 WHERE last_id > $4 AND last_id < $5"
                .to_owned(),
            format!(
                "UPDATE stay SET {} WHERE valid_to > $2 - $3 AND greatest(valid_from, nullif(valid_to, 'infinity')) > $2 - $3
                 AND list_id IN (SELECT t.id FROM tracked_list t JOIN source s ON s.name = t.source WHERE s.id = $1)",
                ["valid_from", "valid_to"].map(moved).join(", ")
            ),
            format!(
                "UPDATE gap SET {} WHERE source_id = $1 AND until > $2 - $3",
                ["since", "until"].map(moved).join(", ")
            ),
            format!(
                "UPDATE sync SET {} WHERE source_id = $1",
                ["confirmed_at", "listed_at", "set_aside_since"].map(moved).join(", ")
            ),
        ];
        let (last_before, _) = self.last_revision_before(leap.until).await?;
        let end = self.source.revision_ids().end;
        for statement in statements {
            let statement = sqlx::query(sqlx::AssertSqlSafe(statement)).bind(self.source.id).bind(leap.until);
            statement.bind(leap.length()).bind(last_before).bind(end).execute(&mut *self.connection).await?;
        }
        Ok(())
    }

    /// While a source's dates are ahead of the clock, none of them is true.
    pub async fn mark_ahead(&mut self, sealed_at: Time, now: Time) -> Result<()> {
        let is_marked = "
            SELECT bool_and(EXISTS (
                SELECT FROM gap g WHERE (g.source_id, g.resource) = (y.source_id, y.resource) AND since <= $2 AND until >= $3
            )) IS NOT FALSE FROM sync y WHERE source_id = $1 AND state <> 'NOT_INSTALLED'";
        let is_marked = sqlx::query_scalar(is_marked).bind(self.source.id).bind(now).bind(sealed_at);
        if is_marked.fetch_one(&mut *self.connection).await? {
            return Ok(());
        }
        tracing::warn!(
            source = self.source.name,
            "the database's clock says {now}, and the source's dates have reached {sealed_at}; the time until then is a gap"
        );
        let (_, last_true_date) = self.last_revision_before(now).await?;
        let since = last_true_date.unwrap_or(now).less_delivery();
        gaps::record_for_source(self.connection, self.source.id, since, sealed_at + TOLERANCE).await
    }

    /// The id and date of the last revision before a time. If there is none, an id before all of the source's.
    async fn last_revision_before(&mut self, time: Time) -> Result<(i64, Option<Time>)> {
        let ids = self.source.revision_ids();
        let last = "SELECT id, valid_from FROM revision WHERE id > $1 AND id < $2 AND valid_from < $3 ORDER BY id DESC LIMIT 1";
        let last = sqlx::query_as(last).bind(ids.start).bind(ids.end).bind(time);
        Ok(last.fetch_optional(&mut *self.connection).await?.unwrap_or((ids.start, None)))
    }
}

impl Leap {
    /// A microsecond short, which keeps the dates before and after it apart.
    fn length(self) -> Duration {
        self.until.distance(self.since).saturating_sub(Duration::from_micros(1))
    }
}
