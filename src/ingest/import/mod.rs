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
use super::wanted::WantedKinds;
use crate::catalog::{Catalog, Kind, Resource};
use crate::store::{Event, Import, Store, Tally};
use crate::time::Time;
use prepare::Preparer;
use spool::{Line, Spool};

pub struct ImportOptions {
    pub paths: Vec<PathBuf>,
    pub source: String,
    pub at: Option<Time>,
    pub prune: bool,
    /// For namespaced objects that name none.
    pub namespace: String,
    /// It takes those in the catalog too.
    pub kinds: WantedKinds,
}

pub struct Summary {
    pub at: Time,
    pub files: manifests::Tally,
    pub loaded: BTreeMap<String, Tally>,
    /// By `Kind.group`.
    pub skipped: BTreeMap<String, u64>,
    /// Objects that gave way to a later one of their name.
    pub superseded: u64,
}

pub async fn import(store: &Store, intake: Arc<Intake>, options: ImportOptions) -> anyhow::Result<Summary> {
    let options = Arc::new(options);
    // A refusal should not have to wait for a large input to be read.
    drop(store.imports.begin(&options.source, options.at, &Catalog::default()).await?);
    let known = store.primary.registry().catalog.clone();
    let mirrored = options.kinds.with(&known);
    let spool = tokio::task::spawn_blocking({
        let (options, mirrored) = (options.clone(), mirrored.clone());
        move || Spool::fill(&options, &mirrored)
    });
    let spool = spool.await??;
    if spool.files.files == 0 && spool.files.incomplete.is_empty() {
        let hint = spool.files.broken.first();
        anyhow::bail!(
            "there are no Kubernetes objects in the input{}",
            hint.map_or(String::new(), |it| format!("; {it}"))
        );
    }
    let catalog = store.catalog.learn(&spool.offers(&known, &mirrored)).await?;
    store.problems.complete().await?;
    let kinds: Vec<_> = spool.types.keys().map(|(group, kind)| catalog.by_group_and_kind(group, kind)).collect();
    let mut import = store.imports.begin(&options.source, options.at, &catalog).await?;
    let mut summary = Summary {
        at: import.time(),
        files: spool.files.clone(),
        loaded: BTreeMap::new(),
        skipped: BTreeMap::new(),
        superseded: 0,
    };
    let mut namespaced = HashSet::new();
    for (((group, name), sample), kind) in spool.types.iter().zip(&kinds) {
        let Some(kind) = kind else {
            summary
                .skipped
                .insert(if group.is_empty() { name.clone() } else { format!("{name}.{group}") }, sample.count);
            continue;
        };
        let crd = spool.crds.iter().rev().find(|crd| crd.resource.name() == kind.resource.name());
        let served =
            Resource { version: sample.version.clone(), ..crd.map_or(&kind.resource, |crd| &crd.resource).clone() };
        if served.namespaced {
            namespaced.insert(kind.id);
        }
        import.cover(&served, crd.is_some()).await?;
        summary.loaded.insert(kind.name().into(), Tally::default());
    }

    summary.skipped.insert("Event".into(), spool.unwanted_events);
    summary.skipped.retain(|_, count| *count > 0);

    let address = |line: &Line| {
        let kind = kinds[line.type_index as usize]?.id;
        Some((kind, if namespaced.contains(&kind) { line.address_hash } else { line.name_hash }))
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
    let preparer =
        Preparer { catalog: catalog.clone(), intake, options: options.clone(), namespaced: namespaced.clone() };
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
    for (type_index, kind) in kinds.iter().enumerate() {
        let Some(kind) = kind else { continue };
        let tally = summary.loaded.entry(kind.name().into()).or_default();
        if options.prune {
            let is_gone = |namespace: &str, name: &str| !present.contains(&(kind.id, address_hash(namespace, name)));
            *tally += delete(&mut import, kind, Among::All, is_gone).await?;
        } else if namespaced.contains(&kind.id) {
            // While the kind was taken for cluster-scoped, these objects were stored without their namespace.
            let lines = spool.lines.iter().filter(|line| line.type_index as usize == type_index);
            let names: HashSet<_> = lines.map(|line| line.name_hash).collect();
            let is_replaced =
                |namespace: &str, name: &str| namespace.is_empty() && names.contains(&address_hash("", name));
            *tally += delete(&mut import, kind, Among::WithoutNamespace, is_replaced).await?;
        }
    }
    import.commit().await?;
    progress.finish_and_clear();
    Ok(summary)
}

enum Among {
    All,
    WithoutNamespace,
}

/// Records as deleted the kind's objects whose namespace and name pass `is_gone`.
async fn delete(
    import: &mut Import,
    kind: &Kind,
    among: Among,
    is_gone: impl Fn(&str, &str) -> bool,
) -> anyhow::Result<Tally> {
    let (mut tally, mut after) = (Tally::default(), <(String, String)>::default());
    // Objects without a namespace come first.
    while matches!(among, Among::All) || after.0.is_empty() {
        let addresses = import.addresses(kind, &after).await?;
        let Some(last) = addresses.last().cloned() else { break };
        after = last;
        let missing = addresses.into_iter().filter(|(namespace, name)| is_gone(namespace, name));
        let events: Vec<_> =
            missing.map(|(namespace, name)| Event::Missing { namespace, name, after_gap: false }).collect();
        for events in events.chunks(100) {
            tally += import.apply(kind, events).await?;
        }
    }
    Ok(tally)
}

fn bar(length: Option<u64>, template: &str) -> ProgressBar {
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new);
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|namespace| !namespace.is_empty())
}
