//! Secrets inside a string. Each rule replaces only what it finds, so that the rest stays readable.

use std::ops::Range;

use super::names::Names;
use super::{REDACTED, encoded, formats, json_text, pairs, tree, urls, yaml};

/// How many encodings may lie inside each other, such as JSON in a data URL in JSON.
const MAX_DEPTH: u8 = 6;
/// One replacement seldom uncovers another, so the second pass is nearly always the last.
const MAX_PASSES: usize = 4;

/// The rules, and how far a text is from the object's own strings.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub names: &'a Names,
    depth: u8,
    /// Inflating what was itself inflated would let a small input take any amount of time.
    pub is_inflated: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, depth: 0, is_inflated: false }
    }

    /// For what a text decodes to.
    pub fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    pub fn inflated(self) -> Self {
        Self { is_inflated: true, ..self.deeper() }
    }

    /// The text without its secrets, or None if it has none.
    pub fn redact(self, text: &str) -> Option<String> {
        let mut redacted = self.pass(text)?;
        if self.depth > 0 {
            return Some(redacted);
        }
        // Only a text that another pass leaves alone is stored, which makes redaction idempotent.
        for _ in 1..MAX_PASSES {
            match self.pass(&redacted) {
                Some(again) => redacted = again,
                None => return Some(redacted),
            }
        }
        Some(REDACTED.into())
    }

    fn pass(self, text: &str) -> Option<String> {
        let has_cue = self.names.text_cue.is_match(text);
        if self.depth >= MAX_DEPTH {
            let may_hold_secret = has_cue || encoded::has_base64(text);
            return if may_hold_secret { Some(REDACTED.into()) } else { None };
        }
        if !has_cue {
            return replace(text, encoded::find_in_base64(self, text));
        }
        let redacted = match json_text::parse(text) {
            Some(mut document) => {
                tree::redact(self.deeper(), &mut document);
                json_text::rewrite(text, &document)
            }
            None => self.apply_rules(text),
        };
        if redacted == text { None } else { Some(redacted) }
    }

    fn apply_rules(self, text: &str) -> String {
        let mut text = encoded::redact_data_urls(self, text).into_owned();
        if text.contains("Secret") {
            text = yaml::redact(&text);
        }
        text = replace(&text, formats::find(&text)).unwrap_or(text);
        text = urls::redact(self.names, &text).into_owned();
        text = replace(&text, pairs::find(self.names, &text)).unwrap_or(text);
        replace(&text, encoded::find_in_base64(self, &text)).unwrap_or(text)
    }
}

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
