//! Redacts stored documents again, with all that is derived from them.
//!
//! Each batch is one transaction that holds its source's row lock. So the source's writer waits for one batch at most,
//! and every revision can be read at any time.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use sqlx::{FromRow, PgConnection};

use super::columns::column;
use super::history::{History, Revision, StoredRevision, Walk};
use super::pool::Pool;
use super::problems::Backlog;
use super::progress_log::ProgressLog;
use super::sources::{all_sources, lock_out_writer};
use super::{Endpoint, Record, Source, SourceId};
use crate::catalog::{Kind, KindId};
use crate::error::{ApiError, Result};
use crate::json;

/// The version of the built-in redaction rules. Those of release 0.1.0 are version 0.
pub(super) const REDACTION_VERSION: i32 = 1;

/// Makes an object fit to store under today's rules.
pub type Prepare<'a> = &'a (dyn Fn(&Kind, Value) -> Result<Record, String> + Sync);

/// Numbers of revisions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scrubbed {
    pub seen: u64,
    pub changed: u64,
}

#[derive(FromRow)]
struct OutdatedSource {
    #[sqlx(flatten)]
    source: Source,
    /// How many revisions it has ever had after those that are done.
    left: i64,
}

struct Rewrite {
    kind: KindId,
    revision: Revision<'static>,
    /// The current row's whole copy, if it has one.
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
        let mut scrubbed = Scrubbed::default();
        for source in all_sources(&self.writes).await? {
            let mut walk = Walk::new(source.revision_ids(), "true");
            while let Some((mut transaction, source)) = lock_out_writer(&self.writes, source.id).await? {
                let batch = walk.next(&mut transaction).await?;
                self.scrub_batch(&mut transaction, &source, &batch, prepare, &mut scrubbed).await?;
                transaction.commit().await?;
                if batch.is_empty() {
                    break;
                }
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

    /// Puts through `prepare` what has passed only an older version of the built-in rules. Each batch notes how far it
    /// got, so this resumes after a kill, and replicas that run it together share the work.
    pub async fn scrub_outdated(&self, prepare: Prepare<'_>) -> Result<Scrubbed> {
        let mut transaction = self.writes.write().await?;
        let sources = outdated_sources(&mut transaction).await?;
        transaction.commit().await?;
        let total = sources.iter().map(|source| source.left).sum();
        let (mut scrubbed, mut progress) = (Scrubbed::default(), ProgressLog::new("redacting revisions", 0, total));
        for OutdatedSource { source, .. } in sources {
            let first_id = source.revision_ids().start;
            let mut walk = Walk::new(source.revision_ids(), "true");
            while let Some((mut transaction, source)) = lock_out_writer(&self.writes, source.id).await? {
                let Some(done) = redacted_count(&mut transaction, source.id).await? else { break };
                walk.resume_after(first_id + done);
                let batch = walk.next(&mut transaction).await?;
                self.scrub_batch(&mut transaction, &source, &batch, prepare, &mut scrubbed).await?;
                let note = if batch.is_empty() {
                    sqlx::query("UPDATE source SET redacted_seq = 0, redaction_version = $2 WHERE id = $1")
                        .bind(source.id)
                        .bind(REDACTION_VERSION)
                } else {
                    sqlx::query("UPDATE source SET redacted_seq = $2 WHERE id = $1")
                        .bind(source.id)
                        .bind(walk.reached() - first_id)
                };
                note.execute(&mut *transaction).await?;
                transaction.commit().await?;
                progress.add((walk.reached() - first_id - done) as usize);
            }
        }
        self.problems.complete().await?;
        Ok(scrubbed)
    }

    async fn scrub_batch(
        &self,
        connection: &mut PgConnection,
        source: &Source,
        batch: &[StoredRevision],
        prepare: Prepare<'_>,
        scrubbed: &mut Scrubbed,
    ) -> Result<()> {
        let registry = self.primary.refresh().await?;
        let mut copies = whole_copies(connection, batch).await?;
        let mut check = Check { prepare, rewritten: HashSet::new(), scrubbed };
        let mut rewrites = Vec::new();
        for stored in batch {
            rewrites.extend(check.revision(
                registry.catalog.kind(stored.row.kind),
                stored,
                copies.remove(&stored.row.id),
            )?);
        }
        let Some(since) = rewrites.iter().map(|rewrite| rewrite.revision.valid_from).min() else { return Ok(()) };
        let kinds: BTreeSet<_> = rewrites.iter().map(|rewrite| rewrite.kind).collect();
        rewrite_current_rows(connection, &rewrites).await?;
        for (kind, revisions) in rewrites.into_iter().map(|rewrite| (rewrite.kind, rewrite.revision)).into_group_map() {
            let mut history = History { connection, source, kind: registry.catalog.kind(kind) };
            history.rewrite(&revisions, registry.catalog.index_version).await?;
        }
        super::problems::enqueue_after_scrub(connection, &registry, source.id, &kinds, since).await
    }
}

/// Looks at one batch's revisions in turn.
struct Check<'a> {
    prepare: Prepare<'a>,
    rewritten: HashSet<i64>,
    scrubbed: &'a mut Scrubbed,
}

impl Check<'_> {
    /// None if today's rules leave the revision, its base and its current row's copy as they are.
    fn revision(&mut self, kind: &Kind, stored: &StoredRevision, copy: Option<String>) -> Result<Option<Rewrite>> {
        let (record, mut has_changed) = self.again(kind, &stored.object)?;
        let mut fresh = None;
        if let Some(copy) = copy {
            let (record, has_copy_changed) = self.again(kind, &json::parse(&copy).map_err(ApiError::internal)?)?;
            has_changed |= has_copy_changed;
            fresh = Some(record);
        }
        self.scrubbed.seen += 1;
        self.scrubbed.changed += u64::from(has_changed);
        // A base may hold a secret that this revision's patch replaces.
        let has_base_changed = match &stored.orphaned_base {
            Some(base) => self.again(kind, base)?.1,
            None => stored.base.is_some_and(|base| self.rewritten.contains(&base)),
        };
        if !has_changed && !has_base_changed {
            return Ok(None);
        }
        self.rewritten.insert(stored.row.id);
        Ok(Some(Rewrite { kind: kind.id, revision: stored.with_record(record), fresh }))
    }

