//! Asks an API server whose a token is, and who may do what.

use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, TokenReviewStatus, UserInfo};
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec, SubjectAccessReview,
    SubjectAccessReviewSpec, SubjectAccessReviewStatus,
};
use kube::Resource;
use kube::core::Request;
use kube::core::params::PostParams;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Cluster, ClusterError, JSON};
use crate::json;

impl Cluster {
    /// The token's user. None if the token is not valid.
    pub async fn review_token(&self, token: &str, audiences: &[String]) -> Result<Option<UserInfo>, ClusterError> {
        let spec = TokenReviewSpec { token: token.into(), audiences: Some(audiences.to_vec()) };
        let status: TokenReviewStatus = self.review(&TokenReview { spec, ..Default::default() }).await?;
        Ok(if status.authenticated == Some(true) { status.user } else { None })
    }

    /// Whether a user may do something.
    pub async fn review_access(&self, spec: SubjectAccessReviewSpec) -> Result<bool, ClusterError> {
        let status: SubjectAccessReviewStatus =
            self.review(&SubjectAccessReview { spec, ..Default::default() }).await?;
        Ok(status.allowed)
    }

    /// Whether the gateway itself may do something.
    pub async fn review_own_access(&self, attributes: ResourceAttributes) -> Result<bool, ClusterError> {
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        let status: SubjectAccessReviewStatus =
            self.review(&SelfSubjectAccessReview { spec, ..Default::default() }).await?;
        Ok(status.allowed)
    }

    /// Posts a review and returns its status. One that cannot be read is the default, which grants nothing.
    async fn review<Review, Status>(&self, review: &Review) -> Result<Status, ClusterError>
    where
        Review: Resource<DynamicType = ()> + Serialize,
        Status: DeserializeOwned + Default,
    {
        let request = Request::new(Review::url_path(&(), None)).create(&PostParams::default(), json::to_vec(review))?;
        let reply = self.json(request, JSON).await?;
        Ok(Status::deserialize(&reply["status"]).unwrap_or_default())
    }
}
