//! Label selectors as links, so that an index finds the candidates in either direction.
//!
//! A selectable object stores its labels as terms: `KEY`, `KEY=VALUE`, and [`EVERY_OBJECT`]. A selector stores its
//! requirements, each of which wants one of some terms or none of them, and the terms that every match must have.

use serde_json::{Value, json};

const EVERY_OBJECT: &str = "*";

/// The key of the terms that every match of a link's selector has.
pub fn needed_key(link: &str) -> String {
    format!("{link}:needs")
}

pub(super) fn terms(object: &Value) -> impl Iterator<Item = Value> {
    let labels = object["metadata"]["labels"].as_object().into_iter().flatten();
    let terms = labels.flat_map(|(key, value)| [key.as_str().into(), term(key, value)]);
    terms.chain([EVERY_OBJECT.into()])
}

fn term(key: &str, value: &Value) -> Value {
    format!("{key}={}", value.as_str().unwrap_or_default()).into()
}

/// What a link stores of a selector, under each key. An empty selector selects nothing.
pub(super) fn stored(link: &str, selector: &Value) -> Vec<(String, Value)> {
    let requirements = requirements(selector);
    if requirements.is_empty() {
        return Vec::new();
    }
    let needed = requirements.iter().filter_map(|requirement| match requirement.terms.as_slice() {
        [only] if requirement.is_wanted => Some(only.clone()),
        _ => None,
    });
    let needed = needed.chain([EVERY_OBJECT.into()]).map(|term| (needed_key(link), term));
    let written = requirements.iter().map(|it| (link.into(), json!({"terms": it.terms, "wanted": it.is_wanted})));
    written.chain(needed).collect()
}

struct Requirement {
    terms: Vec<Value>,
    /// Whether a match has one of the terms, and not none.
    is_wanted: bool,
}

/// A plain map, as a Service has, counts as `matchLabels`.
fn requirements(selector: &Value) -> Vec<Requirement> {
    let is_plain = selector.as_object().is_some_and(|members| members.values().all(Value::is_string));
    let labels = if is_plain { selector } else { &selector["matchLabels"] };
    let labels = labels.as_object().into_iter().flatten();
    let mut all =
        Vec::from_iter(labels.map(|(key, value)| Requirement { terms: vec![term(key, value)], is_wanted: true }));
    for expression in selector["matchExpressions"].as_array().into_iter().flatten() {
        let key = expression["key"].as_str().unwrap_or_default();
        let values = expression["values"].as_array().into_iter().flatten().map(|value| term(key, value));
        all.push(match expression["operator"].as_str() {
            Some(operator @ ("In" | "NotIn")) => Requirement { terms: values.collect(), is_wanted: operator == "In" },
            Some(operator @ ("Exists" | "DoesNotExist")) => {
                Requirement { terms: vec![key.into()], is_wanted: operator == "Exists" }
            }
            _ => Requirement { terms: Vec::new(), is_wanted: true },
        });
    }
    all
}
