//! GraphQL over HTTP, and over server-sent events (`graphql-sse`, with a connection for each operation).

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::Response;
use futures_util::{FutureExt, StreamExt, stream};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::request::{Refusal, Request};
use super::size::too_large;
use super::socket;
use crate::api::caller::{self, Caller};
use crate::api::outflow::Framing;
use crate::api::spool::Parcel;
use crate::api::{Gateway, reply};
use crate::error::{ApiError, Code, Result};
use crate::query::Limits;

const NEXT: Framing = Framing("event: next\ndata: ", "\n\n");
/// Clients ignore it.
const COMMENT: &str = ":\n\n";
const KEEP_ALIVE: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// The specification's own media type, whose status says whether the request was run.
    Graphql,
    /// Older clients expect 200 for any request that is well-formed.
    Json,
    Events,
}

impl Format {
    fn of(headers: &HeaderMap) -> Option<Self> {
        let accepted = reply::accepted(headers);
        let mut known = accepted.iter().filter_map(|media_type| match media_type.as_str() {
            "application/graphql-response+json" => Some(Self::Graphql),
            "application/json" | "application/*" | "*/*" => Some(Self::Json),
            "text/event-stream" => Some(Self::Events),
            _ => None,
        });
        known.next().or(accepted.is_empty().then_some(Self::Json))
    }

    fn media_type(self) -> &'static str {
        match self {
            Self::Graphql => "application/graphql-response+json; charset=utf-8",
            Self::Json | Self::Events => "application/json; charset=utf-8",
        }
    }

    fn refuse(self, status: StatusCode, refusal: impl Into<Refusal>) -> Response {
        let mut response = reply::with_body(status, self.media_type(), refusal.into().body());
        if status == StatusCode::METHOD_NOT_ALLOWED {
            response.headers_mut().insert(header::ALLOW, HeaderValue::from_static("GET, POST"));
        }
        response
    }
}

pub async fn schema_file(_: Caller, State(gateway): State<Arc<Gateway>>, headers: HeaderMap) -> Result<Response> {
    let reads = &gateway.store.reads;
    let registry = reads.refresh().await.unwrap_or_else(|_| reads.registry());
    Ok(reply::tagged(&headers, "text/plain; charset=utf-8", gateway.schemas.of(&registry.catalog).await?.sdl.clone()))
}

pub async fn handle(State(gateway): State<Arc<Gateway>>, request: axum::extract::Request) -> Response {
    let (mut parts, body) = request.into_parts();
    if parts.headers.get(header::UPGRADE).is_some_and(|upgrade| upgrade.as_bytes().eq_ignore_ascii_case(b"websocket")) {
        return socket::accept(gateway, &mut parts).boxed().await;
    }
    let Some(format) = Format::of(&parts.headers) else {
        let error =
            ApiError::bad_request("accept application/graphql-response+json, application/json or text/event-stream");
        return Format::Json.refuse(StatusCode::NOT_ACCEPTABLE, error);
    };
    let caller = match gateway.identify(caller::token(&parts.headers), caller::peer(&parts.extensions)).await {
        Ok(caller) => caller,
        Err(error) => return format.refuse(error.status(), error),
    };
    let request = match read_request(&parts, body, &gateway.limits).await {
        Ok(request) => request,
        Err((status, error)) => return format.refuse(status.unwrap_or(error.status()), error),
    };
    if format == Format::Events {
        return events(gateway, &caller, &request).boxed().await;
    }
    let answered = async {
        let prepared = gateway.prepare(&caller, &request).await?;
        if prepared.operation.is_subscription() {
            return Err(
                ApiError::bad_request("a subscription needs a WebSocket, or `Accept: text/event-stream`").into()
            );
        }
        let room = gateway.rooms.room();
        let body = gateway.query(&caller, &prepared, &room).await?;
        let response = match parts.method {
            Method::GET => reply::tagged(&parts.headers, format.media_type(), body),
            _ => reply::with_body(StatusCode::OK, format.media_type(), body),
        };
        Ok::<_, Refusal>(gateway.spool.keep_reply(response).await?)
    };
    match answered.await {
        Ok(response) => response,
        Err(refusal) if parts.method == Method::GET && request.query.trim_start().starts_with("mutation") => {
            format.refuse(StatusCode::METHOD_NOT_ALLOWED, refusal)
        }
        Err(refusal) if format == Format::Json && refusal.error.status() == StatusCode::BAD_REQUEST => {
            format.refuse(StatusCode::OK, refusal)
        }
        Err(refusal) => format.refuse(refusal.error.status(), refusal),
    }
}

