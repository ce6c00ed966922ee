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

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        let sqlx::Error::Database(refusal) = &error else {
            return match error {
                sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => unreachable_database(&error),
                _ => Self::internal(error),
            };
        };
        // The message alone: the server's details quote stored values.
        let (code, message) = (refusal.code().unwrap_or_default(), refusal.message());
        match code.get(..2).unwrap_or_default() {
            "22" => Self::bad_request(format!("the database cannot take a value: {message}")),
            "54" => Self::limit(format!("too large for the database: {message}")),
            "57" if code == "57014" => {
                Self::new(Code::TimedOut, "the query took too long; narrow it, or filter on indexed paths")
            }
            "53" if is_disk_full(&error) => Self::unavailable(format!("the database's disk is full: {message}")),
            "08" | "25" | "28" | "3D" | "40" | "53" | "55" | "57" | "58" => {
                Self::unavailable(format!("the database is unavailable: {message}"))
            }
            _ => Self::internal(format_args!("the database refused a statement: {message} ({code})")),
        }
    }
}
