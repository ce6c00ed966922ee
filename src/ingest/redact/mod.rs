//! Replaces secrets before anything is stored. Only strings change, and no rule asks for a schema, so an import
//! redacts as a watch does.
//!
//! When the built-in rules learn to find more, raise `REDACTION_VERSION` in `store::scrub`, so that an upgrade applies
//! them to what is stored.

mod copies;
mod encoded;
mod formats;
mod json_text;
mod meaning;
mod names;
mod pairs;
mod ranges;
#[cfg(test)]
mod tests;
mod text;
mod tree;
mod urls;
mod values;
mod yaml;

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::catalog::{BUILTIN_RULES, Kind, KindRules, Path};
use names::Names;
use text::Scanner;

const REDACTED: &str = "REDACTED";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RedactionSettings {
    /// Whether the built-in rules apply.
    pub defaults: bool,
    /// More words that make a key, an argument or a URL's parameter name a secret.
    pub keys: Vec<String>,
    /// More secrets, in every kind.
    pub paths: Vec<Path>,
}

impl Default for RedactionSettings {
    fn default() -> Self {
        Self { defaults: true, keys: Vec::new(), paths: Vec::new() }
    }
}

pub struct Redactor {
    names: Names,
    everywhere: Vec<Path>,
    by_kind: Vec<KindRules>,
}

impl Redactor {
    pub fn new(configured: &[KindRules], settings: &RedactionSettings) -> Self {
        let builtin = if settings.defaults { BUILTIN_RULES.as_slice() } else { &[] };
        let by_kind = builtin.iter().chain(configured).filter(|rules| !rules.secrets.is_empty()).cloned().collect();
        Self { names: Names::new(settings), everywhere: settings.paths.clone(), by_kind }
    }

    pub fn redact(&self, kind: &Kind, object: &mut Value) {
        let own = self.by_kind.iter().filter(|rules| kind.is_called(&rules.resource)).flat_map(|rules| &rules.secrets);
        let paths: Vec<&Path> = own.chain(&self.everywhere).collect();
        copies::redact_paths(object, &paths);
        Scanner::new(&self.names).redact_tree(object);
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant, or made of escaped words")
}
