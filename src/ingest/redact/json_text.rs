//! JSON that is held in a string. It is redacted as a tree, and written back with its layout.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::pattern;

pub fn parse(text: &str) -> Option<Value> {
    if !text.trim_start().starts_with(['{', '[', '"']) {
        return None;
    }
    serde_json::from_str(text).ok()
}

/// Puts the strings of `document` into the text that it was parsed from.
pub fn rewrite(text: &str, document: &Value) -> String {
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    let mut strings = Vec::new();
    collect_strings(document, &mut strings);
    // The parser keeps one value of a repeated key. The others have not been looked at, so they must go.
    if LITERAL.find_iter(text).count() != strings.len() {
        return document.to_string();
    }
    let mut strings = strings.into_iter();
    let rewritten = LITERAL.replace_all(text, |literal: &Captures| {
        let string = strings.next().unwrap_or_default();
        if serde_json::from_str::<String>(&literal[0]).is_ok_and(|old| old == string) {
            literal[0].to_owned()
        } else {
            Value::from(string).to_string()
        }
    });
    rewritten.into_owned()
}

/// Keys and string values, in the order of the text.
fn collect_strings<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => strings.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, strings)),
        Value::Object(map) => {
            for (key, child) in map {
                strings.push(key);
                collect_strings(child, strings);
            }
        }
        _ => {}
    }
}
