//! Each case has the word [`SECRET`] where it has a secret. That word must become `REDACTED`, and all else must stay.

mod objects;
mod properties;
mod texts;

use std::io::Write;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::{REDACTED, RedactionSettings, Redactor};
use crate::catalog::Catalog;

const SECRET: &str = "hunter2";

static REDACTOR: LazyLock<Redactor> = LazyLock::new(|| Redactor::new(&[], &RedactionSettings::default()));
static CATALOG: LazyLock<Catalog> = LazyLock::new(Catalog::builtin);

fn redacted_as(kind: &str, mut object: Value) -> Value {
    REDACTOR.redact(CATALOG.named(kind).unwrap(), &mut object);
    object
}

fn redacted(spec: Value) -> Value {
    redacted_as("Policy", json!({"spec": spec}))["spec"].take()
}

fn without_secret(given: &Value) -> Value {
    serde_json::from_str(&given.to_string().replace(SECRET, REDACTED)).unwrap()
}

/// Reports all the cases that fail.
fn check(cases: impl IntoIterator<Item = Value>) {
    let mut failures = Vec::new();
    for given in cases {
        let got = redacted(given.clone());
        if got != without_secret(&given) || redacted(got.clone()) != got {
            failures.push(format!("{given}\n  became {got}"));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn pem(label: &str) -> String {
    format!("-----BEGIN {label}-----\nAAAAbm90IGEgcmVhbCBvbmU=\n-----END {label}-----")
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    STANDARD.encode(bytes)
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}
