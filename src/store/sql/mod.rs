//! Turns plans into statements. Every function here is pure, and nothing here runs a statement.
//!
//! [`fragment`] and [`select`] are the types that SQL is made of. The other files each write one part of a statement,
//! or one family of statements, as methods of a [`Context`].

#[macro_use]
mod fragment;

mod changes;
mod context;
mod differences;
mod documents;
mod filter;
mod findings;
mod gaps;
mod groups;
mod joins;
mod lists;
mod members;
mod order;
pub mod present;
mod problems;
mod relation;
mod scope;
mod segments;
mod select;
mod selectors;
pub mod slots;
#[cfg(test)]
mod snapshots;
mod stays;
mod timeline;
mod value;
pub mod view_columns;

pub use changes::{Between, Histories, HistoryOf, Search};
pub use context::{Context, Visibility};
pub use differences::{Certainty, Compared, DifferenceKey};
pub use documents::{Part, inner_parts};
pub use findings::{Addresses, Changed};
pub use fragment::{Statement, literal, without_nul};
pub use gaps::closed_gaps;
pub use lists::{ListPart, Parent, Start, close_export, fetch_from_export};
pub use order::Walk;
pub use problems::{ProblemGroups, ProblemKey, stands_in_for_sql};
