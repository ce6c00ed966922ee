//! The gateway's modules that do no I/O, which its own library keeps private.
//!
//! The link `catalog` beside the manifest is there because that module embeds the folder.

#[path = "../../src/api/graphql/brackets.rs"]
pub mod brackets;
#[path = "../../src/catalog/mod.rs"]
pub mod catalog;
#[path = "../../src/json.rs"]
pub mod json;
#[path = "../../src/error.rs"]
pub mod error;
#[path = "../../src/quantity.rs"]
pub mod quantity;
#[path = "../../src/query/mod.rs"]
pub mod query;
#[path = "../../src/time/mod.rs"]
pub mod time;

pub static CATALOG: std::sync::LazyLock<catalog::Catalog> = std::sync::LazyLock::new(catalog::Catalog::builtin);
