//! A selector is a filter or a bad request, and two label selectors make one.
#![no_main]

use fleetgraph::parsers::{CATALOG, Code, selector};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let labels = selector::labels(text);
    if labels.is_ok() && !text.trim().is_empty() {
        assert!(selector::labels(&format!("{text},{text}")).is_ok());
    }
    let fields = selector::fields(text, CATALOG.named("Agent").unwrap(), &CATALOG);
    for error in [labels.err(), fields.err()].into_iter().flatten() {
        assert_eq!(error.code, Code::BadRequest, "{error}");
    }
});
