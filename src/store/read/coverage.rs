//! What a reply must admit: the kinds it read that are behind their source, and the gaps that it touches.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::KindId;
use crate::store::registry::SyncState;
use crate::time::Time;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Coverage {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// The cut-off, if changes before it would have been part of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Time>,
    /// Parts of the request that are valid, and can hardly be what was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.stale.is_empty() && self.gaps.is_empty() && self.cutoff.is_none() && self.warnings.is_empty()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stale {
    pub source: String,
    pub kind: String,
    pub state: SyncState,
    pub confirmed_at: Option<Time>,
    /// Objects that could not be stored, and so are missing or out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside_count: Option<i64>,
}

/// A time for which changes may have been missed. An end that is null is open.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Gap {
    pub source: String,
    pub kind: String,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Gap {
    pub(super) fn touches(&self, range: TimeRange) -> bool {
        self.since.is_none_or(|since| since < range.last) && self.until.is_none_or(|until| until > range.first)
    }

    pub(super) fn covers(&self, range: TimeRange) -> bool {
        self.since.is_none_or(|since| since < range.first) && self.until.is_none_or(|until| until > range.last)
    }
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TimeRange {
    pub first: Time,
    pub last: Time,
}

impl TimeRange {
    pub fn instant(time: Time) -> Self {
        Self { first: time, last: time }
    }
}

/// What a reader's views have read so far.
#[derive(Default)]
pub(super) struct Footprint {
    pub reads: BTreeSet<Read>,
    /// What the reply must admit besides the stale kinds and the gaps of those reads.
    pub noted: Coverage,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Read {
    pub kind: KindId,
    pub sources: Arc<[String]>,
    /// None in the present.
    pub range: Option<TimeRange>,
}
