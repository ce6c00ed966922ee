//! What every REST route does around its own work: choosing the format, and finishing the reply.

use axum::response::{IntoResponse, Response};
use http::header;
use itertools::Itertools;

use super::format::Format;
use crate::api::call::Call;
use crate::api::feed::Subscription;
use crate::api::outflow::Framing;
use crate::api::query_string::{given_twice, pairs};
use crate::api::reply;
use crate::error::{ApiError, Result};
use crate::query::too_large;
use crate::store::Reader;

impl Call {
    /// The one of a route's formats that the request asks for.
    pub(super) fn format(&self, offered: &[Format]) -> Result<Format> {
        let named = pairs(&self.uri).filter(|(name, _)| name == "format").map(|(_, value)| value);
        let named = named.at_most_one().map_err(|_| given_twice("format"))?;
        Format::choose(named.as_deref(), &self.headers, offered)
    }

    /// A whole reply, with its ETag and what the reader has to admit.
    pub(super) async fn reply(&self, reader: &Reader, format: Format, body: Vec<u8>) -> Result<Response> {
        let limit = self.gateway.limits.reply_bytes;
        if body.len() > limit {
            return Err(too_large(limit));
        }
        Ok(reply::warn(reply::tagged(&self.headers, format.media_type(), body), &reader.coverage().await?))
    }

    /// A 404 with the same warnings. That nothing was found may itself be for a gap, or a stale kind.
    pub(super) async fn reply_not_found(&self, reader: &Reader, error: ApiError) -> Result<Response> {
        Ok(reply::warn(error.into_response(), &reader.coverage().await?))
    }

    /// Streams a subscription's messages as NDJSON. If the stream fails, its last line is the error.
    pub(super) async fn follow(&self, subscription: Subscription) -> Result<Response> {
        self.format(&[Format::Ndjson, Format::Json])?;
        let failure = |error: ApiError| error.details(error.status()).to_string().into();
        let messages = self.gateway.follow(&self.caller, subscription).await?;
        Ok(reply::live(Format::Ndjson.media_type(), self.gateway.outflow(messages, Framing("", "\n"), failure)))
    }

    /// Adds the `Link` to the page that a token leads to.
    pub(super) fn link_next(&self, response: Response, token: Option<&str>) -> Response {
        let Some(token) = token else { return response };
        let kept = pairs(&self.uri).filter(|(name, _)| !["continue", "after", "offset"].contains(&&**name));
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair("continue", token).finish();
        ([(header::LINK, format!("<{}?{query}>; rel=\"next\"", self.uri.path()))], response).into_response()
    }
}
