//! Writes and drops the rows of `shared_values`.

use itertools::Itertools;
use sqlx::PgConnection;
use uuid::Uuid;

use super::revision::{History, Revision};
use crate::error::Result;
use crate::json;
use crate::store::columns::{Columns, SharedValues, column};

impl History<'_> {
    /// Stores those of the revisions' values that are new, and returns each revision's id for them.
    pub(super) async fn share_values(&mut self, revisions: &[Revision<'_>]) -> Result<Vec<Uuid>> {
        let values = column(revisions, |revision| SharedValues::of(self.kind, &revision.record.index));
        let ids = column(&values, |values| json::hash(&json::to_vec(&(self.source.id, values))));
        let (distinct_ids, distinct): (Vec<Uuid>, Vec<_>) = ids.iter().zip(values).unique_by(|(id, _)| **id).unzip();
        let mut columns = Columns::default();
        columns.add("id", distinct_ids)?;
        columns.add_shared_values(&distinct)?;
        let insert = format!(
            "INSERT INTO shared_values ({}) SELECT {} ON CONFLICT DO NOTHING",
            columns.names(""),
            columns.rows()
        );
        columns.run(insert, self.connection).await?;
        Ok(ids)
    }
}

/// Drops those of some rows that no revision has any more.
pub async fn drop_unused_values(connection: &mut PgConnection, candidates: &[Uuid]) -> Result<()> {
    let drop = "
        DELETE FROM shared_values s
        WHERE id = ANY ($1) AND NOT EXISTS (SELECT FROM revision WHERE shared = s.id OFFSET 0)";
    sqlx::query(drop).bind(candidates).execute(connection).await?;
    Ok(())
}
