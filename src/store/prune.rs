//! Moves cut-offs, and drops the history that no time from them on can show.

use std::collections::BTreeMap;
use std::sync::Arc;

use sqlx::AssertSqlSafe;
use uuid::Uuid;

use super::generation::announce;
use super::history::{drop_documents, drop_unused_values};
use super::pool::Pool;
use super::sources::{all_sources, lock_out_writer};
use super::{Endpoint, Source};
use crate::catalog::{Catalog, KindId};
use crate::error::Result;
use crate::query::ChangeType;
use crate::time::Time;

/// Rows dropped in one transaction.
const BATCH: i64 = 1000;

/// Each of these takes every kind's cut-off, and a limit.
const DROP_LOG: &str = "
    DELETE FROM log WHERE position = ANY (ARRAY(
        SELECT position FROM log WHERE latest < ($1::timestamptz[])[kind] ORDER BY position LIMIT $2))";
const DROP_PROBLEMS: &str = "
    DELETE FROM problem WHERE id = ANY (ARRAY(
        SELECT id FROM problem WHERE valid_to < (SELECT max(t) FROM unnest($1) t) AND valid_to < $1[kind] LIMIT $2))";
const DROP_GAPS: &str = "
    DELETE FROM gap WHERE ctid = ANY (ARRAY(SELECT ctid FROM gap WHERE until < (SELECT cutoff FROM head) LIMIT $2))";

/// Where history is to start.
#[derive(Default)]
pub struct NewCutoffs {
    /// For the kinds that have none of their own.
    pub usual: Option<Time>,
    /// By `PLURAL.GROUP`.
    pub own: BTreeMap<String, Time>,
}

impl NewCutoffs {
    /// The one that no kind, known or not, keeps history before.
    fn of_all(&self) -> Option<Time> {
        self.own.values().copied().chain([self.usual?]).min()
    }

    fn kinds_by_time(&self, catalog: &Catalog) -> BTreeMap<Time, Vec<KindId>> {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for kind in catalog.kinds() {
            if let Some(time) = self.own.get(&kind.resource.name()).copied().or(self.usual) {
                kinds.entry(time).or_default().push(kind.id);
            }
        }
        kinds
    }
}

pub struct Pruner {
    pub(super) writes: Pool,
    pub(super) primary: Arc<Endpoint>,
}

impl Pruner {
    /// Returns the number of revisions dropped. No cut-off moves back.
    ///
    /// The cut-offs commit first. Readers then ask for nothing before them, so they never see a half-pruned past.
    pub async fn prune(&self, new: &NewCutoffs) -> Result<u64> {
        for (before, kinds) in new.kinds_by_time(&self.primary.refresh().await?.catalog) {
            self.move_cutoff(before, &kinds, new.of_all().filter(|of_all| *of_all <= before)).await?;
        }
        let registry = self.primary.refresh().await?;
        // Kinds' ids count from 1, as the positions in an SQL array do.
        let cutoffs = Vec::from_iter(registry.catalog.kinds().map(|kind| registry.cutoffs.of(kind.id)));
        let mut dropped = 0;
        for source in all_sources(&self.writes).await? {
            dropped += self.drop_revisions(&source, &cutoffs).await?;
            self.drop_stays(&source, &cutoffs).await?;
        }
        let of_problems = Vec::from_iter(registry.catalog.kinds().map(|kind| registry.cutoff_of_problems(kind.id)));
        for (statement, cutoffs) in [(DROP_LOG, &cutoffs), (DROP_PROBLEMS, &of_problems), (DROP_GAPS, &cutoffs)] {
            loop {
                let mut transaction = self.writes.write().await?;
                let deleted = sqlx::query(statement).bind(cutoffs).bind(BATCH).execute(&mut *transaction).await?;
                transaction.commit().await?;
                if deleted.rows_affected() == 0 {
                    break;
                }
            }
        }
        Ok(dropped)
    }

