//! Looks after the database server itself: its planner's statistics and its disk.

use sqlx::Connection;
use sqlx::postgres::PgConnectOptions;

use super::errors::is_disk_full;
use super::pool::{self, Pool};
use crate::error::Result;

pub struct Maintenance {
    pub(super) writes: Pool,
    /// `VACUUM` cannot run in a transaction, so it gets a connection from outside the pool.
    pub(super) options: PgConnectOptions,
}

impl Maintenance {
    /// Updates the planner's statistics, and marks the current rows as fit for counts from an index alone, if `written`
    /// revisions are a large share of all. Autovacuum would take a minute to notice, and until then queries would get
    /// the plans for an empty table.
    pub async fn analyze_after(&self, written: u64) -> Result<()> {
        if written < 500 {
            return Ok(());
        }
        let known = "SELECT reltuples FROM pg_class WHERE oid = 'fleetgraph.revision'::regclass";
        let mut connection = pool::connect(&self.options).await?;
        if written as f32 > sqlx::query_scalar::<_, f32>(known).fetch_one(&mut connection).await? / 10.0 {
            for statement in [
                "VACUUM (ANALYZE, SKIP_LOCKED, INDEX_CLEANUP false) fleetgraph.live",
                "ANALYZE (SKIP_LOCKED) fleetgraph.revision, fleetgraph.shared_values, fleetgraph.document, fleetgraph.log",
                "ANALYZE (SKIP_LOCKED) fleetgraph.tracked_list, fleetgraph.stay",
            ] {
                sqlx::raw_sql(statement).execute(&mut connection).await?;
            }
        }
        Ok(connection.close().await?)
    }

    /// Fails if the disk is full. It writes a megabyte to a temporary table, and rolls that back.
    pub async fn check_room(&self) -> Result<()> {
        let mut transaction = self.writes.write().await?;
        let probe = "CREATE TEMPORARY TABLE room AS SELECT repeat('x', 1000) FROM generate_series(1, 1000)";
        match sqlx::raw_sql(probe).execute(&mut *transaction).await {
            Err(error) if is_disk_full(&error) => Err(error.into()),
            // A user who may only read cannot find out.
            _ => Ok(()),
        }
    }
}
