//! Moves the cut-off, and drops the history that no time from it on can show.

use super::Store;
use crate::problem::Result;
use crate::time::Time;

/// Revisions looked at in one transaction.
const BATCH: i64 = 2000;

impl Store {
    /// Returns the cut-off now in force, which never moves back, and the number of revisions dropped.
    ///
    /// The cut-off commits first. Readers then ask for nothing before it, so they never see a half-pruned past.
    pub async fn prune(&self, before: Time) -> Result<(Time, u64)> {
        let cutoff = self.move_cutoff(before).await?;
        // A revision that ends at the cut-off stays, for the diff of the change that ended it.
        let drop = "
            WITH batch AS (
                SELECT id, valid_to < $2 OR change = 3 AND valid_from < $2 AS expired FROM revision WHERE id > $1 ORDER BY id LIMIT $3
            ), documents AS (
                DELETE FROM document WHERE id = ANY (ARRAY(SELECT id FROM batch WHERE expired))
            ), revisions AS (
                DELETE FROM revision WHERE id = ANY (ARRAY(SELECT id FROM batch WHERE expired)) RETURNING 1
            )
            SELECT (SELECT max(id) FROM batch), (SELECT count(*) FROM revisions)";
        let (mut after, mut dropped) = (Some(0_i64), 0);
        while let Some(from) = after {
            let mut transaction = self.writes.write().await?;
            let count: i64;
            (after, count) =
                sqlx::query_as(drop).bind(from).bind(cutoff).bind(BATCH).fetch_one(&mut *transaction).await?;
            dropped += count.unsigned_abs();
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
        sqlx::query("SELECT FROM head FOR UPDATE").execute(&mut *transaction).await?;
        let advance = format!(
            "UPDATE head SET cutoff = greatest(cutoff, $1), floor = greatest(floor, $3, ({last_expired})) RETURNING cutoff"
        );
        let advance =
            sqlx::query_scalar(sqlx::AssertSqlSafe(advance)).bind(before).bind(searched).bind(floor.flatten());
        let cutoff = advance.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(cutoff)
    }
}
