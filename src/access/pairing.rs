//! Which cluster's RBAC governs which source.
//!
//! The settings speak in names, but contexts and sources get renamed, and a name may come to lead to another cluster.
//! So a source is paired with a cluster by the uid of `kube-system` wherever both have one.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock, RwLock};
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::rights::Governor;
use crate::store::{Endpoint, Registry};

/// How often a cluster is asked which it is: until it has answered, and from then on.
const AT_FIRST: Duration = Duration::from_secs(1);
const LATER: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Default, PartialEq)]
enum Identity {
    #[default]
    Unasked,
    /// It may not be read, so the name is all there is to go by.
    Withheld,
    Uid(String),
}

pub(super) struct Pairing {
    pub governors: Vec<Governor>,
    /// Source names as the settings have them, and their governors' places.
    pub governed_by: BTreeMap<String, usize>,
    identities: RwLock<Vec<Identity>>,
    endpoint: OnceLock<Arc<Endpoint>>,
}

pub(super) struct Paired<'a> {
    pub governor: &'a Governor,
    /// Whether the governor goes by the source's name, but has yet to say that it is the source's cluster.
    pub is_unproven: bool,
}

impl Pairing {
    pub fn new(governors: Vec<Governor>, governed_by: BTreeMap<String, usize>) -> Self {
        let identities = RwLock::new(vec![Identity::Unasked; governors.len()]);
        Self { governors, governed_by, identities, endpoint: OnceLock::new() }
    }

    pub fn governor(&self, source: &str) -> Option<Paired<'_>> {
        let (registry, identities) = (self.endpoint.get()?.registry(), self.identities.read().ok()?);
        let stored = registry.source(source)?.cluster_uid.as_ref();
        let is_it = |index: &usize| matches!(&identities[*index], Identity::Uid(uid) if Some(uid) == stored);
        let (places, cluster) = (0..self.governors.len(), |index: usize| &self.governors[index].cluster);
        // Two sources may mirror one cluster. The mirror knows a source's new name even without a uid.
        let (mirroring, named) =
            (|index: &usize| cluster(*index).source() == source, |index: &usize| cluster(*index).name == source);
        let proven = places.clone().filter(is_it).max_by_key(|index| (mirroring(index), named(index)));
        let presumed = places.clone().find(mirroring).or_else(|| places.clone().find(named));
        let Some(own) = proven.or(presumed) else {
            return Some(Paired { governor: &self.governors[*self.governed_by.get(source)?], is_unproven: false });
        };
        let governor = *self.governed_by.get(&cluster(own).name)?;
        let is_displaced = match &identities[own] {
            _ if proven.is_some() => false,
            Identity::Uid(uid) => (stored.is_some() && governor == own) || is_stored(&registry, uid),
            Identity::Unasked | Identity::Withheld => !mirroring(&own),
        };
        let is_unproven = governor == own && identities[own] == Identity::Unasked;
        (!is_displaced).then(|| Paired { governor: &self.governors[governor], is_unproven })
    }

    /// No source has a governor before this.
    pub async fn start(&self, endpoint: &Arc<Endpoint>) {
        self.endpoint.get_or_init(|| endpoint.clone());
        join_all((0..self.governors.len()).map(|index| self.ask(index))).await;
    }

    /// Never ends.
    pub async fn follow(&self) {
        let follow = async |index: usize| loop {
            let is_unasked = self.identities.read().is_ok_and(|identities| identities[index] == Identity::Unasked);
            sleep(if is_unasked { AT_FIRST } else { LATER }).await;
            self.ask(index).await;
        };
        join_all((0..self.governors.len()).map(follow)).await;
    }

    /// A cluster that does not answer stays what it was.
    async fn ask(&self, index: usize) {
        let cluster = &self.governors[index].cluster;
        let Ok(Ok(uid)) = timeout(PATIENCE, cluster.uid()).await else { return };
        let identity = uid.clone().map_or(Identity::Withheld, Identity::Uid);
        let old = self.identities.write().ok().map(|mut all| std::mem::replace(&mut all[index], identity.clone()));
        let (Some(uid), Some(endpoint)) = (uid.filter(|_| old != Some(identity)), self.endpoint.get()) else { return };
        let registry = endpoint.registry();
        if !is_stored(&registry, &uid)
            && registry.source(&cluster.name).is_some_and(|known| known.cluster_uid.is_some())
        {
            tracing::warn!(
                source = cluster.name,
                "the kubeconfig leads to another cluster, whose RBAC cannot govern this source"
            );
        }
    }
}

fn is_stored(registry: &Registry, uid: &str) -> bool {
    registry.sources.iter().any(|source| source.cluster_uid.as_deref() == Some(uid))
}
