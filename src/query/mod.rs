//! The plan that every API turns its request into. Nothing here does I/O or knows SQL.

pub mod cursor;
mod filter;
mod limits;
mod plan;
mod problems;
mod room;
mod rulebook;
pub mod selector;
mod visibility;
mod where_clause;

pub use filter::{Filter, Reach, Test, TextTest};
pub use limits::Limits;
pub use plan::{Aggregate, Criteria, Function, Moment, Order, Paging, Selection, Window};
pub use problems::{ClusterName, Clusters, Open, ProblemSelection};
pub use room::{Room, Rooms};
pub use rulebook::{Case, Evidence, KindProblems, Membership, Rulebook};
pub use visibility::{Authority, NamespaceGrant, Permission, Viewer};
