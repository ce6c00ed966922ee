//! One Kubernetes API server. Every request has a deadline, and no error quotes an object or a credential.

mod cause;
mod choice;
mod connection;
mod decode;
mod discovery;
mod error;
mod kubeconfig;
mod namespaces;
mod plugin;
mod proxy;
mod reviews;
mod streams;
mod tls;
mod watch_progress;

use std::sync::RwLock;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, StatusCode, header};
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apimachinery::pkg::version;
use kube::Resource;
use kube::client::Body;
use kube::core::params::GetParams;
use kube::core::{Request, request};
use serde_json::Value;

pub use choice::{ClusterChoice, Named, check_source_name};
pub use decode::decode_item;
pub use discovery::Served;
pub use error::ClusterError;
pub use namespaces::newest_version;
pub use streams::Signal;
pub use watch_progress::Receipt;

use crate::json;
use decode::decode_leniently;

const DEADLINE: Duration = Duration::from_secs(10);
const JSON: &str = "application/json";
/// Unlike kube's `Accept` headers, these let a server that cannot send metadata alone send whole objects.
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub const METADATA_LIST: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// What kube's request builder makes.
type HttpRequest = http::Request<Vec<u8>>;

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
        match self.namespace("kube-system").await {
            Ok(namespace) => Ok(namespace.metadata.uid),
            Err(error) if error.is(StatusCode::FORBIDDEN) || error.is(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A namespace, of which only the metadata is asked for.
    pub async fn namespace(&self, name: &str) -> Result<Namespace, ClusterError> {
        let request = Request::new(Namespace::url_path(&(), None)).get_metadata(name, &GetParams::default())?;
        Ok(decode_leniently(self.json(request, METADATA).await?))
    }

    pub async fn version(&self) -> Result<version::Info, ClusterError> {
        Ok(decode_leniently(self.get_path("/version").await?))
    }

    /// For paths that name no resource, such as those of discovery, for which kube has no request builder.
    async fn get_path(&self, path: &str) -> Result<Value, ClusterError> {
        let request = http::Request::get(path).body(Vec::new()).map_err(request::Error::BuildRequest)?;
        self.json(request, JSON).await
    }

    async fn json(&self, request: HttpRequest, accept: &'static str) -> Result<Value, ClusterError> {
        let bytes = self.bytes(request, accept, DEADLINE).await?;
        json::parse(&String::from_utf8_lossy(&bytes)).map_err(ClusterError::Malformed)
    }

    /// The whole reply. Its headers may take `timeout`, and each later part of it the usual deadline.
    async fn bytes(
        &self,
        request: HttpRequest,
        accept: &'static str,
        timeout: Duration,
    ) -> Result<Bytes, ClusterError> {
        let mut reply = self.send(request, accept, timeout).await?;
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

    async fn send(&self, request: HttpRequest, accept: &'static str, timeout: Duration) -> Result<Body, ClusterError> {
        let mut request = request.map(Body::from);
        for (name, value) in [
            (header::ACCEPT, accept),
            (header::CONTENT_TYPE, JSON),
            (header::ACCEPT_ENCODING, "identity"),
            (header::USER_AGENT, concat!("fleetgraph/", env!("CARGO_PKG_VERSION"))),
        ] {
            request.headers_mut().insert(name, HeaderValue::from_static(value));
        }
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
