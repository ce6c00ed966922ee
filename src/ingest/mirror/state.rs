//! The states of one kind's mirror.
//!
//! ```text
//! Discover ── not installed ──▶ Absent ──▶ Discover
//!    ├─ no usable checkpoint ─▶ List ───▶ Watch ── ended ──▶ Watch, or List to reconcile
//!    └─ checkpoint ───────────────────────▲  └─── 410 ────▶ List
//! ```
//!
//! Any other error leads back to Discover, after a pause.

use std::sync::Arc;

use crate::catalog::KindId;
use crate::cluster::{ClusterError, Served};
use crate::store::WriteError;

pub(super) enum State {
    Discover,
    Absent,
    /// With a version, the watch is intact and the list only checks the mirror as of then.
    List(Arc<Target>, Option<String>),
    Watch(Arc<Target>, String),
}

pub(super) struct Target {
    pub served: Served,
    pub kind: KindId,
}

/// Why a step has not reached its next state.
#[derive(Debug)]
pub(super) enum Stop {
    /// The lease is no longer this replica's, or no longer the right one.
    Deposed,
    Source(ClusterError),
    Store(WriteError),
}

impl From<ClusterError> for Stop {
    fn from(error: ClusterError) -> Self {
        Self::Source(error)
    }
}

impl From<WriteError> for Stop {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Deposed(_) => Self::Deposed,
            error => Self::Store(error),
        }
    }
}
