//! The error that a caller of any API sees: a stable code, and a message that names the cause.

use std::fmt::Display;

/// The most names that an error lists in full.
const MAX_LISTED: usize = 6;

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
pub struct ApiError {
    pub code: Code,
    pub message: String,
}

pub type Result<T, E = ApiError> = std::result::Result<T, E>;

impl ApiError {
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

    /// Refuses a name that is none of `known`. It suggests a near one, or else lists them if they are few.
    pub fn unknown<S: AsRef<str>>(what: impl Display, name: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known = Vec::from_iter(known);
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let hint = match nearest(name, &known) {
            Some(nearest) => format!("; did you mean `{nearest}`?"),
            None if known.is_empty() => "; there is none".into(),
            None if known.len() <= MAX_LISTED => format!("; choose from `{}`", known.join("`, `")),
            None => String::new(),
        };
        Self::bad_request(format!("unknown {what} `{}`{hint}", excerpt(name)))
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

/// The one of `known` that `name` is a slip for, if any: a third of its letters may be wrong, or its end cut off.
pub fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = excerpt(name).to_lowercase();
    let length = name.chars().count();
    let mut best: Option<(usize, S)> = None;
    for candidate in known {
        let spelling = candidate.as_ref().to_lowercase();
        let edits = strsim::damerau_levenshtein(&name, &spelling);
        let is_abbreviation = length >= 4 && spelling.starts_with(&name);
        let is_near = edits <= length / 3 || is_abbreviation;
        if is_near && best.as_ref().is_none_or(|(fewest, _)| edits < *fewest) {
            best = Some((edits, candidate));
        }
    }
    best.map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_near_names_are_suggested() {
        let known = ["last", "limit", "labelSelector", "source", "since", "hostname", "eq"];
        for (name, expected) in [
            ("lmit", Some("limit")),
            ("LIMIT", Some("limit")),
            ("sinec", Some("since")),
            ("label", Some("labelSelector")),
            ("hostnme", Some("hostname")),
            ("cluster", None),
            ("sort", None),
            ("x", None),
            ("", None),
        ] {
            assert_eq!(nearest(name, known), expected, "{name}");
        }
    }
}
