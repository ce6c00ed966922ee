//! A mirror of the shared cluster, as the source `hub`. Each test keeps to a namespace of its own.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use lab::{Client, Database, Gateway, eventually};
use serde_json::{Value, json};

use crate::stage::{HUB, POSTGRES, await_state, mirror};

pub static DATABASE: LazyLock<Database> = LazyLock::new(|| POSTGRES.new_database().expect("a database is made"));
pub static MIRROR: LazyLock<Gateway> = LazyLock::new(|| {
    let gateway = mirror(&HUB, &DATABASE, &[]).expect("the gateway starts");
    for kind in ["Agent", "ClusterDeployment", "ManagedCluster"] {
        await_state(&gateway, kind, "LIVE").expect("the kind is mirrored");
    }
    gateway
});

/// Waits until a source shows an object as the API server has just returned it.
pub fn await_mirrored(gateway: &Client, source: &str, stored: &Value) -> Result<()> {
    let text = |pointer| stored.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
    let (plural, namespace) = (text("/kind").to_lowercase() + "s", text("/metadata/namespace"));
    let scope = if namespace.is_empty() { String::new() } else { format!("namespaces/{namespace}/") };
    let path = format!("/api/v1/{scope}{plural}/{}?source={source}", text("/metadata/name"));
    eventually(|| {
        let mirrored = gateway.get(&path)?.json()?;
        ensure!(
            mirrored["metadata"]["resourceVersion"] == text("/metadata/resourceVersion"),
            "{path} has {mirrored}, not {stored}"
        );
        Ok(())
    })
}

pub fn change_cursor(gateway: &Client) -> Result<String> {
    let data = gateway.query("{ agents(first: 1) { changeCursor } }", json!({}))?;
    data["agents"]["changeCursor"].as_str().map(String::from).context("the list has no cursor")
}
