//! SelfSubjectAccessReview, with which k9s and `kubectl auth can-i` ask what they may do.

use axum::body::Body;
use axum::response::Response;
use http::StatusCode;
use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::source::SourceCall;
use super::status::Status;
use crate::api::reply;
use crate::error::{ApiError, Result};

const MAX_BYTES: usize = 64 << 10;
/// client-go sends Kubernetes' own kinds as protobuf, after these bytes.
const PROTOBUF_PREFIX: &[u8] = b"k8s\0";

// The tags are those of `runtime.Unknown` and `authorization.k8s.io/v1`.

#[derive(Message)]
struct Envelope {
    #[prost(message, tag = "2")]
    review: Option<Review>,
}

#[derive(Deserialize, Message)]
struct Review {
    #[prost(message, tag = "2")]
    spec: Option<Spec>,
}

#[derive(Deserialize, Serialize, Message)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[prost(message, tag = "1")]
    resource_attributes: Option<Attributes>,
}

#[derive(Deserialize, Serialize, Message)]
#[serde(default)]
struct Attributes {
    #[prost(string, tag = "1")]
    namespace: String,
    #[prost(string, tag = "2")]
    verb: String,
    #[prost(string, tag = "3")]
    group: String,
    #[prost(string, tag = "5")]
    resource: String,
    #[prost(string, tag = "6")]
    subresource: String,
    #[prost(string, tag = "7")]
    name: String,
}

pub async fn create(call: SourceCall, body: Body) -> Result<Response, Status> {
    let spec = call.call.gateway.in_time(read(body)).await?;
    let allowed = call.call.in_turn(|| is_allowed(&call, &spec)).await?;
    let review = json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "metadata": {},
        "spec": spec,
        "status": {"allowed": allowed},
    });
    Ok(reply::with_body(StatusCode::CREATED, "application/json", review.to_string()))
}

async fn read(body: Body) -> Result<Spec> {
    let too_large = |_| ApiError::limit(format!("a request's body may have at most {MAX_BYTES} bytes"));
    let body = axum::body::to_bytes(body, MAX_BYTES).await.map_err(too_large)?;
    let review = match body.strip_prefix(PROTOBUF_PREFIX) {
        Some(message) => Envelope::decode(message).ok().and_then(|envelope| envelope.review),
        None => serde_json::from_slice::<Review>(&body).ok(),
    };
    review
        .and_then(|review| review.spec)
        .ok_or_else(|| ApiError::bad_request("the body is not a SelfSubjectAccessReview"))
}

/// Whether the gateway would answer: the verb reads, the resource is served, and the caller may see it.
async fn is_allowed(call: &SourceCall, spec: &Spec) -> Result<bool> {
    let (view, served) = call.open().await?;
    let Some(asked) = spec.resource_attributes.as_ref().filter(|asked| asked.subresource.is_empty()) else {
        return Ok(false);
    };
    let resource = served.iter().find(|resource| resource.group == asked.group && resource.plural == asked.resource);
    let (Some(resource), Ok(verb)) = (resource, asked.verb.parse()) else { return Ok(false) };
    let namespace = Some(asked.namespace.as_str()).filter(|namespace| resource.namespaced && !namespace.is_empty());
    let name = Some(asked.name.as_str()).filter(|name| !name.is_empty());
    call.may(verb, view.catalog().named(&resource.name())?, namespace, name).await
}
