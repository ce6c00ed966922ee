//! Sources, and the leases that give each to one replica at a time.

use std::time::Duration;

use uuid::Uuid;

use super::pool::Transaction;
use super::{SourceId, Store};
use crate::problem::{Problem, Result};

/// A lease that is not renewed for this long is free for another replica to take.
pub(super) const TERM: &str = "interval '10 s'";
/// Any lease that is free for this long is taken, also by a replica that has more than its share.
const GRACE: &str = "interval '3 s'";
const LOCK_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Source {
    pub id: SourceId,
    pub name: String,
}

/// The right to write a source's rows. Every write checks the epoch, so a stale lease is harmless.
#[derive(Clone, Debug)]
pub struct Lease {
    pub source: Source,
    pub(super) epoch: i64,
}

/// This process, as the other replicas know it.
#[derive(Clone, Copy, Debug)]
pub struct Replica(Uuid);

impl Replica {
    pub fn new() -> Self {
        Self(Uuid::new_v4())
    }
}

/// Makes readers look at the catalog and the sources again.
pub(super) async fn announce(transaction: &mut Transaction) -> Result<()> {
    sqlx::query("UPDATE head SET generation = generation + 1").execute(&mut **transaction).await?;
    Ok(())
}

impl Store {
    /// Finds or creates the live source for a cluster, which is unknown while it cannot be reached.
    ///
    /// A known cluster keeps its name, unless that is one of `siblings`: this process's sources that may be it too.
    /// A refusal is BAD_REQUEST.
    pub async fn register_source(
        &self,
        name: &str,
        cluster: Option<&str>,
        siblings: &[String],
        resources: &[String],
    ) -> Result<Source> {
        let mut transaction = self.leases.write().await?;
        sqlx::query("SELECT pg_advisory_xact_lock(hashtext('fleetgraph sources'))").execute(&mut *transaction).await?;
        let find = "SELECT id, name, imported, cluster_uid, last_seq FROM source WHERE name = $1 OR cluster_uid = $2 ORDER BY id";
        let found: Vec<(SourceId, String, bool, Option<String>, i64)> =
            sqlx::query_as(find).bind(name).bind(cluster).fetch_all(&mut *transaction).await?;
        let named = found.iter().find(|source| source.1 == name);
        let same = |source: &&(_, _, _, Option<String>, _)| cluster.is_some() && source.3.as_deref() == cluster;
        let known =
            named.filter(same).or_else(|| found.iter().filter(same).find(|source| !siblings.contains(&source.1)));
        let source = match (known, named) {
            (Some((id, kept, ..)), named) => {
                // A placeholder, from a start at which the cluster was down.
                if let Some((placeholder, _, false, None, 0)) = named {
                    sqlx::query("DELETE FROM source WHERE id = $1")
                        .bind(placeholder)
                        .execute(&mut *transaction)
                        .await?;
                }
                Source { id: *id, name: kept.clone() }
            }
            (None, Some((_, _, true, ..))) => {
                return Err(Problem::bad_request(format!(
                    "the source `{name}` holds imports, and a source is either live or imported; \
                     give the cluster another name with `--kubeconfig NAME=FILE`"
                )));
            }
            (None, Some((_, _, _, Some(_), _))) if cluster.is_some() => {
                return Err(Problem::bad_request(format!(
                    "the source `{name}` mirrors another cluster than the one that its kubeconfig now leads to. Give the new \
                     cluster a name of its own with `--kubeconfig NAME=FILE`, or free this one with \
                     `fleetgraph source rename {name} NEW` or `fleetgraph source remove {name}`"
                )));
            }
            (None, Some((id, ..))) => {
                let identify = sqlx::query("UPDATE source SET cluster_uid = $2 WHERE id = $1 AND $2 IS NOT NULL");
                identify.bind(id).bind(cluster).execute(&mut *transaction).await?;
                Source { id: *id, name: name.into() }
            }
            (None, None) => {
                let insert = sqlx::query_scalar(
                    "INSERT INTO source (name, imported, cluster_uid) VALUES ($1, false, $2) RETURNING id",
                );
                Source { id: insert.bind(name).bind(cluster).fetch_one(&mut *transaction).await?, name: name.into() }
            }
        };
        let expect =
            "INSERT INTO sync (source_id, resource, state) SELECT $1, unnest($2), 'SYNCING' ON CONFLICT DO NOTHING";
        sqlx::query(expect).bind(source.id).bind(resources).execute(&mut *transaction).await?;
        announce(&mut transaction).await?;
        transaction.commit().await?;
        Ok(source)
    }

