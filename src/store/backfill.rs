//! Keeps what is derived from documents in step with the catalog: rows' indexes, database indexes and statistics.

use sqlx::AssertSqlSafe;

use super::write::column;
use super::{Store, sql};
use crate::catalog::{Catalog, Kind};
use crate::json;
use crate::problem::{Problem, Result};

const BATCH: i64 = 200;

impl Store {
    /// Completes the rows that were stored before their kind's rules grew, and the indexes on them.
    pub async fn complete(&self, catalog: &Catalog) -> Result<()> {
        for kind in catalog.kinds() {
            let Some(backfill) = &kind.backfill else { continue };
            let (mut after, mut rewritten) = (0, 0);
            while let Some((last, count)) = self.reindex(catalog, kind, backfill.index_version, after).await? {
                after = last;
                rewritten += count;
            }
            self.change_catalog(|current| {
                let mut definitions: Vec<_> = current.kinds().map(|kind| kind.definition.clone()).collect();
                // If the rules have grown again meanwhile, the next round takes it from here.
                definitions[kind.id as usize - 1].backfill.take_if(|pending| pending == backfill);
                Ok((definitions, current.index_version))
            })
            .await?;
            tracing::info!(kind = kind.name(), revisions = rewritten, "indexed under the new rules");
        }
        self.create_sorted_indexes(catalog).await
    }

    async fn reindex(&self, catalog: &Catalog, kind: &Kind, needed: i32, after: i64) -> Result<Option<(i64, u64)>> {
        let mut transaction = self.writes.write().await?;
        let outdated = "
            SELECT id, (SELECT body::text FROM document d WHERE d.id = r.id) FROM revision r
            WHERE id > $1 AND kind + 0 = $2 AND index_version < $3 ORDER BY id LIMIT $4";
        let rows: Vec<(i64, String)> = sqlx::query_as(outdated)
            .bind(after)
            .bind(kind.id)
            .bind(needed)
            .bind(BATCH)
            .fetch_all(&mut *transaction)
            .await?;
        transaction.commit().await?;
        let Some(&(last, _)) = rows.last() else { return Ok(None) };
        let indexes = rows.iter().map(|(_, body)| Ok(kind.index(&json::parse(body).map_err(Problem::internal)?)));
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        let update = "
            WITH revised AS (
                UPDATE revision r SET index_version = $1, fields = new.fields::jsonb, links = new.links::jsonb, search = new.search
                FROM unnest($2, $3, $4, $5) AS new (id, fields, links, search) WHERE r.id = new.id AND r.index_version < $1
                RETURNING r.id, r.fields, r.links, r.search
            )
            UPDATE live l SET (fields, links, search) = (revised.fields, revised.links, revised.search) FROM revised WHERE l.id = revised.id";
        let mut transaction = self.writes.write().await?;
        sqlx::query(update)
            .bind(catalog.index_version)
            .bind(column(&rows, |(id, _)| *id))
            .bind(column(&indexes, |index| index.fields.as_str()))
            .bind(column(&indexes, |index| index.links.as_str()))
            .bind(column(&indexes, |index| index.search.as_str()))
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok(Some((last, rows.len() as u64)))
    }

    /// Creates the database indexes that the catalog's `sorted` paths lack. Writes wait while one is built.
    pub async fn create_sorted_indexes(&self, catalog: &Catalog) -> Result<()> {
        let mut transaction = self.writes.write_with("SET LOCAL lock_timeout = '3s'").await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph indexes'))").execute(&mut *transaction).await?;
        let existing = "SELECT indexname::text FROM pg_indexes WHERE schemaname = 'fleetgraph' AND tablename = 'live'";
        let existing: Vec<String> = sqlx::query_scalar(existing).fetch_all(&mut *transaction).await?;
        let missing = catalog.kinds().flat_map(sql::sorted_indexes).filter(|(name, _)| !existing.contains(name));
        for (name, definition) in missing.collect::<Vec<_>>() {
            sqlx::raw_sql(AssertSqlSafe(format!("CREATE INDEX {name} ON live {definition}")))
                .execute(&mut *transaction)
                .await?;
        }
        transaction.commit().await
    }

    /// Updates the planner's statistics if `written` revisions are a large share of all. Autovacuum would take
    /// a minute to notice, and until then queries would get the plans for an empty table.
    pub async fn analyze_after(&self, written: u64) -> Result<()> {
        if written < 500 {
            return Ok(());
        }
        let mut transaction = self.writes.write_with("").await?;
        let known = sqlx::query_scalar("SELECT reltuples FROM pg_class WHERE oid = 'revision'::regclass");
        let known: f32 = known.fetch_one(&mut *transaction).await?;
        if written as f32 > known / 10.0 {
            let analyze = "ANALYZE (SKIP_LOCKED) live (id, kind, source, namespace, name, labels, links), \
                           revision (id, kind, source, namespace, name, valid_from, valid_to, change, labels, links), document (id), log";
            sqlx::raw_sql(analyze).execute(&mut *transaction).await?;
        }
        transaction.commit().await
    }
}
