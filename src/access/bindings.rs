//! Follows a cluster's RoleBindings, to know which few of its namespaces are worth a review for a caller.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, RwLock};

use serde::Deserialize;
use serde_json::value::RawValue;

use super::User;
use crate::cluster::{Backoff, Cluster, ClusterError, Signal};

const PATH: &str = "/apis/rbac.authorization.k8s.io/v1/rolebindings";

/// None while the bindings cannot be followed.
#[derive(Default)]
pub(super) struct Bindings(RwLock<Option<Index>>);

/// A namespace and a name.
type Address = (String, String);
/// Whether it is a group, and its name.
type Subject = (bool, String);

#[derive(Default)]
struct Index {
    subjects: HashMap<Address, Vec<Subject>>,
    /// Each subject's bindings, with their resource versions.
    bindings: HashMap<Subject, BTreeMap<Address, String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Binding {
    metadata: Name,
    subjects: Vec<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Name {
    kind: String,
    namespace: Option<String>,
    name: String,
    resource_version: String,
}

impl Index {
    fn apply(&mut self, object: &RawValue, deleted: bool) {
        let Binding { metadata, subjects } = serde_json::from_str(object.get()).unwrap_or_default();
        let address = (metadata.namespace.unwrap_or_default(), metadata.name);
        for subject in self.subjects.remove(&address).unwrap_or_default() {
            if self
                .bindings
                .get_mut(&subject)
                .is_some_and(|bindings| bindings.remove(&address).is_some() && bindings.is_empty())
            {
                self.bindings.remove(&subject);
            }
        }
        for Name { kind, namespace, name, .. } in subjects.into_iter().filter(|_| !deleted) {
            let namespace = namespace.filter(|namespace| !namespace.is_empty()).unwrap_or_else(|| address.0.clone());
            let subject = (
                kind == "Group",
                if kind == "ServiceAccount" { format!("system:serviceaccount:{namespace}:{name}") } else { name },
            );
            self.bindings
                .entry(subject.clone())
                .or_default()
                .insert(address.clone(), metadata.resource_version.clone());
            self.subjects.entry(address.clone()).or_default().push(subject);
        }
    }
}

impl Bindings {
    /// The namespaces with a binding for the user, and a number that changes when those bindings do.
    pub fn namespaces_of(&self, user: &User) -> Option<(BTreeSet<String>, u64)> {
        let guard = self.0.read().ok()?;
        let index = guard.as_ref()?;
        let subjects =
            std::iter::once((false, user.name.clone())).chain(user.groups.iter().map(|group| (true, group.clone())));
        let bindings: Vec<_> = subjects.filter_map(|subject| index.bindings.get(&subject)).collect();
        let mut stamp = DefaultHasher::new();
        bindings.hash(&mut stamp);
        Some((
            bindings.iter().flat_map(|bindings| bindings.keys()).map(|(namespace, _)| namespace.clone()).collect(),
            stamp.finish(),
        ))
    }

    pub async fn follow(&self, cluster: &Arc<Cluster>) {
        let (mut backoff, mut warned) = (Backoff::default(), false);
        loop {
            let Err(error) = self.list_and_watch(cluster, &mut backoff).await;
            self.change(|index| *index = None);
            if error.is(http::StatusCode::FORBIDDEN) && !std::mem::replace(&mut warned, true) {
                tracing::warn!(
                    source = cluster.name,
                    "cannot watch RoleBindings, so each caller is reviewed in every namespace: {error}"
                );
            }
            backoff.wait(Some(&error)).await;
        }
    }

    async fn list_and_watch(
        &self,
        cluster: &Arc<Cluster>,
        backoff: &mut Backoff,
    ) -> Result<std::convert::Infallible, ClusterError> {
        let (mut listed, mut version, mut pages) =
            (Index::default(), String::new(), cluster.list(PATH.into(), None, None));
        while let Some(page) = pages.items.recv().await {
            let page = page?;
            page.items.iter().for_each(|binding| listed.apply(binding, false));
            version = page.version;
        }
        self.change(|index| *index = Some(listed));
        loop {
            let mut signals = cluster.watch(PATH, &version);
            while let Some((_, signal)) = signals.items.recv().await {
                match signal {
                    Signal::Event(event) => {
                        self.change(|index| {
                            index.iter_mut().for_each(|index| index.apply(&event.object, event.deleted))
                        });
                        version = event.version;
                    }
                    Signal::Bookmark(reached) => version = reached,
                    Signal::Quiet | Signal::Ended => backoff.reset(),
                    Signal::Failed(error) => return Err(error),
                }
            }
        }
    }

    fn change(&self, change: impl FnOnce(&mut Option<Index>)) {
        change(&mut self.0.write().unwrap_or_else(|poisoned| poisoned.into_inner()));
    }
}
