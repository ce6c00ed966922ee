//! How much the database holds.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::errors::is_disk_full;
use super::pool::TIMEOUT;
use super::{Endpoint, Store};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{ProblemSelection, Viewer};

/// Anyone may ask for the metrics, and counting is a scan, so its result is kept for this long.
const KEPT: Duration = Duration::from_secs(5);

pub struct Usage {
    taken: Instant,
    pub bytes: i64,
    /// Current objects, by kind and source.
    pub objects: HashMap<(KindId, String), i64>,
    /// Open problems, by source and rule. None while new rules are being applied.
    pub problems: Option<HashMap<(String, String), i64>>,
}

impl Store {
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

#[derive(sqlx::FromRow)]
struct ObjectCount {
    kind: KindId,
    source: String,
    count: i64,
}

impl Endpoint {
    /// None while the database cannot say.
    pub async fn usage(self: &Arc<Self>) -> Option<Arc<Usage>> {
        let mut kept = self.usage.lock().await;
        if self.outage().is_none() && kept.as_ref().is_none_or(|usage| usage.taken.elapsed() > KEPT) {
            *kept = tokio::time::timeout(TIMEOUT, self.measure()).await.ok().and_then(Result::ok).map(Arc::new);
        }
        kept.clone()
    }

    async fn measure(self: &Arc<Self>) -> Result<Usage> {
        let (mut transaction, ..) = self.snapshot(&self.pool, TIMEOUT, false).await?;
        let bytes =
            sqlx::query_scalar("SELECT pg_database_size(current_database())").fetch_one(&mut *transaction).await?;
        let counts: Vec<ObjectCount> = sqlx::query_as("SELECT kind, source, count(*) AS count FROM live GROUP BY 1, 2")
            .fetch_all(&mut *transaction)
            .await?;
        transaction.release();
        Ok(Usage {
            taken: Instant::now(),
            bytes,
            objects: counts.into_iter().map(|ObjectCount { kind, source, count }| ((kind, source), count)).collect(),
            problems: self.open_problems().await.ok(),
        })
    }

    async fn open_problems(self: &Arc<Self>) -> Result<HashMap<(String, String), i64>> {
        let mut reader = self.reader(&Viewer::Unrestricted, &Arc::default()).await?;
        reader.focus_on_every_source();
        reader.count_problems_by_rule(&ProblemSelection::default()).await
    }
}
