//! The routes, and the layers that every request passes through.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header};
use itertools::Itertools;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::predicate::{Predicate, SizeAbove};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::trace::TraceLayer;

use super::guard::Exposure;
use super::reply::UNBUFFERED;
use super::{Gateway, console, graphql, guard, health, kubectl, reply, rest};
use crate::error::{ApiError, excerpt};
use crate::metrics::METRICS;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const REST: &str = "/api/v1";
const KUBERNETES: &str = "/k8s";

pub fn router(gateway: &Arc<Gateway>) -> Router {
    let is_buffered = |_, _, headers: &HeaderMap, _: &_| !headers.contains_key(UNBUFFERED);
    let layers = ServiceBuilder::new()
        .layer(SetRequestIdLayer::new(REQUEST_ID, MakeRequestUuid))
        .layer(PropagateRequestIdLayer::new(REQUEST_ID))
        .layer(TraceLayer::new_for_http().make_span_with(span).on_request(()).on_response(()).on_eos(()).on_failure(()))
        .layer(
            CompressionLayer::new()
                .quality(CompressionLevel::Fastest)
                .compress_when(SizeAbove::new(256).and(is_buffered)),
        )
        .layer(CatchPanicLayer::custom(|_| ApiError::internal("a handler panicked").into_response()));
    Router::new()
        .route("/graphql", any(graphql::handle))
        .route("/schema.graphql", get(graphql::schema_file))
        .route("/openapi.json", get(rest::openapi))
        .route("/healthz", get(health::alive))
        .route("/readyz", get(health::ready))
        .route("/metrics", get(health::metrics))
        .nest(REST, rest::routes())
        .merge(console::routes())
        .fallback(async || reply::no_route())
        .method_not_allowed_fallback(reply::read_only)
        .nest(KUBERNETES, kubectl::routes())
        .layer(cors(&gateway.exposure))
        .layer(middleware::from_fn_with_state(gateway.clone(), guard::check_origin_and_host))
        .layer(middleware::from_fn(finish))
        .layer(layers)
        .with_state(gateway.clone())
}

/// REST or the Kubernetes API, if a path is under one of them.
fn api_of(path: &str) -> Option<&'static str> {
    [REST, KUBERNETES].into_iter().find(|api| path.strip_prefix(api).is_some_and(|rest| rest.starts_with('/')))
}

/// Drops the doubled and trailing slashes that clients make when they join a base URL and a path.
pub fn drop_empty_segments(uri: &mut Uri) {
    let path = uri.path();
    if api_of(path).is_none() || !(path.ends_with('/') || path.contains("//")) {
        return;
    }
    let path = path.split('/').filter(|segment| !segment.is_empty()).join("/");
    if let Ok(tidy) = format!("/{path}?{}", uri.query().unwrap_or_default()).parse() {
        *uri = tidy;
    }
}

fn span(request: &Request) -> tracing::Span {
    let id = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).map(excerpt);
    // The query string is left out: it may hold what a caller searched for.
    tracing::info_span!("request", id, method = %request.method(), path = request.uri().path())
}

fn cors(exposure: &Exposure) -> CorsLayer {
    let origins = if exposure.allows_any() {
        AllowOrigin::any()
    } else {
        AllowOrigin::list(exposure.origins.iter().filter_map(|origin| origin.parse().ok()))
    };
    CorsLayer::new()
        .allow_origin(origins)
        .allow_credentials(!exposure.allows_any() && !exposure.origins.is_empty())
        .allow_methods([Method::GET, Method::POST])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::ETAG, header::LINK, header::WARNING, header::RETRY_AFTER, REQUEST_ID])
        .max_age(Duration::from_secs(600))
}

/// Adds the security headers, and records the request.
async fn finish(request: Request, next: Next) -> Response {
    let (matched, api) = (request.extensions().get::<MatchedPath>().cloned(), api_of(request.uri().path()));
    let started = Instant::now();
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
        (header::CACHE_CONTROL, "private, no-cache"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    let (status, seconds) = (response.status(), started.elapsed().as_secs_f64());
    let handler = matched.as_ref().map_or("other", MatchedPath::as_str);
    let route = api.or(handler.split("/{").next()).unwrap_or(handler);
    let labels = vec![("handler", handler.into()), ("route", route.into()), ("status", status.as_str().into())];
    METRICS.requests.get_or_create(&labels).observe(seconds);
    match route {
        "/healthz" | "/readyz" | "/metrics" => tracing::trace!(status = status.as_u16(), seconds, "answered"),
        _ if status.is_server_error() || seconds > 1.0 => tracing::info!(status = status.as_u16(), seconds, "answered"),
        _ => tracing::debug!(status = status.as_u16(), seconds, "answered"),
    }
    response
}
