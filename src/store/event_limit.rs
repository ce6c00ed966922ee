//! Keeps a flood of Events from filling the disk, by moving their cut-off.

use super::prune::{NewCutoffs, Pruner};
use crate::catalog::{EVENTS, Provenance};
use crate::error::Result;
use crate::time::Time;

/// An Event has one revision when it comes and one when it expires. This many take about 2 GB.
const USUAL_LIMIT: u32 = 1_000_000;
/// The revisions are counted again once the log has grown by this part of the limit.
const RECOUNT_PART: i64 = 10;

pub struct EventLimit {
    configured: Option<u32>,
    /// The log's position at the last count.
    counted_at: Option<i64>,
}

impl EventLimit {
    pub fn new(configured: Option<u32>) -> Self {
        Self { configured, counted_at: None }
    }

    /// Prunes the oldest Events' revisions if there are too many. It costs nothing unless a count is due.
    pub async fn enforce(&mut self, pruner: &Pruner) -> Result<()> {
        let (registry, position) = (pruner.primary.registry(), *pruner.primary.positions().borrow());
        let Some(events) = registry.catalog.events() else { return Ok(()) };
        // Events that were stored before they were built in were promised no limit.
        let usual = (events.provenance != Provenance::Added).then_some(USUAL_LIMIT);
        let Some(limit) = self.configured.or(usual).map(i64::from) else { return Ok(()) };
        if self.counted_at.is_some_and(|counted_at| (position - counted_at).abs() <= limit / RECOUNT_PART) {
            return Ok(());
        }
        let last_too_many = "
            SELECT latest FROM (
                SELECT latest, sum(last_id - first_id + 1) OVER (ORDER BY latest DESC) AS count FROM log WHERE kind = $1
            ) newest WHERE count > $2 ORDER BY latest DESC LIMIT 1";
        let mut transaction = pruner.writes.write().await?;
        let last_too_many = sqlx::query_scalar(last_too_many).bind(events.id).bind(limit);
        let last_too_many: Option<Time> = last_too_many.fetch_optional(&mut *transaction).await?;
        transaction.commit().await?;
        if let Some(time) = last_too_many {
            let cutoff = Time(time.0 + 1).min(Time::now());
            pruner.prune(&NewCutoffs { usual: None, own: [(EVENTS.into(), cutoff)].into() }).await?;
            tracing::info!("Events have more than {limit} revisions, so their history now starts at {cutoff}");
        }
        self.counted_at = Some(position);
        Ok(())
    }
}
