//! What each change changed.

use super::Gateway;
use crate::error::Result;
use crate::ingest::{FieldChange, diff};
use crate::store::{Change, Reader};

/// Other requests get a turn after this many diffs.
const PAIRS: usize = 16;

impl Gateway {
    pub(super) async fn diffs(&self, reader: &mut Reader, changes: &[Change]) -> Result<Vec<Vec<FieldChange>>> {
        let (catalog, mut diffs, mut leaves) = (reader.catalog(), vec![Vec::new(); changes.len()], 0);
        let modified = changes
            .iter()
            .enumerate()
            .filter_map(|(place, change)| Some((place, [change.before.clone()?, change.object.clone()])));
        let modified: Vec<_> = modified.collect();
        let documents =
            reader.documents(&modified.iter().flat_map(|(_, pair)| pair.clone()).collect::<Vec<_>>()).await?;
        for (index, ((place, [_, after]), pair)) in modified.iter().zip(documents.chunks(2)).enumerate() {
            let [old, new] = [&pair[0], &pair[1]].map(|text| crate::store::parse_document(text));
            diffs[*place] = diff(catalog.kind(after.kind), &self.intake.noise, old?, new?);
            leaves += diffs[*place].len();
            if leaves > self.limits.reply_objects * 10 {
                return Err(crate::error::ApiError::limit(
                    "the diffs are too long for one reply; ask for a smaller page",
                ));
            } else if index % PAIRS == PAIRS - 1 {
                tokio::task::yield_now().await;
            }
        }
        Ok(diffs)
    }
}
