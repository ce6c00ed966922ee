//! The present in memory: a copy of the current narrow rows and of the open problems.
//!
//! A [`State`] is that copy at one edition of the database, and never changes. Whoever has a later snapshot makes the
//! next state from it, and the two share all that has not been edited. `evaluate/` answers plans from a state.

mod edits;
mod evaluate;
mod follow;
mod load;
mod object;
mod parts;
mod state;

pub use evaluate::{ChangeMatcher, LoggedChange};
pub(super) use evaluate::{Effort, Evaluation, Lacking, Outcome};
pub(super) use follow::CatchUp;
pub use follow::Present;
pub(super) use load::logged_changes;
pub(super) use parts::PartsInSlots;
pub(super) use state::State;
