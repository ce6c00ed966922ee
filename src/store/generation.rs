//! The counter in `head` that tells each process when its registry is out of date.

use sqlx::PgConnection;

use crate::error::Result;

/// Makes readers look at the catalog and the sources again.
pub(super) async fn announce(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("UPDATE head SET generation = generation + 1").execute(connection).await?;
    Ok(())
}
