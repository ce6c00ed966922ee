//! Makes batches of events from an import's temporary file.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::Arc;

use anyhow::{Context, anyhow};
use itertools::Itertools;
use serde_json::Value;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::{ImportOptions, namespace_of};
use crate::catalog::{Catalog, Kind, KindId};
use crate::ingest::intake::Intake;
use crate::json;
use crate::store::{Event, Import};

/// A batch ends at this many objects or bytes. One of each kind may be filling at a time.
const BATCH_OBJECTS: usize = 500;
const BATCH_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Batch {
    pub events: Vec<Event>,
    /// Objects that cannot be prepared until they have a uid, with their origins.
    without_uid: Vec<(String, Value)>,
    bytes: usize,
}

#[derive(Clone)]
pub struct Preparer {
    pub catalog: Arc<Catalog>,
    pub intake: Arc<Intake>,
    pub options: Arc<ImportOptions>,
    /// The kinds that are namespaced in this input.
    pub namespaced: HashSet<KindId>,
}

impl Preparer {
    /// Sends the chosen lines in batches of one kind.
    pub fn run(
        &self,
        file: File,
        chosen: Vec<Option<KindId>>,
        sender: &mpsc::Sender<(KindId, Batch)>,
    ) -> anyhow::Result<()> {
        let mut batches: HashMap<KindId, Batch> = HashMap::new();
        let send = |kind, batch| sender.blocking_send((kind, batch)).map_err(|_| anyhow!("the import has stopped"));
        for (line, kind) in BufReader::with_capacity(1 << 20, file).lines().zip(chosen) {
            let (line, Some(kind)) = (line?, kind.map(|kind| self.catalog.kind(kind))) else { continue };
            let (origin, text) = line.split_once('\t').context("the temporary file is damaged")?;
            let mut object = json::parse(text).map_err(|cause| refusal(origin, &cause))?;
            // An export of the gateway's own has these, which are no part of the object.
            object
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, _| key != "_meta" && key != "_related"));
            let lacks_namespace = namespace_of(&object).is_none();
            if let Some(metadata) = object["metadata"].as_object_mut() {
                if !self.namespaced.contains(&kind.id) {
                    metadata.shift_remove("namespace");
                } else if lacks_namespace {
                    metadata.insert("namespace".into(), self.options.namespace.as_str().into());
                    metadata.sort_keys();
                }
            }
            let batch = batches.entry(kind.id).or_default();
            batch.bytes += text.len();
            match object["metadata"]["uid"].as_str() {
                None | Some("") => batch.without_uid.push((origin.into(), object)),
                Some(_) => batch.events.push(self.prepare(kind, origin, object)?),
            }
            if batch.bytes >= BATCH_BYTES || batch.events.len() + batch.without_uid.len() >= BATCH_OBJECTS {
                send(kind.id, std::mem::take(batch))?;
            }
        }
        batches.into_iter().sorted_by_key(|(kind, _)| *kind).try_for_each(|(kind, batch)| send(kind, batch))
    }

    fn prepare(&self, kind: &Kind, origin: &str, object: Value) -> anyhow::Result<Event> {
        let record = self.intake.prepare(kind, object).map_err(|cause| refusal(origin, &cause))?;
        Ok(Event::Present { record, after_gap: false })
    }

    /// Gives each object without a uid that of the current object of its name, or else a derived one.
    pub async fn give_uids(&self, import: &mut Import, kind: &Kind, batch: &mut Batch) -> anyhow::Result<()> {
        let address = |object: &Value| {
            ["namespace", "name"]
                .map(|key| object["metadata"][key].as_str().unwrap_or_default().replace('\0', "\u{fffd}"))
        };
        let addresses: Vec<_> = batch.without_uid.iter().map(|(_, object)| address(object)).collect();
        let addresses: Vec<_> = addresses.iter().map(|[namespace, name]| (namespace.as_str(), name.as_str())).collect();
        let mut known = if addresses.is_empty() { HashMap::new() } else { import.uids(kind, &addresses).await? };
        for ((origin, mut object), address) in batch.without_uid.drain(..).zip(&addresses) {
            // With the time in it, an object that comes back after a pruning import is a new one.
            let derived = || {
                let seed = json::to_vec(&(&self.options.source, kind.resource.name(), address, import.time()));
                Uuid::to_string(&uuid::Builder::from_custom_bytes(json::hash(&seed).into_bytes()).into_uuid())
            };
            object["metadata"]["uid"] = known.remove(address).unwrap_or_else(derived).into();
            object["metadata"].sort_all_objects();
            batch.events.push(self.prepare(kind, &origin, object)?);
        }
        Ok(())
    }
}

fn refusal(origin: &str, cause: &str) -> anyhow::Error {
    anyhow!("{}: the object cannot be stored: {cause}", serde_json::from_str::<String>(origin).unwrap_or_default())
}
