//! Imports manifests, all or nothing, in two passes.
//!
//! The first reads every input into a temporary file. Only then is it known that no file is broken, which CRDs
//! there are, and which of two objects with one name is the last. The second writes, while a thread prepares.

mod prepare;
mod spool;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;
use tokio::sync::mpsc;

use super::intake::{Intake, address_hash};
use super::manifests;
use crate::catalog::{Catalog, Kind, KindId, Resource};
use crate::store::{Event, Import, Store, Tally};
use crate::time::Time;
use prepare::Preparer;
use spool::Spool;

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
    /// Objects that gave way to a later one of their name.
    pub superseded: u64,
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
    store.complete_problems().await?;
    let kinds: Vec<_> = spool.types.keys().map(|(group, kind)| catalog.by_group_and_kind(group, kind)).collect();
    let mut import = store.begin_import(&options.source, options.at, &catalog).await?;
    let mut summary = Summary {
        at: import.time(),
        files: spool.files.clone(),
        loaded: BTreeMap::new(),
        skipped: BTreeMap::new(),
        superseded: 0,
    };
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
    summary.superseded = (spool.lines.iter().filter_map(address).count() - present.len()) as u64;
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

fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
}
