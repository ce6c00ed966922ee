//! What the gateways say, through their public APIs only.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use lab::{Client, eventually_within};
use serde_json::{Value, json};

use super::churn::{Change, Objects};
use super::rig::{Rig, SOURCES};

const FIELDS: &str = "source metadata { name uid } version";

#[derive(Debug, PartialEq)]
pub struct Entry {
    pub change: Change,
    pub after_gap: bool,
}

#[derive(Debug)]
pub struct Gap {
    pub source: String,
    pub since: Timestamp,
    pub until: Timestamp,
}

/// The reply to a query with `asOf`.
pub enum Answer {
    Given { time: Timestamp, objects: Objects, gaps: Vec<Gap> },
    Refused { time: Timestamp, errors: String },
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> Result<String> {
    value.as_str().map(String::from).with_context(|| format!("{value} is no text"))
}

/// Reads an object as GraphQL or REST gives it.
fn change_of(object: &Value, deleted: bool) -> Result<Change> {
    Ok(Change {
        source: text(object.get("source").unwrap_or(&object["_meta"]["source"]))?,
        name: text(&object["metadata"]["name"])?,
        uid: text(&object["metadata"]["uid"])?,
        serial: if deleted { None } else { Some(text(&object["version"])?.parse()?) },
    })
}

pub fn entry_of(change: &Value) -> Result<Entry> {
    let after_gap = change["afterGap"] == true;
    Ok(Entry { change: change_of(&change["object"], change["type"] == "DELETED")?, after_gap })
}

pub fn await_live(gateway: &Client) -> Result<()> {
    eventually_within(Duration::from_secs(90), || {
        let data = gateway.query("{ sources { kinds { kind state error } } }", json!({}))?;
        let kinds = items(&data["sources"]).iter().flat_map(|source| items(&source["kinds"]));
        let kinds: Vec<_> = kinds.filter(|status| status["kind"] == "Provider").collect();
        let live = kinds.iter().filter(|status| status["state"] == "LIVE").count();
        ensure!(live == SOURCES.len(), "a source is not live: {kinds:?}");
        Ok(())
    })
}

pub fn objects(gateway: &Client) -> Result<Objects> {
    objects_of(&gateway.query(&format!("{{ providers(first: 1000) {{ nodes {{ {FIELDS} }} }} }}"), json!({}))?)
}

/// For each gateway whose present does not become what SQL has, how it differs.
pub fn stray_copies(rig: &Rig) -> Vec<String> {
    let agree = |gateway: &Client| {
        let Answer::Given { objects: stored, .. } = as_of(gateway, Timestamp::now())? else { bail!("it refuses") };
        let before = memory_reads(gateway)?;
        let copy = objects(gateway)?;
        ensure!(memory_reads(gateway)? != before, "it does not answer from memory");
        ensure!(copy == stored, "memory has {copy:?}, and the database {stored:?}");
        Ok(())
    };
    let faults = rig.replicas.iter().enumerate().filter_map(|(index, replica)| {
        let error = eventually_within(Duration::from_secs(30), || agree(&replica.gateway)).err()?;
        Some(format!("gateway {}: {error:#}", index + 1))
    });
    faults.collect()
}

fn memory_reads(gateway: &Client) -> Result<String> {
    let metrics = gateway.get("/metrics")?.success()?.body;
    let line = metrics.lines().find(|line| line.starts_with("fleetgraph_memory_reads_total"));
    line.map(String::from).context("it does not count its reads from memory")
}

fn objects_of(data: &Value) -> Result<Objects> {
    let changes = items(&data["providers"]["nodes"]).iter().map(|object| change_of(object, false));
    changes.map(|change| change.map(|change| ((change.source.clone(), change.name.clone()), change))).collect()
}

pub fn history(gateway: &Client) -> Result<Vec<Entry>> {
    let query = format!(
        "query($after: String) {{ changes(first: 1000, after: $after) {{
           nodes {{ type afterGap object {{ ... on Provider {{ {FIELDS} }} }} }} pageInfo {{ hasNextPage endCursor }}
         }} }}"
    );
    let (mut history, mut after) = (Vec::new(), Value::Null);
    loop {
        let page = gateway.query(&query, json!({"after": after}))?["changes"].take();
        history.extend(items(&page["nodes"]).iter().map(entry_of).collect::<Result<Vec<_>>>()?);
        if page["pageInfo"]["hasNextPage"] != true {
            return Ok(history);
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
}

/// Every gap in the Providers' history.
pub fn gaps(gateway: &Client) -> Result<Vec<Gap>> {
    gaps_of(&gateway.query(r#"{ gaps(kinds: ["Provider"]) { source since until } }"#, json!({}))?["gaps"])
}

fn gaps_of(list: &Value) -> Result<Vec<Gap>> {
    let time = |value: &Value, open| value.as_str().map_or(Ok(open), str::parse);
    let gaps = items(list).iter().map(|gap| {
        let (since, until) = (time(&gap["since"], Timestamp::MIN)?, time(&gap["until"], Timestamp::MAX)?);
        Ok(Gap { source: text(&gap["source"])?, since, until })
    });
    gaps.collect()
}

pub fn cutoff(gateway: &Client) -> Result<Option<Timestamp>> {
    let data = gateway.query("{ historyCutoff }", json!({}))?;
    Ok(data["historyCutoff"].as_str().map(str::parse).transpose()?)
}

pub fn as_of(gateway: &Client, time: Timestamp) -> Result<Answer> {
    let query = format!(r#"{{ providers(first: 1000, asOf: "{time:.6}") {{ nodes {{ {FIELDS} }} }} }}"#);
    let reply = gateway.graphql(&query, json!({}))?;
    if let Some(errors) = reply.get("errors") {
        return Ok(Answer::Refused { time, errors: errors.to_string() });
    }
    Ok(Answer::Given { time, objects: objects_of(&reply["data"])?, gaps: gaps_of(&reply["extensions"]["gaps"])? })
}
