//! Tells a position in the log from the same position in commits that a failover or a restore has lost.
//!
//! Commits can be lost only where a server stops, so each run of a server logs in an era of its own.

use sqlx::{AssertSqlSafe, PgConnection};

use crate::error::Result;

const THIS_SERVER: &str = "pg_postmaster_start_time(), 'era_server'::regclass::oid::bigint";

#[derive(Debug, sqlx::FromRow)]
struct Era {
    id: i64,
    /// The last position of the log before the era began.
    after_position: i64,
}

/// In the order in which they began.
#[derive(Debug, Default)]
pub(super) struct Eras(Vec<Era>);

impl Eras {
    pub async fn load(connection: &mut PgConnection) -> Result<Self> {
        let eras = sqlx::query_as("SELECT after_position, id FROM era ORDER BY after_position");
        Ok(Self(eras.fetch_all(connection).await?))
    }

    pub fn last(&self) -> i64 {
        self.of(i64::MAX)
    }

    pub fn of(&self, position: i64) -> i64 {
        self.0.iter().rfind(|era| era.after_position < position).map_or(0, |era| era.id)
    }
}

/// An SQL condition.
pub(super) fn is_current() -> String {
    format!("EXISTS (SELECT FROM era_server WHERE (started_at, table_oid) = ({THIS_SERVER}))")
}

/// Starts an era for this server, unless another writer just has. It locks `head`.
pub(super) async fn begin(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("SELECT FROM head FOR UPDATE").execute(&mut *connection).await?;
    let begin = format!(
        "WITH begun AS (UPDATE head SET era = $1 WHERE NOT {} RETURNING position),
         forgotten AS (DELETE FROM era_server USING begun),
         noted AS (INSERT INTO era_server SELECT {THIS_SERVER} FROM begun)
         INSERT INTO era SELECT position, $1 FROM begun ON CONFLICT (after_position) DO UPDATE SET id = $1",
        is_current()
    );
    sqlx::query(AssertSqlSafe(begin)).bind(fastrand::i64(1..)).execute(connection).await?;
    Ok(())
}
