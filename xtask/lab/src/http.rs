//! A blocking HTTP client for one loopback server.

use std::io::{self, BufRead, BufReader};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request, Response};
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Body};

/// Sends requests to paths under one URL. A reply of any status is a success; see [`Reply::success`].
#[derive(Clone)]
pub struct Client {
    agent: Agent,
    url: String,
    headers: Vec<(String, String)>,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Client {
    pub fn new(url: &str) -> Self {
        Self::with_roots(url, RootCerts::new_with_certs(&[]))
    }

    /// A client for an HTTPS server, which trusts only the certificates in `pem`.
    pub fn trusting(url: &str, pem: &[u8]) -> Result<Self> {
        let mut certificates = Vec::new();
        for item in parse_pem(pem) {
            if let PemItem::Certificate(certificate) = item? {
                certificates.push(certificate);
            }
        }
        Ok(Self::with_roots(url, RootCerts::new_with_certs(&certificates)))
    }

    fn with_roots(url: &str, roots: RootCerts) -> Self {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(provider).build();
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .max_redirects(0)
            .proxy(None)
            // A gateway closes idle connections, and a request that crosses with that would fail.
            .max_idle_age(Duration::from_secs(1))
            .timeout_recv_response(Some(Duration::from_secs(120)))
            .timeout_recv_body(Some(Duration::from_secs(120)))
            .tls_config(tls);
        Self { agent: config.build().into(), url: url.into(), headers: Vec::new() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// A client that sends this header too, in place of any of that name.
    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("Authorization", &format!("Bearer {token}"))
    }

    pub fn get(&self, path: &str) -> Result<Reply> {
        self.send("GET", path, None)
    }

    /// A GET with parameters, which it encodes.
    pub fn get_with(&self, path: &str, parameters: &[(&str, &str)]) -> Result<Reply> {
        let mut request = self.agent.get(format!("{}{path}", self.url)).query_pairs(parameters.iter().copied());
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        Reply::read(request.call().with_context(|| format!("GET {}{path}", self.url))?)
    }

    /// Sends `body` as JSON, or for PATCH as a merge patch.
    pub fn send(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply> {
        let Some(body) = body else { return Reply::read(self.open(method, path, None)?) };
        let content_type = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        self.send_bytes(method, path, content_type, &serde_json::to_vec(body)?)
    }

    pub fn send_bytes(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Result<Reply> {
        Reply::read(self.with_header("Content-Type", content_type).open(method, path, Some(body))?)
    }

    /// The lines of a streamed reply, as they arrive, for two minutes at most.
    pub fn lines(&self, path: &str) -> Result<impl Iterator<Item = io::Result<String>> + Send + use<>> {
        let response = self.open("GET", path, None)?;
        if !response.status().is_success() {
            return Err(Reply::read(response)?.into_error());
        }
        Ok(BufReader::new(response.into_body().into_reader()).lines())
    }

    /// The whole reply to a GraphQL request, errors and extensions included.
    pub fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        self.send("POST", "/graphql", Some(&json!({"query": query, "variables": variables})))?.json()
    }

    /// The `data` of a GraphQL request that must have no errors.
    pub fn query(&self, query: &str, variables: Value) -> Result<Value> {
        let mut reply = self.graphql(query, variables)?;
        ensure!(reply.get("errors").is_none() && reply.get("data").is_some(), "{query} failed: {reply}");
        Ok(reply["data"].take())
    }

    fn open(&self, method: &str, path: &str, body: Option<&[u8]>) -> Result<Response<Body>> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        match body {
            Some(body) => self.agent.run(request.body(body)?),
            None => self.agent.run(request.body(())?),
        }
        .with_context(|| format!("{method} {}{path}", self.url))
    }
}

impl Reply {
    fn read(response: Response<Body>) -> Result<Self> {
        let (head, body) = response.into_parts();
        let body = String::from_utf8_lossy(&body.into_with_config().limit(u64::MAX).read_to_vec()?).into_owned();
        Ok(Self { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// Turns a status other than 2xx into an error that shows the body.
    pub fn success(self) -> Result<Self> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(self.into_error()) }
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.body)
            .with_context(|| format!("HTTP {} without JSON: {:.800}", self.status, self.body))
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn into_error(self) -> anyhow::Error {
        anyhow::anyhow!("HTTP {}: {:.800}", self.status, self.body)
    }
}
