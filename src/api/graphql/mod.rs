//! GraphQL. async-graphql's derives and the catalog declare the schema, apollo-compiler validates requests and
//! answers introspection, and data fields run from plans, a whole level of the reply at a time.

#[macro_use]
mod declare;

mod arguments;
mod cells;
mod changes;
mod coerce;
mod connections;
mod differences;
mod execute;
mod executor;
mod fields;
mod fleet;
mod http;
mod objects;
mod paged;
mod problems;
mod reports;
mod request;
mod schema;
mod selection;
mod shaping;
mod size;
mod socket;
mod subscribe;
mod upgrade;

pub use self::http::{handle, schema_file};
pub use schema::{Schemas, sdl};
