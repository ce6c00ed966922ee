//! Why a write or a lease operation has failed, in terms of what the writer should do next.

use std::fmt::Display;

use super::errors::DatabaseError;
use crate::error::{ApiError, Code};

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    /// The lease has ended, so no write under it can succeed.
    #[error("{0}")]
    Deposed(String),
    /// What was to be written is at fault, so the same write would fail again.
    #[error("{0}")]
    Rejected(String),
    /// The database is unavailable, or the rules or the cut-off changed during the write.
    #[error("{0}")]
    Retry(String),
    /// The source must be registered again, as after a restore that has lost its row.
    #[error("the source `{0}` is no longer in the database")]
    SourceMissing(String),
    /// A statement was cancelled. That says nothing against the data or the database.
    #[error("{0}")]
    Cancelled(String),
    /// A bug, or a refusal that was not foreseen. The cause has been logged.
    #[error("{0}")]
    Internal(String),
}

pub type WriteResult<T> = Result<T, WriteError>;

impl WriteError {
    /// Logs the cause and keeps it out of the message, which callers can read in a kind's status.
    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(ApiError::internal(cause).message)
    }

    pub fn no_answer() -> Self {
        Self::Retry("the database does not answer".into())
    }
}

impl From<sqlx::Error> for WriteError {
    fn from(error: sqlx::Error) -> Self {
        match DatabaseError::from(error) {
            DatabaseError::InvalidValue(message) | DatabaseError::TooLarge(message) => Self::Rejected(message),
            DatabaseError::Cancelled(message) => Self::Cancelled(message),
            DatabaseError::Unavailable(message) => Self::Retry(message),
            DatabaseError::Internal(cause) => Self::internal(cause),
        }
    }
}

/// For the code that writes share with requests: the pool, the catalog and the SQL builders. None of it knows of
/// leases, so it never yields `Deposed` or `SourceMissing`.
impl From<ApiError> for WriteError {
    fn from(ApiError { code, message }: ApiError) -> Self {
        match code {
            Code::BadRequest | Code::LimitExceeded => Self::Rejected(message),
            Code::Unavailable => Self::Retry(message),
            Code::Internal => Self::Internal(message),
            _ => Self::Cancelled(message),
        }
    }
}
