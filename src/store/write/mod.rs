//! The one write path, for watches and imports. Revisions, current rows and the log commit together.

mod batch;
mod events;
mod import;
mod managers;
mod mirror;
mod stored;
mod sync;
mod sync_table;
mod update;
mod writer;

pub use events::{Event, Tally};
pub use import::{Import, Imports};
pub use mirror::MirrorWrites;
pub use update::{Checkpoint, Events, Progress, Timing, Update};
