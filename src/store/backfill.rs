//! Keeps what is derived from documents in step with the catalog: rows' indexes and database indexes.

use std::sync::Arc;

use sqlx::{AssertSqlSafe, PgConnection};

use super::CatalogStore;
use super::columns::{Columns, column};
use super::noise::{self, Refreshed};
use super::pool::Pool;
use super::problems::Backlog;
use super::sql::slots;
use crate::catalog::{Catalog, Index, Kind};
use crate::error::{ApiError, Result};
use crate::json;

const BATCH: i64 = 200;

#[derive(sqlx::FromRow)]
struct Document {
    id: i64,
    body: String,
}

/// A current object that noise has changed since its revision.
#[derive(sqlx::FromRow)]
struct FreshDocument {
    id: i64,
    body: String,
    labels: Option<String>,
}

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
            let (mut after, mut rewritten) = (0, 0);
            while let Some((last, count)) = self.reindex(catalog, kind, backfill.index_version, after).await? {
                after = last;
                rewritten += count;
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

    async fn reindex(&self, catalog: &Catalog, kind: &Kind, needed: i32, after: i64) -> Result<Option<(i64, u64)>> {
        let mut transaction = self.writes.write().await?;
        let outdated = "
            SELECT id, (SELECT body::text FROM document d WHERE d.id = r.id) AS body FROM revision r
            WHERE id > $1 AND kind + 0 = $2 AND index_version < $3 ORDER BY id LIMIT $4";
        let rows: Vec<Document> = sqlx::query_as(outdated)
            .bind(after)
            .bind(kind.id)
            .bind(needed)
            .bind(BATCH)
            .fetch_all(&mut *transaction)
            .await?;
        transaction.commit().await?;
        let Some(last) = rows.last().map(|row| row.id) else { return Ok(None) };
        let indexes = rows.iter().map(|row| Ok(kind.index(&json::parse(&row.body).map_err(ApiError::internal)?)));
        let indexes = indexes.collect::<Result<Vec<_>>>()?;
        let mut transaction = self.writes.write().await?;
        let (ids, indexes) = (column(&rows, |row| row.id), column(&indexes, |index| index));
        store_indexes(&mut transaction, kind, catalog.index_version, &ids, &indexes).await?;
        transaction.commit().await?;
        Ok(Some((last, rows.len() as u64)))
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

/// Replaces what revisions, and their current rows, hold of their documents, unless newer rules have already.
pub(super) async fn store_indexes(
    connection: &mut PgConnection,
    kind: &Kind,
    index_version: i32,
    ids: &[i64],
    indexes: &[&Index],
) -> Result<()> {
    let mut columns = Columns::of_indexes(kind, indexes)?;
    let [names, new, revised] = ["", "new.", "revised."].map(|row| columns.names(row));
    columns.add("id", ids.iter().copied())?;
    let version = columns.bind(index_version)?;
    let update = format!(
        "WITH revised AS (
             UPDATE revision r SET (index_version, {names}) = ({version}, {new})
             FROM (SELECT {}) new WHERE r.id = new.id AND r.index_version <= {version} RETURNING r.*
         )
         UPDATE live l SET ({names}) = ({revised}) FROM revised WHERE l.id = revised.id",
        columns.rows()
    );
    columns.run(update, connection).await?;

    let fresh = sqlx::query_as(
        "SELECT id, fresh::text AS body, (fresh #> '{metadata,labels}')::text AS labels FROM live WHERE id = ANY ($1) AND fresh IS NOT NULL",
    );
    let fresh: Vec<FreshDocument> = fresh.bind(ids).fetch_all(&mut *connection).await?;
    let indexes = fresh.iter().map(|row| Ok(kind.index(&json::parse(&row.body).map_err(ApiError::internal)?)));
    let indexes = indexes.collect::<Result<Vec<_>>>()?;
    let rows =
        fresh.iter().zip(&indexes).map(|(row, index)| Refreshed { id: row.id, labels: row.labels.as_deref(), index });
    noise::index(connection, kind, &Vec::from_iter(rows)).await?;
    Ok(())
}
