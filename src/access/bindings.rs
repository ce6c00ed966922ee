//! Follows a cluster's RoleBindings, to know which few of its namespaces are worth a review for a caller.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, RwLock};

use k8s_openapi::api::rbac::v1::{self as rbac, RoleBinding};
use kube::Resource;
use serde_json::value::RawValue;

use super::user::User;
use crate::cluster::{Backoff, Cluster, ClusterError, Signal, decode_item};

/// None while the bindings cannot be followed.
#[derive(Default)]
pub(super) struct Bindings(RwLock<Option<Index>>);

/// A namespace and a name.
type Address = (String, String);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    User(String),
    Group(String),
}

impl Subject {
    /// A service account is the user that it authenticates as. Without a namespace it is in the binding's.
    fn new(subject: rbac::Subject, binding_namespace: &str) -> Self {
        match subject.kind.as_str() {
            "Group" => Self::Group(subject.name),
            "ServiceAccount" => {
                let namespace = subject.namespace.as_deref().filter(|own| !own.is_empty()).unwrap_or(binding_namespace);
                Self::User(format!("system:serviceaccount:{namespace}:{}", subject.name))
            }
            _ => Self::User(subject.name),
        }
    }
}

#[derive(Default)]
struct Index {
    subjects: HashMap<Address, Vec<Subject>>,
    /// Each subject's bindings, with their resource versions.
    bindings: HashMap<Subject, BTreeMap<Address, String>>,
}

impl Index {
    fn apply(&mut self, object: &RawValue, deleted: bool) {
        let RoleBinding { metadata, subjects, .. } = decode_item(object);
        let version = metadata.resource_version.unwrap_or_default();
        let address = (metadata.namespace.unwrap_or_default(), metadata.name.unwrap_or_default());
        for subject in self.subjects.remove(&address).unwrap_or_default() {
            if self
                .bindings
                .get_mut(&subject)
                .is_some_and(|bindings| bindings.remove(&address).is_some() && bindings.is_empty())
            {
                self.bindings.remove(&subject);
            }
        }
        if deleted {
            return;
        }
        for subject in subjects.unwrap_or_default() {
            let subject = Subject::new(subject, &address.0);
            self.bindings.entry(subject.clone()).or_default().insert(address.clone(), version.clone());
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
            std::iter::once(Subject::User(user.name.clone())).chain(user.groups.iter().cloned().map(Subject::Group));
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
        let path = RoleBinding::url_path(&(), None);
        let (mut listed, mut version, mut pages) =
            (Index::default(), String::new(), cluster.list(path.clone(), None, None));
        while let Some(page) = pages.items.recv().await {
            let page = page?;
            page.items.iter().for_each(|binding| listed.apply(binding, false));
            version = page.version;
        }
        self.change(|index| *index = Some(listed));
        loop {
            let mut signals = cluster.watch(&path, &version);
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
