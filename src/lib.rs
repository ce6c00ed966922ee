//! Mirrors Kubernetes resources into Postgres, and serves them, joined and with their history, over GraphQL and REST.
//!
//! The crate is a program. Its one public item is [`run`], and `ARCHITECTURE.md` has the map of the rest.

mod access;
mod api;
mod catalog;
mod cli;
mod cluster;
mod error;
mod ingest;
mod json;
mod mappings;
mod metrics;
mod open_files;
mod quantity;
mod query;
mod reports;
mod scalars;
mod store;
mod time;

pub use cli::run;
