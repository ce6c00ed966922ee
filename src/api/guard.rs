//! Who may ask at all: the Host and Origin checks.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::uri::Authority;
use http::{HeaderMap, Uri, header};

use super::Gateway;
use crate::error::{ApiError, Code, Result, excerpt};

pub struct Exposure {
    /// The origins whose pages may call the gateway, besides its own.
    pub origins: Vec<String>,
    /// Whether only names of this machine pass as `Host`. A page elsewhere could otherwise point a name of its own
    /// at the loopback address, and read everything.
    pub loopback_only: bool,
}

/// An origin as browsers send it, or `*`.
pub fn check_origin(text: &str) -> Result<String, String> {
    let origin = text.trim_end_matches('/').to_lowercase();
    let uri = origin
        .parse::<Uri>()
        .ok()
        .filter(|uri| uri.scheme().is_some() && uri.path_and_query().is_none_or(|rest| rest == "/"));
    if uri.is_some() || origin == "*" {
        // Browsers leave out the scheme's own port.
        let own_port = if origin.starts_with("https:") { ":443" } else { ":80" };
        Ok(origin.strip_suffix(own_port).unwrap_or(&origin).into())
    } else {
        Err(format!("`{text}` is no origin; write it as https://console.example.com"))
    }
}

impl Exposure {
    pub(super) fn allows_any(&self) -> bool {
        self.origins.iter().any(|origin| origin == "*")
    }

    fn check(&self, headers: &HeaderMap) -> Result<()> {
        let text = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
        let authority = |origin: &'_ str| origin.split_once("://").map(|(_, authority)| authority.to_owned());
        let host = text(header::HOST).unwrap_or_default();
        let name = |authority: &str| {
            authority.parse::<Authority>().map(|parsed| parsed.host().trim_matches(['[', ']']).to_owned()).ok()
        };
        let is_local = |name: &str| {
            name == "localhost" || name.ends_with(".localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        };
        let is_listed = |host: &str| {
            self.origins
                .iter()
                .any(|origin| authority(origin).and_then(|listed| name(&listed)).as_deref() == Some(host))
        };
        let refuse = |what, value: &str| {
            Err(ApiError::new(
                Code::Forbidden,
                format!("the {what} `{}` is not allowed; name its origin with --cors-origin", excerpt(value)),
            ))
        };
        if self.loopback_only
            && !host.is_empty()
            && !name(&host).is_some_and(|name| is_local(&name) || is_listed(&name))
        {
            return refuse("host", &host);
        }
        match text(header::ORIGIN) {
            Some(origin)
                if !(self.allows_any() || self.origins.contains(&origin) || authority(&origin) == Some(host)) =>
            {
                refuse("origin", &origin)
            }
            _ => Ok(()),
        }
    }
}

pub async fn check_origin_and_host(State(gateway): State<Arc<Gateway>>, request: Request, next: Next) -> Response {
    match gateway.exposure.check(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(error) => error.into_response(),
    }
}
