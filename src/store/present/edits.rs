//! Brings a state to the edition of a snapshot.

use std::sync::Arc;

use itertools::Itertools;
use sqlx::FromRow;
use uuid::Uuid;

use super::load::counted;
use super::state::State;
use crate::error::Result;
use crate::store::registry::Snapshot;
use crate::store::sql::present::{self as sql, Which};

#[derive(FromRow)]
struct Edit {
    stamp: Uuid,
    of_problems: Option<bool>,
    ids: Option<Vec<i64>>,
}

pub(super) enum Advanced {
    To(Arc<State>),
    /// More rows have been edited than the caller has time for.
    TooFar,
    /// The edits are no longer kept, or the database has lost some that the state has.
    Unrelated,
}

impl State {
    /// Reads everything. The result is incomplete if it is larger than `limit`.
    pub(super) async fn load(snapshot: &mut Snapshot, limit: usize) -> Result<Self> {
        let empty = Self::default().under(&snapshot.registry.catalog).unwrap_or_default();
        let mut state = Self { edition: snapshot.head.edition, ..empty };
        state.load_problems(&mut snapshot.transaction, Which::All, limit).await?;
        if state.bytes <= limit {
            state.load_objects(&mut snapshot.transaction, Which::All, limit).await?;
        }
        Ok(state)
    }

    pub(super) async fn advance(self: &Arc<Self>, snapshot: &mut Snapshot, most_rows: usize) -> Result<Advanced> {
        let (edition, catalog) = (snapshot.head.edition, &snapshot.registry.catalog);
        if edition == self.edition && Arc::ptr_eq(catalog, &self.catalog) {
            return Ok(Advanced::To(self.clone()));
        }
        let (Some(mut next), Ok(count)) = (self.under(catalog), usize::try_from(edition.number - self.edition.number))
        else {
            return Ok(Advanced::Unrelated);
        };
        if count > most_rows / 20 {
            return Ok(Advanced::TooFar);
        }
        let edits = counted(sql::edits(self.edition.number, most_rows + 1)?).query();
        let edits = edits.fetch_all(&mut *snapshot.transaction).await?;
        let edits: Vec<Edit> = edits.iter().map(Edit::from_row).try_collect()?;
        if edits.len() != count + 1 || edits[0].stamp != self.edition.stamp {
            return Ok(Advanced::Unrelated);
        }
        let ids = |of_problems| {
            let edits = edits.iter().filter(|edit| edit.of_problems == Some(of_problems));
            edits.flat_map(|edit| edit.ids.iter().flatten().copied()).collect_vec()
        };
        let (objects, problems) = (ids(false), ids(true));
        if objects.len() + problems.len() > most_rows {
            return Ok(Advanced::TooFar);
        }

        // A row that is still there comes back as it is now.
        objects.iter().for_each(|id| next.remove(*id));
        problems.iter().for_each(|id| next.remove_problem(*id));
        if !objects.is_empty() {
            next.load_objects(&mut snapshot.transaction, Which::Ids(objects), usize::MAX).await?;
        }
        if !problems.is_empty() {
            next.load_problems(&mut snapshot.transaction, Which::Ids(problems), usize::MAX).await?;
        }
        next.edition = edition;
        Ok(Advanced::To(Arc::new(next)))
    }
}
