//! Mirroring real API servers.

mod database_faults;
mod kinds;
mod restarts;
mod sources;

use anyhow::Result;
use lab::Client;
use serde_json::{Value, json};

use crate::stage::expect;
use crate::stage::objects::object;

fn agent(address: &str, hostname: &str) -> Value {
    object("Agent", address, json!({"spec": {"approved": false, "role": "worker", "hostname": hostname}}))
}

/// Waits until these are the Agents' hostnames, in the order of their names.
fn expect_hostnames(client: &Client, namespace: &str, hostnames: &[&str]) -> Result<()> {
    let nodes: Value = hostnames.iter().map(|hostname| json!({"spec": {"hostname": hostname}})).collect();
    let query = format!(r#"{{ agents(namespace: "{namespace}") {{ nodes {{ spec {{ hostname }} }} }} }}"#);
    expect(client, &query, json!({"agents": {"nodes": nodes}}))
}
