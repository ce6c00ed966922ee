//! Keeps the table `problem` in step with the revisions and the rules.
//!
//! Each write works out the problems of the objects that it changed, and of those whose rules read them. New rules
//! go through stored history by way of a backlog.

mod backlog;
mod evaluate;
mod phases;
mod table;

pub(super) use backlog::{Backlog, Reason, enqueue, enqueue_after_scrub};
pub(super) use evaluate::{Evaluator, check};
pub(super) use table::ClusterColumns;
