//! Measures a database's [`Usage`] for the metrics.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Endpoint;
use super::pool::TIMEOUT;
use super::usage::Usage;
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{Budget, ProblemSelection, Viewer};

/// Anyone may ask for the metrics, and counting is a scan, so its result is kept for this long.
const KEPT: Duration = Duration::from_secs(5);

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
        let mut transaction = self.snapshot(&self.pool, TIMEOUT, false).await?.transaction;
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
        let reader = self.reader(&Viewer::Unrestricted, Budget::default()).await?;
        reader.every_source().count_problems_by_rule(&ProblemSelection::default()).await
    }
}
