//! What the mirror does when its sources, its database or the network between them fail.

mod connections;
mod crds;
mod database;
mod gaps;
mod identity;
mod kubeconfigs;
mod lists;
mod memory;
mod namespaces;
mod objects;
pub mod observability;
mod open_files;
mod plugins;
mod replies;
pub mod scene;
mod scopes;
mod scripted;
pub mod session;
pub mod things;
