//! An import's first pass, which reads every input into a temporary file.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use anyhow::{Context, anyhow};
use serde_json::Value;

use super::{ImportOptions, bar, namespace_of};
use crate::catalog::{Catalog, EVENTS, KubernetesKind, Offer, Resource, group_of, plural_guesses};
use crate::ingest::WantedEvents;
use crate::ingest::intake::address_hash;
use crate::ingest::manifests::{self, MirroredKinds};
use crate::json;

/// Objects that wait to be written. One may take tens of megabytes.
const QUEUE: usize = 4;

/// A group and a kind.
type TypeName = (String, String);

/// What the first pass found.
pub struct Spool {
    /// A line an object: its origin as a JSON string, a tab, and its JSON.
    pub file: File,
    pub files: manifests::Tally,
    pub lines: Vec<Line>,
    pub types: indexmap::IndexMap<TypeName, Sample>,
    pub crds: Vec<Offer>,
    /// Those about kinds that are not mirrored.
    pub unwanted_events: u64,
}

/// What is kept in memory of one object.
pub struct Line {
    /// Its type's place in `types`.
    pub type_index: u32,
    /// Of its namespace and name.
    pub address_hash: u64,
    /// The same without a namespace, in case its kind turns out to be cluster-scoped.
    pub name_hash: u64,
}

#[derive(Default)]
pub struct Sample {
    pub version: String,
    pub has_namespace: bool,
    pub count: u64,
}

impl Spool {
    pub fn fill(options: &ImportOptions, mirrored: &MirroredKinds) -> anyhow::Result<Self> {
        // Writing and freeing an object take about as long as parsing it.
        let (sender, objects) = sync_channel(QUEUE);
        let writer = thread::spawn(move || write(objects));
        let (mut lines, mut types, mut crds) = (Vec::new(), indexmap::IndexMap::<TypeName, Sample>::new(), Vec::new());
        let progress = bar(manifests::total_bytes(&options.paths), "reading {wide_bar} {bytes}/{total_bytes}");
        // Every dump has Events. Unless they were asked for, a broken file of them is no reason to refuse it.
        let mut needed = mirrored.clone();
        needed.resources.retain(|resource| options.kinds.events == WantedEvents::All || resource.name() != EVENTS);
        let mut unwanted_events = 0;
        let files = manifests::read(&options.paths, &needed, &|bytes| progress.inc(bytes), &mut |object, origin| {
            let [api_version, kind, name] = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]]
                .map(|text| text.as_str().unwrap_or_default());
            let group = group_of(api_version);
            if (group, kind) == ("apiextensions.k8s.io", "CustomResourceDefinition") {
                crds.extend(Offer::from_crd(&object));
                if !mirrored.has(Some(group), kind) {
                    return Ok(());
                }
            }
            let entry = types.entry((group.into(), kind.into()));
            let type_index = entry.index() as u32;
            let sample = entry.or_default();
            sample.version = version_of(api_version).into();
            sample.has_namespace |= namespace_of(&object).is_some();
            sample.count += 1;
            if (group, kind) == ("", "Event") && !options.kinds.events.has(&object, mirrored) {
                unwanted_events += 1;
                return Ok(());
            }
            // Secrets are never mirrored, so they need not touch the disk.
            if (group, kind) != ("", "Secret") {
                lines.push(Line {
                    type_index,
                    address_hash: address_hash(namespace_of(&object).unwrap_or(&options.namespace), name),
                    name_hash: address_hash("", name),
                });
                sender.send((origin.to_string(), object))?;
            }
            Ok(())
        });
        drop(sender);
        progress.finish_and_clear();
        let written = writer.join().map_err(|_| anyhow!("the thread that writes the temporary file has failed"))?;
        let file = written
            .context("cannot write a temporary file; set TMPDIR to a folder with room for the unpacked input")?;
        let files = files?;
        for (api_version, kind) in &files.empty_lists {
            let none = || Sample { version: version_of(api_version).into(), ..Sample::default() };
            types.entry((group_of(api_version).into(), kind.clone())).or_insert_with(none);
        }
        Ok(Self { file, files, lines, types, crds, unwanted_events })
    }

    /// What the input says of the mirrored kinds: their CRDs, and a guess for each that has no known schema.
    pub fn offers(&self, catalog: &Catalog, mirrored: &MirroredKinds) -> Vec<Offer> {
        let is_mirrored = |resource: &Resource| mirrored.has_resource(resource);
        let mut offers: Vec<_> = self.crds.iter().filter(|crd| is_mirrored(&crd.resource)).cloned().collect();
        for ((group, kind), sample) in &self.types {
            let is_this = |resource: &Resource| (&resource.group, &resource.kind) == (group, kind);
            if offers.iter().any(|offer| is_this(&offer.resource)) {
                continue;
            }
            if let Some(known) = catalog.by_group_and_kind(group, kind) {
                // One object with a namespace outweighs the earlier ones without.
                if known.body.fields.is_empty() && sample.has_namespace {
                    offers.push(Offer::new(
                        Resource { namespaced: true, ..known.resource.clone() },
                        String::new(),
                        None,
                    ));
                }
            } else if let Some(own) = KubernetesKind::find(is_this) {
                offers.extend(is_mirrored(&own.resource).then(|| own.offer()));
            } else {
                let guesses = plural_guesses(kind).map(|plural| Resource {
                    group: group.clone(),
                    version: sample.version.clone(),
                    kind: kind.clone(),
                    plural,
                    singular: kind.to_lowercase(),
                    namespaced: sample.has_namespace,
                    ..Resource::default()
                });
                offers
                    .extend(guesses.into_iter().find(is_mirrored).map(|guess| Offer::new(guess, String::new(), None)));
            }
        }
        offers
    }
}

/// Writes objects and their origins to a temporary file, and rewinds it.
fn write(objects: Receiver<(String, Value)>) -> std::io::Result<File> {
    let (mut file, mut line) = (BufWriter::with_capacity(1 << 20, tempfile::tempfile()?), Vec::new());
    for (origin, object) in objects {
        line.clear();
        json::write(&mut line, &origin);
        line.push(b'\t');
        json::write(&mut line, &object);
        line.push(b'\n');
        file.write_all(&line)?;
    }
    let mut file = file.into_inner()?;
    file.rewind()?;
    Ok(file)
}

fn version_of(api_version: &str) -> &str {
    api_version.rsplit('/').next().unwrap_or_default()
}