    /// Tells the other replicas which sources this one can mirror.
    pub async fn heartbeat(&self, replica: Replica, sources: &[SourceId]) -> Result<()> {
        let mut transaction = self.leases.write().await?;
        let beat = "
            WITH gone AS (DELETE FROM replica WHERE seen_at < now() - interval '1 hour' AND id <> $1)
            INSERT INTO replica VALUES ($1, $2, now()) ON CONFLICT (id) DO UPDATE SET sources = $2, seen_at = now()";
        sqlx::query(beat).bind(replica.0).bind(sources).execute(&mut *transaction).await?;
        transaction.commit().await
    }

    /// Takes a source's lease if it is free, and no replica with fewer sources is there to take it.
    pub async fn acquire(&self, replica: Replica, source: &Source) -> Result<Option<Lease>> {
        let mut transaction = self.leases.write_with(&lock_settings()).await?;
        let take = format!(
            "UPDATE source SET epoch = epoch + 1, holder = $1, lease_until = now() + {TERM}
             WHERE id = $2 AND NOT imported AND (holder = $1 OR lease_until < now() - {GRACE} OR lease_until < now() AND {} <= 0)
             RETURNING epoch, name",
            surplus()
        );
        let taken = sqlx::query_as(sqlx::AssertSqlSafe(take))
            .bind(replica.0)
            .bind(source.id)
            .fetch_optional(&mut *transaction)
            .await?;
        if taken.is_some() {
            // Nothing is known to be live until this replica's own watches say so.
            let doubt = "
                UPDATE sync SET state = CASE WHEN state = 'SYNCING' THEN state ELSE 'STALE' END, error = NULL
                WHERE source_id = $1 AND state <> 'NOT_INSTALLED'";
            sqlx::query(doubt).bind(source.id).execute(&mut *transaction).await?;
            announce(&mut transaction).await?;
        }
        transaction.commit().await?;
        Ok(taken.map(|(epoch, name)| Lease { source: Source { id: source.id, name }, epoch }))
    }

    /// Extends a lease. Returns how many more sources this replica has than another that could take this one,
    /// or None if the lease is lost.
    pub async fn renew(&self, replica: Replica, lease: &Lease) -> Result<Option<i64>> {
        let mut transaction = self.leases.write_with(&lock_settings()).await?;
        let renew = format!(
            "UPDATE source SET lease_until = now() + {TERM}, sealed_at = greatest(sealed_at, clock_timestamp())
             WHERE id = $2 AND epoch = $3 RETURNING {}",
            surplus()
        );
        let renew =
            sqlx::query_scalar(sqlx::AssertSqlSafe(renew)).bind(replica.0).bind(lease.source.id).bind(lease.epoch);
        let surplus = renew.fetch_optional(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(surplus)
    }

    /// Frees one source for a replica that has fewer.
    pub async fn release(&self, lease: &Lease) -> Result<()> {
        let mut transaction = self.leases.write().await?;
        let free =
            "UPDATE source SET epoch = epoch + 1, holder = NULL, lease_until = now() WHERE id = $1 AND epoch = $2";
        sqlx::query(free).bind(lease.source.id).bind(lease.epoch).execute(&mut *transaction).await?;
        transaction.commit().await
    }

    /// Frees all of a replica's sources as it shuts down, so that others take them at once.
    pub async fn resign(&self, replica: Replica) -> Result<()> {
        let mut transaction = self.leases.write().await?;
        let free = "
            WITH gone AS (DELETE FROM replica WHERE id = $1)
            UPDATE source SET epoch = epoch + 1, holder = NULL, lease_until = now() WHERE holder = $1";
        sqlx::query(free).bind(replica.0).execute(&mut *transaction).await?;
        announce(&mut transaction).await?;
        transaction.commit().await
    }
}

fn lock_settings() -> String {
    format!(
        "SET LOCAL idle_in_transaction_session_timeout = '8s'; SET LOCAL lock_timeout = {}",
        LOCK_TIMEOUT.as_millis()
    )
}

/// How many more sources the replica `$1` holds than the least busy other one that can mirror the source `$2`.
fn surplus() -> String {
    let load =
        |replica| format!("(SELECT count(*) FROM source s WHERE s.holder = {replica} AND s.lease_until >= now())");
    format!(
        "coalesce({} - (SELECT min({}) FROM replica r WHERE r.id <> $1 AND $2 = ANY (r.sources) AND r.seen_at > now() - {GRACE}), 0)",
        load("$1"),
        load("r.id")
    )
}
