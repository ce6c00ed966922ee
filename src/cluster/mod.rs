//! One Kubernetes API server. Every request has a deadline, and no error quotes an object or a credential.

mod cause;
mod choice;
mod connection;
mod discovery;
mod kubeconfig;
mod namespaces;
mod plugin;
mod proxy;
mod streams;
mod tls;
mod watch_progress;

use std::sync::RwLock;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, StatusCode, header};
use kube::client::Body;
use serde_json::Value;

pub use choice::{ClusterChoice, Named, check_source_name};
pub use discovery::Served;
pub use namespaces::newest_version;
pub use streams::Signal;
pub use watch_progress::Receipt;

use crate::error::excerpt;
use crate::json;

const DEADLINE: Duration = Duration::from_secs(10);
const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub struct Cluster {
    /// The name that the settings give it.
    pub name: String,
    /// Its host and port when the gateway started, for messages.
    pub server: String,
    /// The name of its source, which differs if the database already knew the cluster under another.
    source: RwLock<String>,
    /// The only namespaces to list and watch. Empty for all.
    pub namespaces: Vec<String>,
    connection: connection::Connection,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("the API server answered {status}: {message}")]
    Refused { status: StatusCode, message: String, retry_after: Option<Duration> },
    #[error("cannot reach the API server: {0}")]
    Unreachable(String),
    #[error("the API server's reply is unusable: {0}")]
    Malformed(String),
}

impl ClusterError {
    pub fn is(&self, wanted: StatusCode) -> bool {
        matches!(self, Self::Refused { status, .. } if *status == wanted)
    }

    /// Reads a `Status` object, or the plain text that some errors are.
    fn refusal(status: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let message = parsed["message"].as_str().unwrap_or(if parsed.is_null() { &text } else { "" });
        // A failed conversion or decoding quotes the object, which may hold secrets.
        let message = excerpt(message.split(['{', '\n']).next().unwrap_or_default()).trim().replace('\0', "");
        let retry_after = retry_after.or(parsed["details"]["retryAfterSeconds"].as_u64().map(Duration::from_secs));
        Self::Refused { status, message, retry_after }
    }

    fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(cause::describe(error))
    }
}

async fn within<T>(deadline: Duration, work: impl Future<Output = Result<T, ClusterError>>) -> Result<T, ClusterError> {
    let late = |_| ClusterError::Unreachable(format!("no answer in {} s", deadline.as_secs()));
    tokio::time::timeout(deadline, work).await.map_err(late)?
}

impl Cluster {
    pub fn source(&self) -> String {
        self.source.read().unwrap_or_else(|poisoned| poisoned.into_inner()).clone()
    }

    pub fn set_source(&self, name: &str) {
        *self.source.write().unwrap_or_else(|poisoned| poisoned.into_inner()) = name.into();
    }

    /// The uid of `kube-system`, which tells one cluster from another. None if it may not be read.
    pub async fn uid(&self) -> Result<Option<String>, ClusterError> {
        match self.metadata("/api/v1/namespaces/kube-system").await {
            Ok(metadata) => Ok(metadata["uid"].as_str().map(String::from)),
            Err(error) if error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub async fn get(&self, path: &str) -> Result<Value, ClusterError> {
        self.json(Method::GET, path, JSON, Vec::new()).await
    }

    pub async fn metadata(&self, path: &str) -> Result<Value, ClusterError> {
        Ok(self.json(Method::GET, path, METADATA, Vec::new()).await?.get("metadata").cloned().unwrap_or_default())
    }

    /// Posts a review of the given group and kind, and returns its status.
    pub async fn review(&self, group: &str, kind: &str, spec: Value) -> Result<Value, ClusterError> {
        let body = serde_json::json!({"apiVersion": format!("{group}/v1"), "kind": kind, "spec": spec});
        let path = format!("/apis/{group}/v1/{}s", kind.to_lowercase());
        Ok(self.json(Method::POST, &path, JSON, json::to_vec(&body)).await?.get("status").cloned().unwrap_or_default())
    }

    async fn json(&self, method: Method, path: &str, accept: &str, body: Vec<u8>) -> Result<Value, ClusterError> {
        let bytes = self.bytes(method, path, accept, body, DEADLINE).await?;
        json::parse(&String::from_utf8_lossy(&bytes)).map_err(ClusterError::Malformed)
    }

    /// The whole reply. Its headers may take `timeout`, and each later part of it the usual deadline.
    async fn bytes(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<Bytes, ClusterError> {
        let mut reply = self.send(method, path, accept, body, timeout).await?;
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk(&mut reply, DEADLINE).await? {
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }

    async fn chunk(&self, reply: &mut Body, timeout: Duration) -> Result<Option<Bytes>, ClusterError> {
        let next = async {
            http_body_util::BodyExt::frame(reply).await.transpose().map_err(|error| ClusterError::unreachable(&error))
        };
        let frame = within(timeout, next).await.inspect_err(|error| self.reset_after(error))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        accept: &str,
        body: Vec<u8>,
        timeout: Duration,
    ) -> Result<Body, ClusterError> {
        let request = http::Request::builder().method(method).uri(path).header(header::ACCEPT, accept);
        let request = request.header(header::CONTENT_TYPE, JSON).header(header::ACCEPT_ENCODING, "identity");
        let request = request.header(header::USER_AGENT, concat!("fleetgraph/", env!("CARGO_PKG_VERSION")));
        let request = request.body(body.into()).map_err(|error| ClusterError::Malformed(error.to_string()))?;
        let client = self.connection.client().await.map_err(ClusterError::Unreachable)?;
        let exchange = async {
            let reply = client.send(request).await.map_err(|error| ClusterError::unreachable(&error))?;
            let (head, body) = reply.into_parts();
            if head.status.is_success() {
                return Ok(body);
            }
            let retry_after = head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            Err(ClusterError::refusal(
                head.status,
                &body.collect_bytes().await.unwrap_or_default(),
                retry_after.map(Duration::from_secs),
            ))
        };
        within(timeout, exchange).await.inspect_err(|error| self.reset_after(error))
    }

    fn reset_after(&self, error: &ClusterError) {
        if error.is(StatusCode::UNAUTHORIZED) {
            self.connection.reset_credentials();
        } else if matches!(error, ClusterError::Unreachable(_)) {
            self.connection.reset();
        }
    }
}

/// Waits longer after each failure, with jitter.
#[derive(Debug, Default)]
pub struct Backoff(u32);

impl Backoff {
    pub fn reset(&mut self) {
        self.0 = 0;
    }

    pub fn is_fresh(&self) -> bool {
        self.0 == 0
    }

    pub async fn wait(&mut self, error: Option<&ClusterError>) {
        let own = Duration::from_millis(200 << self.0.min(5)).mul_f64(0.5 + fastrand::f64() / 2.0);
        self.0 += 1;
        let asked = match error {
            Some(ClusterError::Refused { retry_after: Some(asked), .. }) => Duration::from_secs(60).min(*asked),
            _ => Duration::ZERO,
        };
        tokio::time::sleep(asked + own).await;
    }
}
