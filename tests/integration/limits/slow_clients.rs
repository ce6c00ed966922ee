//! Clients that connect and then dawdle.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use lab::{Gateway, eventually};
use serde_json::json;

use super::{DATABASE, STANDARD, capped, still_answers};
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
    assert!(body?.contains("connection: close"));
    assert_eq!(Socket::open(&gateway, &[])?.receive()?, json!({"closed": 4408}));
    eventually(|| still_answers(&gateway))
}

/// Sends each part after a pause, and returns what the gateway says before it hangs up.
fn in_parts(gateway: &Gateway, parts: &[&str]) -> Result<String> {
    let (mut connection, mut answer) = (TcpStream::connect(gateway.address())?, String::new());
    connection.set_read_timeout(Some(Duration::from_secs(60)))?;
    for part in parts {
        connection.write_all(part.as_bytes()).ok();
        thread::sleep(Duration::from_millis(100));
    }
    connection.read_to_string(&mut answer).ok();
    Ok(answer)
}

#[test]
fn a_refusal_that_comes_before_the_body_keeps_the_connection_or_says_that_it_ends() -> Result<()> {
    let next = "GET /healthz HTTP/1.1\r\nConnection: close\r\n\r\n";
    for (path, header, status) in [
        ("/graphql", "Content-Type: text/plain", 415),
        ("/graphql", "Origin: https://example.com", 403),
        ("/api/v1/agents", "Accept: */*", 405),
        ("/nowhere", "Accept: */*", 404),
    ] {
        let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 2\r\n{header}\r\n");
        let answer = in_parts(&STANDARD, &[&format!("{head}\r\n"), "{}", next])?;
        let (refusal, second) = answer.split_once("HTTP/1.1 200").map_or((&*answer, false), |(first, _)| (first, true));
        assert!(refusal.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
        assert_ne!(second, refusal.contains("connection: close"), "{answer}");
        for ending in ["\r\n", "Expect: 100-continue\r\n\r\n"] {
            let bodiless = in_parts(&STANDARD, &[&format!("{head}{ending}")])?;
            assert!(bodiless.starts_with(&format!("HTTP/1.1 {status}")), "{bodiless}");
            assert!(bodiless.contains("connection: close"), "{bodiless}");
        }
    }
    Ok(())
}
