//! One request over each transport, with its outcome as a word.

use anyhow::{Result, ensure};
use lab::{Gateway, Reply};
use serde_json::{Value, json};

use super::still_answers;
use crate::access::stream::Socket;

pub const ANSWERED: &str = "answered";
pub const EXCEEDED: &str = "LIMIT_EXCEEDED";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Transport {
    Post,
    Get,
    Events,
    Socket,
}

pub const ALL: [Transport; 4] = [Transport::Post, Transport::Get, Transport::Events, Transport::Socket];
/// For requests that are too long for a URL.
pub const WITH_BODY: [Transport; 3] = [Transport::Post, Transport::Events, Transport::Socket];

impl Transport {
    /// The variables are text, as they may nest deeper than a test could write out.
    pub fn ask(self, gateway: &Gateway, query: &str, variables: &str) -> Result<String> {
        let body = format!(r#"{{"query":{},"variables":{variables}}}"#, json!(query));
        let result: Value = match self {
            Self::Get => gateway.get_with("/graphql", &[("query", query), ("variables", variables)])?.json()?,
            Self::Post | Self::Events => {
                let accepted = if self == Self::Post { "application/json" } else { "text/event-stream" };
                let client = gateway.with_header("Accept", accepted);
                let reply = client.send_bytes("POST", "/graphql", "application/json", body.as_bytes())?;
                serde_json::from_str(
                    reply.body.lines().find_map(|line| line.strip_prefix("data: ")).unwrap_or(&reply.body),
                )?
            }
            Self::Socket => {
                let mut socket = Socket::ready(gateway, None)?;
                socket.send(&format!(r#"{{"type":"subscribe","id":"1","payload":{body}}}"#))?;
                return Ok(of_message(&socket.receive()?));
            }
        };
        Ok(of_result(&result))
    }
}

fn of_result(result: &Value) -> String {
    match result["errors"][0]["extensions"]["code"].as_str() {
        Some(EXCEEDED) => EXCEEDED.into(),
        None if result["data"].is_object() => ANSWERED.into(),
        _ => format!("{:.400}", result.to_string()),
    }
}

pub fn of_message(message: &Value) -> String {
    match message["type"].as_str() {
        Some("next") => of_result(&message["payload"]),
        Some("error") => of_result(&json!({"errors": message["payload"]})),
        _ => message.to_string(),
    }
}

pub fn of_rest(reply: &Reply) -> Result<String> {
    Ok(if reply.status == 200 { ANSWERED.into() } else { reply.json()?["code"].as_str().unwrap_or(&reply.body).into() })
}

pub fn expect(gateway: &Gateway, transports: &[Transport], query: &str, expected: &str) -> Result<()> {
    for transport in transports {
        let outcome = transport.ask(gateway, query, "{}")?;
        ensure!(outcome == expected, "{transport:?}: {outcome}, not {expected}, for {query:.200}");
    }
    still_answers(gateway)
}

pub fn expect_rest(gateway: &Gateway, path: &str, parameters: &[(&str, &str)], expected: &str) -> Result<()> {
    let outcome = of_rest(&gateway.get_with(&format!("/api/v1/{path}"), parameters)?)?;
    ensure!(outcome == expected, "{path}: {outcome}, not {expected}, for {:.200}", format!("{parameters:?}"));
    still_answers(gateway)
}
