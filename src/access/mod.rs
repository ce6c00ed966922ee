//! Who a caller is, and what Kubernetes would let them see.
//!
//! A revoked token or right shows within 30 s: 10 s for a token's review or 15 s for a right's, and 5 s until an
//! open stream asks again.

mod bindings;
mod governors;
mod pairing;
mod rights;
mod user;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::bail;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use moka::future::Cache;
use serde::Deserialize;

use crate::catalog::Kind;
use crate::cluster::{Cluster, ClusterError};
use crate::error::{ApiError, Code, Result};
use crate::query::{Authority, Permission, Viewer, ViewerInfo};
use crate::store::Endpoint;
use governors::Governors;
use pairing::Verdict;
use rights::Governor;
use user::User;

/// The API server remembers a token for up to 10 s more.
const TOKEN_TTL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AccessSettings {
    /// The one source that tokens are sent to. The first by default.
    pub token_source: Option<String>,
    /// The audiences that a token must be for. The API server's own by default.
    pub audiences: Vec<String>,
    /// For each source, the source whose RBAC decides who sees it.
    pub governed_by: BTreeMap<String, String>,
    /// Whether only namespaces with a RoleBinding for the caller are asked about. Turn it off if another
    /// authorizer grants rights in single namespaces.
    pub narrow_by_role_bindings: bool,
}

impl Default for AccessSettings {
    fn default() -> Self {
        Self { token_source: None, audiences: Vec::new(), governed_by: BTreeMap::new(), narrow_by_role_bindings: true }
    }
}

pub struct Access {
    reviewer: Arc<Cluster>,
    audiences: Vec<String>,
    governors: Arc<Governors>,
    /// Keyed by the token's hash, so that the cache cannot leak one.
    viewers: Cache<blake3::Hash, Option<Arc<Caller>>>,
}

impl Access {
    pub fn new(clusters: &[Arc<Cluster>], settings: &AccessSettings) -> anyhow::Result<Self> {
        let Some(first) = clusters.first() else {
            bail!("--auth kubernetes needs a cluster to review tokens; give one with --kubeconfig or --in-cluster");
        };
        let find = |key: &str, name: &str| {
            let index = clusters.iter().position(|cluster| cluster.name == name);
            index.ok_or_else(|| {
                ApiError::unknown("live source", name, clusters.iter().map(|cluster| &cluster.name)).within(key)
            })
        };
        let rules = settings
            .governed_by
            .iter()
            .map(|(source, governor)| Ok((source.clone(), find("access.governedBy", governor)?)));
        let mut governed_by = rules.collect::<Result<BTreeMap<_, _>>>()?;
        if clusters.len() == 1 {
            governed_by.entry(first.name.clone()).or_insert(0);
        }
        if let Some(unruled) = clusters.iter().find(|cluster| !governed_by.contains_key(&cluster.name)) {
            bail!(
                "with several sources, the config file must say whose RBAC governs each, and it does not for `{0}`. \
                 If a user's name means the same person in every cluster, write:\n\naccess:\n  governedBy:\n    {0}: {0}\n\n\
                 or name `{1}` on the right, to let that cluster decide.",
                unruled.name,
                first.name
            );
        }
        let reviewer = settings.token_source.as_deref().map_or(Ok(0), |name| find("access.tokenSource", name))?;
        let governors = clusters.iter().map(|cluster| Governor::new(cluster.clone(), settings.narrow_by_role_bindings));
        Ok(Self {
            reviewer: clusters[reviewer].clone(),
            audiences: settings.audiences.clone(),
            governors: Arc::new(Governors::new(governors.collect(), governed_by)),
            viewers: Cache::builder().max_capacity(10_000).time_to_live(TOKEN_TTL).build(),
        })
    }

    /// Asks each cluster which it is. Until then no source is shown.
    pub async fn start(&self, endpoint: &Arc<Endpoint>) {
        self.governors.start(endpoint).await;
    }

    /// Keeps the governors' RoleBindings and identities current, for as long as the process serves.
    pub async fn run(&self) {
        self.governors.follow().await;
    }

    pub async fn authenticate(&self, token: Option<&str>) -> Result<Viewer> {
        let refuse = |why: &str| ApiError::new(Code::Unauthenticated, why);
        let token = token.ok_or_else(|| refuse("send a Kubernetes token as `Authorization: Bearer TOKEN`"))?;
        let review = async {
            let user = self.reviewer.review_token(token, &self.audiences).await?.and_then(User::new);
            Ok(user.map(|user| {
                let identity = blake3::hash(&crate::json::to_vec(&user)).to_hex()[..32].into();
                Arc::new(Caller { identity, user: Arc::new(user), governors: self.governors.clone() })
            }))
        };
        let caller = self
            .viewers
            .try_get_with(blake3::hash(token.as_bytes()), review)
            .await
            .map_err(|error| cannot_ask(&self.reviewer, &error))?;
        Ok(Viewer::Governed { authority: caller.ok_or_else(|| refuse("the token is not valid"))?, watching: false })
    }
}

fn cannot_ask(cluster: &Cluster, error: &ClusterError) -> ApiError {
    ApiError::new(
        Code::Unreviewed,
        format!("the source `{}` cannot be asked what the caller may see: {error}", cluster.source()),
    )
}

struct Caller {
    identity: String,
    user: Arc<User>,
    governors: Arc<Governors>,
}

impl Caller {
    fn governor(&self, source: &str) -> Result<Option<&Governor>> {
        match self.governors.verdict(source) {
            Some(Verdict::Governed(index)) => Ok(Some(&self.governors.all[index])),
            Some(Verdict::Unproven(index)) => Err(cannot_ask(
                &self.governors.all[index].cluster,
                &ClusterError::Unreachable("it has not answered yet".into()),
            )),
            None => Ok(None),
        }
    }
}

impl Authority for Caller {
    fn identity(&self) -> &str {
        &self.identity
    }

    fn describe(&self) -> ViewerInfo {
        ViewerInfo { name: Some(self.user.name.clone()), groups: self.user.groups.clone() }
    }

    fn governs(&self, source: &str) -> bool {
        self.governors.verdict(source).is_some()
    }

    fn permission<'a>(&'a self, source: &'a str, kind: &'a Kind, watching: bool) -> BoxFuture<'a, Result<Permission>> {
        async move {
            let Some(governor) = self.governor(source)? else { return Ok(Permission::nothing()) };
            governor
                .permission(&self.user, &kind.resource, watching)
                .await
                .map_err(|error| cannot_ask(&governor.cluster, &error))
        }
        .boxed()
    }

    fn permission_to_get<'a>(
        &'a self,
        source: &'a str,
        kind: &'a Kind,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Permission>> {
        async move {
            let Some(governor) = self.governor(source)? else { return Ok(Permission::nothing()) };
            governor
                .permission_to_get(&self.user, &kind.resource, namespace, name)
                .await
                .map_err(|error| cannot_ask(&governor.cluster, &error))
        }
        .boxed()
    }
}
