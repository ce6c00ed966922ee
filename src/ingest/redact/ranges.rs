//! Replaces the parts of a text that a rule has found.

use std::ops::Range;

use super::REDACTED;

/// Replaces parts of a text, which may overlap. None if there are none.
pub fn replace(text: &str, mut secrets: Vec<Range<usize>>) -> Option<String> {
    if secrets.is_empty() {
        return None;
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut redacted, mut done) = (String::new(), 0);
    for secret in secrets {
        if secret.start >= done {
            redacted.extend([&text[done..secret.start], REDACTED]);
        }
        done = done.max(secret.end);
    }
    Some(redacted + &text[done..])
}
