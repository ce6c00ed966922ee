//! What tests start from: the binary, one PostgreSQL, one API server, and gateways on them.
//!
//! A test that breaks a server, or changes its CRDs, starts one of its own.

pub mod demo;
pub mod objects;

use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Binary, Client, Cluster, Database, Gateway, Postgres, Scratch, eventually_within};
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

/// FLEETGRAPH_BIN tests another build, such as an installed one.
pub static BINARY: LazyLock<Binary> =
    LazyLock::new(|| Binary::new(std::env::var("FLEETGRAPH_BIN").unwrap_or(env!("CARGO_BIN_EXE_fleetgraph").into())));
pub static POSTGRES: LazyLock<Postgres> =
    LazyLock::new(|| Postgres::start_with(&["max_connections=400"]).expect("PostgreSQL starts"));
/// Shared, so each test keeps to namespaces of its own.
pub static HUB: LazyLock<Cluster> = LazyLock::new(|| cluster("hub", &[]).expect("the API server starts"));

/// An API server with the built-in CRDs of these kinds, or of all if none is named.
pub fn cluster(name: &str, kinds: &[&str]) -> Result<Cluster> {
    static CRDS: LazyLock<Vec<Value>> = LazyLock::new(|| BINARY.crds().expect("the binary prints its CRDs"));
    let is_wanted = |crd: &&Value| kinds.is_empty() || kinds.iter().any(|kind| crd["spec"]["names"]["kind"] == *kind);
    let cluster = Cluster::start(name)?;
    cluster.install_crds(&CRDS.iter().filter(is_wanted).cloned().collect_vec())?;
    Ok(cluster)
}

/// A gateway that mirrors the cluster. Wait for the kinds that matter with [`await_state`].
pub fn mirror(cluster: &Cluster, database: &Database, flags: &[&str]) -> Result<Gateway> {
    let kubeconfig = cluster.kubeconfig().to_string_lossy();
    Gateway::start(&BINARY, &database.url(), &[&["--kubeconfig", &kubeconfig], flags].concat())
}

/// A gateway that only answers.
pub fn reader(database: &Database, flags: &[&str]) -> Result<Gateway> {
    Gateway::start(&BINARY, &database.url(), &[&["--no-mirror"], flags].concat())
}

/// Imports objects, and returns the summary.
pub fn import(database: &Database, source: &str, objects: &[Value], flags: &[&str]) -> Result<String> {
    let folder = Scratch::new("import")?;
    let file = folder.path().join("objects.ndjson");
    std::fs::write(&file, objects.iter().join("\n"))?;
    let (file, url) = (file.to_string_lossy(), database.url());
    BINARY.run(&[&["import", &file, "--source", source, "--database-url", &url], flags].concat())
}

/// A database whose source `dump` has had each of these whole states, at these times.
pub fn dated(snapshots: &[(&str, Vec<Value>)]) -> Result<Database> {
    let database = POSTGRES.new_database()?;
    for (at, objects) in snapshots {
        import(&database, "dump", objects, &["--at", at, "--prune"])?;
    }
    Ok(database)
}

/// Waits until a query's data is as expected.
pub fn expect(client: &Client, query: &str, expected: Value) -> Result<()> {
    eventually_within(PATIENCE, || {
        let data = client.query(query, json!({}))?;
        ensure!(data == expected, "got {data}, expected {expected}");
        Ok(())
    })
}

/// Waits until a kind is in a state in every source that has it.
pub fn await_state(client: &Client, kind: &str, state: &str) -> Result<()> {
    eventually_within(PATIENCE, || {
        let data = client.query("{ sources { kinds { kind state error } } }", json!({}))?;
        let kinds = items(&data["sources"]).iter().flat_map(|source| items(&source["kinds"]));
        let statuses = kinds.filter(|status| status["kind"] == kind).collect_vec();
        let reached = !statuses.is_empty() && statuses.iter().all(|status| status["state"] == state);
        ensure!(reached, "{kind} is not {state}: {statuses:?}");
        Ok(())
    })
}

/// The same for every built-in kind.
pub fn await_all_live(client: &Client) -> Result<()> {
    let names = lab::fleet::KINDS.map(|kind| if kind.name == "Event" { "CoreEvent" } else { kind.name });
    names.into_iter().try_for_each(|name| await_state(client, name, "LIVE"))
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap_or_else(|| panic!("{list} is no list"))
}

/// The code of a GraphQL reply's first error.
pub fn error_code(reply: &Value) -> &str {
    reply["errors"][0]["extensions"]["code"].as_str().unwrap_or_else(|| panic!("{reply} has no error"))
}
