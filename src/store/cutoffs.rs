//! How far history has been pruned, for each kind.

use std::collections::HashMap;

use sqlx::{FromRow, PgConnection};

use crate::catalog::KindId;
use crate::error::Result;
use crate::time::Time;

#[derive(Debug, Default)]
pub struct Cutoffs {
    /// No kind has history from before this.
    pub of_all: Option<Time>,
    kinds: HashMap<KindId, Cutoff>,
}

/// A row of the table `cutoff`, which explains these.
#[derive(Debug, FromRow)]
struct Cutoff {
    kind: KindId,
    before: Time,
    floor: i64,
    pruning: i64,
}

impl Cutoffs {
    pub(super) async fn load(connection: &mut PgConnection) -> Result<Self> {
        let of_all = sqlx::query_scalar("SELECT cutoff FROM head").fetch_one(&mut *connection).await?;
        let kinds: Vec<Cutoff> = sqlx::query_as("SELECT * FROM cutoff").fetch_all(connection).await?;
        Ok(Self { of_all, kinds: kinds.into_iter().map(|cutoff| (cutoff.kind, cutoff)).collect() })
    }

    pub fn of(&self, kind: KindId) -> Option<Time> {
        self.kinds.get(&kind).map(|cutoff| cutoff.before).max(self.of_all)
    }

    /// The time from which all of some kinds have their history.
    pub fn latest(&self, kinds: impl IntoIterator<Item = KindId>) -> Option<Time> {
        kinds.into_iter().filter_map(|kind| self.of(kind)).max().max(self.of_all)
    }

    /// Whether any change of the kind is gone from the log.
    pub(super) fn has_lost_changes(&self, kind: KindId) -> bool {
        self.kinds.get(&kind).is_some_and(|cutoff| cutoff.floor > 0)
    }

    /// What a cursor at a position must remember: the last pruning, if any has taken out changes after it.
    pub(super) fn pruning_past(&self, position: i64) -> i64 {
        let has_lost_later_ones = self.kinds.values().any(|cutoff| position < cutoff.floor);
        self.kinds.values().map(|cutoff| cutoff.pruning).max().filter(|_| has_lost_later_ones).unwrap_or_default()
    }

    /// Whether changes of a kind after a position have been pruned since a cursor got that number.
    pub(super) fn has_pruned_past(&self, kind: KindId, position: i64, pruning: i64) -> bool {
        self.kinds.get(&kind).is_some_and(|cutoff| position < cutoff.floor && pruning < cutoff.pruning)
    }
}
