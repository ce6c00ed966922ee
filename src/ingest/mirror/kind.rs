//! The mirror of one kind of one source, and its steps other than the list.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Mirrors;
use super::batch::{Arrival, Batch};
use super::state::{State, Stop, Target};
use super::sweep::{Seen, sweep};
use super::writer::KindWriter;
use crate::catalog::EVENTS;
use crate::cluster::{Backoff, Cluster, Receipt, Served, Signal, newest_version};
use crate::ingest::WantedEvents;
use crate::ingest::intake::address_hash;
use crate::json;
use crate::metrics::METRICS;
use crate::store::{Event, Lease, Progress, Timing, WriteError};

/// How often a CRD is looked at for its installation, change or removal.
pub(super) const CRD_POLL: Duration = Duration::from_secs(8);

/// A failure that has been logged.
#[derive(PartialEq)]
pub(super) enum Complaint {
    /// Without its message, as a dead link fails with a different one each time.
    Unreachable,
    Other(String),
}

pub(super) struct KindMirror {
    pub mirrors: Arc<Mirrors>,
    index: usize,
    pub lease: Lease,
    pub resource: String,
    pub writer: KindWriter,
    pub backoff: Backoff,
    /// The last failure that was logged, so that a lasting one is logged once.
    pub complaint: Option<Complaint>,
    /// Set when the checkpoint has proved useless, until a list has replaced it.
    pub must_list: bool,
    /// The source's version when the watch last resumed after an outage. Events up to it are replayed.
    missed_up_to: Option<u128>,
    pub reconcile_at: Instant,
    pub reconciled: Option<Instant>,
}

impl KindMirror {
    pub fn new(mirrors: Arc<Mirrors>, index: usize, lease: Lease, resource: String) -> Self {
        let reconcile_at = Instant::now() + mirrors.reconcile_every;
        Self {
            writer: KindWriter { store: mirrors.store.clone(), lease: lease.clone(), resource: resource.clone() },
            mirrors,
            index,
            lease,
            resource,
            backoff: Backoff::default(),
            complaint: None,
            must_list: false,
            missed_up_to: None,
            reconcile_at,
            reconciled: None,
        }
    }

    pub fn cluster(&self) -> &Arc<Cluster> {
        &self.mirrors.sources[self.index].cluster
    }

    /// A checkpoint of Events holds only while the same ones are wanted.
    pub fn checkpoint_stamp(&self, served: &Served) -> String {
        let (stamp, wanted) = (self.cluster().checkpoint_stamp(served), &self.mirrors.wanted);
        if self.resource != EVENTS || wanted.events == WantedEvents::All {
            return stamp;
        }
        format!("{stamp} about {}", json::hash(&json::to_vec(&(&wanted.resources, &wanted.groups.0))))
    }

    fn healthy(&mut self) {
        self.backoff.reset();
        if self.complaint.take().is_some() {
            tracing::debug!(source = self.lease.source.name, kind = self.resource, "recovered");
        }
    }

    /// Checks that the kubeconfig still leads to the source's own cluster, so that another's list sweeps nothing.
    async fn identify(&self) -> Result<(), Stop> {
        let mirrored = &self.mirrors.sources[self.index];
        let uid = mirrored.cluster.uid().await?;
        let source = match mirrored.registration() {
            Some((source, known)) if uid.is_none() || uid == known => source,
            _ => {
                let mut uids: Vec<_> = self.mirrors.sources.iter().map(|other| other.registration()?.1).collect();
                uids[self.index] = uid;
                self.mirrors.register(self.index, &uids).await?
            }
        };
        if source.id == self.lease.source.id { Ok(()) } else { Err(Stop::Deposed) }
    }

    pub async fn discover(&mut self) -> Result<State, Stop> {
        self.identify().await?;
        let Some(served) = self.cluster().discover(&self.resource).await? else { return Ok(State::Absent) };
        let store = &self.mirrors.store;
        let catalog = store.catalog.learn(std::slice::from_ref(&served.offer)).await.map_err(WriteError::from)?;
        let kind = catalog.named(&self.resource).map_err(WriteError::from)?.id;
        let checkpoint = store.mirror.checkpoint(&self.lease, &self.resource).await?;
        let checkpoint =
            checkpoint.filter(|checkpoint| checkpoint.crd_stamp == self.checkpoint_stamp(&served) && !self.must_list);
        let target = Arc::new(Target { served, kind });
        match checkpoint {
            Some(checkpoint) => {
                self.missed_up_to = self.cluster().current_version(&target.served).await?;
                Ok(self.resume(target, checkpoint.resource_version, self.missed_up_to))
            }
            None => {
                self.missed_up_to = None;
                Ok(State::List(target, None))
            }
        }
    }

    fn resume(&mut self, target: Arc<Target>, version: String, current: Option<u128>) -> State {
        // After an etcd restore, a watch from a version that is still to come would get 200 and silence.
        if current.zip(newest_version(&version)).is_some_and(|(current, version)| current < version) {
            tracing::warn!(
                source = self.lease.source.name,
                kind = self.resource,
                "the source has gone back in time, as after a restore"
            );
            self.must_list = true;
            return State::Discover;
        }
        if Instant::now() >= self.reconcile_at {
            State::List(target, Some(version))
        } else {
            State::Watch(target, version)
        }
    }

