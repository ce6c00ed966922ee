//! The error that a caller of any API sees: a stable code, and a message that names the cause.

use std::fmt::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    BadRequest,
    NotFound,
    Ambiguous,
    LimitExceeded,
    /// A limit on a request's body.
    TooLarge,
    /// A limit on what one caller may have under way.
    Throttled,
    /// A limit on time, which says nothing against the values in a statement.
    TimedOut,
    HistoryExpired,
    Unauthenticated,
    Forbidden,
    Unavailable,
    /// A cluster cannot be asked about the caller.
    Unreviewed,
    Internal,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::BadRequest => "BAD_REQUEST",
            Self::NotFound => "NOT_FOUND",
            Self::Ambiguous => "AMBIGUOUS",
            Self::LimitExceeded | Self::TooLarge | Self::Throttled | Self::TimedOut => "LIMIT_EXCEEDED",
            Self::HistoryExpired => "HISTORY_EXPIRED",
            Self::Unauthenticated => "UNAUTHENTICATED",
            Self::Forbidden => "FORBIDDEN",
            Self::Unavailable | Self::Unreviewed => "UNAVAILABLE",
            Self::Internal => "INTERNAL",
        }
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub code: Code,
    pub message: String,
}

pub type Result<T, E = Problem> = std::result::Result<T, E>;

impl Problem {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(Code::BadRequest, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(Code::NotFound, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(Code::LimitExceeded, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(Code::Unavailable, message)
    }

    /// Logs the cause and keeps it from the caller, who may not be entitled to what it quotes.
    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::new(Code::Internal, "internal error; the gateway's log has the cause")
    }

    /// Refuses a name that is none of `known`, and suggests the nearest.
    pub fn unknown<S: AsRef<str>>(what: impl Display, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let name = excerpt(name);
        Self::bad_request(match nearest(name, known) {
            Some(nearest) => format!("unknown {what} `{name}`; did you mean `{}`?", nearest.as_ref()),
            None => format!("unknown {what} `{name}`; there is none"),
        })
    }

    /// Says which argument or part of a request the problem is in.
    pub fn within(self, place: impl Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

/// The start of a caller's text, short enough to quote in a message.
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(200)]
}

/// The one of `known` that `name` was most likely meant to be.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = excerpt(name).to_lowercase();
    let scored =
        known.into_iter().map(|candidate| (strsim::jaro_winkler(&name, &candidate.as_ref().to_lowercase()), candidate));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
