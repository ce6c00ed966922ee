//! Mirrors each source for as long as this replica holds its lease.

mod batch;
mod groups;
mod kind;
mod link;
mod listing;
mod run;
mod state;
mod sweep;
mod writer;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

pub use sweep::OUTSIDE_NAMESPACES;

use super::{Intake, WantedKinds};
use crate::cluster::{Backoff, Cluster};
use crate::metrics::METRICS;
use crate::store::{Lease, Renewal, Replica, Source, Store, WriteError, WriteResult};

/// How often leases are renewed, and free ones looked for.
const BEAT: Duration = Duration::from_secs(1);
/// A lease operation that takes longer has a dead connection.
const LEASE_TIMEOUT: Duration = Duration::from_secs(6);

pub struct Mirrors {
    store: Arc<Store>,
    intake: Arc<Intake>,
    wanted: WantedKinds,
    /// How often each kind is compared with a full list.
    reconcile_every: Duration,
    replica: Replica,
    sources: Vec<Mirrored>,
}

struct Mirrored {
    cluster: Arc<Cluster>,
    link: link::Link,
    /// The source, and the cluster's uid if that has been checked against it.
    registration: Mutex<Option<(Source, Option<String>)>>,
}

impl Mirrored {
    fn registration(&self) -> Option<(Source, Option<String>)> {
        self.registration.lock().unwrap_or_else(|poisoned| poisoned.into_inner()).clone()
    }

    fn source(&self) -> Option<Source> {
        self.registration().map(|(source, _)| source)
    }
}

async fn in_time<T>(work: impl Future<Output = WriteResult<T>>) -> WriteResult<T> {
    timeout(LEASE_TIMEOUT, work).await.unwrap_or_else(|_| Err(WriteError::no_answer()))
}

impl Mirrors {
    /// Registers the sources. One that is down is no obstacle, but one that is another cluster than its name says is.
    pub async fn prepare(
        store: Arc<Store>,
        intake: Arc<Intake>,
        clusters: &[Arc<Cluster>],
        wanted: WantedKinds,
        reconcile_every: Duration,
    ) -> WriteResult<Arc<Self>> {
        let sources = clusters
            .iter()
            .map(|cluster| Mirrored {
                cluster: cluster.clone(),
                link: link::Link::default(),
                registration: Mutex::default(),
            })
            .collect();
        let mirrors = Self { store, intake, wanted, reconcile_every, replica: Replica::new(), sources };
        let uids = join_all(clusters.iter().map(|cluster| timeout(Duration::from_secs(3), cluster.uid()))).await;
        let uids: Vec<_> = uids.into_iter().map(|uid| uid.ok().and_then(Result::ok).flatten()).collect();
        try_join_all((0..uids.len()).map(|index| mirrors.register(index, &uids))).await?;
        Ok(Arc::new(mirrors))
    }

    /// `uids` has each source's cluster, where that is known.
    async fn register(&self, index: usize, uids: &[Option<String>]) -> WriteResult<Source> {
        let (mirrored, uid) = (&self.sources[index], uids[index].clone());
        let name = &mirrored.cluster.name;
        let siblings = self.sources.iter().zip(uids).filter(|(_, other)| other.is_none() || **other == uid);
        let siblings: Vec<_> = siblings.map(|(other, _)| other.cluster.name.clone()).collect();
        let source = self.store.sources.register(name, uid.as_deref(), &siblings, &self.wanted.resources).await?;
        if source.name != mirrored.cluster.source() {
            tracing::info!(
                "the cluster given as `{name}` is known as the source `{}`, and keeps that name",
                source.name
            );
        }
        mirrored.cluster.set_source(&source.name);
        *mirrored.registration.lock().unwrap_or_else(|poisoned| poisoned.into_inner()) = Some((source.clone(), uid));
        Ok(source)
    }

    /// A failover or a restore may have lost the source, or some of its kinds.
    async fn register_again(&self, index: usize) {
        let uids: Vec<_> = self.sources.iter().map(|mirrored| mirrored.registration()?.1).collect();
        while let Err(error) = in_time(self.register(index, &uids)).await {
            if !matches!(error, WriteError::Retry(_)) {
                return tracing::warn!(source = self.sources[index].cluster.name, "{error}");
            }
            sleep(BEAT).await;
        }
    }

    /// Never ends. Once it has been dropped, call [`Mirrors::resign`].
    pub async fn run(self: &Arc<Self>) {
        let heartbeat = async {
            loop {
                let sources: Vec<_> = self.sources.iter().filter_map(|mirrored| Some(mirrored.source()?.id)).collect();
                in_time(self.store.leases.heartbeat(self.replica, &sources)).await.ok();
                sleep(BEAT).await;
            }
        };
        tokio::join!(heartbeat, join_all((0..self.sources.len()).map(|index| self.contend(index))));
    }

    pub async fn resign(&self) {
        if let Ok(Err(error)) = timeout(Duration::from_secs(2), self.store.leases.resign(self.replica)).await {
            tracing::warn!("cannot hand the sources over; another replica takes them when their leases end: {error}");
        }
    }

    async fn contend(self: &Arc<Self>, index: usize) {
        let mirrored = &self.sources[index];
        let mut backoff = Backoff::default();
        while let Some(source) = mirrored.source() {
            match in_time(self.store.leases.acquire(self.replica, &source)).await {
                Ok(Some(lease)) => {
                    mirrored.cluster.set_source(&lease.source.name);
                    let leading = METRICS.leading.get_or_create_owned(&vec![("source", lease.source.name.clone())]);
                    tracing::info!(source = lease.source.name, "mirroring");
                    leading.set(1.0);
                    self.lead(index, &lease).await;
                    leading.set(0.0);
                    self.register_again(index).await;
                    backoff.reset();
                }
                Ok(None) => backoff.reset(),
                Err(WriteError::SourceMissing(_)) => self.register_again(index).await,
                Err(WriteError::Retry(_)) => {}
                Err(_) => backoff.wait(None).await,
            }
            sleep(BEAT / 2).await;
        }
    }

    /// Runs a mirror for each kind until the lease is lost or better given up.
    async fn lead(self: &Arc<Self>, index: usize, lease: &Lease) {
        let mut kinds = JoinSet::new();
        for resource in &self.wanted.resources {
            kinds.spawn(kind::KindMirror::new(self.clone(), index, lease.clone(), resource.clone()).run());
        }
        if !self.wanted.groups.0.is_empty() {
            kinds.spawn(groups::mirror_groups(self.clone(), index, lease.clone()));
        }
        let renew = async {
            loop {
                sleep(BEAT * 2).await;
                match in_time(self.store.leases.renew(lease)).await {
                    Ok(Renewal::Ended(reason)) => return reason,
                    Ok(Renewal::Held { surplus }) if surplus > 1 && fastrand::bool() => {
                        return "handing over to a replica with fewer sources".into();
                    }
                    Ok(Renewal::Held { .. }) | Err(_) => {}
                }
            }
        };
        let Mirrored { cluster, link, .. } = &self.sources[index];
        let reason = tokio::select! {
            never = link.keep_probing(cluster) => never,
            reason = renew => reason,
            _ = kinds.join_next() => "the lease is lost".into(),
        };
        tracing::info!(source = lease.source.name, "no longer mirroring: {reason}");
        kinds.shutdown().await;
        in_time(self.store.leases.release(lease)).await.ok();
    }
}
