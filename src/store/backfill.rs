//! Keeps what is derived from documents in step with the catalog: rows' indexes and database indexes.

use std::sync::Arc;

use sqlx::AssertSqlSafe;

use super::columns::column;
use super::history::{History, Walk};
use super::pool::Pool;
use super::problems::Backlog;
use super::sources::{all_sources, lock_out_writer};
use super::sql::slots;
use super::{CatalogStore, Source};
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Result};

/// Outdated revisions that are looked for at a time.
const SEARCHED: i64 = 1000;

pub struct Backfill {
    pub(super) writes: Pool,
    pub(super) catalog: Arc<CatalogStore>,
    pub(super) problems: Backlog,
}

impl Backfill {
    /// Completes the rows that were stored before their kind's rules grew, and the indexes on them.
    pub async fn complete(&self, catalog: &Catalog) -> Result<()> {
        for kind in catalog.kinds() {
            let Some(backfill) = &kind.backfill else { continue };
            let mut rewritten = 0;
            for source in all_sources(&self.writes).await? {
                rewritten += self.reindex(catalog, kind, backfill.index_version, &source).await?;
            }
            self.catalog
                .change(|current| {
                    let mut definitions: Vec<_> = current.kinds().map(|kind| kind.definition.clone()).collect();
                    // If the rules have grown again meanwhile, the next round takes it from here.
                    definitions[kind.id as usize - 1].backfill.take_if(|pending| pending == backfill);
                    Catalog::new(definitions, current.index_version).map_err(ApiError::internal)
                })
                .await?;
            tracing::info!(kind = kind.name(), revisions = rewritten, "indexed under the new rules");
        }
        self.problems.complete().await?;
        self.create_sorted_indexes(catalog).await
    }

    /// Returns how many of the source's revisions had an index version below the one that is needed.
    async fn reindex(&self, catalog: &Catalog, kind: &Kind, needed: i32, source: &Source) -> Result<usize> {
        let is_outdated = format!("kind + 0 = {} AND index_version < {needed}", kind.id);
        let find = format!("SELECT id FROM revision WHERE id > $1 AND id < $2 AND {is_outdated} ORDER BY id LIMIT $3");
        let (mut ids, mut count) = (source.revision_ids(), 0);
        loop {
            // The search may be long, so it runs before the source's writer is locked out.
            let mut transaction = self.writes.write().await?;
            let find = sqlx::query_scalar(AssertSqlSafe(find.as_str())).bind(ids.start).bind(ids.end).bind(SEARCHED);
            let outdated: Vec<i64> = find.fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            let (Some(first), Some(last)) = (outdated.first(), outdated.last()) else { return Ok(count) };
            ids.start = *last;

            let mut walk = Walk::new(first - 1..last + 1, &is_outdated);
            while let Some((mut transaction, source)) = lock_out_writer(&self.writes, source.id).await? {
                let revisions = column(&walk.next(&mut transaction).await?, |stored| stored.reindexed(kind));
                if revisions.is_empty() {
                    transaction.commit().await?;
                    break;
                }
                let mut history = History { connection: &mut transaction, source: &source, kind };
                history.reindex(&revisions, catalog.index_version).await?;
                transaction.commit().await?;
                count += revisions.len();
            }
        }
    }

    /// Creates the database indexes that the catalog's `sorted` paths lack. Writes wait while one is built.
    pub async fn create_sorted_indexes(&self, catalog: &Catalog) -> Result<()> {
        let mut transaction = self.writes.write_with("SET LOCAL lock_timeout = '3s'").await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph indexes'))").execute(&mut *transaction).await?;
        let existing = "SELECT indexname::text FROM pg_indexes WHERE schemaname = 'fleetgraph'";
        let existing: Vec<String> = sqlx::query_scalar(existing).fetch_all(&mut *transaction).await?;
        let missing = catalog.kinds().flat_map(slots::sorted_indexes).filter(|(name, _)| !existing.contains(name));
        for (name, definition) in missing.collect::<Vec<_>>() {
            sqlx::raw_sql(AssertSqlSafe(format!("CREATE INDEX {name} ON {definition}")))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await
    }
}
