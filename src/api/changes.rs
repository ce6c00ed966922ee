//! What the APIs say of a change: when it was, and what it changed.

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;

use super::Gateway;
use crate::error::{ApiError, Result};
use crate::ingest::{FieldChange, diff};
use crate::query::ChangeType;
use crate::store::{Change, Reader, View, parse_document};
use crate::time::Time;

/// Other requests get a turn after this many diffs.
const DIFFS_PER_TURN: usize = 16;
/// A reply may have this many changed fields for each object that it may have.
const FIELDS_PER_OBJECT: usize = 10;

#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangeSummary {
    /// Resumes the feed, or a subscription, after this change.
    cursor: String,
    r#type: ChangeType,
    /// When it was recorded.
    observed_at: Time,
    /// Whether a list found it and no watch saw it, so that it happened at some earlier time.
    after_gap: bool,
}

impl ChangeSummary {
    pub fn of(change: &Change, reader: &Reader) -> Self {
        Self {
            cursor: reader.cursor(change.position).write(),
            r#type: change.change_type,
            observed_at: change.object.observed_at,
            after_gap: change.after_gap,
        }
    }
}

impl Gateway {
    /// For each change, the fields that differ from the revision before. Only a modification has any.
    pub(super) async fn diffs(&self, view: &View, changes: &[Change]) -> Result<Vec<Vec<FieldChange>>> {
        let (mut places, mut revisions) = (Vec::new(), Vec::new());
        for (place, change) in changes.iter().enumerate() {
            if let Some(before) = &change.before {
                places.push(place);
                revisions.extend([before.clone(), change.object.clone()]);
            }
        }
        let documents = view.documents(&revisions).await?;

        let (mut diffs, mut field_count) = (vec![Vec::new(); changes.len()], 0);
        for (done, (place, pair)) in places.into_iter().zip(documents.chunks(2)).enumerate() {
            let kind = view.catalog().kind(changes[place].object.kind);
            diffs[place] = diff(kind, &self.intake.noise, parse_document(&pair[0])?, parse_document(&pair[1])?);
            field_count += diffs[place].len();
            if field_count > self.limits.reply_objects * FIELDS_PER_OBJECT {
                return Err(ApiError::limit("the diffs are too long for one reply; ask for a smaller page"));
            }
            if (done + 1) % DIFFS_PER_TURN == 0 {
                tokio::task::yield_now().await;
            }
        }
        Ok(diffs)
    }
}
