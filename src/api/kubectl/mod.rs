//! A read-only Kubernetes API over one source, at `/k8s/{source}` and `/k8s/{source}/at/{time}`.

mod discovery;
mod objects;
mod openapi;
mod review;
mod source;
mod status;
mod table;
mod watch;

use std::sync::Arc;

use axum::Router;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use http::{Method, StatusCode};

use super::Gateway;
use super::caller::Caller;
use crate::error::{ApiError, Result};
use status::Status;

pub fn routes() -> Router<Arc<Gateway>> {
    let mut api = Router::new()
        .route("/", get(discovery::root))
        .route("/version", get(discovery::version))
        .route("/api", get(discovery::core_versions))
        .route("/apis", get(discovery::groups))
        .route("/apis/{group}", get(discovery::group))
        .route("/openapi/v3", get(openapi::index))
        .route("/openapi/v3/{*api}", get(openapi::document))
        .route("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", post(review::create));
    for version in ["/api/{version}", "/apis/{group}/{version}"] {
        api = api.route(version, get(discovery::resources));
        for objects in
            ["{plural}", "{plural}/{name}", "namespaces/{namespace}/{plural}", "namespaces/{namespace}/{plural}/{name}"]
        {
            api = api.route(&format!("{version}/{objects}"), get(objects::get));
        }
    }
    Router::new()
        .nest("/{source}", api.clone())
        .nest("/{source}/at/{time}", api)
        .fallback(refuse)
        .method_not_allowed_fallback(refuse)
}

async fn refuse(caller: Result<Caller>, method: Method) -> Response {
    if let Err(error) = caller {
        return Status(error).into_response();
    }
    match method {
        Method::GET | Method::HEAD => Status(status::not_found()).into_response(),
        _ => Status(ApiError::bad_request("this is a read-only mirror")).with_code(StatusCode::METHOD_NOT_ALLOWED),
    }
}
