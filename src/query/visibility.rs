//! What a caller may see. A reader cannot be opened without a viewer, so no API can forget it.

use std::sync::Arc;

use futures_util::future::BoxFuture;

use crate::catalog::Kind;
use crate::error::Result;
use crate::time::Time;

#[derive(Clone)]
pub enum Viewer {
    Unrestricted,
    Governed {
        authority: Arc<dyn Authority>,
        /// Whether the right to `watch` is needed too.
        watching: bool,
    },
}

/// Knows one caller's rights.
pub trait Authority: Send + Sync {
    /// The same for equal callers, and different for all others.
    fn identity(&self) -> &str;

    fn describe(&self) -> ViewerInfo;

    /// Whether the source exists for callers at all.
    fn governs(&self, source: &str) -> bool;

    /// Where the caller may list the kind.
    fn permission<'a>(&'a self, source: &'a str, kind: &'a Kind, watching: bool) -> BoxFuture<'a, Result<Permission>>;

    /// Whether the caller may `get` one object. If so, the permission that it takes to find it.
    fn permission_to_get<'a>(
        &'a self,
        source: &'a str,
        kind: &'a Kind,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Permission>>;
}

/// Who the cluster takes the caller for.
#[derive(Default, serde::Serialize, async_graphql::SimpleObject, schemars::JsonSchema)]
#[graphql(name = "Viewer")]
pub struct ViewerInfo {
    /// Null if the gateway asks for no token.
    pub name: Option<String>,
    pub groups: Vec<String>,
}

/// The authority of [`Viewer::nobody`].
struct NoRights;

impl Authority for NoRights {
    fn identity(&self) -> &str {
        "nobody"
    }

    fn describe(&self) -> ViewerInfo {
        ViewerInfo::default()
    }

    fn governs(&self, _: &str) -> bool {
        false
    }

    fn permission<'a>(&'a self, _: &'a str, _: &'a Kind, _: bool) -> BoxFuture<'a, Result<Permission>> {
        Box::pin(async { Ok(Permission::nothing()) })
    }

    fn permission_to_get<'a>(&'a self, _: &str, _: &Kind, _: &str, _: &str) -> BoxFuture<'a, Result<Permission>> {
        Box::pin(async { Ok(Permission::nothing()) })
    }
}

/// A caller's view of one kind in one source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Permission {
    ClusterWide,
    /// In the order of their names.
    Namespaces(Arc<[NamespaceGrant]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NamespaceGrant {
    pub name: String,
    /// What an earlier namespace of this name held may have been someone else's.
    pub created_at: Time,
}

impl Permission {
    pub fn nothing() -> Self {
        Self::Namespaces(Arc::new([]))
    }

    pub fn includes(&self, other: &Self) -> bool {
        match other {
            _ if self == other || *self == Self::ClusterWide => true,
            Self::ClusterWide => false,
            Self::Namespaces(grants) => grants.iter().all(|grant| self.covers(Some(&grant.name))),
        }
    }

    pub fn covers(&self, namespace: Option<&str>) -> bool {
        match self {
            Self::ClusterWide => true,
            Self::Namespaces(grants) => grants.iter().any(|grant| Some(grant.name.as_str()) == namespace),
        }
    }
}

impl Viewer {
    /// One who knows of no source. Their request shows whether it is well formed, and reads no object.
    pub fn nobody() -> Self {
        Self::Governed { authority: Arc::new(NoRights), watching: false }
    }

    pub fn describe(&self) -> ViewerInfo {
        self.authority().map(|authority| authority.describe()).unwrap_or_default()
    }

    pub fn identity(&self) -> &str {
        self.authority().map_or("", |authority| authority.identity())
    }

    pub fn knows_of(&self, source: &str) -> bool {
        self.authority().is_none_or(|authority| authority.governs(source))
    }

    pub fn watching(&self) -> Self {
        match self {
            Self::Unrestricted => Self::Unrestricted,
            Self::Governed { authority, .. } => Self::Governed { authority: authority.clone(), watching: true },
        }
    }

    pub async fn permission(&self, source: &str, kind: &Kind) -> Result<Permission> {
        match self {
            Self::Unrestricted => Ok(Permission::ClusterWide),
            Self::Governed { authority, watching } => authority.permission(source, kind, *watching).await,
        }
    }

    /// The permission for a fetch by name, for which `list` or `get` will do.
    pub async fn permission_for_object(
        &self,
        source: &str,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> Result<Permission> {
        let listed = self.permission(source, kind).await?;
        match self.authority() {
            Some(authority) if !listed.covers(Some(namespace)) => {
                authority.permission_to_get(source, kind, namespace, name).await
            }
            _ => Ok(listed),
        }
    }

    fn authority(&self) -> Option<&Arc<dyn Authority>> {
        match self {
            Self::Unrestricted => None,
            Self::Governed { authority, .. } => Some(authority),
        }
    }
}
