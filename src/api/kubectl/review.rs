//! SelfSubjectAccessReview, with which k9s and `kubectl auth can-i` ask what they may do.

use prost::Message;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Call;
use crate::catalog::{Catalog, Resource};
use crate::error::{ApiError, Result};

pub const PATH: [&str; 4] = ["apis", "authorization.k8s.io", "v1", "selfsubjectaccessreviews"];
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

/// Allowed means that the gateway would answer: the verb reads, the resource is served, and the caller may see it.
pub async fn answer(call: &Call, served: &[Resource], catalog: &Catalog) -> Result<Value> {
    let review = match call.body.strip_prefix(PROTOBUF_PREFIX) {
        Some(message) => Envelope::decode(message).ok().and_then(|envelope| envelope.review),
        None => serde_json::from_slice::<Review>(&call.body).ok(),
    };
    let spec = review.and_then(|review| review.spec);
    let spec = spec.ok_or_else(|| ApiError::bad_request("the body is not a SelfSubjectAccessReview"))?;
    let mut is_allowed = false;
    if let Some(asked) = spec.resource_attributes.as_ref().filter(|asked| asked.subresource.is_empty())
        && let Some(resource) = served.iter().find(|it| (&it.group, &it.plural) == (&asked.group, &asked.resource))
        && ["get", "list", "watch"].contains(&asked.verb.as_str())
    {
        let namespace = Some(asked.namespace.as_str()).filter(|namespace| resource.namespaced && !namespace.is_empty());
        let name = Some(asked.name.as_str()).filter(|name| !name.is_empty());
        is_allowed = call.may(&asked.verb, catalog.named(&resource.name())?, namespace, name).await?;
    }
    Ok(json!({
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SelfSubjectAccessReview",
        "metadata": {},
        "spec": spec,
        "status": {"allowed": is_allowed},
    }))
}
