//! What callers are told of the database's errors.

use crate::error::{ApiError, Code};

pub(super) fn is_disk_full(error: &sqlx::Error) -> bool {
    error.as_database_error().is_some_and(|refusal| refusal.code().is_some_and(|code| code == "53100"))
}

/// sqlx would add the line in PostgreSQL's own source code.
pub(super) fn words(error: &sqlx::Error) -> String {
    error.as_database_error().map_or_else(|| error.to_string(), |refusal| refusal.message().into())
}

pub(super) fn unreachable_database(cause: &sqlx::Error) -> ApiError {
    ApiError::unavailable(format!("the database cannot be reached: {}", words(cause)))
}

/// A failed statement, by its cause. Each message is fit to show to callers.
pub(super) enum DatabaseError {
    InvalidValue(String),
    TooLarge(String),
    Cancelled(String),
    Unavailable(String),
    /// It has the cause, which is for the log alone.
    Internal(String),
}

impl From<sqlx::Error> for DatabaseError {
    fn from(error: sqlx::Error) -> Self {
        let sqlx::Error::Database(refusal) = &error else {
            return match error {
                sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => {
                    Self::Unavailable(unreachable_database(&error).message)
                }
                _ => Self::Internal(error.to_string()),
            };
        };
        // The message alone: the server's details quote stored values.
        let (code, message) = (refusal.code().unwrap_or_default(), refusal.message());
        match code.get(..2).unwrap_or_default() {
            "22" => Self::InvalidValue(format!("the database cannot take a value: {message}")),
            "54" => Self::TooLarge(format!("too large for the database: {message}")),
            "57" if code == "57014" => {
                Self::Cancelled("the query took too long; narrow it, or filter on indexed paths".into())
            }
            "53" if is_disk_full(&error) => Self::Unavailable(format!("the database's disk is full: {message}")),
            "08" | "25" | "28" | "3D" | "40" | "53" | "55" | "57" | "58" => {
                Self::Unavailable(format!("the database is unavailable: {message}"))
            }
            _ => Self::Internal(format!("the database refused a statement: {message} ({code})")),
        }
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        match DatabaseError::from(error) {
            DatabaseError::InvalidValue(message) => Self::bad_request(message),
            DatabaseError::TooLarge(message) => Self::limit(message),
            DatabaseError::Cancelled(message) => Self::new(Code::TimedOut, message),
            DatabaseError::Unavailable(message) => Self::unavailable(message),
            DatabaseError::Internal(cause) => Self::internal(cause),
        }
    }
}
