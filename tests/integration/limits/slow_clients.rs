//! Clients that connect and then dawdle.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use lab::{Gateway, eventually};
use serde_json::json;

use super::{DATABASE, capped, still_answers};
use crate::access::stream::Socket;

/// Sends `start` and then a byte now and then, and returns what the gateway says before it hangs up.
fn trickle(gateway: &Gateway, start: &str) -> Result<String> {
    let (mut connection, mut answer) = (TcpStream::connect(gateway.address())?, Vec::new());
    connection.set_read_timeout(Some(Duration::from_millis(300)))?;
    connection.write_all(start.as_bytes())?;
    eventually(|| {
        let is_open = connection.read_to_end(&mut answer).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        ensure!(!is_open || (!start.is_empty() && connection.write_all(b" ").is_err()), "it stays open");
        Ok(())
    })?;
    Ok(String::from_utf8_lossy(&answer).into())
}

#[test]
fn headers_bodies_and_first_messages_have_a_deadline() -> Result<()> {
    let gateway = capped(&DATABASE, json!({"limits": {"requestSeconds": 2}}), &[])?;
    let post =
        "POST /graphql HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: 9999\r\n\r\n{";
    let [silent, headers, body] = thread::scope(|scope| {
        let clients =
            ["", "GET /readyz HTTP/1.1\r\nX-Slow: a", post].map(|start| scope.spawn(|| trickle(&gateway, start)));
        clients.map(|client| client.join().expect("the client does not panic"))
    });
    assert_eq!([silent?, headers?], ["", ""]);
    assert!(body.as_ref().is_ok_and(|answer| answer.starts_with("HTTP/1.1 408")), "{body:?}");
    assert_eq!(Socket::open(&gateway, &[])?.receive()?, json!({"closed": 4408}));
    eventually(|| still_answers(&gateway))
}
