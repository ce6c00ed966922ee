//! Redacts stored documents again, with all that is derived from them.
//!
//! Each batch is one transaction that holds its source's row lock and notes how far it got. So a scrub resumes after
//! a kill, replicas that run it together share the work, and the source's writer waits for one batch at most.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use itertools::Itertools;
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use super::backfill::store_indexes;
use super::columns::column;
use super::pool::Pool;
use super::problems::Backlog;
use super::sources::lock_out_writer;
use super::{Endpoint, Record, SOURCE_SHIFT, SourceId};
use crate::catalog::{Catalog, Kind, KindId};
use crate::error::{ApiError, Result};
use crate::json;
use crate::time::Time;

/// The version of the built-in redaction rules. Those of release 0.1.0 are version 0.
pub(super) const REDACTION_VERSION: i32 = 1;
const BATCH: i64 = 200;
/// A batch of large documents ends early, as the lock also holds up the renewal of the source's lease.
const BATCH_TIME: Duration = Duration::from_millis(500);

/// Makes an object fit to store under today's rules.
pub type Prepare<'a> = &'a (dyn Fn(&Kind, Value) -> Result<Record, String> + Sync);

/// Numbers of revisions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scrubbed {
    pub seen: u64,
    pub changed: u64,
}

#[derive(FromRow)]
struct Stored {
    id: i64,
    kind: KindId,
    valid_from: Time,
    body: String,
    fresh: Option<String>,
}

struct Rewrite {
    id: i64,
    kind: KindId,
    valid_from: Time,
    record: Record,
    fresh: Option<Record>,
}

pub struct Scrubber {
    pub(super) writes: Pool,
    pub(super) primary: Arc<Endpoint>,
    pub(super) problems: Backlog,
}

impl Scrubber {
    /// Puts every stored document through `prepare` again.
    pub async fn scrub(&self, prepare: Prepare<'_>) -> Result<Scrubbed> {
        let mut transaction = self.writes.write().await?;
        let sources: Vec<SourceId> = sqlx::query_scalar("SELECT id FROM source").fetch_all(&mut *transaction).await?;
        transaction.commit().await?;
        let mut scrubbed = Scrubbed::default();
        for source in sources {
            let mut after = Some(0);
            while let Some(after_seq) = after {
                let Some((mut transaction, _)) = lock_out_writer(&self.writes, source).await? else { break };
                let ids = revisions_after(&mut transaction, source, after_seq).await?;
                after = self.scrub_batch(&mut transaction, source, &ids, prepare, &mut scrubbed).await?;
                transaction.commit().await?;
            }
        }
        self.problems.complete().await?;
        Ok(scrubbed)
    }

    /// Whether anything stored has passed only an older version of the built-in rules. It writes nothing.
    pub async fn has_outdated_redaction(&self) -> Result<bool> {
        let mut transaction = self.writes.write().await?;
        let sources = outdated_sources(&mut transaction).await?;
        let problems = sqlx::query_scalar("SELECT EXISTS (SELECT FROM problem_backlog WHERE after_scrub)");
        let has_outdated_problems: bool = problems.fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(has_outdated_problems || !sources.is_empty())
    }

    /// Puts through `prepare` what has passed only an older version of the built-in rules.
    pub async fn scrub_outdated(&self, prepare: Prepare<'_>) -> Result<Scrubbed> {
        let mut transaction = self.writes.write().await?;
        let sources = outdated_sources(&mut transaction).await?;
        transaction.commit().await?;
        let mut scrubbed = Scrubbed::default();
        for source in sources {
            while self.scrub_next_outdated(source, prepare, &mut scrubbed).await? {}
        }
        self.problems.complete().await?;
        Ok(scrubbed)
    }

