//! The clusters that can govern, each asked now and then which it is, and the sources that they are paired with.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use tokio::time::{sleep, timeout};

use super::pairing::{Identity, Member, Stored, Verdict, pair};
use super::rights::Governor;
use crate::store::{Endpoint, Registry};

/// How often a cluster is asked which it is: until it has answered, and from then on.
const AT_FIRST: Duration = Duration::from_secs(1);
const LATER: Duration = Duration::from_secs(5);
const TIMEOUT: Duration = Duration::from_secs(3);

pub(super) struct Governors {
    pub all: Vec<Governor>,
    /// Source names as the settings have them, and their governors' places.
    governed_by: BTreeMap<String, usize>,
    endpoint: OnceLock<Arc<Endpoint>>,
    known: Mutex<Known>,
}

struct Known {
    identities: Vec<Identity>,
    /// With the registry that they were worked out from.
    verdicts: Option<(Arc<Registry>, HashMap<String, Verdict>)>,
}

impl Governors {
    pub fn new(all: Vec<Governor>, governed_by: BTreeMap<String, usize>) -> Self {
        let known = Mutex::new(Known { identities: vec![Identity::Unasked; all.len()], verdicts: None });
        Self { all, governed_by, endpoint: OnceLock::new(), known }
    }

    /// None for a source that is hidden from everyone.
    pub fn verdict(&self, source: &str) -> Option<Verdict> {
        let (registry, mut known) = (self.endpoint.get()?.registry(), self.known());
        let Known { identities, verdicts } = &mut *known;
        verdicts.take_if(|(old, _)| !Arc::ptr_eq(old, &registry));
        let (_, verdicts) = verdicts.get_or_insert_with(|| {
            let members = identities.iter().enumerate().map(|(index, identity)| self.member(index, identity));
            (registry.clone(), pair(&members.collect_vec(), &self.governed_by, &stored(&registry)))
        });
        verdicts.get(source).copied()
    }

    /// No source has a governor before this.
    pub async fn start(&self, endpoint: &Arc<Endpoint>) {
        self.endpoint.get_or_init(|| endpoint.clone());
        join_all((0..self.all.len()).map(|index| self.ask(index))).await;
    }

    /// Keeps their identities and RoleBindings current. It never ends.
    pub async fn follow(&self) {
        let identify = async |index: usize| loop {
            let is_unasked = self.known().identities[index] == Identity::Unasked;
            sleep(if is_unasked { AT_FIRST } else { LATER }).await;
            self.ask(index).await;
        };
        let bindings = self.governed_by.values().unique().map(|index| self.all[*index].follow_bindings());
        tokio::join!(join_all((0..self.all.len()).map(identify)), join_all(bindings));
    }

    /// A cluster that does not answer stays what it was.
    async fn ask(&self, index: usize) {
        let cluster = &self.all[index].cluster;
        let Ok(Ok(uid)) = timeout(TIMEOUT, cluster.uid()).await else { return };
        let (identity, mut known) = (uid.map_or(Identity::Withheld, Identity::Uid), self.known());
        if known.identities[index] == identity {
            return;
        }
        let registry = self.endpoint.get().map(|endpoint| endpoint.registry()).unwrap_or_default();
        if self.member(index, &identity).own_source(&stored(&registry)).is_none() {
            tracing::warn!(
                source = cluster.name,
                "its kubeconfig leads to another cluster, whose RBAC governs nothing"
            );
        }
        (known.identities[index], known.verdicts) = (identity, None);
    }

    fn member<'a>(&'a self, index: usize, identity: &'a Identity) -> Member<'a> {
        let cluster = &self.all[index].cluster;
        Member { name: &cluster.name, source: cluster.source(), identity }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

fn stored(registry: &Registry) -> Vec<Stored<'_>> {
    registry.sources.iter().map(|source| (source.name.as_str(), source.cluster_uid.as_deref())).collect()
}
