//! The guard counts at least the brackets that the JSON parser behind it would descend into.
#![no_main]

use fleetgraph::parsers::{nesting, parse_json};
use serde_json::Value;

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    // It may count more, as a repeated key replaces its earlier value.
    let counted = nesting(text);
    assert!(parse_json(text).map_or(0, |value| depth_of(&value)) <= counted);
});
