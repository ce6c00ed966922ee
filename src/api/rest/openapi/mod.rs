//! The OpenAPI 3.1 document, from the catalog and from the types that the routes themselves read and write.

mod paths;
mod schemas;

use std::sync::{Arc, LazyLock};

use axum::extract::State;
use axum::response::Response;
use http::HeaderMap;
use serde_json::{Value, json};

use super::SavedReport;
use crate::api::caller::Caller;
use crate::api::{Gateway, reply};
use crate::catalog::Catalog;
use crate::error::{ApiError, Result};
use crate::json;
use paths::Paths;

/// The document's introduction, and its way to authenticate.
const BASE: &str = include_str!("base.yaml");

pub async fn openapi(_: Caller, State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response> {
    respond(&gateway, current_catalog(&gateway).await, gateway.saved_reports.clone(), &headers).await
}

/// For the page at `/docs`, which has no token yet. Where one is needed, it shows nothing that a cluster or the config file has added.
pub async fn public_openapi(State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response> {
    static BUILTIN: LazyLock<Arc<Catalog>> = LazyLock::new(|| Catalog::builtin().into());
    if gateway.access.is_some() {
        return respond(&gateway, BUILTIN.clone(), Vec::new(), &headers).await;
    }
    respond(&gateway, current_catalog(&gateway).await, gateway.saved_reports.clone(), &headers).await
}

async fn current_catalog(gateway: &Gateway) -> Arc<Catalog> {
    let reads = &gateway.store.reads;
    reads.refresh().await.unwrap_or_else(|_| reads.registry()).catalog.clone()
}

async fn respond(
    gateway: &Arc<Gateway>,
    catalog: Arc<Catalog>,
    saved: Vec<SavedReport>,
    headers: &HeaderMap,
) -> Result<Response> {
    let shared = gateway.clone();
    let built = tokio::task::spawn_blocking(move || {
        document(&catalog, &saved, &shared).map(|document| json::to_vec(&document))
    });
    let body = built.await.map_err(ApiError::internal)??;
    gateway.spool.keep_reply(reply::tagged(headers, "application/json", body)).await
}

fn document(catalog: &Catalog, saved: &[SavedReport], gateway: &Gateway) -> Result<Value> {
    let mut document: Value = serde_saphyr::from_str(BASE).map_err(ApiError::internal)?;
    if let Some(tags) = document["tags"].as_array_mut() {
        tags.extend(catalog.kinds().map(|kind| json!({"name": kind.name(), "description": kind.description})));
    }
    let Paths { operations, mut parameters } = Paths::of(catalog, saved);
    for parameter in parameters.values_mut() {
        if parameter["name"] == "first" || parameter["name"] == "last" {
            parameter["schema"]["maximum"] = gateway.limits.page_size.into();
        }
    }
    document["components"]["parameters"] = parameters.into();
    document["components"]["schemas"] = schemas::all(catalog).into();
    document["info"]["version"] = env!("CARGO_PKG_VERSION").into();
    document["security"] = if gateway.access.is_some() { json!([{"token": []}]) } else { json!([]) };
    document["paths"] = operations.into();
    Ok(document)
}
