//! The pages that are embedded in the binary. They hold no data, so they need no token.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use http::{HeaderMap, HeaderValue, StatusCode, header};
use include_dir::{Dir, include_dir};

use super::{Gateway, reply};
use crate::error::{ApiError, Result};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

const CONSOLE_POLICY: &str =
    "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'";
const GRAPHIQL_POLICY: &str = "default-src 'self'; img-src 'self' data:; font-src data:; \
    style-src 'self' 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";
const DOCS_POLICY: &str =
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'";

pub fn routes() -> Router<Arc<Gateway>> {
    Router::new()
        .route("/", get(async |headers| embedded("index.html", CONSOLE_POLICY, &headers)))
        .route(
            "/console/{*file}",
            get(async |Path(file): Path<String>, headers| embedded(&file, CONSOLE_POLICY, &headers)),
        )
        .route("/graphiql", get(async |headers| graphiql(&headers)))
        .route("/docs", get(async || docs("index.html")))
        .route("/docs/openapi.json", get(super::rest::public_openapi))
        .route("/docs/{file}", get(async |Path(file): Path<String>| docs(&file)))
}

fn embedded(name: &str, policy: &'static str, headers: &HeaderMap) -> Result<Response> {
    let file = FILES.get_file(name).ok_or_else(|| ApiError::not_found("there is no such file"))?;
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js" | "mjs") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/plain; charset=utf-8",
    };
    Ok(([(header::CONTENT_SECURITY_POLICY, policy)], reply::tagged(headers, media_type, file.contents()))
        .into_response())
}

/// GraphiQL if the build had its files, and else the console's own query page.
fn graphiql(headers: &HeaderMap) -> Result<Response> {
    if FILES.contains("graphiql/vendor/index.umd.js") {
        embedded("graphiql/index.html", GRAPHIQL_POLICY, headers)
    } else {
        embedded("query/index.html", CONSOLE_POLICY, headers)
    }
}

/// Swagger UI, on the generated OpenAPI document.
fn docs(file: &str) -> Result<Response> {
    let config = Arc::new(utoipa_swagger_ui::Config::from("docs/openapi.json").validator_url("none"));
    let found = utoipa_swagger_ui::serve(file, config)
        .ok()
        .flatten()
        .ok_or_else(|| ApiError::not_found("there is no such file"))?;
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
