//! A request to REST or to the Kubernetes API, as every handler needs it.

use std::sync::Arc;

use axum::extract::{FromRequestParts, OriginalUri, RawPathParams};
use axum::response::Response;
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Uri, header};

use super::Gateway;
use super::caller::Caller;
use crate::error::{ApiError, Result};
use crate::query::Room;
use crate::store::Reader;

pub struct Call {
    pub gateway: Arc<Gateway>,
    pub caller: Caller,
    pub uri: Uri,
    pub headers: HeaderMap,
    room: Room,
}

impl FromRequestParts<Arc<Gateway>> for Call {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self> {
        let caller = Caller::from_request_parts(parts, gateway).await?;
        // After this `Path` cannot fail, which it would do in plain text.
        if RawPathParams::from_request_parts(parts, gateway).await.is_err() {
            return Err(ApiError::bad_request("the path is not UTF-8"));
        }
        let Ok(OriginalUri(uri)) = OriginalUri::from_request_parts(parts, gateway).await;
        Ok(Self { gateway: gateway.clone(), caller, uri, headers: parts.headers.clone(), room: gateway.rooms.room() })
    }
}

impl Call {
    /// Runs work in the caller's turn. It runs again if it needs more room.
    pub async fn in_turn<T, F: Future<Output = Result<T>>>(&self, work: impl Fn() -> F) -> Result<T> {
        // Its reader may be used after the work, when nothing can be done again.
        self.room.ask_for_snapshot();
        self.gateway.answer(&self.caller, &self.room, work).await
    }

    /// The same for work that builds a whole reply, which then waits for its client in the spool.
    pub async fn answer<F: Future<Output = Result<Response>>>(&self, work: impl Fn() -> F) -> Result<Response> {
        let built = self.gateway.answer(&self.caller, &self.room, work).await?;
        let mut response = self.gateway.spool.keep_reply(built).await?;
        response.headers_mut().append(header::VARY, HeaderValue::from_static("accept"));
        Ok(response)
    }

    /// Only for work in the caller's turn, as it takes a connection.
    pub async fn reader(&self) -> Result<Reader> {
        self.gateway.reader(&self.caller, &self.room).await
    }
}
