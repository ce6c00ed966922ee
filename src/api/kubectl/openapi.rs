//! The OpenAPI v3 documents that `kubectl explain` reads, made from the catalog.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::source::SourceCall;
use super::status::{Status, not_found};
use crate::catalog::{Catalog, METADATA, Resource};

pub async fn index(call: SourceCall) -> Result<Response, Status> {
    call.describe(|served, _| {
        let links = served.iter().map(Resource::api_path).map(|path| {
            let link = json!({"serverRelativeURL": format!("/openapi/v3/{path}")});
            (path, link)
        });
        Ok(json!({"paths": links.collect::<Value>()}))
    })
    .await
}

#[derive(Deserialize)]
pub struct DocumentPath {
    /// As `apis/GROUP/VERSION`.
    api: String,
}

pub async fn document(call: SourceCall, Path(path): Path<DocumentPath>) -> Result<Response, Status> {
    call.describe(|served, catalog| document_of(&path.api, served, catalog).ok_or_else(not_found)).await
}

fn document_of(api: &str, served: &[Resource], catalog: &Catalog) -> Option<Value> {
    let (mut paths, mut schemas) = (Map::new(), Map::new());
    for resource in served.iter().filter(|resource| resource.api_path() == api) {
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
