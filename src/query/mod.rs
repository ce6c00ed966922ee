//! The plan that every API turns its request into. Nothing here does I/O or knows SQL.

mod budget;
mod changes;
mod clusters;
pub mod cursor;
mod differences;
mod filter;
mod grouping;
mod limits;
pub mod operator;
mod plan;
mod problems;
mod room;
mod rulebook;
mod search;
pub mod selector;
mod visibility;
mod where_clause;
mod window;

pub use budget::{Budget, too_large};
pub use changes::{ChangeCriteria, ChangeFilter, ChangeOrder, ChangeType};
pub use clusters::{ClusterKey, ClusterWords, Member, Namesake, Presence};
pub use differences::DifferenceFilter;
pub use filter::{Filter, Reach, Test, TextTest};
pub use grouping::{Grouping, Key};
pub use limits::Limits;
pub use plan::{Aggregate, Criteria, Function, Identity, Moment, Order, Paging, Selection, Span};
pub use problems::{Clusters, Open, ProblemSelection};
pub use room::{Room, Rooms};
pub use rulebook::{Case, Evidence, KindProblems, Rulebook};
pub use visibility::{Authority, NamespaceGrant, Permission, Viewer, ViewerInfo};
pub use window::{PeriodNumber, Periods, Window, WindowWords};