    /// An object under today's rules, and whether those change it.
    fn again(&self, kind: &Kind, object: &Value) -> Result<(Record, bool)> {
        let record = (self.prepare)(kind, object.clone()).map_err(ApiError::internal)?;
        let has_changed = record.body.as_bytes() != json::to_vec(object);
        Ok((record, has_changed))
    }
}

async fn outdated_sources(connection: &mut PgConnection) -> Result<Vec<OutdatedSource>> {
    let outdated =
        "SELECT id, name, last_seq - redacted_seq AS left FROM source WHERE redaction_version < $1 AND last_seq > 0";
    Ok(sqlx::query_as(outdated).bind(REDACTION_VERSION).fetch_all(connection).await?)
}

/// How far a source's revisions have passed today's rules. None once all have.
async fn redacted_count(connection: &mut PgConnection, source: SourceId) -> Result<Option<i64>> {
    let done = sqlx::query_scalar("SELECT redacted_seq FROM source WHERE id = $1 AND redaction_version < $2");
    Ok(done.bind(source).bind(REDACTION_VERSION).fetch_optional(connection).await?)
}

async fn whole_copies(connection: &mut PgConnection, batch: &[StoredRevision]) -> Result<HashMap<i64, String>> {
    let copies = sqlx::query_as("SELECT id, fresh::text FROM live WHERE id = ANY ($1) AND fresh IS NOT NULL");
    Ok(copies.bind(column(batch, |stored| stored.row.id)).fetch_all(connection).await?.into_iter().collect())
}

async fn rewrite_current_rows(connection: &mut PgConnection, rewrites: &[Rewrite]) -> Result<()> {
    let rewrite = "
        UPDATE live l SET digest = new.digest, fresh = new.fresh::jsonb, hash = new.hash
        FROM unnest($1, $2, $3, $4) AS new (id, digest, fresh, hash) WHERE l.id = new.id";
    sqlx::query(rewrite)
        .bind(column(rewrites, |new| new.revision.id))
        .bind(column(rewrites, |new| new.revision.record.hash_without_noise))
        .bind(column(rewrites, |new| new.fresh.as_ref().map(|fresh| fresh.body.as_str())))
        .bind(column(rewrites, |new| new.fresh.as_ref().unwrap_or(&new.revision.record).hash))
        .execute(connection)
        .await?;
    Ok(())
}
