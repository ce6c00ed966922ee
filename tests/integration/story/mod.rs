//! One cluster's story: what belongs to it, what changed, who changed it, and what was said.

mod added_kinds;
mod differences;
mod events;
mod groups;
mod managers;
mod members;
mod neighbours;
mod tree;

use anyhow::Result;
use itertools::Itertools;
use lab::Client;
use serde_json::{Value, json};

use crate::stage::items;

/// Each change or difference as `TYPE Kind name`. GraphQL and REST must agree on them.
fn told(gateway: &Client, list: &str, parameters: &[(&str, &str)]) -> Result<Vec<String>> {
    let line = |item: &Value| {
        let words = [&item["type"], &item["object"]["kind"], &item["object"]["metadata"]["name"]];
        words.iter().filter_map(|word| word.as_str()).join(" ")
    };
    let page = gateway.get_with(&format!("/api/v1/{list}"), parameters)?.success()?.json()?;
    let lines = items(&page["items"]).iter().map(line).collect_vec();

    let argument = |(key, value): &(&str, &str)| match *key {
        "kinds" => format!("kinds: {}", json!(value.split(',').collect_vec())),
        "order" => format!("order: {}", value.to_uppercase()),
        _ => format!("{key}: {}", json!(value)),
    };
    let arguments = parameters.iter().map(argument).join(", ");
    let query = format!(
        "{{ list: {list}({arguments}) {{ totalCount nodes {{ type object {{ kind metadata {{ name }} }} }} }} }}"
    );
    let connection = gateway.query(&query, json!({}))?["list"].take();
    assert_eq!(items(&connection["nodes"]).iter().map(line).collect_vec(), lines, "{parameters:?}");
    assert_eq!(connection["totalCount"], lines.len(), "{parameters:?}");
    Ok(lines)
}

/// The status and the words of a refusal.
fn refusal(gateway: &Client, path: &str) -> Result<(u16, String)> {
    let reply = gateway.get(&format!("/api/v1/{path}"))?;
    Ok((reply.status, reply.json()?["detail"].as_str().unwrap_or_default().into()))
}

/// An owner reference to an object.
fn owner(object: &Value) -> Value {
    let metadata = &object["metadata"];
    let uid = metadata.get("uid").unwrap_or(&metadata["name"]);
    json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": metadata["name"], "uid": uid})
}

fn owned_by(parent: &Value, mut child: Value) -> Value {
    child["metadata"]["ownerReferences"] = json!([owner(parent)]);
    child
}
