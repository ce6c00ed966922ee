//! What the APIs say of a change: when it was, and what it changed.

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;

use super::Gateway;
use crate::error::{ApiError, Result};
use crate::ingest::{FieldChange, diff};
use crate::json;
use crate::query::ChangeType;
use crate::store::{Change, Reader, Sides, View};
use crate::time::Time;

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
    /// The field manager that made it, such as `kubectl-edit` or a controller: a program, not a person. Null if that
    /// cannot be told.
    manager: Option<String>,
}

impl ChangeSummary {
    pub fn of(change: &Change, reader: &Reader) -> Self {
        Self {
            cursor: reader.cursor(change.position).write(),
            r#type: change.change_type,
            observed_at: change.object.observed_at,
            after_gap: change.after_gap,
            manager: change.manager.clone(),
        }
    }
}

impl Gateway {
    /// For each change, the fields that differ from the revision before. Only a modification has any.
    pub(super) async fn diffs(&self, view: &View, changes: &[Sides<'_>]) -> Result<Vec<Vec<FieldChange>>> {
        let (mut diffs, mut field_count, mut bytes) = (vec![Vec::new(); changes.len()], 0, 0);
        view.compare(changes, |place, before, after| {
            let fields = diff(view.catalog().kind(changes[place].after.kind), &self.intake.noise, before, after);
            field_count += fields.len();
            bytes += json::to_vec(&fields).len();
            if field_count > self.limits.reply_objects * FIELDS_PER_OBJECT {
                return Err(ApiError::limit("the diffs are too long for one reply; ask for a smaller page"));
            }
            diffs[place] = fields;
            view.budget().fit(bytes)
        })
        .await?;
        Ok(diffs)
    }
}
