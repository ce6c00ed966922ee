//! Who asks. No reader can be had without a [`Caller`], so every route that gives data authenticates.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use http::request::Parts;
use http::{Extensions, HeaderMap, header};

use super::Gateway;
use crate::error::{ApiError, Result};
use crate::query::Viewer;

#[derive(Clone)]
pub struct Caller {
    pub viewer: Viewer,
    /// What the fair share goes by: the user, or else the client's address.
    pub key: String,
    /// Kept in memory only, so that an open stream can have it reviewed again.
    authorization: Option<Arc<str>>,
}

impl FromRequestParts<Arc<Gateway>> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, gateway: &Arc<Gateway>) -> Result<Self> {
        gateway.identify(authorization(&parts.headers), peer(&parts.extensions)).await
    }
}

pub fn authorization(headers: &HeaderMap) -> Option<&str> {
    headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok())
}

pub fn peer(extensions: &Extensions) -> String {
    extensions.get::<SocketAddr>().map(|peer| peer.ip().to_string()).unwrap_or_default()
}

impl Gateway {
    pub(super) async fn identify(&self, authorization: Option<&str>, peer: String) -> Result<Caller> {
        let Some(access) = &self.access else {
            return Ok(Caller { viewer: Viewer::Unrestricted, key: peer, authorization: None });
        };
        let viewer = access.authenticate(authorization).await?;
        Ok(Caller { key: viewer.identity().into(), viewer, authorization: authorization.map(Arc::from) })
    }

    /// The same caller, if their token is still valid.
    pub(super) async fn identify_again(&self, caller: &Caller) -> Result<Caller> {
        self.identify(caller.authorization.as_deref(), caller.key.clone()).await
    }
}
