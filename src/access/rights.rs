//! One cluster's answers on who may read what. A SubjectAccessReview is always the judge.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use itertools::Itertools;
use k8s_openapi::api::authorization::v1::ResourceAttributes;
use k8s_openapi::api::core::v1::Namespace;
use kube::Resource as _;
use moka::future::Cache;
use tokio::sync::Semaphore;

use super::bindings::Bindings;
use super::user::User;
use crate::catalog::Resource;
use crate::cluster::{Cluster, ClusterError, METADATA_LIST, decode_item};
use crate::query::{NamespaceGrant, Permission};
use crate::time::Time;

const TTL: Duration = Duration::from_secs(15);
/// Reviews in flight: for one caller's question, and to one cluster.
const PARALLEL: usize = 16;
const PARALLEL_IN_ALL: usize = 64;

/// Who asks, about which resource, and what.
type Question = (Arc<User>, String, Ask);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Ask {
    /// With a hash of the caller's RoleBindings, so that a new one is noticed at once.
    List {
        watching: bool,
        bindings: u64,
    },
    Get {
        namespace: String,
        name: String,
    },
}

pub(super) struct Governor {
    pub cluster: Arc<Cluster>,
    bindings: Option<Bindings>,
    permissions: Cache<Question, Permission>,
    /// Each namespace's creation time, for callers whose namespaces cannot be narrowed down.
    namespaces: Cache<(), Arc<BTreeMap<String, Time>>>,
    room: Semaphore,
}

impl Governor {
    pub fn new(cluster: Arc<Cluster>, narrow: bool) -> Self {
        let weight = |_: &Question, permission: &Permission| match permission {
            Permission::ClusterWide => 1,
            Permission::Namespaces(grants) => 1 + grants.len() as u32 / 4,
        };
        Self {
            cluster,
            bindings: narrow.then(Bindings::default),
            permissions: Cache::builder().weigher(weight).max_capacity(100_000).time_to_live(TTL).build(),
            namespaces: Cache::builder().time_to_live(Duration::from_secs(2)).build(),
            room: Semaphore::new(PARALLEL_IN_ALL),
        }
    }

    pub async fn follow_bindings(&self) {
        if let Some(bindings) = &self.bindings {
            bindings.follow(&self.cluster).await;
        }
    }

    pub async fn permission(
        &self,
        user: &Arc<User>,
        resource: &Resource,
        watching: bool,
    ) -> Result<Permission, ClusterError> {
        let bound = self.bindings.as_ref().and_then(|bindings| bindings.namespaces_of(user));
        let ask = Ask::List { watching, bindings: bound.as_ref().map_or(0, |(_, stamp)| *stamp) };
        let verbs = &["list", "watch"][..1 + usize::from(watching)];
        let find_out = async {
            if self.allows(user, verbs, resource, "", "").await? {
                return Ok(Permission::ClusterWide);
            } else if !resource.namespaced {
                return Ok(Permission::nothing());
            }
            let candidates: Vec<(String, Option<Time>)> = match bound {
                Some((namespaces, _)) => namespaces.into_iter().map(|name| (name, None)).collect(),
                None => self
                    .all_namespaces()
                    .await?
                    .iter()
                    .map(|(name, created_at)| (name.clone(), Some(*created_at)))
                    .collect(),
            };
            let grants = stream::iter(candidates).map(|(name, created_at)| async move {
                match self.allows(user, verbs, resource, &name, "").await? {
                    true => self.grant(name, created_at).await.map(Some),
                    false => Ok(None),
                }
            });
            let grants: Vec<_> = grants.buffered(PARALLEL).try_collect().await?;
            let grants = grants.into_iter().flatten().sorted_by(|a, b| a.name.cmp(&b.name));
            Ok(Permission::Namespaces(grants.dedup_by(|a, b| a.name == b.name).collect()))
        };
        self.permissions
            .try_get_with((user.clone(), resource.name(), ask), find_out)
            .await
            .map_err(Arc::unwrap_or_clone)
    }

    pub async fn permission_to_get(
        &self,
        user: &Arc<User>,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<Permission, ClusterError> {
        // No object has such a name, and a review would take an empty one for all.
        let is_plain = |text: &str| text.len() <= 253 && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if name.is_empty() || name.len() > 320 || !is_plain(namespace) {
            return Ok(Permission::nothing());
        }
        let find_out = async {
            Ok(if self.allows(user, &["get"], resource, "", name).await? {
                Permission::ClusterWide
            } else if !namespace.is_empty() && self.allows(user, &["get"], resource, namespace, name).await? {
                Permission::Namespaces(Arc::new([self.grant(namespace.into(), None).await?]))
            } else {
                Permission::nothing()
            })
        };
        let ask = Ask::Get { namespace: namespace.into(), name: name.into() };
        self.permissions
            .try_get_with((user.clone(), resource.name(), ask), find_out)
            .await
            .map_err(Arc::unwrap_or_clone)
    }

    async fn allows(
        &self,
        user: &User,
        verbs: &[&str],
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<bool, ClusterError> {
        let _turn = self.room.acquire().await;
        for verb in verbs {
            let attributes = ResourceAttributes {
                verb: Some(verb.to_string()),
                group: Some(resource.group.clone()),
                resource: Some(resource.plural.clone()),
                namespace: Some(namespace.into()),
                name: Some(name.into()),
                ..Default::default()
            };
            if !self.cluster.review_access(user.review_spec(attributes)).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    async fn grant(&self, name: String, created_at: Option<Time>) -> Result<NamespaceGrant, ClusterError> {
        let created_at = match created_at {
            Some(known) => known,
            None => match self.cluster.namespace(&name).await {
                Ok(namespace) => creation(&namespace),
                Err(error) if error.is(StatusCode::NOT_FOUND) || error.is(StatusCode::FORBIDDEN) => Time::LATEST,
                Err(error) => return Err(error),
            },
        };
        Ok(NamespaceGrant { name, created_at })
    }

    async fn all_namespaces(&self) -> Result<Arc<BTreeMap<String, Time>>, ClusterError> {
        let list = async {
            let (mut all, mut pages) =
                (BTreeMap::new(), self.cluster.list(Namespace::url_path(&(), None), Some(METADATA_LIST), None));
            while let Some(page) = pages.items.recv().await {
                for item in page?.items {
                    let namespace: Namespace = decode_item(&item);
                    if let Some(name) = &namespace.metadata.name {
                        all.insert(name.clone(), creation(&namespace));
                    }
                }
            }
            Ok(Arc::new(all))
        };
        self.namespaces.try_get_with((), list).await.map_err(Arc::unwrap_or_clone)
    }
}

/// When in doubt, later than everything, which hides all but the objects that are there now.
fn creation(namespace: &Namespace) -> Time {
    let Some(created) = &namespace.metadata.creation_timestamp else { return Time::LATEST };
    Time::from_rfc3339(&created.0.to_string()).unwrap_or(Time::LATEST)
}
