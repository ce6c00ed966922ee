//! GraphQL. async-graphql builds the schema from the catalog, apollo-compiler validates requests and answers
//! introspection, and data fields run from plans, a whole level of the reply at a time.

mod arguments;
mod brackets;
mod cells;
mod changes;
mod connections;
mod execute;
mod fleet;
mod http;
mod objects;
mod problems;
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
