//! `fleetgraph import`.

mod files;
mod series;

use anyhow::Result;
use itertools::Itertools;
use lab::Client;
use serde_json::{Value, json};

use crate::stage::items;
use crate::stage::objects::object;

fn agent(address: &str, hostname: &str) -> Value {
    object("Agent", address, json!({"spec": {"hostname": hostname}}))
}

/// The value at a path in each of a source's Agents, with spaces between.
fn column(client: &Client, source: &str, path: &str) -> Result<String> {
    let list = client.get_with("/api/v1/agents", &[("source", source), ("fields", path)])?.success()?.json()?;
    Ok(items(&list["items"]).iter().filter_map(|item| item[path].as_str()).join(" "))
}

/// The message of an import that must fail.
fn refusal(outcome: Result<String>) -> String {
    format!("{:#}", outcome.expect_err("the import is refused").root_cause())
}
