//! Works problems out again for whole kinds, a few objects in each transaction, beside the running mirror.

use std::collections::BTreeSet;
use std::sync::Arc;

use sqlx::{FromRow, PgConnection};

use super::evaluate::{CHUNK, Evaluator};
use crate::catalog::KindId;
use crate::error::Result;
use crate::store::generation::announce;
use crate::store::pool::Pool;
use crate::store::progress_log::ProgressLog;
use crate::store::sources::lock_out_writer;
use crate::store::{Endpoint, Registry, SourceId};
use crate::time::Time;

/// Why a kind's problems must be worked out again.
#[derive(Clone, Copy)]
pub enum Reason {
    /// The rules have changed, or the relations that they follow. No problem is served until that is done.
    NewRules,
    /// From then on, a source has a first list of a kind that the rules read, or its revisions have other dates.
    Since(SourceId, Time),
}

#[derive(FromRow)]
struct QueuedTask {
    id: i64,
    source_id: SourceId,
}

#[derive(FromRow)]
struct Task {
    id: i64,
    kind: KindId,
    since: Time,
    outdated: bool,
    after_namespace: String,
    after_name: String,
}

/// Adds to the backlog, for each source that has objects of the kinds.
pub async fn enqueue(connection: &mut PgConnection, kinds: &BTreeSet<KindId>, reason: Reason) -> Result<()> {
    let (source, since) = match reason {
        Reason::Since(source, time) => (Some(source), time),
        Reason::NewRules => (None, Time::EARLIEST),
    };
    let enqueue = "
        INSERT INTO problem_backlog (source_id, kind, since, outdated)
        SELECT s.id, wanted.kind, $3, $4 FROM source s, unnest($2) AS wanted (kind)
        WHERE s.id = coalesce($1, s.id) AND EXISTS (SELECT FROM revision r WHERE r.kind = wanted.kind AND r.source = s.name OFFSET 0)";
    let enqueue = sqlx::query(enqueue).bind(source).bind(Vec::from_iter(kinds.iter().copied())).bind(since);
    enqueue.bind(matches!(reason, Reason::NewRules)).execute(connection).await?;
    Ok(())
}

/// Adds the problems that read some rewritten kinds, as their messages may quote the old documents. The tasks of a
/// scrub's batches merge into one for each kind.
pub async fn enqueue_after_scrub(
    connection: &mut PgConnection,
    registry: &Registry,
    source: SourceId,
    rewritten: &BTreeSet<KindId>,
    since: Time,
) -> Result<()> {
    let readers = registry.rulebook.kinds().iter().filter(|problems| !problems.kinds_read().is_disjoint(rewritten));
    let kinds: Vec<KindId> = readers.map(|problems| problems.kind).collect();
    let enqueue = "
        WITH earlier AS (
            DELETE FROM problem_backlog WHERE source_id = $1 AND kind = ANY ($2) AND after_scrub RETURNING kind, since
        )
        INSERT INTO problem_backlog (source_id, kind, since, outdated, after_scrub)
        SELECT $1, wanted.kind, least($3, (SELECT min(since) FROM earlier WHERE kind = wanted.kind)), false, true
        FROM unnest($2) AS wanted (kind)";
    sqlx::query(enqueue).bind(source).bind(kinds).bind(since).execute(connection).await?;
    Ok(())
}

#[derive(Clone)]
pub struct Backlog {
    pub(in crate::store) writes: Pool,
    pub(in crate::store) primary: Arc<Endpoint>,
}

impl Backlog {
    /// Works off the backlog. It leaves the kinds whose rules follow a relation that is still being backfilled.
    pub async fn complete(&self) -> Result<()> {
        let mut transaction = self.writes.write().await?;
        let orphans = "DELETE FROM problem_backlog WHERE source_id NOT IN (SELECT id FROM source)";
        if sqlx::query(orphans).execute(&mut *transaction).await?.rows_affected() > 0 {
            announce(&mut transaction).await?;
        }
        let tasks = sqlx::query_as("SELECT id, source_id FROM problem_backlog ORDER BY id");
        let tasks: Vec<QueuedTask> = tasks.fetch_all(&mut *transaction).await?;
        // Deleted objects are worked on too, so this is an estimate.
        let objects = "
            SELECT count(*) FROM problem_backlog b JOIN source s ON s.id = b.source_id,
                 LATERAL (SELECT FROM live WHERE kind = b.kind AND source = s.name OFFSET 0) l";
        let objects = sqlx::query_scalar(objects).fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        let mut progress = ProgressLog::new("working out objects' problems", 0, objects);
        for task in &tasks {
            while self.advance_task(task.id, task.source_id).await? {
                progress.add(CHUNK);
            }
        }
        if !tasks.is_empty() {
            self.primary.refresh().await?;
        }
        Ok(())
    }

    /// Does the next objects of a task. Returns whether it can go on.
    async fn advance_task(&self, task: i64, source: SourceId) -> Result<bool> {
        let Some((mut transaction, source)) = lock_out_writer(&self.writes, source).await? else { return Ok(false) };
        let read = sqlx::query_as("SELECT * FROM problem_backlog WHERE id = $1").bind(task);
        let task: Option<Task> = read.fetch_optional(&mut *transaction).await?;
        // Rules that change after this bring a task of their own.
        let registry = self.primary.refresh().await?;
        let Some(task) = task.filter(|task| has_complete_links(&registry, task.kind)) else {
            return transaction.commit().await.map(|()| false);
        };
        let next = "
            SELECT DISTINCT namespace, name FROM revision WHERE kind = $1 AND source = $2 AND (namespace, name) > ($3, $4)
            ORDER BY namespace, name LIMIT $5";
        let next = sqlx::query_as(next).bind(task.kind).bind(&source.name);
        let next = next.bind(&task.after_namespace).bind(&task.after_name).bind(CHUNK as i64);
        let addresses: Vec<(String, String)> = next.fetch_all(&mut *transaction).await?;
        let (catalog, rulebook) = (&*registry.catalog, &*registry.rulebook);
        let cutoff = registry.cutoff_of_problems(task.kind);
        let mut evaluator = Evaluator { connection: &mut transaction, source: &source, catalog, rulebook, cutoff };
        evaluator.evaluate(task.kind, &addresses, task.since).await?;

        let last = addresses.last().filter(|_| addresses.len() == CHUNK);
        if let Some((namespace, name)) = last {
            let advance = "UPDATE problem_backlog SET after_namespace = $2, after_name = $3 WHERE id = $1";
            sqlx::query(advance).bind(task.id).bind(namespace).bind(name).execute(&mut *transaction).await?;
        } else {
            sqlx::query("DELETE FROM problem_backlog WHERE id = $1").bind(task.id).execute(&mut *transaction).await?;
            if task.outdated {
                announce(&mut transaction).await?;
            }
        }
        transaction.commit().await?;
        Ok(last.is_some())
    }
}

fn has_complete_links(registry: &Registry, kind: KindId) -> bool {
    let read = registry.rulebook.of_kind(kind).map(|problems| problems.kinds_read()).unwrap_or_default();
    let mut backfills = read.into_iter().filter_map(|kind| registry.catalog.kind(kind).backfill.as_ref());
    backfills.all(|backfill| backfill.incomplete_links.is_empty())
}
