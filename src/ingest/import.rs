//! Imports manifests, all or nothing, in two passes.
//!
//! The first reads every input into a temporary file. Only then is it known that no file is broken, which CRDs
//! there are, and which of two objects with one name is the last. The second writes, while a thread prepares.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::intake::{Intake, address_hash, hash};
use super::manifests;
use crate::catalog::{Catalog, Kind, KindId, Offer, Resource, group_of, pluralise};
use crate::json;
use crate::store::{Event, Import, Store, Tally};
use crate::time::Time;

/// A batch ends at this many objects or bytes. One of each kind may be filling at a time.
const BATCH_OBJECTS: usize = 500;
const BATCH_BYTES: usize = 2 << 20;

pub struct ImportOptions {
    pub paths: Vec<PathBuf>,
    pub source: String,
    pub at: Option<Time>,
    pub prune: bool,
    /// For namespaced objects that name none.
    pub namespace: String,
    /// `PLURAL.GROUP` of kinds to take besides those in the catalog.
    pub kinds: Vec<String>,
}

pub struct Summary {
    pub at: Time,
    pub files: manifests::Tally,
    pub loaded: BTreeMap<String, Tally>,
    pub skipped: BTreeMap<String, u64>,
}

/// A group and a kind.
type TypeName = (String, String);

/// What the first pass found.
struct Spool {
    /// A line an object: its origin as a JSON string, a tab, and its JSON.
    file: File,
    files: manifests::Tally,
    /// For each line, its type's place in `types`, and hashes of its address with a namespace and without.
    lines: Vec<(u32, u64, u64)>,
    types: indexmap::IndexMap<TypeName, Sample>,
    crds: Vec<Offer>,
}

#[derive(Default)]
struct Sample {
    version: String,
    has_namespace: bool,
    count: u64,
}

pub async fn import(store: &Store, intake: Arc<Intake>, options: ImportOptions) -> anyhow::Result<Summary> {
    let options = Arc::new(options);
    // A refusal should not have to wait for a large input to be read.
    drop(store.begin_import(&options.source, options.at, &Catalog::default()).await?);
    let spool = tokio::task::spawn_blocking({
        let options = options.clone();
        move || Spool::fill(&options)
    });
    let spool = spool.await??;
    anyhow::ensure!(spool.files.files > 0, "there are no Kubernetes objects in the input");
    let catalog = store.learn(&spool.offers(&store.primary.registry().catalog, &options.kinds)).await?;
    let kinds: Vec<_> = spool.types.keys().map(|(group, kind)| catalog.by_group_and_kind(group, kind)).collect();
    let mut import = store.begin_import(&options.source, options.at, &catalog).await?;
    let mut summary =
        Summary { at: import.time(), files: spool.files.clone(), loaded: BTreeMap::new(), skipped: BTreeMap::new() };
    for (((_, name), sample), kind) in spool.types.iter().zip(&kinds) {
        let Some(kind) = kind else {
            *summary.skipped.entry(name.clone()).or_default() += sample.count;
            continue;
        };
        let crd = spool.crds.iter().rev().find(|crd| crd.resource.name() == kind.resource.name());
        let served =
            Resource { version: sample.version.clone(), ..crd.map_or(&kind.resource, |crd| &crd.resource).clone() };
        import.cover(&served, crd.is_some()).await?;
        summary.loaded.insert(kind.name().into(), Tally::default());
    }

    summary.skipped.retain(|_, count| *count > 0);

    let address = |&(type_index, namespaced, bare): &(u32, u64, u64)| {
        kinds[type_index as usize].map(|kind| (kind.id, if kind.resource.namespaced { namespaced } else { bare }))
    };
    let mut present = HashSet::new();
    let mut chosen: Vec<_> = spool
        .lines
        .iter()
        .rev()
        .map(|line| address(line).filter(|address| present.insert(*address)).map(|(kind, _)| kind))
        .collect();
    chosen.reverse();
    let progress = bar(Some(present.len() as u64), "storing {wide_bar} {human_pos}/{human_len} objects, {eta} left");
    let (sender, mut batches) = mpsc::channel(2);
    let preparer = Preparer { catalog: catalog.clone(), intake, options: options.clone() };
    let preparing = tokio::task::spawn_blocking({
        let preparer = preparer.clone();
        move || preparer.run(spool.file, chosen, &sender)
    });
    while let Some((kind, mut batch)) = batches.recv().await {
        let kind = catalog.kind(kind);
        preparer.give_uids(&mut import, kind, &mut batch).await?;
        *summary.loaded.entry(kind.name().into()).or_default() += import.apply(kind, &batch.events).await?;
        progress.inc(batch.events.len() as u64);
    }
    preparing.await??;
    for kind in kinds.into_iter().flatten().filter(|_| options.prune) {
        *summary.loaded.entry(kind.name().into()).or_default() += prune(&mut import, kind, &present).await?;
    }
    import.commit().await?;
    progress.finish_and_clear();
    Ok(summary)
}

