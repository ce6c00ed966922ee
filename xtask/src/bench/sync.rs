//! The first sync, and a page from the mirror against the same from the API server.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::hub::{AGENTS, CLUSTERS, Hub};
use super::load::{Connection, Request, percentile};
use super::table::{Figure, Table, Target};
use super::works::{PAGE, page_by_stage};
use super::{Bench, timed};

const STAGE: &str = "Done";
const REPEATS: usize = 101;

pub fn measure(bench: &Bench, hub: &Hub, table: &mut Table) -> Result<()> {
    let ((), listing) = timed(|| [AGENTS, CLUSTERS].iter().try_for_each(|path| hub.list(path, |_| Ok(()))))?;
    let (gateway, syncing) = timed(|| hub.mirror(bench, &[]))?;
    let mirrored = gateway.query("{ agents { totalCount } }", json!({}))?["agents"]["totalCount"].take();
    ensure!(mirrored == hub.agents, "the mirror is live with {mirrored} of {} Agents", hub.agents);
    let work = format!("first sync of {} Agents and their clusters", hub.agents);
    table.compare(&work, Figure::Time(syncing), "paged list", Figure::Time(listing), Target::AtMost(1.3));
    table.limit("↳ peak memory", Figure::Bytes(gateway.peak_memory()?), Figure::megabytes(200));

    let (theirs, joining) = timed(|| list_and_join(hub))?;
    let request = Request::graphql(&page_by_stage(""), &json!({"stage": STAGE}));
    let mut connection = Connection::open(gateway.address())?;
    let (answer, first) = connection.ask(&request)?;
    let nodes = answer["nodes"].as_array().into_iter().flatten();
    let ours: Vec<_> =
        nodes.map(|agent| (key(&agent["metadata"]), agent["cluster"]["spec"]["installed"].clone())).collect();
    ensure!(ours == theirs, "the gateway's page is {ours:?}, and the API server's {theirs:?}");
    let later = (0..REPEATS).map(|_| Ok(connection.ask(&request)?.1)).collect::<Result<_>>()?;
    let (work, joining) = ("a page of 50 of them by stage, with clusters", Figure::Time(joining));
    table.compare(work, percentile(later, 50), "list and join", joining, Target::Sooner(1000.0));
    table.compare("↳ cold", Figure::Time(first), "list and join", joining, Target::Sooner(1000.0));
    gateway.terminate().map(drop)
}

type Key = [Option<String>; 2];

/// What a frontend does without the gateway. Gives each Agent of the page, and whether its cluster is installed.
fn list_and_join(hub: &Hub) -> Result<Vec<(Key, Value)>> {
    let (mut installed, mut agents) = (HashMap::new(), Vec::new());
    for_each_item(hub, CLUSTERS, |cluster| {
        installed.insert(key(&cluster["metadata"]), cluster["spec"]["installed"].clone());
    })?;
    for_each_item(hub, AGENTS, |agent| {
        if agent["status"]["progress"]["currentStage"] == STAGE {
            let cluster = installed.get(&key(&agent["spec"]["clusterDeploymentName"]));
            agents.push((key(&agent["metadata"]), cluster.cloned().unwrap_or_default()));
        }
    })?;
    agents.sort_by(|first, second| first.0.cmp(&second.0));
    agents.truncate(PAGE);
    Ok(agents)
}

fn for_each_item(hub: &Hub, path: &str, mut read: impl FnMut(&Value)) -> Result<()> {
    hub.list(path, |page| {
        serde_json::from_str::<Value>(page)?["items"].as_array().into_iter().flatten().for_each(&mut read);
        Ok(())
    })
}

fn key(named: &Value) -> Key {
    ["namespace", "name"].map(|field| named[field].as_str().map(String::from))
}
