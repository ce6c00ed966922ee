//! What the gateways say, through their public APIs only.

use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;
use std::{iter, thread};

use anyhow::{Context, Result, ensure};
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

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> Result<String> {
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

fn entry_of(change: &Value) -> Result<Entry> {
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
    let data = gateway.query(&format!("{{ providers(first: 1000) {{ nodes {{ {FIELDS} }} }} }}"), json!({}))?;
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

/// The gaps that an answer about the whole run admits to.
pub fn gaps(gateway: &Client, since: Timestamp) -> Result<Vec<Gap>> {
    let query = r#"query($since: DateTime!) { providerTimeInState(path: "type", since: $since) { totalSeconds } }"#;
    let reply = gateway.graphql(query, json!({"since": since.to_string()}))?;
    ensure!(reply.get("errors").is_none(), "cannot read the gaps: {reply}");
    let time = |value: &Value, open| value.as_str().map_or(Ok(open), str::parse);
    let gaps = items(&reply["extensions"]["gaps"]).iter().map(|gap| {
        let (since, until) = (time(&gap["since"], Timestamp::MIN)?, time(&gap["until"], Timestamp::MAX)?);
        Ok(Gap { source: text(&gap["source"])?, since, until })
    });
    gaps.collect()
}

/// A client that follows the changes, and takes its last cursor to the next gateway whenever its stream ends.
pub struct Subscriber(Receiver<Entry>);

impl Subscriber {
    /// It moves on by itself too, or it would settle on the gateway that is never ended.
    const STAY: usize = 500;

    pub fn start(rig: &Rig) -> Result<Self> {
        let data = rig.survivor().query("{ providers { changeCursor } }", json!({}))?;
        let mut cursor = text(&data["providers"]["changeCursor"])?;
        let gateways: Vec<_> = rig.replicas.iter().map(|replica| Client::new(replica.gateway.url())).collect();
        let (sender, entries) = mpsc::channel();
        // It ends with the process.
        thread::spawn(move || {
            for gateway in gateways.iter().cycle() {
                if Self::follow(gateway, &mut cursor, &sender).is_err() {
                    thread::sleep(Duration::from_millis(100));
                }
            }
        });
        Ok(Self(entries))
    }

    fn follow(gateway: &Client, cursor: &mut String, sender: &Sender<Entry>) -> Result<()> {
        for line in gateway.lines(&format!("/api/v1/changes?watch=true&after={cursor}"))?.take(Self::STAY) {
            let line = line?;
            if !line.trim().is_empty() {
                let change: Value = serde_json::from_str(&line)?;
                let entry = entry_of(&change)?;
                *cursor = text(&change["cursor"])?;
                sender.send(entry)?;
            }
        }
        Ok(())
    }

    /// All that it has received, once that is as much as expected or no more comes.
    pub fn finish(self, expected: usize) -> Vec<Entry> {
        let within = |seconds| self.0.recv_timeout(Duration::from_secs(seconds)).ok();
        let mut entries: Vec<_> = iter::from_fn(|| within(30)).take(expected).collect();
        entries.extend(iter::from_fn(|| within(1)));
        entries
    }
}
