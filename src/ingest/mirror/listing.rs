//! The mirror's full list of a kind, and the sweep after it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;

use super::batch::{Arrival, Batch};
use super::kind::{KindMirror, State, Stop, Target};
use crate::catalog::KindId;
use crate::cluster::Fault;
use crate::ingest::intake::address_hash;
use crate::metrics::METRICS;
use crate::store::{Checkpoint, Event, Progress, Timing};

/// Why stored objects are neither swept nor kept up to date. Setting them aside marks every answer with a gap.
pub const OUTSIDE_NAMESPACES: &str = "they are outside --namespace, and no longer updated";

/// The names that a list has passed, and those that the watch beside it has written since, which are newer.
#[derive(Default)]
pub(super) struct Seen {
    pub listed: HashSet<u64>,
    pub watched: HashSet<u64>,
}

impl KindMirror {
    /// Lists while it watches from the list's version. The server keeps little more than a minute of events, so a
    /// watch that waited for a long list would never get to start.
    pub(super) async fn list(&mut self, target: Arc<Target>, at: Option<String>) -> Result<State, Stop> {
        METRICS.lists.get_or_create(&self.labels()).inc();
        // A list at an earlier version says nothing of the time since, which only the watch can confirm.
        let mut heard = at.is_none().then(Instant::now);
        let (begun, timing) = (Instant::now(), if at.is_some() { Timing::Reconciled } else { Timing::Listed });
        let mut pages = self.cluster().list_mirrored(&target.served, at.clone());
        let mut page = pages.items.recv().await.ok_or(Stop::Deposed)?;
        if let Some(at) = at
            .as_ref()
            .filter(|at| page.as_ref().map_or_else(|fault| fault.is(StatusCode::GONE), |page| page.version != **at))
        {
            self.reconcile_at = Instant::now() + Duration::from_secs(20);
            return Ok(State::Watch(target, at.clone()));
        }
        let mut version = page.as_ref().map_err(Fault::clone)?.version.clone();
        if at.is_none() {
            self.commit(Batch::default(), Progress::Listing, heard).await?;
        }
        let (mut seen, mut found, mut watch) = (Seen::default(), 0, None);
        loop {
            let (items, is_last) = page.map(|page| (page.items, page.is_last))?;
            let arrivals = items.into_iter().map(|object| Arrival { object, deleted: false, after_gap: true });
            let mut batch = self.prepare(&target, arrivals.collect()).await?;
            batch.timing = timing;
            seen.listed.extend(batch.addresses().map(|(namespace, name)| address_hash(namespace, name)));
            batch.events.retain(|event| !seen.watched.contains(&address_hash(event.address().0, event.address().1)));
            found += self.commit(batch, Progress::Unchanged, heard).await?.revisions();
            if is_last {
                break;
            }
            page = loop {
                let signals =
                    &mut watch.get_or_insert_with(|| self.cluster().watch_mirrored(&target.served, &version)).items;
                let mut received = Vec::new();
                tokio::select! {
                    page = pages.items.recv() => break page.ok_or(Stop::Deposed)?,
                    _ = signals.recv_many(&mut received, 500) => {}
                }
                heard = received.last().and_then(|(last, _)| last.complete_until).or(heard);
                if self.absorb(&target, received, &mut version, Some((&mut seen, at.is_none()))).await? {
                    watch = None;
                }
            };
        }
        found += self.sweep(target.kind, &seen, timing).await?;
        if target.served.offer.resource.namespaced
            != self.mirrors.store.primary.registry().catalog.kind(target.kind).resource.namespaced
        {
            // The sweep may have taken the last objects of the kind's earlier scope.
            self.mirrors.store.catalog.learn(std::slice::from_ref(&target.served.offer)).await?;
        }
        let checkpoint =
            Checkpoint { resource_version: version, crd_stamp: self.cluster().checkpoint_stamp(&target.served) };
        let progress = Progress::Listed {
            served: &target.served.offer.resource,
            checkpoint: &checkpoint,
            begun,
            gap: at.is_none(),
        };
        self.commit(Batch::default(), progress, heard).await?;
        self.mirrors.store.maintenance.analyze_after(found).await.ok();
        tracing::info!(
            source = self.lease.source.name,
            kind = self.resource,
            objects = seen.listed.len(),
            changes = found,
            "listed"
        );
        self.must_list = false;
        self.reconciled = at.map(|_| Instant::now()).or(self.reconciled);
        self.reconcile_at = Instant::now() + self.mirrors.reconcile_every.mul_f64(0.75 + fastrand::f64() / 4.0);
        Ok(State::Watch(target, checkpoint.resource_version))
    }

    /// Records as deleted what a complete list has not seen. Returns how many that was.
    pub(super) async fn sweep(&self, kind: KindId, seen: &Seen, timing: Timing) -> Result<u64, Stop> {
        let catalog = self.mirrors.store.primary.registry().catalog.clone();
        let (mut after, mut swept) = (Default::default(), 0);
        loop {
            let addresses = self.mirrors.store.mirror.addresses(&self.lease, catalog.kind(kind), &after).await?;
            let Some(last) = addresses.last().cloned() else { return Ok(swept) };
            after = last;
            let (addresses, outside): (Vec<_>, Vec<_>) =
                addresses.into_iter().partition(|(namespace, _)| self.cluster().covers(namespace));
            if !outside.is_empty() {
                let set_aside =
                    outside.iter().map(|(namespace, _)| (format!("{namespace}/*"), OUTSIDE_NAMESPACES.into()));
                self.commit(Batch { set_aside: set_aside.collect(), ..Batch::default() }, Progress::Unchanged, None)
                    .await?;
            }
            let is_seen = |hash| seen.listed.contains(&hash) || seen.watched.contains(&hash);
            let missing = addresses.into_iter().filter(|(namespace, name)| !is_seen(address_hash(namespace, name)));
            let events: Vec<_> =
                missing.map(|(namespace, name)| Event::Missing { namespace, name, after_gap: true }).collect();
            for events in events.chunks(100) {
                let batch =
                    Batch { kind: Some((catalog.clone(), kind)), events: events.to_vec(), timing, ..Batch::default() };
                swept += self.commit(batch, Progress::Unchanged, None).await?.deleted;
            }
        }
    }
}
