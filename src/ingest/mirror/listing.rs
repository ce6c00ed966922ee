//! The mirror's full list of a kind.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::StatusCode;

use super::batch::{Arrival, Batch};
use super::kind::KindMirror;
use super::state::{State, Stop, Target};
use super::sweep::{Seen, sweep};
use crate::cluster::ClusterError;
use crate::ingest::intake::address_hash;
use crate::metrics::METRICS;
use crate::store::{Checkpoint, Progress, Timing, WriteError};

impl KindMirror {
    /// Lists while it watches from the list's version. The server keeps little more than a minute of events, so a
    /// watch that waited for a long list would never get to start.
    pub(super) async fn list(&mut self, target: Arc<Target>, at: Option<String>) -> Result<State, Stop> {
        METRICS.lists.get_or_create(&self.writer.labels()).inc();
        // A list at an earlier version says nothing of the time since, which only the watch can confirm.
        let mut complete_until = at.is_none().then(Instant::now);
        let (begun, timing) = (Instant::now(), if at.is_some() { Timing::Reconciled } else { Timing::Listed });
        let mut pages = self.cluster().list_mirrored(&target.served, at.clone());
        let mut page = pages.items.recv().await.ok_or(Stop::Deposed)?;
        if let Some(at) = at
            .as_ref()
            .filter(|at| page.as_ref().map_or_else(|error| error.is(StatusCode::GONE), |page| page.version != **at))
        {
            self.reconcile_at = Instant::now() + Duration::from_secs(20);
            return Ok(State::Watch(target, at.clone()));
        }
        let mut version = page.as_ref().map_err(ClusterError::clone)?.version.clone();
        if at.is_none() {
            self.writer.commit(Batch::default(), Progress::Listing, complete_until).await?;
        }
        let (mut seen, mut found, mut watch) = (Seen::default(), 0, None);
        loop {
            let (items, is_last) = page.map(|page| (page.items, page.is_last))?;
            let arrivals = items.into_iter().map(|object| Arrival { object, deleted: false, after_gap: true });
            let mut batch = self.prepare(&target, arrivals.collect()).await?;
            batch.timing = timing;
            seen.listed.extend(batch.addresses().map(|(namespace, name)| address_hash(namespace, name)));
            batch.events.retain(|event| !seen.watched.contains(&address_hash(event.address().0, event.address().1)));
            found += self.writer.commit(batch, Progress::Unchanged, complete_until).await?.revisions();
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
                complete_until = received.last().and_then(|(last, _)| last.complete_until).or(complete_until);
                if self.absorb(&target, received, &mut version, Some((&mut seen, at.is_none()))).await? {
                    watch = None;
                }
            };
        }
        found += sweep(&self.writer, self.cluster(), target.kind, &seen, timing).await?;
        if target.served.offer.resource.namespaced
            != self.mirrors.store.primary.registry().catalog.kind(target.kind).resource.namespaced
        {
            // The sweep may have taken the last objects of the kind's earlier scope.
            self.mirrors
                .store
                .catalog
                .learn(std::slice::from_ref(&target.served.offer))
                .await
                .map_err(WriteError::from)?;
        }
        let checkpoint = Checkpoint { resource_version: version, crd_stamp: self.checkpoint_stamp(&target.served) };
        let progress = Progress::Listed {
            served: &target.served.offer.resource,
            checkpoint: &checkpoint,
            begun,
            gap: at.is_none(),
        };
        self.writer.commit(Batch::default(), progress, complete_until).await?;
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
}
