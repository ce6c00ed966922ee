//! Mirrors Kubernetes resources into Postgres, and serves them, joined and with their history, over GraphQL and REST.
//!
//! The crate is a program. Its one item for use is [`run`], and `ARCHITECTURE.md` has the map of the rest.

mod access;
mod api;
mod catalog;
mod cli;
mod cluster;
mod error;
mod ingest;
mod json;
mod managers;
mod mappings;
mod metrics;
mod open_files;
mod patch;
mod quantity;
mod query;
mod reports;
mod scalars;
mod store;
mod time;

pub use cli::run;

/// What `fuzz/` drives. It may change in any release.
#[doc(hidden)]
pub mod parsers {
    use std::sync::LazyLock;

    pub use crate::catalog::{Catalog, Path, split_list};
    pub use crate::error::Code;
    pub use crate::json::{nesting, parse as parse_json};
    pub use crate::query::{cursor, selector};
    pub use crate::time::{Calendar, Period, Time};

    pub static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::builtin);
}
