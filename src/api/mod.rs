//! HTTP: GraphQL, REST, the Kubernetes API and the console, over one read path.

mod admission;
mod call;
mod caller;
mod changes;
mod chart;
mod console;
mod differences;
mod feed;
mod gateway;
mod graphql;
mod guard;
mod health;
mod kubectl;
mod outflow;
mod query_string;
mod reply;
mod rest;
mod routes;
mod server;
mod spool;
mod tls;
mod unread;

pub use gateway::Gateway;
pub use graphql::sdl;
pub use guard::{Exposure, check_origin};
pub use rest::{SavedReport, check_saved_reports};
pub use server::serve;
pub use tls::Tls;