    /// Returns whether the source may have more.
    async fn scrub_next_outdated(
        &self,
        source: SourceId,
        prepare: Prepare<'_>,
        scrubbed: &mut Scrubbed,
    ) -> Result<bool> {
        let Some((mut transaction, _)) = lock_out_writer(&self.writes, source).await? else { return Ok(false) };
        let progress = "SELECT CASE WHEN redaction_version < $2 THEN 0 ELSE redacted_seq END FROM source WHERE id = $1";
        let progress = sqlx::query_scalar(progress).bind(source).bind(REDACTION_VERSION);
        let after_seq = progress.fetch_one(&mut *transaction).await?;
        let revisions = revisions_after(&mut transaction, source, after_seq).await?;
        let reached = self.scrub_batch(&mut transaction, source, &revisions, prepare, scrubbed).await?;
        let is_at_end = revisions.len() < BATCH as usize && reached == revisions.last().copied().map(seq_of);
        // A newer release's progress is left alone.
        let note = "
            UPDATE source SET redaction_version = $2, redacted_seq = coalesce($3, last_seq)
            WHERE id = $1 AND redaction_version <= $2";
        let note = sqlx::query(note).bind(source).bind(REDACTION_VERSION).bind(reached.filter(|_| !is_at_end));
        let is_noted = note.execute(&mut *transaction).await?.rows_affected() > 0;
        let mut has_more = is_noted && !is_at_end;
        if !has_more {
            let refreshed = unredacted_copies(&mut transaction, source).await?;
            let reached = self.scrub_batch(&mut transaction, source, &refreshed, prepare, scrubbed).await?;
            has_more = refreshed.len() == BATCH as usize || reached != refreshed.last().copied().map(seq_of);
        }
        transaction.commit().await?;
        Ok(has_more)
    }

    /// Scrubs the first of some revisions, and returns the count within the source that it has reached.
    async fn scrub_batch(
        &self,
        connection: &mut PgConnection,
        source: SourceId,
        ids: &[i64],
        prepare: Prepare<'_>,
        scrubbed: &mut Scrubbed,
    ) -> Result<Option<i64>> {
        let Some(&(mut last)) = ids.last() else { return Ok(None) };
        let load = "
            SELECT id, kind, valid_from, (SELECT body::text FROM document d WHERE d.id = r.id) AS body,
                   (SELECT fresh::text FROM live l WHERE l.id = r.id) AS fresh
            FROM revision r WHERE id = ANY ($1) ORDER BY id";
        let rows: Vec<Stored> = sqlx::query_as(load).bind(ids).fetch_all(&mut *connection).await?;
        let registry = self.primary.refresh().await?;
        let (started, mut rewrites) = (Instant::now(), Vec::new());
        for stored in &rows {
            scrubbed.seen += 1;
            rewrites.extend(prepare_again(&registry.catalog, stored, prepare)?);
            if started.elapsed() > BATCH_TIME {
                last = stored.id;
                break;
            }
        }
        if let Some(since) = rewrites.iter().map(|rewrite| rewrite.valid_from).min() {
            scrubbed.changed += rewrites.len() as u64;
            store_rewrites(connection, &registry.catalog, &rewrites).await?;
            let kinds: BTreeSet<_> = rewrites.iter().map(|rewrite| rewrite.kind).collect();
            super::problems::enqueue_after_scrub(connection, &registry, source, &kinds, since).await?;
        }
        let mark = "UPDATE live SET redacted_hash = hash WHERE id = ANY ($1) AND id <= $2 AND fresh IS NOT NULL";
        sqlx::query(mark).bind(ids).bind(last).execute(connection).await?;
        Ok(Some(seq_of(last)))
    }
}

async fn outdated_sources(connection: &mut PgConnection) -> Result<Vec<SourceId>> {
    let outdated = "
        SELECT id FROM source
        WHERE redaction_version < $1 AND last_seq > 0 OR redaction_version = $1 AND redacted_seq < last_seq
        UNION
        SELECT (id >> $2)::int FROM live WHERE fresh IS NOT NULL AND redacted_hash IS DISTINCT FROM hash";
    let outdated = sqlx::query_scalar(outdated).bind(REDACTION_VERSION).bind(SOURCE_SHIFT as i32);
    Ok(outdated.fetch_all(connection).await?)
}

