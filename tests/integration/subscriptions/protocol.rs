//! The rules of `graphql-transport-ws`.

use anyhow::Result;
use serde_json::json;

use super::socket::{Socket, subscribe};
use crate::history::series::ARCHIVE;

const QUIET: &str = r#"subscription { changes(namespace: "quiet") { type } }"#;

#[test]
fn a_broken_rule_closes_the_socket_with_its_code() -> Result<()> {
    let init = json!({"type": "connection_init"});
    for (messages, code) in [
        (vec![subscribe("1", QUIET)], 4401),
        (vec![init.clone(), init.clone()], 4429),
        (vec![init.clone(), subscribe("1", QUIET), subscribe("1", QUIET)], 4409),
        (vec![init.clone(), json!({"type": "start"})], 4400),
        (vec![init.clone(), json!({"type": "subscribe", "id": "1"})], 4400),
        (vec![json!("hello")], 4400),
    ] {
        let mut socket = Socket::open(&ARCHIVE)?;
        messages.iter().try_for_each(|message| socket.send(message))?;
        if messages[0] == init {
            assert_eq!(socket.receive()?["type"], "connection_ack");
        }
        assert_eq!(socket.receive()?, json!({"closed": code}), "{messages:?}");
    }
    Ok(())
}

#[test]
fn a_bad_operation_fails_alone() -> Result<()> {
    let mut socket = Socket::acknowledged(&ARCHIVE)?;
    for query in [
        "subscription {",
        "subscription { agentChanges { nothing } }",
        "subscription { agentChanges { type } changes { type } }",
        r#"subscription { agentChanges(source: "nowhere") { type } }"#,
        r#"subscription { agentChanges(labelSelector: "a in") { type } }"#,
        r#"subscription { changes(kinds: ["Agnet"]) { type } }"#,
    ] {
        socket.send(&subscribe("bad", query))?;
        let reply = socket.receive()?;
        assert!(
            reply["type"] == "error" && reply["payload"][0]["extensions"]["code"] == "BAD_REQUEST",
            "{query}: {reply}"
        );
    }
    socket.send(&json!({"type": "ping"}))?;
    assert_eq!(socket.receive()?, json!({"type": "pong"}));

    (0..=100).try_for_each(|id| socket.send(&subscribe(&id.to_string(), QUIET)))?;
    let refusal = socket.receive()?;
    assert!(refusal["id"] == "100" && refusal["payload"][0]["extensions"]["code"] == "LIMIT_EXCEEDED", "{refusal}");

    // Completing one frees its place and its id.
    socket.send(&json!({"type": "complete", "id": "0"}))?;
    socket.send(&subscribe("0", "{ result: __typename }"))?;
    assert_eq!(socket.next()?, "Query");
    assert_eq!(socket.receive()?, json!({"id": "0", "type": "complete"}));
    Ok(())
}
