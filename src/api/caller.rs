//! Who asks. No reader can be had without a [`Caller`], so every route that gives data authenticates.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::request::Parts;
use http::{Extensions, HeaderMap, HeaderName, header};

use super::Gateway;
use crate::error::{ApiError, Result};
use crate::query::Viewer;

pub const FORWARDED_TOKEN: HeaderName = HeaderName::from_static("x-forwarded-access-token");

#[derive(Clone)]
pub struct Caller {
    pub viewer: Viewer,
    /// What the fair share goes by: the user, or else the client's address.
    pub key: String,
    /// Kept in memory only, so that an open stream can have it reviewed again.
    token: Option<Arc<str>>,
}

impl FromRequestParts<Arc<Gateway>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self> {
        gateway.identify(token(&parts.headers), peer(&parts.extensions)).await
    }
}

/// The caller's own token, or else the one that a sign-on proxy has passed on. Either is reviewed alike.
pub fn token(headers: &HeaderMap) -> Option<&str> {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    text(header::AUTHORIZATION)
        .and_then(bearer)
        .or(text(FORWARDED_TOKEN).map(str::trim).filter(|token| !token.is_empty()))
}

/// The token in the value of an `Authorization` header.
pub fn bearer(authorization: &str) -> Option<&str> {
    let (scheme, token) = authorization.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token.trim())
}

pub fn peer(extensions: &Extensions) -> String {
    extensions.get::<SocketAddr>().map(|peer| peer.ip().to_string()).unwrap_or_default()
}

impl Gateway {
    pub(super) async fn identify(&self, token: Option<&str>, peer: String) -> Result<Caller> {
        let Some(access) = &self.access else {
            return Ok(Caller { viewer: Viewer::Unrestricted, key: peer, token: None });
        };
        let viewer = access.authenticate(token).await?;
        Ok(Caller { key: viewer.identity().into(), viewer, token: token.map(Arc::from) })
    }

    /// The same caller, if their token is still valid.
    pub(super) async fn identify_again(&self, caller: &Caller) -> Result<Caller> {
        self.identify(caller.token.as_deref(), caller.key.clone()).await
    }
}