async fn revisions_after(connection: &mut PgConnection, source: SourceId, after_seq: i64) -> Result<Vec<i64>> {
    let next = sqlx::query_scalar("SELECT id FROM revision WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3");
    Ok(next.bind(first_id(source) + after_seq).bind(first_id(source + 1)).bind(BATCH).fetch_all(connection).await?)
}

/// The current objects that an older release has refreshed without making a revision.
async fn unredacted_copies(connection: &mut PgConnection, source: SourceId) -> Result<Vec<i64>> {
    let next = "
        SELECT id FROM live WHERE id > $1 AND id < $2 AND fresh IS NOT NULL AND redacted_hash IS DISTINCT FROM hash
        ORDER BY id LIMIT $3";
    let next = sqlx::query_scalar(next).bind(first_id(source)).bind(first_id(source + 1)).bind(BATCH);
    Ok(next.fetch_all(connection).await?)
}

fn first_id(source: SourceId) -> i64 {
    i64::from(source) << SOURCE_SHIFT
}

fn seq_of(revision: i64) -> i64 {
    revision % (1 << SOURCE_SHIFT)
}

/// None if today's rules leave the revision, and its fresh copy, as they are.
fn prepare_again(catalog: &Catalog, stored: &Stored, prepare: Prepare) -> Result<Option<Rewrite>> {
    let mut has_changed = false;
    let mut again = |text: &str| -> Result<Record> {
        let object = json::parse(text).map_err(ApiError::internal)?;
        let before = json::to_vec(&object);
        let record = prepare(catalog.kind(stored.kind), object).map_err(ApiError::internal)?;
        has_changed |= record.body.as_bytes() != before;
        Ok(record)
    };
    let record = again(&stored.body)?;
    let fresh = stored.fresh.as_deref().map(again).transpose()?;
    if !has_changed {
        return Ok(None);
    }
    Ok(Some(Rewrite { id: stored.id, kind: stored.kind, valid_from: stored.valid_from, record, fresh }))
}

async fn store_rewrites(connection: &mut PgConnection, catalog: &Catalog, rewrites: &[Rewrite]) -> Result<()> {
    let rewrite = "
        WITH new AS (
            SELECT * FROM unnest($1, $2, $3, $4, $5, $6, $7) AS new (id, body, hash, labels, digest, fresh, fresh_hash)
        ), documents AS (
            UPDATE document d SET body = new.body::jsonb FROM new WHERE d.id = new.id
        ), revisions AS (
            UPDATE revision r SET hash = new.hash, labels = new.labels::jsonb FROM new WHERE r.id = new.id
        )
        UPDATE live l
        SET labels = new.labels::jsonb, digest = new.digest, fresh = new.fresh::jsonb, hash = coalesce(new.fresh_hash, new.hash)
        FROM new WHERE l.id = new.id";
    sqlx::query(rewrite)
        .bind(column(rewrites, |new| new.id))
        .bind(column(rewrites, |new| new.record.body.as_str()))
        .bind(column(rewrites, |new| new.record.hash))
        .bind(column(rewrites, |new| new.record.labels.as_deref()))
        .bind(column(rewrites, |new| new.record.hash_without_noise))
        .bind(column(rewrites, |new| new.fresh.as_ref().map(|fresh| fresh.body.as_str())))
        .bind(column(rewrites, |new| new.fresh.as_ref().map(|fresh| fresh.hash)))
        .execute(&mut *connection)
        .await?;
    for (kind, rewrites) in rewrites.iter().into_group_map_by(|rewrite| rewrite.kind) {
        let (ids, indexes) = (column(&rewrites, |new| new.id), column(&rewrites, |new| &new.record.index));
        store_indexes(connection, catalog.kind(kind), catalog.index_version, &ids, &indexes).await?;
    }
    Ok(())
}
