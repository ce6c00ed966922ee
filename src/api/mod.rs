//! HTTP: the routes, and what every request passes through on its way to a reader.

mod admission;
mod chart;
mod console;
mod diffs;
mod feed;
mod graphql;
mod guard;
mod health;
mod kubectl;
mod outflow;
mod reply;
mod rest;
mod server;
mod spool;
mod tls;
mod unread;

use std::sync::Arc;
use std::time::Instant;

use axum::Router;
use axum::extract::{MatchedPath, Request};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::compression::predicate::{Predicate, SizeAbove};
use tower_http::compression::{CompressionLayer, CompressionLevel};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::trace::TraceLayer;

pub use graphql::sdl;
pub use guard::{Exposure, check_origin};
pub use server::serve;
pub use tls::Tls;

use crate::access::Access;
use crate::error::{ApiError, Result};
use crate::ingest::Intake;
use crate::metrics::METRICS;
use crate::query::{Limits, Room, Rooms};
use crate::store::{Reader, Store};
use guard::Caller;

/// Marks a reply whose parts must reach the client as they are written. nginx obeys it too.
const UNBUFFERED: HeaderName = HeaderName::from_static("x-accel-buffering");
const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");

pub struct Gateway {
    store: Arc<Store>,
    intake: Arc<Intake>,
    limits: Arc<Limits>,
    /// None under `--auth none`.
    access: Option<Access>,
    exposure: Exposure,
    admission: admission::Admission,
    /// For replies while they are built.
    rooms: Rooms,
    /// For replies once they are built.
    spool: spool::Spool,
    schemas: graphql::Schemas,
    feed: feed::Feed,
    /// Ends the open streams.
    pub stopping: CancellationToken,
    /// What a shutdown waits for. A WebSocket outlives the task of the connection that it came on.
    connections: TaskTracker,
}

impl Gateway {
    pub fn new(
        store: Arc<Store>,
        intake: Arc<Intake>,
        limits: Limits,
        connections: usize,
        access: Option<Access>,
        exposure: Exposure,
    ) -> Arc<Self> {
        Arc::new(Self {
            admission: admission::Admission::new(&limits, connections),
            rooms: Rooms::new(limits.reply_bytes),
            spool: spool::Spool::new(limits.spool_bytes),
            store,
            intake,
            limits: Arc::new(limits),
            access,
            exposure,
            schemas: graphql::Schemas::default(),
            feed: feed::Feed::default(),
            stopping: CancellationToken::new(),
            connections: TaskTracker::new(),
        })
    }

    /// The work that goes on between requests. It never ends.
    pub async fn run(&self) {
        let access = futures_util::future::OptionFuture::from(self.access.as_ref().map(Access::run));
        // Building the schema takes long enough to notice, so the first query should find it done.
        let schema = async { self.schemas.of(&self.store.reads.registry().catalog).await.ok() };
        tokio::join!(self.feed.follow_log(self), self.feed.expire_batches(), access, schema);
    }

    /// Runs a request's work in its turn, within the time limit and within `room`.
    async fn answer<T, F>(&self, caller: &Caller, room: &Room, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.in_room(room, || async {
            let _turn = self.admission.enter(&caller.key).await?;
            self.in_time(work()).await
        })
        .await
    }

    /// Repeats work that runs out of room. It waits for more without a turn or a connection, so small requests pass.
    async fn in_room<T, F>(&self, room: &Room, work: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let deadline = tokio::time::Instant::now() + self.limits.query_time();
        loop {
            let outcome = work().await;
            if !room.ran_out() {
                return outcome;
            }
            drop(outcome);
            tokio::time::timeout_at(deadline, room.enlarge()).await.map_err(|_| Room::crowded())?;
        }
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let late = |_| {
            ApiError::limit(format!(
                "a query may take at most {} s; narrow it, or filter on indexed paths",
                self.limits.query_seconds
            ))
        };
        tokio::time::timeout(self.limits.query_time(), work).await.map_err(late)?
    }

    async fn reader(&self, caller: &Caller, room: &Room) -> Result<Reader> {
        let mut reader = self.store.reads.reader(&caller.viewer, &self.limits).await?;
        reader.room = room.clone();
        Ok(reader)
    }

    fn router(self: &Arc<Self>) -> Router {
        let data = Router::new()
            .route("/schema.graphql", get(graphql::schema_file))
            .route("/openapi.json", get(rest::openapi))
            .route("/api/v1/{*path}", get(rest::handle))
            .route("/k8s/{*path}", any(kubectl::handle))
            .route_layer(middleware::from_fn_with_state(self.clone(), guard::authenticate));
        let cors = CorsLayer::new()
            .allow_origin(if self.exposure.allows_any() {
                AllowOrigin::any()
            } else {
                AllowOrigin::list(self.exposure.origins.iter().filter_map(|origin| origin.parse().ok()))
            })
            .allow_methods([Method::GET, Method::POST])
            .allow_headers(AllowHeaders::mirror_request())
            .expose_headers([header::ETAG, header::LINK, header::WARNING, header::RETRY_AFTER, REQUEST_ID])
            .max_age(std::time::Duration::from_secs(600));
        let is_buffered = |_, _, headers: &HeaderMap, _: &_| !headers.contains_key(UNBUFFERED);
        let span = |request: &Request| {
            let id = request.headers().get(REQUEST_ID).and_then(|id| id.to_str().ok()).map(crate::error::excerpt);
            // The query string is left out: it may hold what a caller searched for.
            tracing::info_span!("request", id, method = %request.method(), path = request.uri().path())
        };
        let layers = ServiceBuilder::new()
            .layer(SetRequestIdLayer::new(REQUEST_ID, MakeRequestUuid))
            .layer(PropagateRequestIdLayer::new(REQUEST_ID))
            .layer(
                TraceLayer::new_for_http()
                    .make_span_with(span)
                    .on_request(())
                    .on_response(())
                    .on_eos(())
                    .on_failure(()),
            )
            .layer(
                CompressionLayer::new()
                    .quality(CompressionLevel::Fastest)
                    .compress_when(SizeAbove::new(256).and(is_buffered)),
            )
            .layer(CatchPanicLayer::custom(|_| ApiError::internal("a handler panicked").into_response()));
        Router::new()
            // It authenticates by itself, as a socket's token may come in its first message.
            .route("/graphql", any(graphql::handle))
            .route("/healthz", get(health::alive))
            .route("/readyz", get(health::ready))
            .route("/metrics", get(health::metrics))
            .merge(console::routes())
            .merge(data)
            .fallback(async || ApiError::not_found("there is no such route; /docs lists them"))
            .method_not_allowed_fallback(reply::read_only)
            .layer(cors)
            .layer(middleware::from_fn_with_state(self.clone(), guard::check_origin_and_host))
            .layer(middleware::from_fn(finish))
            .layer(layers)
            .with_state(self.clone())
    }
}

/// Adds the security headers, and records the request.
async fn finish(request: Request, next: Next) -> Response {
    let (route, started) = (request.extensions().get::<MatchedPath>().cloned(), Instant::now());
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
    let route = route.as_ref().and_then(|route| route.as_str().split("/{").next()).unwrap_or("other");
    METRICS.requests.get_or_create(&vec![("route", route.into()), ("status", status.as_str().into())]).observe(seconds);
    match route {
        "/healthz" | "/readyz" | "/metrics" => tracing::trace!(status = status.as_u16(), seconds, "answered"),
        _ if status.is_server_error() || seconds > 1.0 => tracing::info!(status = status.as_u16(), seconds, "answered"),
        _ => tracing::debug!(status = status.as_u16(), seconds, "answered"),
    }
    response
}