    pub async fn absent(&mut self) -> Result<State, Stop> {
        if let Ok(kind) = self.mirrors.store.primary.registry().catalog.named(&self.resource) {
            sweep(&self.writer, self.cluster(), kind.id, &Seen::default(), Timing::Listed).await?;
        }
        self.writer.commit(Batch::default(), Progress::Absent, Some(Instant::now())).await?;
        self.healthy();
        // Most clusters lack most kinds, so that is looked at often but written down seldom.
        for _ in 0..4 {
            tokio::time::sleep(CRD_POLL).await;
            if self.cluster().discover(&self.resource).await?.is_some() {
                break;
            }
        }
        Ok(State::Discover)
    }

    pub async fn watch(&mut self, target: Arc<Target>, mut version: String) -> Result<State, Stop> {
        let mut signals = self.cluster().watch_mirrored(&target.served, &version);
        let cluster = self.cluster().clone();
        let mut crd_changed = std::pin::pin!(async {
            loop {
                tokio::time::sleep(CRD_POLL).await;
                // A source that fails here fails the watch too, which then reports it.
                if let Ok(false) = cluster.still_serves(&target.served).await {
                    return;
                }
            }
        });
        loop {
            let mut received = Vec::new();
            tokio::select! {
                biased;
                _ = signals.items.recv_many(&mut received, 500) => {}
                () = &mut crd_changed => return Ok(State::Discover),
            }
            let ended = self.absorb(&target, received, &mut version, None).await?;
            self.healthy();
            if ended {
                break;
            }
        }
        if cluster.still_serves(&target.served).await? {
            let current = cluster.current_version(&target.served).await?;
            Ok(self.resume(target.clone(), version, current))
        } else {
            Ok(State::Discover)
        }
    }

    /// Commits what a watch has delivered, and returns whether it has ended.
    ///
    /// Beside a list, `listing` has what that has seen, and whether it is filling a gap.
    pub async fn absorb(
        &self,
        target: &Arc<Target>,
        signals: Vec<(Receipt, Signal)>,
        version: &mut String,
        listing: Option<(&mut Seen, bool)>,
    ) -> Result<bool, Stop> {
        let in_gap = listing.as_ref().is_some_and(|(_, in_gap)| *in_gap);
        let (mut arrivals, mut last_receipt, mut outcome) = (Vec::new(), None, Ok(signals.is_empty()));
        let (mut replayed, mut sent) = (false, None);
        let oldest = signals.first().map(|(receipt, _)| receipt.arrived);
        for (receipt, signal) in signals {
            let reached = match signal {
                Signal::Event(event) => {
                    replayed |= self.was_missed(&event.version);
                    sent.get_or_insert_with(|| self.mirrors.sources[self.index].link.sent_after(receipt));
                    arrivals.push(Arrival { object: event.object, deleted: event.deleted, after_gap: false });
                    event.resume_from
                }
                Signal::Bookmark(reached) => reached,
                Signal::Quiet => String::new(),
                Signal::Ended => {
                    outcome = Ok(true);
                    String::new()
                }
                Signal::Failed(error) => {
                    outcome = Err(error.into());
                    break;
                }
            };
            if !reached.is_empty() {
                *version = reached;
            }
            last_receipt = Some(receipt);
        }
        let Some(receipt) = last_receipt else { return outcome };
        let has_events = !arrivals.is_empty();
        let mut batch = if has_events { self.prepare(target, arrivals).await? } else { Batch::default() };
        if let Some(sent) = sent {
            batch.timing = if replayed { Timing::Replayed } else { Timing::Watched(sent) };
        }
        if let Some((seen, _)) = listing {
            // An object that the list has yet to bring was not created just now.
            for event in batch.events.iter_mut().filter(|_| in_gap) {
                let hash = address_hash(event.address().0, event.address().1);
                if let Event::Present { after_gap, .. } = event {
                    *after_gap = !seen.listed.contains(&hash) && seen.watched.insert(hash);
                }
            }
            seen.watched.extend(batch.addresses().map(|(namespace, name)| address_hash(namespace, name)));
        }
        self.writer
            .commit(
                batch,
                if in_gap { Progress::Unchanged } else { Progress::Watched(version) },
                receipt.complete_until,
            )
            .await?;
        if let Some(oldest) = oldest.filter(|_| has_events) {
            METRICS
                .watch_lag
                .get_or_create(&vec![("source", self.lease.source.name.clone())])
                .observe(oldest.elapsed().as_secs_f64());
        }
        outcome
    }

    fn was_missed(&self, version: &str) -> bool {
        self.missed_up_to.zip(version.parse::<u128>().ok()).is_some_and(|(missed, version)| version <= missed)
    }

    pub async fn prepare(&self, target: &Arc<Target>, arrivals: Vec<Arrival>) -> Result<Batch, Stop> {
        let (mirrors, target) = (self.mirrors.clone(), target.clone());
        let prepared = tokio::task::spawn_blocking(move || {
            let catalog = mirrors.store.primary.registry().catalog.clone();
            Batch::prepare(
                &mirrors.intake,
                &mirrors.wanted,
                catalog,
                target.kind,
                &target.served.offer.resource,
                arrivals,
            )
        });
        prepared.await.map_err(|error| WriteError::internal(error).into())
    }
}
