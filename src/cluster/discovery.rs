//! Whether a cluster has a resource, at which version, and with which fields.

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::Value;

use super::{Cluster, ClusterError, METADATA_LIST};
use crate::catalog::{Offer, Resource, Shape, summary};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

#[derive(Clone, Debug)]
pub struct Served {
    pub offer: Offer,
    /// Changes whenever its objects may read differently: with the CRD, or else with the version.
    pub stamp: String,
    /// False for resources such as `bindings` or `pods.metrics.k8s.io`, whatever the caller's rights.
    pub can_be_watched: bool,
    has_crd: bool,
}

fn group_path(group: &str, version: &str) -> String {
    if group.is_empty() { format!("api/{version}") } else { format!("apis/{group}/{version}") }
}

fn crd_stamp(metadata: &Value) -> String {
    format!("{}/{}", metadata["uid"].as_str().unwrap_or_default(), metadata["generation"])
}

/// None for 404.
fn found(reply: Result<Value, ClusterError>) -> Result<Option<Value>, ClusterError> {
    match reply {
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
        reply => reply.map(Some),
    }
}

impl Served {
    /// The path of the resource in one namespace, or in all.
    pub(super) fn path(&self, namespace: Option<&str>) -> String {
        let Resource { group, version, plural, .. } = &self.offer.resource;
        match namespace {
            Some(namespace) => format!("/{}/namespaces/{namespace}/{plural}", group_path(group, version)),
            None => format!("/{}/{plural}", group_path(group, version)),
        }
    }
}

impl Cluster {
    /// Looks `PLURAL.GROUP` up as a CRD, and failing that through discovery. None means that it is not installed.
    pub async fn discover(&self, resource: &str) -> Result<Option<Served>, ClusterError> {
        match self.get(&format!("{CRDS}/{resource}")).await {
            Ok(crd) => {
                // Its objects are still there, so this is no reason to record them as deleted.
                let offer =
                    Offer::from_crd(&crd).ok_or_else(|| ClusterError::Malformed("the CRD serves no version".into()))?;
                Ok(Some(Served { offer, stamp: crd_stamp(&crd["metadata"]), can_be_watched: true, has_crd: true }))
            }
            Err(error) if error.is(StatusCode::NOT_FOUND) || error.is(StatusCode::FORBIDDEN) => {
                let Some((resource, can_be_watched)) = self.find_resource(resource).await? else { return Ok(None) };
                let document =
                    self.get(&format!("/openapi/v3/{}", group_path(&resource.group, &resource.version))).await;
                let document = found(document)?.unwrap_or_default();
                let components = &document["components"]["schemas"];
                let is_of_kind = |schema: &&Value| {
                    let mut kinds = schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten();
                    kinds.any(|kind| kind["kind"] == resource.kind && kind["group"] == resource.group)
                };
                let schema = components.as_object().and_then(|schemas| schemas.values().find(is_of_kind));
                let (description, shape) =
                    (schema.map(summary), schema.map(|schema| Shape::from_openapi(schema, components)));
                let stamp = resource.version.clone();
                Ok(Some(Served {
                    offer: Offer::new(resource, description.unwrap_or_default(), shape),
                    stamp,
                    can_be_watched,
                    has_crd: false,
                }))
            }
            Err(error) => Err(error),
        }
    }

    /// Whether the resource is still as it was discovered. This is cheap enough to ask every few seconds.
    pub async fn still_serves(&self, served: &Served) -> Result<bool, ClusterError> {
        let name = served.offer.resource.name();
        Ok(if served.has_crd {
            found(self.metadata(&format!("{CRDS}/{name}")).await)?
                .is_some_and(|metadata| crd_stamp(&metadata) == served.stamp)
        } else {
            self.find_resource(&name).await?.is_some_and(|(resource, _)| resource.version == served.stamp)
        })
    }

    /// The newest resource version, if the server's are numbers.
    pub async fn current_version(&self, served: &Served) -> Result<Option<u128>, ClusterError> {
        let list =
            self.json(Method::GET, &format!("{}?limit=1", self.paths(served)[0]), METADATA_LIST, Vec::new()).await?;
        Ok(list["metadata"]["resourceVersion"].as_str().and_then(|current| current.parse().ok()))
    }

    /// The resource as discovery has it, and whether it can be watched.
    async fn find_resource(&self, name: &str) -> Result<Option<(Resource, bool)>, ClusterError> {
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        let mut versions = vec![Value::from("v1")];
        if !group.is_empty() {
            let Some(listing) = found(self.get(&format!("/apis/{group}")).await)? else { return Ok(None) };
            let all = std::iter::once(&listing["preferredVersion"])
                .chain(listing["versions"].as_array().into_iter().flatten());
            versions = all.map(|version| version["version"].clone()).collect();
            versions.dedup();
        }
        for version in versions.iter().filter_map(Value::as_str) {
            let listing = found(self.get(&format!("/{}", group_path(group, version))).await)?.unwrap_or_default();
            let Some(entry) =
                listing["resources"].as_array().into_iter().flatten().find(|entry| entry["name"] == plural)
            else {
                continue;
            };
            let kind = entry["kind"].as_str().unwrap_or_default();
            let resource = Resource {
                group: group.into(),
                version: version.into(),
                kind: kind.into(),
                plural: plural.into(),
                singular: kind.to_lowercase(),
                short_names: Deserialize::deserialize(&entry["shortNames"]).unwrap_or_default(),
                namespaced: entry["namespaced"] == true,
                ..Resource::default()
            };
            return Ok(Some((resource, entry["verbs"].as_array().into_iter().flatten().any(|verb| verb == "watch"))));
        }
        Ok(None)
    }
}
