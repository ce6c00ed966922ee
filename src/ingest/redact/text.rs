//! Secrets inside a string. Each rule replaces only what it finds, so that the rest stays readable.

use std::ops::Range;

use serde_json::Value;

use super::encoded::Decoded;
use super::names::Names;
use super::ranges::replace;
use super::{REDACTED, encoded, formats, json_text, pairs, tree, urls, yaml};

/// How many encodings may lie inside each other, such as JSON in a data URL in JSON.
const MAX_DEPTH: u8 = 6;
/// One replacement seldom uncovers another, so the second pass is nearly always the last.
const MAX_PASSES: usize = 4;

/// The rules, and how far a text is from the object's own strings.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    names: &'a Names,
    depth: u8,
    /// Inflating what was itself inflated would let a small input take any amount of time.
    is_inflated: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self { names, depth: 0, is_inflated: false }
    }

    /// For what a text decodes to.
    fn deeper(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }

    fn inflated(self) -> Self {
        Self { is_inflated: true, ..self.deeper() }
    }

    /// Redacts every string in an object, or in a JSON document that a string holds.
    pub fn redact_tree(self, value: &mut Value) {
        tree::redact(tree::Rules { names: self.names, redact_text: &|text| self.redact(text) }, value);
    }

    /// The text without its secrets, or None if it has none.
    fn redact(self, text: &str) -> Option<String> {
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
            return replace(text, self.find_in_base64(text));
        }
        let redacted = match json_text::parse(text) {
            Some(mut document) => {
                self.deeper().redact_tree(&mut document);
                json_text::rewrite(text, &document)
            }
            None => self.apply_rules(text),
        };
        if redacted == text { None } else { Some(redacted) }
    }

    fn find_in_base64(self, text: &str) -> Vec<Range<usize>> {
        encoded::find_in_base64(text, |decoded| match decoded {
            Decoded::Text(inner) => self.deeper().redact(inner).is_some(),
            Decoded::Inflated(inner) => self.is_inflated || self.inflated().redact(inner).is_some(),
            Decoded::Secret => true,
            Decoded::Other => false,
        })
    }

    fn apply_rules(self, text: &str) -> String {
        let mut text = encoded::redact_data_urls(text, |inner| self.deeper().redact(inner)).into_owned();
        if text.contains("Secret") {
            text = yaml::redact(&text);
        }
        text = replace(&text, formats::find(&text)).unwrap_or(text);
        text = urls::redact(self.names, &text).into_owned();
        text = replace(&text, pairs::find(self.names, &text)).unwrap_or(text);
        replace(&text, self.find_in_base64(&text)).unwrap_or(text)
    }
}
