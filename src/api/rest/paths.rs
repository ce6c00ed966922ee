//! What a request's path names: a kind, and perhaps one object of it.

use serde::Deserialize;

use crate::api::reply::no_route;
use crate::catalog::{Catalog, Kind};
use crate::error::{ApiError, Code, Result, excerpt};
use crate::query::Selection;

/// The routes that stand where a kind's plural does.
pub const OWN_ROUTES: [&str; 8] =
    ["changes", "diff", "fleetclusters", "kinds", "problems", "reports", "sources", "viewer"];

#[derive(Deserialize)]
pub struct KindPath {
    pub namespace: Option<String>,
    /// Only the routes of Namespace objects lack it.
    plural: Option<String>,
}

impl KindPath {
    pub fn new(namespace: Option<&str>, plural: &str) -> Self {
        Self { namespace: namespace.map(String::from), plural: Some(plural.into()) }
    }

    pub fn plural(&self) -> &str {
        self.plural.as_deref().unwrap_or("namespaces")
    }

    pub fn kind<'a>(&self, catalog: &'a Catalog) -> Result<&'a Kind> {
        let plural = self.plural();
        if self.namespace.as_deref() == Some("-") {
            return Err(no_route());
        }
        match catalog.by_plural(&plural.to_lowercase()) {
            Some(kind) if self.namespace.is_some() && !kind.resource.namespaced => {
                Err(ApiError::not_found(format!("{} is cluster-scoped; it is at /api/v1/{plural}", kind.name())))
            }
            Some(kind) => Ok(kind),
            None if OWN_ROUTES.contains(&plural) => Err(no_route()),
            None => {
                let known = catalog.kinds().map(|kind| kind.resource.plural.as_str()).chain(OWN_ROUTES);
                Err(ApiError { code: Code::NotFound, ..ApiError::unknown("kind", plural, known) })
            }
        }
    }
}

#[derive(Deserialize)]
pub struct ObjectPath {
    #[serde(flatten)]
    place: KindPath,
    name: String,
}

impl ObjectPath {
    pub fn kind<'a>(&self, catalog: &'a Catalog) -> Result<&'a Kind> {
        let kind = self.place.kind(catalog)?;
        if self.name == "-" {
            return Err(no_route());
        }
        // An added kind whose scope was corrected may still have objects without a namespace.
        if kind.resource.namespaced && self.place.namespace.is_none() && kind.resource.is_core() {
            return Err(ApiError::not_found(format!(
                "{} is namespaced; one of them is at /api/v1/namespaces/NAMESPACE/{}/NAME",
                kind.name(),
                self.place.plural()
            )));
        }
        Ok(kind)
    }

    pub fn selection(&self, kind: &Kind) -> Selection {
        Selection::named(kind, self.place.namespace.as_deref(), &self.name)
    }

    pub fn not_found(&self, kind: &Kind) -> ApiError {
        let place = match &self.place.namespace {
            Some(namespace) => format!(" in the namespace `{}`", excerpt(namespace)),
            None => String::new(),
        };
        ApiError::not_found(format!("there is no {} `{}`{place}", kind.name(), excerpt(&self.name)))
    }
}

/// What leads to a kind in a path: its plural, with its group if an older kind or another route has that.
pub fn plural_of(kind: &Kind, catalog: &Catalog) -> String {
    let plural = kind.resource.plural.as_str();
    let is_own = !OWN_ROUTES.contains(&plural) && catalog.by_plural(plural).is_some_and(|first| first.id == kind.id);
    if is_own { plural.into() } else { kind.resource.name() }
}
