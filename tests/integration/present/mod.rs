//! The present in memory: that it answers, and exactly as SQL does.

mod differential;
mod following;

use anyhow::Result;
use lab::{Client, Scratch};
use serde_json::{Value, json};

use crate::access::config_file;
use crate::faults::scene::metric;

/// A config file with a limit on the copy. With 0, SQL answers everything.
fn with_memory(folder: &Scratch, bytes: usize) -> Result<String> {
    config_file(folder, &json!({"database": {"memoryBytes": bytes}}))
}

fn memory_reads(gateway: &Client) -> Result<f64> {
    metric(gateway, "fleetgraph_memory_reads_total", &[])
}

fn statements(gateway: &Client) -> Result<f64> {
    metric(gateway, "fleetgraph_statements_total", &[])
}

fn pick(rng: &mut fastrand::Rng, choices: &[impl Into<Value> + Clone]) -> Value {
    choices[rng.usize(..choices.len())].clone().into()
}