/// Records as deleted the kind's objects that are not `present`.
async fn prune(import: &mut Import, kind: &Kind, present: &HashSet<(KindId, u64)>) -> anyhow::Result<Tally> {
    let (mut tally, mut after) = (Tally::default(), Default::default());
    loop {
        let addresses = import.addresses(kind, &after).await?;
        let Some(last) = addresses.last().cloned() else { return Ok(tally) };
        after = last;
        let missing = addresses
            .into_iter()
            .filter(|(namespace, name)| !present.contains(&(kind.id, address_hash(namespace, name))));
        let events: Vec<_> =
            missing.map(|(namespace, name)| Event::Missing { namespace, name, after_gap: false }).collect();
        for events in events.chunks(100) {
            tally += import.apply(kind, events).await?;
        }
    }
}

fn bar(length: Option<u64>, template: &str) -> ProgressBar {
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn version_of(api_version: &str) -> &str {
    api_version.rsplit('/').next().unwrap_or_default()
}

fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
}

impl Spool {
    fn fill(options: &ImportOptions) -> anyhow::Result<Self> {
        let no_room = "cannot write a temporary file; set TMPDIR to a folder with room for the unpacked input";
        let mut file = BufWriter::with_capacity(1 << 20, tempfile::tempfile().context(no_room)?);
        let (mut lines, mut types, mut crds) = (Vec::new(), indexmap::IndexMap::<TypeName, Sample>::new(), Vec::new());
        let progress = bar(manifests::total_bytes(&options.paths), "reading {wide_bar} {bytes}/{total_bytes}");
        let files = manifests::read(&options.paths, &|bytes| progress.inc(bytes), &mut |object, origin| {
            let [api_version, kind, name] = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default());
            let group = group_of(api_version);
            if (group, kind) == ("apiextensions.k8s.io", "CustomResourceDefinition") {
                crds.extend(Offer::from_crd(&object));
                return Ok(());
            }
            let entry = types.entry((group.into(), kind.into()));
            let type_index = entry.index() as u32;
            let sample = entry.or_default();
            sample.version = version_of(api_version).into();
            sample.has_namespace |= namespace_of(&object).is_some();
            sample.count += 1;
            // Secrets are never mirrored, so they need not touch the disk.
            if (group, kind) != ("", "Secret") {
                lines.push((
                    type_index,
                    address_hash(namespace_of(&object).unwrap_or(&options.namespace), name),
                    address_hash("", name),
                ));
                let mut line = json::to_vec(&origin.to_string());
                line.push(b'\t');
                json::write(&mut line, &object);
                line.push(b'\n');
                file.write_all(&line).context(no_room)?;
            }
            Ok(())
        })?;
        progress.finish_and_clear();
        for (api_version, kind) in &files.empty_lists {
            let none = || Sample { version: version_of(api_version).into(), has_namespace: true, count: 0 };
            types.entry((group_of(api_version).into(), kind.clone())).or_insert_with(none);
        }
        let mut file = file.into_inner().context(no_room)?;
        file.rewind()?;
        Ok(Self { file, files, lines, types, crds })
    }

    /// The CRDs of mirrored kinds, and a bare offer for each wanted kind that has objects and no known schema.
    fn offers(&self, catalog: &Catalog, wanted: &[String]) -> Vec<Offer> {
        let is_mirrored = |resource: &Resource| {
            wanted.contains(&resource.name()) || catalog.kinds().any(|kind| kind.resource.name() == resource.name())
        };
        let mut offers: Vec<_> = self.crds.iter().filter(|crd| is_mirrored(&crd.resource)).cloned().collect();
        for ((group, kind), sample) in &self.types {
            let singular = kind.to_lowercase();
            let resource = |plural: String| Resource {
                group: group.clone(),
                version: sample.version.clone(),
                kind: kind.clone(),
                plural,
                singular: singular.clone(),
                namespaced: sample.has_namespace,
                ..Resource::default()
            };
            let known = catalog.by_group_and_kind(group, kind).is_some()
                || offers.iter().any(|offer| (&offer.resource.group, &offer.resource.kind) == (group, kind));
            let guesses = [pluralise(&singular), format!("{singular}s"), singular.clone()].map(resource);
            let guess = guesses.into_iter().find(|guess| !known && wanted.contains(&guess.name()));
            offers.extend(guess.map(|resource| Offer::new(resource, String::new(), None)));
        }
        offers
    }
}

#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    /// Objects that cannot be prepared until they have a uid, with their origins.
    without_uid: Vec<(String, Value)>,
    bytes: usize,
}

#[derive(Clone)]
struct Preparer {
    catalog: Arc<Catalog>,
    intake: Arc<Intake>,
    options: Arc<ImportOptions>,
}

impl Preparer {
    /// Sends the chosen lines in batches of one kind.
    fn run(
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
                if !kind.resource.namespaced {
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
        itertools::Itertools::sorted_by_key(batches.into_iter(), |(kind, _)| *kind)
            .try_for_each(|(kind, batch)| send(kind, batch))
    }

    fn prepare(&self, kind: &Kind, origin: &str, object: Value) -> anyhow::Result<Event> {
        let record = self.intake.prepare(kind, object).map_err(|cause| refusal(origin, &cause))?;
        Ok(Event::Present { record, after_gap: false })
    }

    /// Gives each object without a uid that of the current object of its name, or else a derived one.
    async fn give_uids(&self, import: &mut Import, kind: &Kind, batch: &mut Batch) -> anyhow::Result<()> {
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
                Uuid::to_string(&uuid::Builder::from_custom_bytes(hash(&seed).into_bytes()).into_uuid())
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
