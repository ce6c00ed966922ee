//! Keeps a current row's labels and indexed values in step with its `fresh` document, where noise changes that
//! without a revision. Filters and groups read the one, and output the other.

use sqlx::PgConnection;

use super::columns::{Columns, column};
use crate::catalog::{Index, Kind};
use crate::error::Result;

pub(super) struct Refreshed<'a> {
    pub id: i64,
    pub index: &'a Index,
}

/// Returns whether any row's values have changed. Those of most have not, and their index entries are left alone.
pub(super) async fn index(connection: &mut PgConnection, kind: &Kind, rows: &[Refreshed<'_>]) -> Result<bool> {
    if rows.is_empty() {
        return Ok(false);
    }
    let mut columns = Columns::of_indexes(kind, &column(rows, |row| row.index))?;
    let [names, old, new] = ["", "l.", "new."].map(|row| columns.names(row));
    columns.add("id", rows.iter().map(|row| row.id))?;
    let update = format!(
        "UPDATE live l SET (has_indexed_noise, {names}) = (true, {new})
         FROM (SELECT {}) new WHERE l.id = new.id AND ({old}) IS DISTINCT FROM ({new})",
        columns.rows()
    );
    Ok(columns.run(update, connection).await? > 0)
}
