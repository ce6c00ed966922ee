//! One cluster's changes, tree and diff, and the fleet's diff, each beside a page of 50.

use std::fs;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::dataset::{self, Dataset};
use super::load::{Connection, Request, TURNS, percentile};
use super::table::{Figure, Table, Target};
use super::{past, works};

const CLUSTERS: usize = 100;
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);
/// The hosts that change for the fleet's diff, whatever the fleet's size.
const TOUCHED: usize = 50;
const CHANGE: &str = "type object { kind metadata { name } } diff { path before after }";

pub fn measure(dataset: &Dataset, table: &mut Table) -> Result<()> {
    let page = median(dataset, &works::pages_by_stage(&works::stages(&dataset.database)?, ""))?;
    let (until, clusters) = (dataset.start + past::LENGTH, reinstalled_clusters(dataset)?);
    let since = until - WEEK;
    let questions = [
        (
            "a week of one cluster's changes",
            format!(r#"changes(cluster: $name, since: "{since}") {{ nodes {{ observedAt manager {CHANGE} }} }}"#),
        ),
        ("its tree", "fleetClusterTree(name: $name) { depth kind name phase status reason message }".into()),
        ("its diff over that week", format!(r#"diff(cluster: $name, from: "{since}") {{ nodes {{ {CHANGE} }} }}"#)),
    ];
    for (title, field) in questions {
        let query = format!("query($name: String!) {{ answer: {field} }}");
        let requests: Vec<_> = clusters.iter().map(|name| Request::graphql(&query, &json!({"name": name}))).collect();
        table.compare(title, median(dataset, &requests)?, "a page of 50", page, Target::AtMost(10.0));
    }

    let diff = |from: Timestamp| {
        let query =
            format!(r#"{{ answer: diff(from: "{from}", first: {TOUCHED}) {{ totalCount nodes {{ {CHANGE} }} }} }}"#);
        Request::graphql(&query, &json!({}))
    };
    let changed = format!("SELECT count(DISTINCT uid) FROM fleetgraph.revision WHERE valid_from > '{since}'");
    let title = format!("the fleet's diff over that week, of {} objects", dataset.database.sql(&changed)?);
    table.compare(&title, median(dataset, &[diff(since)])?, "a page of 50", page, Target::None);
    touch_hosts(dataset, until + SignedDuration::from_mins(1))?;
    let title = format!("↳ over a time in which {TOUCHED} changed");
    table.compare(&title, median(dataset, &[diff(until)])?, "a page of 50", page, Target::None);
    Ok(())
}

/// Some of the clusters whose hosts changed in the past's last week, spread over the fleet.
fn reinstalled_clusters(dataset: &Dataset) -> Result<Vec<String>> {
    let since = dataset.start + past::LENGTH - WEEK;
    let names = dataset.database.sql(&format!(
        "SELECT spec_cluster_deployment_name_name FROM reporting.agents_history WHERE valid_from > '{since}'
         GROUP BY 1 ORDER BY md5(spec_cluster_deployment_name_name) LIMIT {CLUSTERS}"
    ))?;
    ensure!(!names.is_empty(), "no cluster changed in the last week");
    Ok(names.lines().map(String::from).collect())
}

fn touch_hosts(dataset: &Dataset, at: Timestamp) -> Result<()> {
    let touched = dataset.database.sql(&format!(
        "SELECT jsonb_set(object, '{{spec,machineConfigPool}}', '\"{at}\"') FROM reporting.agents LIMIT {TOUCHED}"
    ))?;
    let file = dataset.folder.join("touched.jsonl");
    fs::write(&file, touched)?;
    dataset::import(&dataset.binary, &dataset.database, &file, at).map(drop)
}

/// Of requests that are sent one at a time, after a first round that does not count.
fn median(dataset: &Dataset, requests: &[Request]) -> Result<Figure> {
    let (mut connection, mut times) = (Connection::open(dataset.gateway.address())?, Vec::new());
    for request in requests.iter().cycle().take(requests.len() * (TURNS + 1)) {
        let (answer, time) = connection.ask(request)?;
        ensure!(!answer.to_string().contains("\"nodes\":[]"), "an answer is empty: {answer}");
        times.push(time);
    }
    Ok(percentile(times.split_off(requests.len()), 50))
}
