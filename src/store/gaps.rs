//! Records the times for which changes may have been missed or misdated.

use std::time::Duration;

use sqlx::PgConnection;

use super::SourceId;
use crate::error::Result;
use crate::time::Time;

const DELIVERY: Duration = Duration::from_millis(500);

impl Time {
    /// Where a gap starts that follows a confirmation at this time. Changes that the source had accepted by then
    /// may still have been on their way.
    pub(super) fn less_delivery(self) -> Self {
        self - DELIVERY
    }
}

/// Records a gap of one resource. Without a start it is the time before the first list. Any other takes in the gaps
/// that it overlaps, so that a replay of many batches leaves one.
pub(super) async fn record(
    connection: &mut PgConnection,
    source: SourceId,
    resource: &str,
    since: Option<Time>,
    until: Time,
) -> Result<()> {
    let record = "
        WITH merged AS (
            DELETE FROM gap WHERE source_id = $1 AND resource = $2 AND until >= $3 AND since <= $4 RETURNING since, until
        )
        INSERT INTO gap SELECT $1, $2, least($3, min(since)), greatest($4, max(until)) FROM merged";
    sqlx::query(record).bind(source).bind(resource).bind(since).bind(until).execute(connection).await?;
    Ok(())
}

/// Records a gap of each of a source's resources that is installed.
pub(super) async fn record_for_source(
    connection: &mut PgConnection,
    source: SourceId,
    since: Time,
    until: Time,
) -> Result<()> {
    let resources = sqlx::query_scalar("SELECT resource FROM sync WHERE source_id = $1 AND state <> 'NOT_INSTALLED'");
    let resources: Vec<String> = resources.bind(source).fetch_all(&mut *connection).await?;
    for resource in resources {
        record(connection, source, &resource, Some(since), until).await?;
    }
    Ok(())
}
