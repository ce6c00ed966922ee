//! Whether a cluster has a resource, at which version, and with which fields.

use std::collections::BTreeSet;

use http::StatusCode;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIGroupList, APIResource, APIResourceList};
use kube::Resource as _;
use kube::core::params::{GetParams, ListParams};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};
use serde_json::Value;

use super::decode::decode_leniently;
use super::{Cluster, ClusterError, JSON, METADATA, METADATA_LIST};
use crate::catalog::{Offer, Resource, Shape, summary};

#[derive(Clone, Debug)]
pub struct Served {
    pub offer: Offer,
    /// Changes whenever its objects may read differently: with the CRD, or else with the version.
    pub stamp: String,
    /// False for resources such as `bindings` or `pods.metrics.k8s.io`, whatever the caller's rights.
    pub can_be_watched: bool,
    has_crd: bool,
}

fn crds() -> Request {
    Request::new(CustomResourceDefinition::url_path(&(), None))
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
        let Resource { group, version, kind, plural, .. } = &self.offer.resource;
        let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural);
        DynamicObject::url_path(&resource, namespace)
    }
}

impl Cluster {
    /// Looks `PLURAL.GROUP` up as a CRD, and failing that through discovery. None means that it is not installed.
    pub async fn discover(&self, resource: &str) -> Result<Option<Served>, ClusterError> {
        match self.json(crds().get(resource, &GetParams::default())?, JSON).await {
            Ok(crd) => {
                // Its objects are still there, so this is no reason to record them as deleted.
                let offer =
                    Offer::from_crd(&crd).ok_or_else(|| ClusterError::Malformed("the CRD serves no version".into()))?;
                Ok(Some(Served { offer, stamp: crd_stamp(&crd["metadata"]), can_be_watched: true, has_crd: true }))
            }
            Err(error) if error.is(StatusCode::NOT_FOUND) || error.is(StatusCode::FORBIDDEN) => {
                let Some((resource, can_be_watched)) = self.find_resource(resource).await? else { return Ok(None) };
                let document =
                    self.get_path(&format!("/openapi/v3/{}", group_path(&resource.group, &resource.version))).await;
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
        if served.has_crd {
            let crd = found(self.json(crds().get_metadata(&name, &GetParams::default())?, METADATA).await)?;
            Ok(crd.is_some_and(|crd| crd_stamp(&crd["metadata"]) == served.stamp))
        } else {
            Ok(self.find_resource(&name).await?.is_some_and(|(resource, _)| resource.version == served.stamp))
        }
    }

    /// The newest resource version, if the server's are numbers.
    pub async fn current_version(&self, served: &Served) -> Result<Option<u128>, ClusterError> {
        let request = Request::new(&self.paths(served)[0]).list_metadata(&ListParams::default().limit(1))?;
        let list = self.json(request, METADATA_LIST).await?;
        Ok(list["metadata"]["resourceVersion"].as_str().and_then(|current| current.parse().ok()))
    }

    /// `PLURAL.GROUP` of each resource of some groups that can be mirrored. Under `--namespace` that is the namespaced ones.
    pub async fn resources_in(&self, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<String>, ClusterError> {
        let all: APIGroupList = decode_leniently(self.get_path("/apis").await?);
        let mut resources = BTreeSet::new();
        for group in all.groups.iter().filter(|group| is_wanted(&group.name)) {
            for version in &group.versions {
                // One aggregated server that is down must not hide the other groups.
                let Ok(reply) = self.get_path(&format!("/apis/{}", version.group_version)).await else { continue };
                let list: APIResourceList = decode_leniently(reply);
                let can_be_mirrored = |entry: &&APIResource| {
                    let has_verbs = ["list", "watch"].iter().all(|verb| entry.verbs.iter().any(|known| known == verb));
                    has_verbs && !entry.name.contains('/') && (entry.namespaced || self.namespaces.is_empty())
                };
                resources.extend(
                    list.resources.iter().filter(can_be_mirrored).map(|it| format!("{}.{}", it.name, group.name)),
                );
            }
        }
        Ok(Vec::from_iter(resources))
    }

    /// The resource as discovery has it, and whether it can be watched.
    async fn find_resource(&self, name: &str) -> Result<Option<(Resource, bool)>, ClusterError> {
        let (plural, group) = name.split_once('.').unwrap_or((name, ""));
        for version in self.versions_of(group).await? {
            let Some(reply) = found(self.get_path(&format!("/{}", group_path(group, &version))).await)? else {
                continue;
            };
            let list: APIResourceList = decode_leniently(reply);
            let Some(entry) = list.resources.into_iter().find(|entry| entry.name == plural) else { continue };
            let resource = Resource {
                group: group.into(),
                version,
                singular: entry.kind.to_lowercase(),
                kind: entry.kind,
                plural: plural.into(),
                short_names: entry.short_names.unwrap_or_default(),
                namespaced: entry.namespaced,
                ..Resource::default()
            };
            return Ok(Some((resource, entry.verbs.iter().any(|verb| verb == "watch"))));
        }
        Ok(None)
    }

    /// A group's versions, the preferred one first. Empty if the server has no such group.
    async fn versions_of(&self, group: &str) -> Result<Vec<String>, ClusterError> {
        if group.is_empty() {
            return Ok(vec!["v1".into()]);
        }
        let Some(reply) = found(self.get_path(&format!("/apis/{group}")).await)? else { return Ok(Vec::new()) };
        let APIGroup { preferred_version, versions, .. } = decode_leniently(reply);
        let mut versions: Vec<_> = preferred_version.into_iter().chain(versions).map(|entry| entry.version).collect();
        versions.retain(|version| !version.is_empty());
        versions.dedup();
        Ok(versions)
    }
}
