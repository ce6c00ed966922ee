//! Errors as Kubernetes clients expect them.

use axum::response::{IntoResponse, Response};
use http::StatusCode;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;

use crate::api::reply;
use crate::error::ApiError;
use crate::json;

pub struct Status(pub ApiError);

impl From<ApiError> for Status {
    fn from(error: ApiError) -> Self {
        Self(error)
    }
}

impl Status {
    pub fn json(&self, code: StatusCode) -> Vec<u8> {
        let reason = match code {
            StatusCode::GONE => "Expired".into(),
            other => other.canonical_reason().unwrap_or_default().replace(' ', ""),
        };
        json::to_vec(&meta::Status {
            status: Some("Failure".into()),
            message: Some(self.0.message.clone()),
            reason: Some(reason),
            code: Some(code.as_u16().into()),
            ..Default::default()
        })
    }

    pub fn with_code(&self, code: StatusCode) -> Response {
        reply::with_body(code, "application/json", self.json(code))
    }
}

impl IntoResponse for Status {
    fn into_response(self) -> Response {
        self.with_code(self.0.status())
    }
}

pub fn not_found() -> ApiError {
    ApiError::not_found("the server could not find the requested resource")
}
