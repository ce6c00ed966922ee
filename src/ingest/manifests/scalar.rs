//! What an unquoted YAML scalar means.
//!
//! The rules are kubectl's (YAML 1.1 without timestamps). Spellings that kubectl never writes bare, but that other
//! tools leave unquoted because they mean text (`y`, `n`, `089`, `12e345`), stay text.

use serde_json::{Number, Value};

pub fn resolve(text: String) -> Value {
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => Value::Bool(true),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => Value::Bool(false),
        _ => number(&text).map_or(Value::String(text), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return None;
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    let unsigned = unsigned.replace('_', "");
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', _, ..] => (unsigned.as_str(), 8),
        _ => (unsigned.as_str(), 10),
    };
    if digits.chars().all(|digit| digit.is_digit(radix)) {
        let exact = i128::from_str_radix(digits, radix).ok().and_then(|whole| Number::from_i128(sign * whole));
        if exact.is_some() || radix != 10 {
            return exact;
        }
    } else if !unsigned.contains(['.', '+', '-']) {
        return None;
    }
    Number::from_f64(sign as f64 * unsigned.parse::<f64>().ok()?)
}
