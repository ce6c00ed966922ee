//! The plan that every API turns its request into. Nothing here does I/O or knows SQL.

mod budget;
mod changes;
pub mod cursor;
mod filter;
mod limits;
pub mod operator;
mod plan;
mod problems;
mod room;
mod rulebook;
pub mod selector;
mod visibility;
mod where_clause;

pub use budget::{Budget, too_large};
pub use changes::{ChangeFilter, ChangeType};
pub use filter::{Filter, Reach, Test, TextTest};
pub use limits::Limits;
pub use plan::{Aggregate, Criteria, Function, Identity, Moment, Order, Paging, Selection, Window};
pub use problems::{ClusterName, Clusters, Open, ProblemSelection};
pub use room::{Room, Rooms};
pub use rulebook::{Case, Evidence, KindProblems, Membership, Rulebook};
pub use visibility::{Authority, NamespaceGrant, Permission, Viewer};
