//! Which proxy an API server is reached through, by the rules of Go's `http.ProxyFromEnvironment`.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::Uri;
use http::uri::Authority;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use itertools::Itertools;

/// A kubeconfig's `proxy-url` always applies. `variable` looks up the environment.
pub fn choose(
    server: &Uri,
    proxy_url: Option<&str>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Option<Intercept>> {
    let either_case =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&variable).find(|it| !it.is_empty());
    let is_https = server.scheme_str() == Some("https");
    let (url, exceptions) = match (proxy_url, either_case(if is_https { "HTTPS_PROXY" } else { "HTTP_PROXY" })) {
        (Some(url), _) => (url.to_owned(), String::new()),
        (None, Some(url)) if !is_loopback(server) => (url, either_case("NO_PROXY").unwrap_or_default()),
        (None, _) => return Ok(None),
    };
    let proxy = Matcher::builder().all(url.as_str()).build().intercept(server);
    let proxy = proxy.context("the proxy's URL is not an http, https or socks5 one")?;
    let exceptions = exceptions_for_port(&exceptions, server.port_u16().unwrap_or(if is_https { 443 } else { 80 }));
    let is_excepted = exceptions.split(',').contains(&"*")
        || Matcher::builder().all(url).no(exceptions).build().intercept(server).is_none();
    Ok(if is_excepted { None } else { Some(proxy) })
}

fn is_loopback(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// `NO_PROXY` in the plainer form that [`Matcher`] reads, which has no ports, no `*.` and no empty entries.
fn exceptions_for_port(no_proxy: &str, port: u16) -> String {
    let entries = no_proxy.split(',').map(str::trim).filter(|entry| !entry.is_empty());
    let hosts = entries.filter_map(|entry| {
        let entry = if entry.starts_with("*.") { &entry[1..] } else { entry };
        match entry.parse::<Authority>() {
            Ok(authority) if authority.port_u16() == Some(port) => {
                Some(authority.host().trim_matches(['[', ']']).into())
            }
            Ok(authority) if authority.port().is_some() => None,
            _ => Some(entry.to_owned()),
        }
    });
    hosts.format(",").to_string()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_environment_is_read_as_go_reads_it() {
        for (server, no_proxy, is_proxied) in [
            ("https://hub.example:6443", "", true),
            ("https://hub.example:6443", "other.example,", true),
            ("https://hub.example:6443", " other.example , hub.example,", false),
            ("https://api.hub.example", "*.hub.example", false),
            ("https://hub.example:6443", "hub.example:6443", false),
            ("https://hub.example:6443", "hub.example:443", true),
            ("https://10.1.2.3", "10.0.0.0/8", false),
            ("https://10.1.2.3", "*", false),
            ("https://127.0.0.1:6443", "", false),
            ("https://[::1]:6443", "", false),
            ("https://localhost", "", false),
            ("http://hub.example", "", false),
        ] {
            let variable = |name: &str| match name {
                "https_proxy" => Some("proxy.example:3128".into()),
                "NO_PROXY" => Some(no_proxy.into()),
                _ => None,
            };
            let proxy = super::choose(&server.parse().unwrap(), None, variable).unwrap();
            assert_eq!(proxy.is_some(), is_proxied, "{server} with NO_PROXY={no_proxy}");
        }
        let own =
            super::choose(&"https://127.0.0.1".parse().unwrap(), Some("socks5://localhost:1080"), |_| Some("*".into()));
        assert!(own.unwrap().is_some());
    }
}
