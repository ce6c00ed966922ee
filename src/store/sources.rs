//! Registers, renames and removes sources.

use sqlx::AssertSqlSafe;

use super::generation::announce;
use super::pool::{Pool, Transaction};
use super::write_error::{WriteError, WriteResult};
use super::{SOURCE_SHIFT, Source, SourceId};
use crate::error::{ApiError, Result};

#[derive(sqlx::FromRow)]
struct SourceRow {
    id: SourceId,
    name: String,
    imported: bool,
    cluster_uid: Option<String>,
    last_seq: i64,
}

impl SourceRow {
    /// Whether the row was made at a start at which its cluster was down, and has had no revision since.
    fn is_placeholder(&self) -> bool {
        !self.imported && self.cluster_uid.is_none() && self.last_seq == 0
    }
}

pub struct Sources {
    pub(super) writes: Pool,
    /// A mirror registers its source on the leases' connections, so that it does not wait behind busy writers.
    pub(super) leases: Pool,
}

impl Sources {
    /// Finds or creates the live source for a cluster, which is unknown while it cannot be reached.
    ///
    /// A known cluster keeps its name, unless that is one of `siblings`: this process's sources that may be it too.
    /// A name that belongs to another cluster or to imports is `Rejected`.
    pub async fn register(
        &self,
        name: &str,
        cluster: Option<&str>,
        siblings: &[String],
        resources: &[String],
    ) -> WriteResult<Source> {
        let mut transaction = self.leases.write().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph sources'))").execute(&mut *transaction).await?;
        let find = "SELECT id, name, imported, cluster_uid, last_seq FROM source WHERE name = $1 OR cluster_uid = $2 ORDER BY id";
        let found: Vec<SourceRow> = sqlx::query_as(find).bind(name).bind(cluster).fetch_all(&mut *transaction).await?;
        let named = found.iter().find(|source| source.name == name);
        let is_same_cluster = |source: &&SourceRow| cluster.is_some() && source.cluster_uid.as_deref() == cluster;
        let known = named
            .filter(is_same_cluster)
            .or_else(|| found.iter().filter(is_same_cluster).find(|source| !siblings.contains(&source.name)));
        let source = match (known, named) {
            (Some(known), named) => {
                if let Some(placeholder) = named.filter(|named| named.is_placeholder()) {
                    sqlx::query("DELETE FROM source WHERE id = $1")
                        .bind(placeholder.id)
                        .execute(&mut *transaction)
                        .await?;
                }
                Source { id: known.id, name: known.name.clone() }
            }
            (None, Some(named)) if named.imported => {
                return Err(WriteError::Rejected(format!(
                    "the source `{name}` holds imports, and a source is either live or imported; \
                     give the cluster another name with `--kubeconfig NAME=FILE`"
                )));
            }
            (None, Some(named)) if named.cluster_uid.is_some() && cluster.is_some() => {
                return Err(WriteError::Rejected(format!(
                    "the source `{name}` mirrors another cluster than the one that its kubeconfig now leads to. Give the new \
                     cluster a name of its own with `--kubeconfig NAME=FILE`, or free this one with \
                     `fleetgraph source rename {name} NEW` or `fleetgraph source remove {name}`"
                )));
            }
            (None, Some(named)) => {
                let identify = sqlx::query("UPDATE source SET cluster_uid = $2 WHERE id = $1 AND $2 IS NOT NULL");
                identify.bind(named.id).bind(cluster).execute(&mut *transaction).await?;
                Source { id: named.id, name: name.into() }
            }
            (None, None) => {
                let insert = sqlx::query_scalar(
                    "INSERT INTO source (name, imported, cluster_uid) VALUES ($1, false, $2) RETURNING id",
                );
                Source { id: insert.bind(name).bind(cluster).fetch_one(&mut *transaction).await?, name: name.into() }
            }
        };
        expect_and_commit(transaction, &source, resources).await?;
        Ok(source)
    }

