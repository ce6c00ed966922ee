//! Moves the revisions of storage format 1 into the tables of format 2, between the migrations 8 and 9.
//!
//! Each batch is one transaction, and they go in the order of their ids. So the last revision in the new table says
//! where to go on after an interruption.

use itertools::Itertools;
use sqlx::{AssertSqlSafe, PgConnection};

use super::columns::column;
use super::history::{History, StoredRevision, Walk};
use super::pool::Pool;
use super::progress_log::ProgressLog;
use super::sources::all_sources;
use super::{Source, kinds, views};
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::time::Time;

/// The migration after which this runs.
pub(super) const AFTER_MIGRATION: i64 = 8;

const OLD_REVISIONS: &str = "
    SELECT id, previous, valid_from, valid_to, created_at, index_version, kind, change, after_gap, hash, namespace, name, uid,
           (SELECT body::text FROM document_format_1 d WHERE d.id = r.id) AS body
    FROM revision_format_1 r WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3";

/// The caller must keep other processes from doing the same.
pub(super) async fn move_revisions(writes: &Pool) -> Result<()> {
    let mut transaction = writes.write_with("").await?;
    let catalog = kinds::load(&mut transaction).await?;
    // Migration 11 would drop it too late: nothing fills it, and the views that are made here would depend on it.
    let unused = "ALTER TABLE revision DROP IF EXISTS bulky; ALTER TABLE live DROP IF EXISTS bulky";
    sqlx::raw_sql(unused).execute(&mut *transaction).await?;
    let counts = sqlx::query_as("SELECT (SELECT count(*) FROM revision), (SELECT count(*) FROM revision_format_1)");
    let (moved, total) = counts.fetch_one(&mut *transaction).await?;
    transaction.commit().await?;
    if catalog.kinds().count() == 0 {
        return Ok(());
    }

    let mut progress = ProgressLog::new("moving revisions to storage format 2", moved, total);
    progress.log();
    for source in &all_sources(writes).await? {
        let mut walk = Walk::by_statement(source.revision_ids(), OLD_REVISIONS.into());
        loop {
            let mut transaction = writes.write_with("").await?;
            // Asked each time, as a failover may have lost the last batch.
            let last_moved = sqlx::query_scalar("SELECT coalesce(max(id), 0) FROM revision");
            walk.resume_after(source.revision_ids().start.max(last_moved.fetch_one(&mut *transaction).await?));
            let batch = walk.next(&mut transaction).await?;
            for (kind, revisions) in batch.iter().into_group_map_by(|stored| stored.row.kind) {
                move_batch(&mut transaction, source, catalog.kind(kind), &revisions).await?;
            }
            transaction.commit().await?;
            if batch.is_empty() {
                break;
            }
            progress.add(batch.len());
        }
    }
    progress.log();
    finish(writes, &catalog).await
}

async fn move_batch(
    connection: &mut PgConnection,
    source: &Source,
    kind: &Kind,
    stored: &[&StoredRevision],
) -> Result<()> {
    let revisions = column(stored, |stored| stored.reindexed(kind));
    // A backfill that was under way still has the current rows to do.
    let index_version = stored.iter().map(|stored| stored.row.index_version).min().unwrap_or_default();
    let to_copy = History { connection, source, kind }.append(&revisions, index_version).await?;

    let current = revisions.iter().filter(|revision| revision.valid_to == Time::OPEN).collect_vec();
    let update = "
        UPDATE live l SET fresh = coalesce(fresh, new.body::jsonb), links = links - $3::text[]
        FROM unnest($1, $2) AS new (id, body)
        WHERE l.id = new.id AND (fresh IS NULL AND new.body IS NOT NULL OR links ?| $3)";
    sqlx::query(update)
        .bind(column(&current, |revision| revision.id))
        .bind(column(&current, |revision| to_copy.contains(&revision.id).then_some(revision.record.body.as_str())))
        .bind(kind.tracked_lists())
        .execute(connection)
        .await?;
    Ok(())
}

/// The views have read the old tables so far. They are replaced in place, and so keep their grants.
async fn finish(writes: &Pool, catalog: &Catalog) -> Result<()> {
    let mut transaction = writes.write_with("SET LOCAL standard_conforming_strings = on").await?;
    let analyze = "ANALYZE revision, shared_values, document, tracked_list, stay";
    let views = views::definitions(&mut transaction, catalog).await?;
    let script = format!("{analyze}; {views} COMMENT ON SCHEMA reporting IS NULL");
    sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *transaction).await?;
    transaction.commit().await
}