    async fn drop_revisions(&self, source: &Source, cutoffs: &[Option<Time>]) -> Result<u64> {
        // A revision that ends at the cut-off stays, for the diff of the change that ended it.
        let find = "
            SELECT id FROM revision
            WHERE id > $1 AND id < $2 AND CASE WHEN change = $3 THEN valid_from ELSE valid_to END < ($4::timestamptz[])[kind]
            ORDER BY id LIMIT $5";
        let (mut ids, mut dropped) = (source.revision_ids(), 0);
        loop {
            // The search may be long, so it runs before the source's writer is locked out.
            let mut transaction = self.writes.write().await?;
            let find = sqlx::query_scalar(find).bind(ids.start).bind(ids.end).bind(ChangeType::Deleted).bind(cutoffs);
            let expired: Vec<i64> = find.bind(BATCH).fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            let Some(&last) = expired.last() else { return Ok(dropped) };
            ids.start = last;

            let Some((mut transaction, _)) = lock_out_writer(&self.writes, source.id).await? else {
                return Ok(dropped);
            };
            let delete = sqlx::query_scalar("DELETE FROM revision WHERE id = ANY ($1) RETURNING shared").bind(&expired);
            let shared: Vec<Uuid> = delete.fetch_all(&mut *transaction).await?;
            drop_unused_values(&mut transaction, &shared).await?;
            drop_documents(&mut transaction, &expired).await?;
            transaction.commit().await?;
            dropped += shared.len() as u64;
        }
    }

    async fn drop_stays(&self, source: &Source, cutoffs: &[Option<Time>]) -> Result<()> {
        let find = "
            SELECT s.id FROM tracked_list t, LATERAL (
                SELECT id FROM stay WHERE list_id = t.id AND valid_to < ($2::timestamptz[])[t.kind] ORDER BY valid_to
            ) s
            WHERE t.source = $1 LIMIT $3";
        let drop_empty_lists = "
            DELETE FROM tracked_list t WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM stay WHERE list_id = t.id OFFSET 0)";
        loop {
            let mut transaction = self.writes.write().await?;
            let find = sqlx::query_scalar(find).bind(&source.name).bind(cutoffs).bind(BATCH);
            let expired: Vec<i64> = find.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            if expired.is_empty() {
                return Ok(());
            }
            let Some((mut transaction, _)) = lock_out_writer(&self.writes, source.id).await? else { return Ok(()) };
            let delete = sqlx::query_scalar("DELETE FROM stay WHERE id = ANY ($1) RETURNING list_id").bind(expired);
            let lists: Vec<i64> = delete.fetch_all(&mut *transaction).await?;
            sqlx::query(drop_empty_lists).bind(lists).execute(&mut *transaction).await?;
            transaction.commit().await?;
        }
    }

    async fn move_cutoff(&self, before: Time, kinds: &[KindId], of_all: Option<Time>) -> Result<()> {
        let last_expired = "
            SELECT l.position - l.last_id + (SELECT max(id) FROM revision WHERE id BETWEEN l.first_id AND l.last_id AND valid_from < $1)
            FROM log l WHERE l.kind = ANY ($2) AND l.position > $3 AND l.earliest < $1 ORDER BY l.position DESC LIMIT 1";
        let expires_changes = "
            SELECT EXISTS (
                SELECT FROM log l LEFT JOIN cutoff c USING (kind)
                WHERE kind = ANY ($2) AND l.earliest < $1 AND (l.latest >= c.before AND $1 > c.before OR c.before IS NULL)
            )";
        let mut transaction = self.writes.write().await?;
        // The long searches run before `head` is locked, and only what was logged meanwhile under the lock.
        let searched: i64 = sqlx::query_scalar("SELECT position FROM head").fetch_one(&mut *transaction).await?;
        let floor = sqlx::query_scalar(last_expired).bind(before).bind(kinds).bind(0_i64);
        let floor: Option<Option<i64>> = floor.fetch_optional(&mut *transaction).await?;
        let expires_changes = sqlx::query_scalar(expires_changes).bind(before).bind(kinds);
        let expires_changes: bool = expires_changes.fetch_one(&mut *transaction).await?;

        announce(&mut transaction).await?;
        sqlx::query("UPDATE head SET cutoff = greatest(cutoff, $1)").bind(of_all).execute(&mut *transaction).await?;
        let advance = format!(
            "INSERT INTO cutoff AS c
             SELECT unnest($2), $1, greatest(0, $4, ({last_expired})), (SELECT coalesce(max(pruning), 0) + 1 FROM cutoff)
             ON CONFLICT (kind) DO UPDATE SET
                 before = greatest(c.before, excluded.before), floor = greatest(c.floor, excluded.floor),
                 pruning = CASE WHEN $5 OR excluded.floor > c.floor THEN excluded.pruning ELSE c.pruning END"
        );
        let advance = sqlx::query(AssertSqlSafe(advance)).bind(before).bind(kinds).bind(searched);
        advance.bind(floor.flatten()).bind(expires_changes).execute(&mut *transaction).await?;
        transaction.commit().await
    }
}
