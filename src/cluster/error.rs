//! Why a request to an API server has failed. No message quotes an object or a credential.

use std::time::Duration;

use http::StatusCode;
use kube::core::request;
use serde_json::Value;

use super::cause;
use crate::error::excerpt;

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
    pub(super) fn refusal(status: StatusCode, body: &[u8], retry_after: Option<Duration>) -> Self {
        let parsed: Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let message = parsed["message"].as_str().unwrap_or(if parsed.is_null() { &text } else { "" });
        // A failed conversion or decoding quotes the object, which may hold secrets.
        let message = excerpt(message.split(['{', '\n']).next().unwrap_or_default()).trim().replace('\0', "");
        let retry_after = retry_after.or(parsed["details"]["retryAfterSeconds"].as_u64().map(Duration::from_secs));
        Self::Refused { status, message, retry_after }
    }

    pub(super) fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(cause::describe(error))
    }
}

impl From<request::Error> for ClusterError {
    fn from(error: request::Error) -> Self {
        match error {
            request::Error::BuildRequest(cause) => Self::Malformed(cause.to_string()),
            error => Self::Malformed(error.to_string()),
        }
    }
}
