//! The guards count at least the brackets that the parsers behind them would descend into.
#![no_main]

use apollo_parser::{Lexer, TokenKind};
use parsers::brackets::bracket_depth;
use parsers::json;
use serde_json::Value;

fn depth_of(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth_of).max().unwrap_or(0),
        Value::Object(map) => 1 + map.values().map(depth_of).max().unwrap_or(0),
        _ => 0,
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (counted, (tokens, errors)) = (bracket_depth(text), Lexer::new(text).lex());
    let depths = tokens.iter().scan(0_usize, |depth, token| {
        match token.kind() {
            TokenKind::LCurly | TokenKind::LBracket | TokenKind::LParen => *depth += 1,
            TokenKind::RCurly | TokenKind::RBracket | TokenKind::RParen => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    if errors.is_empty() {
        assert_eq!(counted, depths.max().unwrap_or(0));
    }

    // It may count more, as a repeated key replaces its earlier value.
    let counted = json::nesting(text);
    assert!(json::parse(text).map_or(0, |value| depth_of(&value)) <= counted);
});
