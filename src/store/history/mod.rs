//! How revisions are stored: each as a narrow row, with the values that it shares with others, its document as a
//! patch, and its tracked lists as stays.
//!
//! Revisions of one source share bases and values, so all of this runs under that source's row lock.

mod bases;
mod documents;
mod revision;
mod rows;
mod shared;
mod stays;
mod tracked_lists;
mod walk;

pub(super) use documents::drop_documents;
pub(super) use revision::{History, Revision};
pub(super) use shared::drop_unused_values;
pub(super) use tracked_lists::ListsDuring;
pub(super) use walk::{StoredRevision, Walk};
