//! The OpenAPI v3 documents that `kubectl explain` reads, made from the catalog.

use serde_json::{Map, Value, json};

use crate::catalog::{Catalog, METADATA, Resource};

/// `path` is what follows `/openapi/v3`.
pub fn answer(path: &[&str], served: &[Resource], catalog: &Catalog) -> Option<Value> {
    if path.is_empty() {
        let links = served.iter().map(Resource::api_path).map(|path| {
            let link = json!({"serverRelativeURL": format!("/openapi/v3/{path}")});
            (path, link)
        });
        return Some(json!({"paths": links.collect::<Value>()}));
    }
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for resource in served.iter().filter(|resource| resource.api_path() == path.join("/")) {
        let kind = catalog.named(&resource.name()).ok()?;
        let identity = json!({"group": resource.group, "version": resource.version, "kind": resource.kind});
        let list = json!({"responses": {"200": {"description": "OK"}}, "x-kubernetes-group-version-kind": identity});
        paths.insert(format!("/{}/{}", resource.api_path(), resource.plural), json!({"get": list}));

        let mut schema = kind.body.to_openapi();
        schema["description"] = kind.description.as_str().into();
        schema["properties"]["apiVersion"] = json!({"type": "string"});
        schema["properties"]["kind"] = json!({"type": "string"});
        schema["properties"]["metadata"] = METADATA.to_openapi();
        schema["x-kubernetes-group-version-kind"] = json!([identity]);
        schemas.insert(kind.name().into(), schema);
    }
    if schemas.is_empty() {
        return None;
    }
    let info = json!({"title": "fleetgraph", "version": env!("CARGO_PKG_VERSION")});
    Some(json!({"openapi": "3.0.0", "info": info, "paths": paths, "components": {"schemas": schemas}}))
}
