//! The query language and the GraphQL protocol, on imported objects.

mod conformance;
mod indexes;
mod lists;
mod mappings;
pub mod model;
mod random;
pub mod relations;
mod values;

use anyhow::Result;
use lab::{Client, Gateway};
use serde_json::{Value, json};

use crate::stage::{dated, items, reader};

/// A gateway whose source `dump` has these objects.
fn serving(objects: Vec<Value>) -> Result<Gateway> {
    reader(&dated(&[("-1h", objects)])?, &[])
}

/// The names on a page of a root list, with spaces between.
fn names(client: &Client, list: &str) -> Result<String> {
    let data = client.query(&format!("{{ list: {list} {{ nodes {{ metadata {{ name }} }} }} }}"), json!({}))?;
    let names = items(&data["list"]["nodes"]).iter().filter_map(|node| node["metadata"]["name"].as_str());
    Ok(names.collect::<Vec<_>>().join(" "))
}
