//! What a mirror asks to have committed: events, and how far they bring their kind.

use std::collections::BTreeMap;
use std::time::Instant;

use uuid::Uuid;

use super::events::Event;
use crate::catalog::{Kind, Resource};
use crate::store::SyncState;

/// Where a watch can resume.
#[derive(Clone, Debug, PartialEq, sqlx::FromRow)]
pub struct Checkpoint {
    #[sqlx(rename = "checkpoint")]
    pub resource_version: String,
    /// Tells one revision of the CRD from another. The same versions may read differently under another.
    pub crd_stamp: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A list is under way, and there is nowhere to resume until it is complete.
    Listing,
    /// A list is complete. With `gap`, changes since the kind was last confirmed may have been missed.
    Listed {
        served: &'a Resource,
        checkpoint: &'a Checkpoint,
        begun: Instant,
        gap: bool,
    },
    /// The watch has delivered everything up to this version.
    Watched(&'a str),
    /// The source has no such resource.
    Absent,
    Failed {
        state: SyncState,
        error: &'a str,
    },
    Unchanged,
}

/// What is known of when a batch's events happened. A revision is dated by its commit.
#[derive(Clone, Copy, Debug, Default)]
pub enum Timing {
    /// They are part of a first list or a list after an outage, whose end records the gap.
    #[default]
    Listed,
    /// A watch has delivered them, the oldest perhaps this early.
    Watched(Instant),
    /// They happened during an outage, since the kind was last confirmed.
    Replayed,
    /// A list has found what the watch should have delivered, at some time since the list before.
    Reconciled,
}

#[derive(Clone, Copy)]
pub struct Events<'a> {
    pub kind: &'a Kind,
    /// The catalog's index version that they were prepared under.
    pub index_version: i32,
    pub items: &'a [Event],
}

pub struct Update<'a> {
    /// Kept for every attempt at one update, so that it takes effect once.
    pub token: Uuid,
    pub resource: &'a str,
    pub events: Option<Events<'a>>,
    /// Objects that cannot be stored, as `NAMESPACE/NAME`, and why.
    pub set_aside: &'a BTreeMap<String, String>,
    pub progress: Progress<'a>,
    pub timing: Timing,
    /// Up to when the source is known to have had nothing more, however long the database has made this wait.
    pub complete_until: Option<Instant>,
}
