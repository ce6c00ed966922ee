//! The one read path. A [`Reader`] is one consistent state of the mirror for one viewer, and gives [`View`]s of some
//! sources at some time. Only a view reads objects.
//!
//! Every read takes a batch of parents, so the number of statements follows a query's shape and not its rows.

mod cache;
mod changes;
mod coverage;
mod differences;
mod documents;
mod gaps;
mod groups;
mod lists;
mod members;
mod memory;
mod opening;
mod parents;
mod patches;
mod problems;
mod reader;
mod rights;
mod row;
mod segments;
mod sources;
mod stays;
mod timeline;
mod values;
mod view;

pub use cache::DocumentCache;
pub use changes::{Change, ChangePage};
pub use coverage::{Coverage, Gap};
pub use differences::{Comparison, Difference};
pub use documents::{Projection, parse_document};
pub(super) use groups::StoredGroup;
pub(super) use lists::SortedRow;
pub use lists::{Address, Export, Page};
pub use parents::Parents;
pub use patches::Sides;
pub(super) use problems::StoredProblem;
pub use problems::{FleetProblem, ProblemPage};
pub use reader::Reader;
pub use rights::UsedRights;
pub use row::Row;
pub use segments::Segment;
pub use sources::{Counts, KindInfo, KindRights, SourceInfo};
pub use stays::{Stay, TrackedList};
pub use timeline::{Timeline, TimelinePoint};
pub use view::View;

pub use super::sql::{Certainty, HistoryOf, ListPart};
