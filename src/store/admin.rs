//! What operators do to stored data: rename and remove sources, and scrub documents.

use std::collections::BTreeSet;

use serde_json::Value;
use sqlx::{AssertSqlSafe, Row};

use super::backfill::store_indexes;
use super::lease::announce;
use super::pool::Transaction;
use super::{Record, SOURCE_SHIFT, SourceId, Store};
use crate::catalog::{Kind, KindId};
use crate::json;
use crate::problem::{Problem, Result};

impl Store {
    /// A replica that is mirroring the source loses its lease, and takes it again under the new name.
    pub async fn rename_source(&self, old: &str, new: &str) -> Result<()> {
        let (mut transaction, id) = self.seize(old).await?;
        let taken =
            sqlx::query("SELECT FROM source WHERE name = $1").bind(new).fetch_optional(&mut *transaction).await?;
        if taken.is_some() {
            return Err(Problem::bad_request(format!("there is already a source `{new}`")));
        }
        sqlx::query("UPDATE source SET name = $2 WHERE id = $1").bind(id).bind(new).execute(&mut *transaction).await?;
        for table in ["revision", "live"] {
            let rename = format!("UPDATE {table} SET source = $1 WHERE {}", of_source("id", id));
            sqlx::query(AssertSqlSafe(rename)).bind(new).execute(&mut *transaction).await?;
        }
        announce(&mut transaction).await?;
        transaction.commit().await
    }

    /// Removes a source with its history, unless a gateway is mirroring it.
    pub async fn remove_source(&self, name: &str) -> Result<()> {
        let (mut transaction, id) = self.seize(name).await?;
        let remove = sqlx::query("DELETE FROM source WHERE id = $1 AND lease_until < now()").bind(id);
        if remove.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Problem::bad_request(format!(
                "a gateway is mirroring `{name}`; stop it or take the source out of its settings, then try again"
            )));
        }
        for (table, key) in [("live", "id"), ("revision", "id"), ("document", "id"), ("log", "last_id")] {
            sqlx::raw_sql(AssertSqlSafe(format!("DELETE FROM {table} WHERE {}", of_source(key, id))))
                .execute(&mut *transaction)
                .await?;
        }
        announce(&mut transaction).await?;
        transaction.commit().await
    }

    /// Locks a source and ends its holder's epoch.
    async fn seize(&self, name: &str) -> Result<(Transaction, SourceId)> {
        let mut transaction = self.writes.write_with("").await?;
        let seize = sqlx::query_scalar("UPDATE source SET epoch = epoch + 1 WHERE name = $1 RETURNING id").bind(name);
        match seize.fetch_optional(&mut *transaction).await? {
            Some(id) => Ok((transaction, id)),
            None => {
                let known: Vec<String> =
                    sqlx::query_scalar("SELECT name FROM source").fetch_all(&mut *transaction).await?;
                Err(Problem::unknown("source", name, known))
            }
        }
    }

    /// Puts every stored document through `prepare` again. Returns how many there are, and how many changed.
    pub async fn scrub(&self, prepare: impl Fn(&Kind, Value) -> Result<Record, String>) -> Result<(u64, u64)> {
        let (mut after, mut seen, mut changed) = (0_i64, 0, 0);
        let mut rewritten = BTreeSet::new();
        loop {
            let mut transaction = self.writes.write().await?;
            let page = "
                SELECT r.id, r.kind, (SELECT body::text FROM document d WHERE d.id = r.id), l.hash, l.fresh::text
                FROM revision r LEFT JOIN live l USING (id) WHERE r.id > $1 ORDER BY r.id LIMIT 100";
            let rows = sqlx::query(page).bind(after).fetch_all(&mut *transaction).await?;
            transaction.commit().await?;
            if rows.is_empty() {
                self.rework_problems(&rewritten).await?;
                return Ok((seen, changed));
            }
            let catalog = self.primary.refresh().await?.catalog.clone();
            for row in rows {
                let kind = catalog.kind(row.try_get::<KindId, _>(1)?);
                let again = |text: &str| {
                    let old = json::parse(text).map_err(Problem::internal)?;
                    let record = prepare(kind, old.clone()).map_err(Problem::internal)?;
                    Ok::<_, Problem>((json::parse(&record.body).is_ok_and(|new| new != old), record))
                };
                after = row.try_get(0)?;
                seen += 1;
                let (differs, record) = again(row.try_get(2)?)?;
                let fresh = row.try_get::<Option<&str>, _>(4)?.map(again).transpose()?;
                if differs || fresh.as_ref().is_some_and(|(differs, _)| *differs) {
                    changed += 1;
                    rewritten.insert(kind.id);
                    let mut transaction = self.writes.write().await?;
                    store_indexes(&mut transaction, kind, catalog.index_version, &[after], &[&record.index]).await?;
                    rewrite(&mut transaction, after, &record, row.try_get(3)?, fresh.map(|(_, fresh)| fresh)).await?;
                    transaction.commit().await?;
                }
            }
        }
    }
}

/// Replaces a revision's document. `fresh` is what replaces its current row's, as it was at `live_hash`.
async fn rewrite(
    transaction: &mut Transaction,
    id: i64,
    record: &Record,
    live_hash: Option<uuid::Uuid>,
    fresh: Option<Record>,
) -> Result<()> {
    // If noise has refreshed the object meanwhile, it falls back to its revision rather than keep what is unscrubbed.
    let rewrite = "
        WITH documents AS (UPDATE document SET body = $2::jsonb WHERE id = $1), revisions AS (
            UPDATE revision SET hash = $3, labels = $4::jsonb WHERE id = $1
        )
        UPDATE live SET labels = $4::jsonb, digest = $5,
            fresh = CASE WHEN hash = $6 THEN $7::jsonb END, hash = coalesce(CASE WHEN hash = $6 THEN $8 END, $3)
        WHERE id = $1";
    sqlx::query(rewrite)
        .bind(id)
        .bind(&record.body)
        .bind(record.hash)
        .bind(&record.labels)
        .bind(record.digest)
        .bind(live_hash)
        .bind(fresh.as_ref().map(|fresh| &fresh.body))
        .bind(fresh.as_ref().map(|fresh| fresh.hash))
        .execute(&mut **transaction)
        .await?;
    Ok(())
}

fn of_source(key: &str, source: SourceId) -> String {
    let first = i64::from(source) << SOURCE_SHIFT;
    format!("{key} >= {first} AND {key} < {}", first + (1 << SOURCE_SHIFT))
}
