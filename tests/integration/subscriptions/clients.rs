//! The npm clients `graphql-ws` and `graphql-sse`, run through tests/clients.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use lab::output_of;
use lab::tools::ToolSet;
use serde_json::{Value, json};

use crate::history::live::{MIRROR, change_cursor};
use crate::history::series::{deployment, host, pick};
use crate::stage::HUB;

fn installed() -> Result<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/clients");
    let lock = File::open(folder.join("package.json"))?;
    lock.lock()?;
    let (pinned, receipt) = (fs::read(folder.join("package-lock.json"))?, folder.join("node_modules/.installed"));
    if fs::read(&receipt).ok().as_ref() != Some(&pinned) {
        output_of(ToolSet::Node.command("npm")?.arg("ci").current_dir(&folder))?;
        fs::write(receipt, pinned)?;
    }
    Ok(folder)
}

/// The first `count` results that a client gets, or its error. `meanwhile` runs once the first has come.
fn follow(client: &str, query: &str, count: usize, meanwhile: impl FnOnce() -> Result<Value>) -> Result<Value> {
    let mut node = ToolSet::Node.command("node")?;
    node.arg(installed()?.join("follow.js")).args([
        client,
        &format!("{}/graphql", MIRROR.url()),
        query,
        &count.to_string(),
    ]);
    let mut child = node.stdout(Stdio::piped()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("node has no output")?).lines();
    let first = lines.next();
    meanwhile()?;
    let results = first.into_iter().chain(lines).map(|line| Ok(serde_json::from_str::<Value>(&line?)?)).collect();
    assert!(child.wait()?.success(), "{client} failed after {results:?}");
    results
}

fn serves(client: &str) -> Result<()> {
    let (cursor, address) = (change_cursor(&MIRROR)?, format!("{client}/a"));
    HUB.create(&host(&address, Some("edge"), "worker"))?;
    let changes = |after: &str| {
        format!(
            "subscription {{ agentChanges(namespace: \"{client}\", after: \"{after}\") {{ cursor type diff {{ after }} }} }}"
        )
    };
    let seen = follow(client, &changes(&cursor), 2, || HUB.apply(&host(&address, Some("edge"), "mäster\n")))?;
    // The first leaf of the diff is the generation.
    let columns = "data.agentChanges.type data.agentChanges.diff.1.after";
    assert_eq!(pick(&seen, columns), json!([["ADDED", null], ["MODIFIED", "mäster\n"]]));

    let idle = || Ok(Value::Null);
    let resumed =
        follow(client, &changes(seen[0]["data"]["agentChanges"]["cursor"].as_str().unwrap_or_default()), 1, idle)?;
    assert_eq!(resumed[0], seen[1]);

    let live = format!("subscription {{ agents(namespace: \"{client}\") {{ nodes {{ cluster {{ kind }} }} }} }}");
    let results = follow(client, &live, 2, || HUB.create(&deployment(&format!("{client}/edge"), "a")))?;
    assert_eq!(pick(&results, "data.agents.nodes.0.cluster.kind"), json!([[null], ["ClusterDeployment"]]));

    // A query completes after its one result, however many are asked for.
    assert_eq!(follow(client, "{ __typename }", 2, idle)?, json!([{"data": {"__typename": "Query"}}]));
    let refused = follow(client, &changes("damaged"), 2, idle)?;
    assert_eq!(pick(&refused, "errors.0.extensions.code"), json!([["BAD_REQUEST"]]), "{refused}");
    Ok(())
}

#[test]
fn graphql_ws_is_served() -> Result<()> {
    serves("graphql-ws")
}

#[test]
fn graphql_sse_is_served() -> Result<()> {
    serves("graphql-sse")
}
