//! What operators do to stored data: rename and remove sources.

use sqlx::AssertSqlSafe;

use super::lease::announce;
use super::pool::Transaction;
use super::{SOURCE_SHIFT, SourceId, Store};
use crate::error::{ApiError, Result};

impl Store {
    /// A replica that is mirroring the source loses its lease, and takes it again under the new name.
    pub async fn rename_source(&self, old: &str, new: &str) -> Result<()> {
        let (mut transaction, id) = self.lock_unmirrored_source(old).await?;
        let taken =
            sqlx::query("SELECT FROM source WHERE name = $1").bind(new).fetch_optional(&mut *transaction).await?;
        if taken.is_some() {
            return Err(ApiError::bad_request(format!("there is already a source `{new}`")));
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
        let (mut transaction, id) = self.lock_unmirrored_source(name).await?;
        let remove = sqlx::query("DELETE FROM source WHERE id = $1 AND NOT is_held(lease_until)").bind(id);
        if remove.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(ApiError::bad_request(format!(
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
    async fn lock_unmirrored_source(&self, name: &str) -> Result<(Transaction, SourceId)> {
        let mut transaction = self.writes.write_with("").await?;
        let lock_unmirrored_source =
            sqlx::query_scalar("UPDATE source SET epoch = epoch + 1 WHERE name = $1 RETURNING id").bind(name);
        match lock_unmirrored_source.fetch_optional(&mut *transaction).await? {
            Some(id) => Ok((transaction, id)),
            None => {
                let known: Vec<String> =
                    sqlx::query_scalar("SELECT name FROM source").fetch_all(&mut *transaction).await?;
                Err(ApiError::unknown("source", name, known))
            }
        }
    }
}

fn of_source(key: &str, source: SourceId) -> String {
    let first = i64::from(source) << SOURCE_SHIFT;
    format!("{key} >= {first} AND {key} < {}", first + (1 << SOURCE_SHIFT))
}
