//! Limits on what a reply holds.

use anyhow::Result;
use itertools::Itertools;

use super::transport::{ALL, ANSWERED, EXCEEDED, Transport, expect, expect_rest, of_message};
use super::{LOWERED, STANDARD};
use crate::access::stream::Socket;

#[test]
fn a_reply_has_a_limited_number_of_objects() -> Result<()> {
    for (count, expected) in [(500, ANSWERED), (501, EXCEEDED), (1000, EXCEEDED)] {
        let query = format!("{{ agents(first: {count}) {{ nodes {{ kind }} }} }}");
        expect(&LOWERED, &ALL, &query, expected)?;
        expect_rest(&LOWERED, "agents", &[("limit", &count.to_string()), ("fields", "metadata.name")], expected)?;
        let mut socket = Socket::ready(&LOWERED, None)?;
        socket.subscribe("1", &format!("subscription {query}"))?;
        assert_eq!(of_message(&socket.receive()?), expected);
    }
    Ok(())
}

#[test]
fn relations_cannot_multiply_a_reply_past_100000_objects() -> Result<()> {
    let around = |inner: &str| format!("agents(first: 1000) {{ nodes {{ cluster {{ {inner} }} }} }}");
    expect(
        &STANDARD,
        &[Transport::Post],
        &format!("{{ {} }}", around("agents(first: 97) { nodes { kind } }")),
        ANSWERED,
    )?;
    expect(&STANDARD, &ALL, &format!("{{ {} }}", around("agents(first: 101) { nodes { kind } }")), EXCEEDED)?;
    expect(&STANDARD, &ALL, &format!("{{ {} }}", around(&around(&around(&around("kind"))))), EXCEEDED)
}

#[test]
fn a_reply_has_a_limited_size() -> Result<()> {
    for (count, expected) in [(260, ANSWERED), (490, EXCEEDED)] {
        expect(
            &LOWERED,
            &ALL,
            &format!("{{ agents(first: {count}) {{ nodes {{ spec {{ hostname }} }} }} }}"),
            expected,
        )?;
        expect_rest(&LOWERED, "agents", &[("limit", &count.to_string()), ("fields", "spec.hostname")], expected)?;
    }
    Ok(())
}

#[test]
fn aliases_cannot_multiply_a_reply_past_128_mebibytes() -> Result<()> {
    // Each of these would have over 5 GB.
    let aliases = (0..5000).map(|number| format!("f{number}: raw")).join(" ");
    expect(&STANDARD, &[Transport::Post], &format!("{{ agents(first: 1000) {{ nodes {{ {aliases} }} }} }}"), EXCEEDED)?;
    let long_name = "n".repeat(100_000);
    let query = format!(
        "{{ agents(first: 1000) {{ nodes {{ cluster {{ agents(first: 50) {{ nodes {{ {long_name}: kind }} }} }} }} }} }}"
    );
    expect(&STANDARD, &[Transport::Post], &query, EXCEEDED)
}

#[test]
fn a_streamed_reply_has_neither_limit() -> Result<()> {
    assert_eq!(LOWERED.get("/api/v1/agents?format=ndjson")?.success()?.body.lines().count(), 1200);
    assert_eq!(LOWERED.get("/api/v1/agents?format=csv&fields=spec.hostname")?.success()?.body.lines().count(), 1201);
    Ok(())
}
