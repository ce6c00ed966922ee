//! The pages that are embedded in the binary. They hold no data, so they need no token.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use http::{HeaderValue, StatusCode, header};

use super::{Gateway, reply};
use crate::problem::{Problem, Result};

const DOCS_POLICY: &str =
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

pub fn routes() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/", get(async || Redirect::temporary("docs")))
        .route("/docs", get(async || docs("index.html")))
        .route("/docs/{file}", get(async |Path(file): Path<String>| docs(&file)))
}

/// Swagger UI, on the generated OpenAPI document.
fn docs(file: &str) -> Result<Response> {
    let config = Arc::new(utoipa_swagger_ui::Config::from("openapi.json").validator_url("none"));
    let found = utoipa_swagger_ui::serve(file, config)
        .ok()
        .flatten()
        .ok_or_else(|| Problem::not_found("there is no such file"))?;
    let mut response = if file == "index.html" {
        let page = String::from_utf8_lossy(&found.bytes)
            .replace("=\"./", "=\"docs/")
            .replace("\"index.css", "\"docs/index.css");
        reply::with_body(
            StatusCode::OK,
            "text/html; charset=utf-8",
            page.replace("Swagger UI<", "fleetgraph REST API<"),
        )
    } else {
        ([(header::CONTENT_TYPE, found.content_type)], found.bytes.into_owned()).into_response()
    };
    response.headers_mut().insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(DOCS_POLICY));
    Ok(response)
}
