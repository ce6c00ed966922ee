//! Discovery in its plain form, which clients fall back to from the aggregated one.

use std::cmp::Reverse;

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{
    APIGroup, APIGroupList, APIResource, APIResourceList, APIVersions, GroupVersionForDiscovery,
};
use k8s_openapi::apimachinery::pkg::version::Info;
use serde::Deserialize;
use serde_json::json;

use super::source::SourceCall;
use super::status::{Status, not_found};
use crate::api::reply;
use crate::catalog::{Resource, version_rank};

#[derive(Deserialize)]
pub struct ApiPath {
    /// Empty for the core group.
    #[serde(default)]
    group: String,
    #[serde(default)]
    version: String,
}

pub async fn root(call: SourceCall) -> Result<Response, Status> {
    call.describe(|_, _| Ok(json!({"paths": ["/api", "/apis", "/openapi/v3", "/version"]}))).await
}

pub async fn version(call: SourceCall) -> Result<Response, Status> {
    let info = Info {
        major: "1".into(),
        minor: "34".into(),
        git_version: concat!("v1.34.0+fleetgraph-", env!("CARGO_PKG_VERSION")).into(),
        build_date: "1970-01-01T00:00:00Z".into(),
        compiler: "rustc".into(),
        platform: format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
        ..Info::default()
    };
    call.describe(|_, _| Ok(&info)).await
}

/// This is kubectl's first request, and if it fails kubectl prints only the warnings. So the error is one too.
pub async fn core_versions(call: Result<SourceCall, Status>) -> Response {
    let answer = async {
        call?
            .describe(|served, _| {
                // kubectl complains of a version with no resources.
                let has_core = served.iter().any(|resource| resource.group.is_empty());
                Ok(APIVersions {
                    versions: if has_core { vec!["v1".into()] } else { Vec::new() },
                    ..Default::default()
                })
            })
            .await
    };
    answer.await.unwrap_or_else(|status| {
        let message = status.0.message.clone();
        let mut response = status.into_response();
        reply::add_warning(&mut response, &message);
        response
    })
}

pub async fn groups(call: SourceCall) -> Result<Response, Status> {
    call.describe(|served, _| {
        let names = served.iter().map(|resource| &resource.group).filter(|name| !name.is_empty()).unique();
        Ok(APIGroupList { groups: names.filter_map(|name| group_named(name, served)).collect() })
    })
    .await
}

pub async fn group(call: SourceCall, Path(path): Path<ApiPath>) -> Result<Response, Status> {
    call.describe(|served, _| group_named(&path.group, served).ok_or_else(not_found)).await
}

fn group_named(name: &str, served: &[Resource]) -> Option<APIGroup> {
    let versions = served
        .iter()
        .filter(|resource| resource.group == name)
        .unique_by(|resource| &resource.version)
        .sorted_by_key(|resource| Reverse(version_rank(&resource.version)))
        .map(|resource| GroupVersionForDiscovery {
            group_version: resource.api_version(),
            version: resource.version.clone(),
        })
        .collect_vec();
    let preferred = versions.first()?.clone();
    Some(APIGroup { name: name.into(), preferred_version: Some(preferred), versions, ..Default::default() })
}

pub async fn resources(call: SourceCall, Path(ApiPath { group, version }): Path<ApiPath>) -> Result<Response, Status> {
    let group_version = Resource { group, version, ..Resource::default() }.api_version();
    call.describe(|served, _| {
        let resources =
            served.iter().filter(|resource| resource.api_version() == group_version).map(entry).collect_vec();
        if resources.is_empty() && group_version != "v1" {
            return Err(not_found());
        }
        Ok(APIResourceList { group_version: group_version.clone(), resources })
    })
    .await
}

fn entry(resource: &Resource) -> APIResource {
    APIResource {
        name: resource.plural.clone(),
        singular_name: resource.singular.clone(),
        short_names: Some(resource.short_names.clone()),
        kind: resource.kind.clone(),
        namespaced: resource.namespaced,
        verbs: ["get", "list", "watch"].map(String::from).into(),
        ..Default::default()
    }
}
