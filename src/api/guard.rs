//! Who may ask at all: the Host and Origin checks.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use http::uri::Authority;
use http::{HeaderMap, Uri, header};

use super::Gateway;
use super::caller::FORWARDED_TOKEN;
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

    fn check(&self, headers: &HeaderMap) -> Result<Page> {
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
            Some(origin) if self.origins.contains(&origin) || authority(&origin) == Some(host) => Ok(Page::Trusted),
            Some(_) if self.allows_any() => Ok(Page::Any),
            Some(origin) => refuse("origin", &origin),
            None => Ok(Page::Trusted),
        }
    }
}

/// Which page a request is from. One that is from no page counts as trusted.
#[derive(PartialEq)]
enum Page {
    /// The gateway's own, or one whose origin is named.
    Trusted,
    /// Allowed only because every origin is.
    Any,
}

/// Whether another site's page loads this as a script, an image or a frame. It sends no `Origin` then.
fn is_embedded_elsewhere(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).and_then(|value| value.to_str().ok());
    matches!(text("sec-fetch-site"), Some("cross-site" | "same-site"))
        && text("sec-fetch-dest") != Some("document")
        && !headers.contains_key(header::ORIGIN)
}

/// Behind a sign-on proxy, a browser's cookie becomes a token in any request that any page makes.
pub async fn check_origin_and_host(
    State(gateway): State<Arc<Gateway>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let headers = request.headers_mut();
    let page = gateway.exposure.check(headers)?;
    if gateway.access.is_some() && is_embedded_elsewhere(headers) {
        return Err(ApiError::new(Code::Forbidden, "another site's page may not embed the gateway's replies"));
    }
    // Browsers withhold other replies from such a page, but let it read a socket.
    if page == Page::Any && headers.contains_key(header::UPGRADE) {
        headers.remove(header::AUTHORIZATION);
        headers.remove(FORWARDED_TOKEN);
    }
    Ok(next.run(request).await)
}
