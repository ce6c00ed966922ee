use std::time::Instant;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

const NAMES: &[&str] = &[
    "password",
    "secret",
    "credentials",
    "name",
    "value",
    "key",
    "kind",
    "data",
    "args",
    "labels",
    "httpProxy",
    "tokenX",
    "a",
];
#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "password", "token", "secret", "tokenX", "name", "value", "--password", "Secret", "kind: Secret\n", "data:", "data:,", "%22",
    ": ", ":", "=", " ", "  ", "\n", "\r\n", "- ", "|", "\"", "'", "\\", "{", "}", "{{", "}}", "${", "[", "]", ",", ";", "&", "#",
    "http://", "@", "/", "?", "<", ">", "</", "é", "\u{a0}", "mysql -p", "a", "b1", "REDACTED", "-----BEGIN PRIVATE KEY-----", "cGFzc3dvcmQ6IGEx",
];

fn any_text() -> impl Strategy<Value = String> {
    prop::collection::vec(select(FRAGMENTS), 0..16).prop_map(|fragments| fragments.concat())
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => any::<i32>().prop_map(Value::from),
        1 => any::<Option<bool>>().prop_map(Value::from),
        2 => select(FRAGMENTS).prop_map(Value::from),
        6 => any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((select(NAMES), inner.clone()), 0..5).prop_map(Value::from_iter),
            inner.prop_map(|value| value.to_string().into()),
        ]
    })
}

fn shape(value: &Value) -> Value {
    match value {
        Value::String(_) => json!(""),
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Object(map) => map.iter().map(|(key, child)| (key, shape(child))).collect(),
        other => other.clone(),
    }
}

/// Puts a text inside another, in one of the ways that objects do.
fn wrap(text: String, way: u8) -> String {
    match way {
        0 => json!({"file": text}).to_string(),
        1 => format!("file: |\n  {}\n", text.replace('\n', "\n  ")),
        2 => format!("data:,{}", utf8_percent_encode(&text, NON_ALPHANUMERIC)),
        _ => base64(text),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn only_strings_change_and_only_once(given in any_value()) {
        let once = redacted(given.clone());
        prop_assert_eq!(shape(&once), shape(&given));
        prop_assert_eq!(redacted(once.clone()), once);
    }

    #[test]
    fn a_planted_secret_is_replaced_however_it_is_wrapped(
        secret in "Zq[A-Za-z0-9!*+_]{8,20}7",
        name in select(&["password", "db.password", "API_TOKEN", "clientSecret", "secret_key"][..]),
        form in select(&["N: S", "N: 'S'", "N=S", "N = \"S\"", "a --N S b", "{\"N\": \"S\"}", "a=b;N=S;c=d", "https://h/?N=S"][..]),
        ways in prop::collection::vec(0..4_u8, 0..4),
    ) {
        let (before, after) = form.split_once('S').unwrap();
        let planted = format!("{}{secret}{after}", before.replace('N', name));
        let result = redacted(json!(ways.into_iter().fold(planted, wrap))).to_string();
        prop_assert!(result.contains(REDACTED) && !result.contains(&secret[..8]), "{}", result);
    }
}

#[test]
fn time_grows_with_size_alone() {
    let seconds = |piece: &str, count| {
        let (text, started) = (json!(piece.repeat(count)), Instant::now());
        redacted(text);
        started.elapsed().as_secs_f64()
    };
    for piece in
        ["tokenX=", "tokenX=\"", "token: {{", "a token: [", "://a:b", "--token ", "secret:\n ", "kind: Secret\n"]
    {
        // Sixteen times the text would take 256 times as long if the work were quadratic.
        let fastest = |count| (0..3).map(|_| seconds(piece, count)).fold(f64::MAX, f64::min);
        let (short, long) = (fastest(250), fastest(4000));
        assert!(long < 100.0 * short + 0.1, "{piece}: {short} s, then {long} s");
    }
}
