//! Dated imports. Each test has a source of its own in one database, behind one gateway.

use std::sync::LazyLock;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::{Database, Gateway};
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, import, items, reader};

static DATABASE: LazyLock<Database> = LazyLock::new(|| {
    let database = POSTGRES.new_database().expect("a database is made");
    BINARY.run(&["migrate", "--database-url", &database.url()]).expect("it is migrated");
    database
});
pub static ARCHIVE: LazyLock<Gateway> = LazyLock::new(|| reader(&DATABASE, &[]).expect("the gateway starts"));

/// So many minutes after the start of March 2025, as the gateway writes times.
pub fn minute(count: i64) -> String {
    let start: Timestamp = "2025-03-01T00:00:00Z".parse().expect("it is a time");
    format!("{:.6}", start + SignedDuration::from_mins(count))
}

/// Gives a source these whole states, at these minutes.
pub fn record(source: &str, states: &[(i64, Vec<Value>)]) -> Result<()> {
    record_in(&DATABASE, source, states)
}

pub fn record_in(database: &Database, source: &str, states: &[(i64, Vec<Value>)]) -> Result<()> {
    states.iter().try_for_each(|(at, all)| import(database, source, all, &["--at", &minute(*at), "--prune"]).map(drop))
}

/// For each item, the values at dotted paths. Whole numbers come out as integers.
pub fn pick(list: &Value, paths: &str) -> Value {
    let cell = |item: &Value, path: &str| {
        let value = item.pointer(&format!("/{}", path.replace('.', "/"))).cloned().unwrap_or_default();
        value.as_f64().filter(|number| number.fract() == 0.0).map_or(value, |number| json!(number as i64))
    };
    items(list).iter().map(|item| paths.split_whitespace().map(|path| cell(item, path)).collect::<Value>()).collect()
}

/// An Agent, bound to the ClusterDeployment of that name in its own namespace.
pub fn host(address: &str, cluster: Option<&str>, role: &str) -> Value {
    let mut host = object("Agent", address, json!({"spec": {"approved": true, "role": role}}));
    if let Some(name) = cluster {
        host["spec"]["clusterDeploymentName"] = json!({"namespace": host["metadata"]["namespace"], "name": name});
    }
    host
}

pub fn deployment(address: &str, domain: &str) -> Value {
    object("ClusterDeployment", address, json!({"spec": {"baseDomain": domain}}))
}

/// The object with a value at a dotted path.
pub fn with(mut object: Value, path: &str, value: impl Into<Value>) -> Value {
    *path.split('.').fold(&mut object, |parent, key| &mut parent[key]) = value.into();
    object
}
