//! Writes to the clusters, and the record of them that the gateways are judged by.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use fastrand::Rng;
use jiff::Timestamp;
use lab::{Client, Cluster, User, eventually_within};
use serde_json::{Value, json};

use super::Pace;
use super::rig::NAMESPACE;

const API_VERSION: &str = "clusterctl.cluster.x-k8s.io/v1alpha3";
/// A source's writers together have more than the first page of a list holds.
const NAMES: usize = 50;

/// One change of one life of an object. No two writes make the same.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    pub source: String,
    pub name: String,
    pub uid: String,
    /// The object's `version`, which grows with each write. None for its deletion.
    pub serial: Option<usize>,
}

/// A change that took effect at some time between `sent` and `confirmed`.
#[derive(Debug)]
pub struct Write {
    pub change: Change,
    pub sent: Timestamp,
    pub confirmed: Timestamp,
}

/// The last change of each current object, by source and name.
pub type Objects = BTreeMap<(String, String), Change>;

pub fn final_objects(writes: &[Write]) -> Objects {
    let mut objects = Objects::new();
    for Write { change, .. } in writes {
        objects.insert((change.source.clone(), change.name.clone()), change.clone());
    }
    objects.retain(|_, change| change.serial.is_some());
    objects
}

/// Creates, changes, deletes and recreates Providers that no other writer touches.
pub struct Writer {
    source: String,
    client: Client,
    index: usize,
    rng: Rng,
}

impl Writer {
    pub fn new(cluster: &Cluster, index: usize, rng: Rng) -> Self {
        Self { source: cluster.name().into(), client: cluster.as_user(User::Admin), index, rng }
    }

    pub(super) fn run(mut self, count: usize, pace: &Pace) -> Result<Vec<Write>> {
        let (mut uids, mut writes) = (vec![None; NAMES], Vec::with_capacity(count));
        for serial in (0..count).take_while(|serial| pace.reach(*serial as f64 / count as f64, 0)) {
            let slot = self.rng.usize(..NAMES);
            let deletes = uids[slot].is_some() && self.rng.usize(..10) == 0;
            let name = format!("provider-{}-{slot}", self.index);
            let write = self.write(name, uids[slot].take(), (!deletes).then_some(serial))?;
            uids[slot] = (!deletes).then(|| write.change.uid.clone());
            writes.push(write);
            pace.written.fetch_add(1, Ordering::Relaxed);
        }
        Ok(writes)
    }

    /// Makes a change exactly once. After a failure, the object shows whether the write took effect all the same.
    fn write(&self, name: String, uid: Option<String>, serial: Option<usize>) -> Result<Write> {
        let collection = format!("/apis/{API_VERSION}/namespaces/{NAMESPACE}/providers");
        let (path, version) = (format!("{collection}/{name}"), json!(serial.map(|serial| serial.to_string())));
        let object =
            json!({"apiVersion": API_VERSION, "kind": "Provider", "metadata": {"name": name}, "version": version});
        let mut sent = None;
        let stored = eventually_within(Duration::from_secs(240), || {
            if sent.is_some() {
                let found = self.read(&path, &name)?;
                if found["version"] == version {
                    return Ok(found);
                }
            }
            sent = Some(Timestamp::now());
            let reply = match (&uid, serial) {
                (None, _) => self.client.send("POST", &collection, Some(&object)),
                (Some(_), Some(_)) => self.client.send("PATCH", &path, Some(&object)),
                (Some(_), None) => self.client.send("DELETE", &path, None),
            };
            reply?.success()?.json()
        })?;
        let uid = uid.or_else(|| stored["metadata"]["uid"].as_str().map(String::from)).context("it has no uid")?;
        let (change, confirmed) = (Change { source: self.source.clone(), name, uid, serial }, Timestamp::now());
        Ok(Write { change, sent: sent.unwrap_or(confirmed), confirmed })
    }

    /// Null if there is no such object. A server that is starting may answer 404 too, but without naming it.
    fn read(&self, path: &str, name: &str) -> Result<Value> {
        let reply = self.client.get(path)?;
        if reply.status == 404 && reply.json()?["details"]["name"] == name {
            return Ok(Value::Null);
        }
        reply.success()?.json()
    }
}
