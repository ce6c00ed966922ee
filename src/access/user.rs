//! A caller as a TokenReview describes them, which is also how a SubjectAccessReview takes them.

use std::collections::BTreeMap;

use k8s_openapi::api::authentication::v1::UserInfo;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SubjectAccessReviewSpec};
use serde::Serialize;

/// A `UserInfo` that has a name, and can be a cache's key.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(super) struct User {
    #[serde(rename = "user")]
    pub name: String,
    uid: String,
    pub groups: Vec<String>,
    extra: BTreeMap<String, Vec<String>>,
}

impl User {
    /// None for a user without a name.
    pub fn new(info: UserInfo) -> Option<Self> {
        Some(Self {
            name: info.username.filter(|name| !name.is_empty())?,
            uid: info.uid.unwrap_or_default(),
            groups: info.groups.unwrap_or_default(),
            extra: info.extra.unwrap_or_default(),
        })
    }

    pub fn review_spec(&self, attributes: ResourceAttributes) -> SubjectAccessReviewSpec {
        SubjectAccessReviewSpec {
            user: Some(self.name.clone()),
            uid: Some(self.uid.clone()),
            groups: Some(self.groups.clone()),
            extra: Some(self.extra.clone()),
            resource_attributes: Some(attributes),
            non_resource_attributes: None,
        }
    }
}
