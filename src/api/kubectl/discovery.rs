//! Discovery in its plain form, which clients fall back to from the aggregated one.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::catalog::{Resource, version_rank};

pub fn answer(path: &[&str], served: &[Resource]) -> Option<Value> {
    let groups = || served.iter().map(|resource| resource.group.as_str()).filter(|group| !group.is_empty()).unique();
    match *path {
        [] => Some(json!({"paths": ["/api", "/apis", "/openapi/v3", "/version"]})),
        ["version"] => Some(version()),
        ["api"] => {
            // kubectl complains of a version with no resources.
            let versions = Vec::from_iter(served.iter().any(|resource| resource.group.is_empty()).then_some("v1"));
            Some(json!({"kind": "APIVersions", "versions": versions, "serverAddressByClientCIDRs": []}))
        }
        ["apis"] => Some(
            json!({"kind": "APIGroupList", "apiVersion": "v1", "groups": groups().map(|name| group(name, served)).collect::<Value>()}),
        ),
        ["apis", name] => groups().contains(&name).then(|| group(name, served)),
        ["api", "v1"] => Some(resources("", "v1", served)),
        ["apis", name, version] => served
            .iter()
            .any(|resource| resource.group == name && resource.version == version)
            .then(|| resources(name, version, served)),
        _ => None,
    }
}

/// Generated clients require every field.
fn version() -> Value {
    json!({
        "major": "1",
        "minor": "34",
        "gitVersion": concat!("v1.34.0+fleetgraph-", env!("CARGO_PKG_VERSION")),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",
        "goVersion": "",
        "compiler": "rustc",
        "platform": format!("{}/{}", std::env::consts::OS, std::env::consts::ARCH),
    })
}

fn group(name: &str, served: &[Resource]) -> Value {
    let versions = served.iter().filter(|resource| resource.group == name).unique_by(|resource| &resource.version);
    let versions = versions.sorted_by_key(|resource| std::cmp::Reverse(version_rank(&resource.version)));
    let versions: Value =
        versions.map(|resource| json!({"groupVersion": resource.api_version(), "version": resource.version})).collect();
    json!({"kind": "APIGroup", "apiVersion": "v1", "name": name, "preferredVersion": versions[0], "versions": versions})
}

fn resources(group: &str, version: &str, served: &[Resource]) -> Value {
    let resources =
        served.iter().filter(|resource| resource.group == group && resource.version == version).map(|resource| {
            json!({
                "name": resource.plural, "singularName": resource.singular, "shortNames": resource.short_names,
                "kind": resource.kind, "namespaced": resource.namespaced, "verbs": ["get", "list", "watch"],
            })
        });
    let group_version = Resource { group: group.into(), version: version.into(), ..Resource::default() }.api_version();
    json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": group_version, "resources": resources.collect::<Value>()})
}