    /// Notes that a source is to mirror some more resources.
    pub async fn expect(&self, source: &Source, resources: &[String]) -> Result<()> {
        expect_and_commit(self.writes.write().await?, source, resources).await
    }

    /// A replica that is mirroring the source loses its lease, and takes it again under the new name.
    pub async fn rename(&self, old: &str, new: &str) -> Result<()> {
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
        let lists = sqlx::query("UPDATE tracked_list SET source = $1 WHERE source = $2").bind(new).bind(old);
        lists.execute(&mut *transaction).await?;
        announce(&mut transaction).await?;
        transaction.commit().await
    }

    /// Removes a source with its history, unless a gateway is mirroring it.
    pub async fn remove(&self, name: &str) -> Result<()> {
        let (mut transaction, id) = self.lock_unmirrored_source(name).await?;
        let remove = sqlx::query("DELETE FROM source WHERE id = $1 AND NOT is_held(lease_until)").bind(id);
        if remove.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(ApiError::bad_request(format!(
                "a gateway is mirroring `{name}`; stop it or take the source out of its settings, then try again"
            )));
        }
        let shared = format!(
            "DELETE FROM shared_values WHERE id IN (SELECT shared FROM revision WHERE {})",
            of_source("id", id)
        );
        let retired_bases = format!(
            "DELETE FROM document WHERE id IN (SELECT base FROM document WHERE base < 0 AND {})",
            of_source("id", id)
        );
        sqlx::raw_sql(AssertSqlSafe(format!("{shared}; {retired_bases}"))).execute(&mut *transaction).await?;
        let lists = "
            WITH lists AS (DELETE FROM tracked_list WHERE source = $1 RETURNING id)
            DELETE FROM stay WHERE list_id IN (SELECT id FROM lists)";
        sqlx::query(lists).bind(name).execute(&mut *transaction).await?;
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
        let lock = sqlx::query_scalar("UPDATE source SET epoch = epoch + 1 WHERE name = $1 RETURNING id").bind(name);
        match lock.fetch_optional(&mut *transaction).await? {
            Some(id) => Ok((transaction, id)),
            None => {
                let known: Vec<String> =
                    sqlx::query_scalar("SELECT name FROM source").fetch_all(&mut *transaction).await?;
                Err(ApiError::unknown("source", name, known))
            }
        }
    }
}

pub(super) async fn all_sources(writes: &Pool) -> Result<Vec<Source>> {
    let mut transaction = writes.write().await?;
    let sources = sqlx::query_as("SELECT id, name FROM source ORDER BY id").fetch_all(&mut *transaction).await?;
    transaction.commit().await?;
    Ok(sources)
}

/// Waits for the source's writer, and keeps it out. None if the source has been removed.
pub(super) async fn lock_out_writer(writes: &Pool, id: SourceId) -> Result<Option<(Transaction, Source)>> {
    let mut transaction = writes.write().await?;
    let lock = sqlx::query_scalar("SELECT name FROM source WHERE id = $1 FOR NO KEY UPDATE").bind(id);
    let name: Option<String> = lock.fetch_optional(&mut *transaction).await?;
    Ok(name.map(|name| (transaction, Source { id, name })))
}

fn of_source(key: &str, source: SourceId) -> String {
    let first = i64::from(source) << SOURCE_SHIFT;
    format!("{key} >= {first} AND {key} < {}", first + (1 << SOURCE_SHIFT))
}

async fn expect_and_commit(mut transaction: Transaction, source: &Source, resources: &[String]) -> Result<()> {
    let expect =
        "INSERT INTO sync (source_id, resource, state) SELECT $1, unnest($2), 'SYNCING' ON CONFLICT DO NOTHING";
    sqlx::query(expect).bind(source.id).bind(resources).execute(&mut *transaction).await?;
    announce(&mut transaction).await?;
    transaction.commit().await
}
