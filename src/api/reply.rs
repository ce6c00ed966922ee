//! The parts of replies that the APIs share: statuses, errors, ETags, warnings and streams.

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::spool::Parcel;
use crate::error::{ApiError, Code};
use crate::store::Coverage;

/// Marks a reply whose parts must reach the client as they are written. nginx obeys it too.
pub const UNBUFFERED: HeaderName = HeaderName::from_static("x-accel-buffering");
/// Proxies refuse replies whose headers are long, so past this the rest are only counted.
const MAX_WARNINGS: usize = 16;

/// An error, as RFC 9457 has it.
#[derive(Serialize, JsonSchema)]
pub struct ProblemDetails<'a> {
    r#type: &'a str,
    title: &'a str,
    status: u16,
    /// BAD_REQUEST, NOT_FOUND, AMBIGUOUS, LIMIT_EXCEEDED, HISTORY_EXPIRED, UNAUTHENTICATED, FORBIDDEN, UNAVAILABLE or
    /// INTERNAL.
    code: &'a str,
    detail: &'a str,
}

impl ApiError {
    pub(super) fn status(&self) -> StatusCode {
        match self.code {
            Code::BadRequest | Code::LimitExceeded | Code::TimedOut => StatusCode::BAD_REQUEST,
            Code::Unauthenticated => StatusCode::UNAUTHORIZED,
            Code::Forbidden => StatusCode::FORBIDDEN,
            Code::NotFound => StatusCode::NOT_FOUND,
            Code::Ambiguous => StatusCode::CONFLICT,
            Code::HistoryExpired => StatusCode::GONE,
            Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Code::Throttled => StatusCode::TOO_MANY_REQUESTS,
            Code::Internal => StatusCode::INTERNAL_SERVER_ERROR,
            Code::Unavailable | Code::Unreviewed => StatusCode::SERVICE_UNAVAILABLE,
        }
    }

    pub(super) fn details(&self, status: StatusCode) -> Value {
        json!(ProblemDetails {
            r#type: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            code: self.code.as_str(),
            detail: &self.message,
        })
    }

    pub(super) fn with_status(&self, status: StatusCode) -> Response {
        with_body(status, "application/problem+json", format!("{}\n", self.details(status)))
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        self.with_status(self.status())
    }
}

/// A reply with the headers that its status calls for.
pub fn with_body(status: StatusCode, media_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response =
        (status, [(header::CONTENT_TYPE, HeaderValue::from_static(media_type))], body.into()).into_response();
    let implied = match status {
        StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
        _ => None,
    };
    response.headers_mut().extend(implied.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

pub fn no_route() -> ApiError {
    ApiError::not_found("there is no such route; /docs lists them")
}

pub async fn read_only() -> Response {
    ApiError::bad_request("the gateway is read-only; use GET").with_status(StatusCode::METHOD_NOT_ALLOWED)
}

/// A whole reply with its ETag, or 304 if the request has that. The tag is weak, as compression may change the bytes.
pub fn tagged(request: &HeaderMap, media_type: &'static str, body: impl Into<Bytes>) -> Response {
    let body = body.into();
    let tag = format!("\"{}\"", &blake3::hash(&body).to_hex()[..32]);
    let known = request
        .get_all(header::IF_NONE_MATCH)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let is_known = known.map(|known| known.trim().trim_start_matches("W/")).any(|known| known == tag || known == "*");
    let mut response =
        if is_known { StatusCode::NOT_MODIFIED.into_response() } else { with_body(StatusCode::OK, media_type, body) };
    response.headers_mut().extend(HeaderValue::try_from(format!("W/{tag}")).map(|tag| (header::ETAG, tag)));
    response
}

/// A reply that stays open, each of whose parts is sent as it comes.
pub fn live(media_type: &'static str, parts: impl Stream<Item = Parcel> + Send + 'static) -> Response {
    let mut response = with_body(StatusCode::OK, media_type, Body::from_stream(parts.flat_map(Parcel::pieces).fuse()));
    response.headers_mut().insert(UNBUFFERED, HeaderValue::from_static("no"));
    response
}

/// Names the stale kinds and the gaps in `Warning` headers, which kubectl prints too.
pub fn warn(mut response: Response, coverage: &Coverage) -> Response {
    let stale = coverage.stale.iter().map(|stale| {
        let confirmed = stale.confirmed_at.map(|at| format!(", last confirmed at {at}")).unwrap_or_default();
        let set_aside = stale.set_aside_count.map(|count| format!(", with {count} set aside")).unwrap_or_default();
        format!("stale: {} in {} is {}{confirmed}{set_aside}", stale.kind, stale.source, stale.state.as_str())
    });
    let gaps = coverage.gaps.iter().map(|gap| {
        let ends = [("since", gap.since), ("until", gap.until)]
            .into_iter()
            .filter_map(|(word, end)| Some(format!("{word} {}", end?)))
            .join(" ");
        format!(
            "gap: {} in {} was not observed {}",
            gap.kind,
            gap.source,
            if ends.is_empty() { "at all" } else { &ends }
        )
    });
    let more = (coverage.stale.len() + coverage.gaps.len()).checked_sub(MAX_WARNINGS).filter(|more| *more > 0);
    let more = more.map(|more| format!("and {more} more stale kinds or gaps"));
    let cutoff = coverage.cutoff.map(|cutoff| format!("cut-off: the changes before {cutoff} have been pruned"));
    let texts = stale.chain(gaps).take(MAX_WARNINGS).chain(more).chain(cutoff).chain(coverage.warnings.iter().cloned());
    for text in texts {
        add_warning(&mut response, &text);
    }
    response
}

pub fn add_warning(response: &mut Response, text: &str) {
    if let Ok(value) = HeaderValue::try_from(format!("299 - \"{}\"", text.replace(['"', '\\'], ""))) {
        response.headers_mut().append(header::WARNING, value);
    }
}

/// The media types that a request accepts, the most wanted first.
pub fn accepted(headers: &HeaderMap) -> Vec<String> {
    let ranges = headers
        .get_all(header::ACCEPT)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|value| value.split(','));
    let weighed = ranges.filter_map(|range| {
        let mut parts = range.split(';').map(str::trim);
        let media_type = parts.next().filter(|media_type| !media_type.is_empty())?.to_lowercase();
        let weight: f32 = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0);
        (weight > 0.0).then_some((media_type, weight))
    });
    weighed.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(media_type, _)| media_type).collect()
}