/// The request, or a problem with the status for it if that is not its code's own.
async fn read_request(parts: &Parts, body: Body, limits: &Limits) -> Result<Request, (Option<StatusCode>, ApiError)> {
    let content_type = parts
        .headers
        .get(header::CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
        .to_lowercase();
    let mut content_type = content_type.split(';').map(str::trim);
    let is_json = content_type.next() == Some("application/json");
    let is_utf8 = content_type
        .filter_map(|part| part.strip_prefix("charset="))
        .all(|charset| ["utf-8", "utf8"].contains(&charset.trim_matches('"')));
    match parts.method {
        Method::GET => from_query_string(parts.uri.query().unwrap_or_default(), limits).map_err(|error| (None, error)),
        Method::POST if is_json && is_utf8 => {
            let late = (
                Some(StatusCode::REQUEST_TIMEOUT),
                ApiError::limit(format!("the body must arrive within {} s", limits.request_seconds)),
            );
            let read = tokio::time::timeout(limits.request_time(), read_body(body, limits.body_bytes))
                .await
                .map_err(|_| late)?;
            let parse = |bytes: Vec<u8>| {
                let (text, is_malformed) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
                if is_malformed {
                    Err(ApiError::bad_request("the body is not UTF-8"))
                } else {
                    Request::parse_json(&text, limits)
                }
            };
            read.and_then(parse).map_err(|error| (None, error))
        }
        Method::POST => Err((
            Some(StatusCode::UNSUPPORTED_MEDIA_TYPE),
            ApiError::bad_request("send the body as `Content-Type: application/json`, in UTF-8"),
        )),
        _ => Err((Some(StatusCode::METHOD_NOT_ALLOWED), ApiError::bad_request("use GET or POST"))),
    }
}

async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>> {
    let (mut chunks, mut bytes, mut length) = (body.into_data_stream(), Vec::new(), 0);
    // Some way past the limit is read and dropped, or the client would get a reset in place of the reason.
    while let Some(chunk) = chunks.next().await.filter(|_| length <= limit.saturating_mul(64)) {
        let chunk = chunk.map_err(|error| ApiError::bad_request(format!("the body broke off: {error}")))?;
        length += chunk.len();
        bytes.extend_from_slice(if length <= limit { &chunk } else { &[] });
    }
    if length > limit { Err(too_large(limit)) } else { Ok(bytes) }
}

fn from_query_string(query: &str, limits: &Limits) -> Result<Request> {
    if query.len() > limits.body_bytes {
        return Err(too_large(limits.body_bytes));
    }
    let mut fields = Map::new();
    for (name, text) in form_urlencoded::parse(query.as_bytes()) {
        let is_json = ["variables", "extensions"].contains(&&*name);
        if !(is_json && text.is_empty()) {
            fields.insert(name.into(), if is_json { Request::parse_json(&text, limits)? } else { Value::from(text) });
        }
    }
    Request::deserialize(Value::from(fields))
        .map_err(|cause| ApiError::bad_request(format!("the request is malformed: {cause}")))
}

async fn events(gateway: Arc<Gateway>, caller: &Caller, request: &Request) -> Response {
    let results = match gateway.start(caller, request).await {
        Ok(messages) => gateway.outflow(messages, NEXT, |error| Refusal::from(error).body().into()),
        // A client should try these again, which it does on a status and not on a result.
        Err(refusal) if matches!(refusal.error.code, Code::Unavailable | Code::Unreviewed | Code::Throttled) => {
            return Format::Events.refuse(refusal.error.status(), refusal);
        }
        Err(refusal) => stream::iter(NEXT.frame(vec![Parcel::Memory(refusal.body().into())])).boxed(),
    };
    let kept_alive =
        stream::unfold(results, async |mut results| match tokio::time::timeout(KEEP_ALIVE, results.next()).await {
            Ok(result) => Some((result?, results)),
            Err(_) => Some((Parcel::from(COMMENT), results)),
        });
    // A stream that is cut short by a shutdown is not complete, and its client should connect again.
    let end = stream::once(async move {
        Parcel::from(if gateway.stopping.is_cancelled() { COMMENT } else { "event: complete\ndata:\n\n" })
    });
    reply::live("text/event-stream; charset=utf-8", stream::iter([Parcel::from(COMMENT)]).chain(kept_alive).chain(end))
}
