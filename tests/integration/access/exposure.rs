//! What keeps a gateway without authentication from other machines and from other sites' pages.

use std::sync::LazyLock;

use anyhow::Result;
use lab::Gateway;
use serde_json::json;

use super::stream::Socket;
use crate::stage::{BINARY, POSTGRES};

const NAMED: &str = "https://console.example.com";

static OPEN: LazyLock<Gateway> = LazyLock::new(|| {
    let start =
        || Gateway::start(&BINARY, &POSTGRES.new_database()?.url(), &["--cors-origin", &format!("{NAMED}:443")]);
    start().expect("the gateway starts")
});

#[test]
fn an_address_that_others_can_reach_needs_a_choice_of_auth() -> Result<()> {
    for address in ["0.0.0.0:0", "[::]:0"] {
        // The folder cannot be made, so it would not get as far as listening even if the rule were gone.
        let output = BINARY.command().args(["serve", "--listen", address, "--data-dir", "/dev/null/data"]).output()?;
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && complaint.contains("--auth"), "{address}: {complaint}");
    }
    Ok(())
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_transport() -> Result<()> {
    for (header, value, is_allowed) in [
        ("host", "localhost:8080", true),
        ("host", "[::1]:8080", true),
        ("host", "console.example.com", true),
        ("host", "other.example.com", false),
        ("host", "localhost.example.com", false),
        ("host", "127.0.0.1.example.com", false),
        ("origin", OPEN.url(), true),
        ("origin", NAMED, true),
        ("origin", "http://console.example.com", false),
        ("origin", "https://console.example.com.example.net", false),
        ("origin", "http://127.0.0.1:1", false),
        ("origin", "null", false),
    ] {
        let (client, status) = (OPEN.with_header(header, value), if is_allowed { 200 } else { 403 });
        assert_eq!(client.get("/api/v1/agents")?.status, status, "{value}");
        assert_eq!(
            client.send("POST", "/graphql", Some(&json!({"query": "{ __typename }"})))?.status,
            status,
            "{value}"
        );
        let refusal = Socket::open(&OPEN, &[(header, value)]).err().map(|error| error.to_string().contains("403"));
        assert_eq!(refusal, (!is_allowed).then_some(true), "{value}");
    }
    Ok(())
}

#[test]
fn only_a_named_origin_may_read_replies() -> Result<()> {
    for (origin, allowed) in [(NAMED, Some(NAMED)), ("https://other.example.com", None)] {
        let page = OPEN.with_header("Origin", origin);
        let asking = page.with_header("Access-Control-Request-Method", "POST");
        let preflight =
            asking.with_header("Access-Control-Request-Headers", "authorization").send("OPTIONS", "/graphql", None)?;
        assert_eq!(preflight.header("access-control-allow-headers"), allowed.and(Some("authorization")));
        for reply in [preflight, page.get("/api/v1/agents")?] {
            assert_eq!(reply.header("access-control-allow-origin"), allowed);
            assert_eq!(reply.header("access-control-allow-credentials"), allowed.and(Some("true")));
        }
    }
    Ok(())
}

#[test]
fn every_reply_has_the_security_headers() -> Result<()> {
    for path in ["/", "/docs", "/api/v1/agents", "/api/v1/agents?format=csv", "/graphql", "/metrics", "/nowhere"] {
        let reply = OPEN.get(path)?;
        assert_eq!(reply.header("x-content-type-options"), Some("nosniff"), "{path}");
        assert_eq!(reply.header("x-frame-options"), Some("DENY"), "{path}");
        assert_eq!(reply.header("referrer-policy"), Some("no-referrer"), "{path}");
        assert!(reply.header("content-security-policy").is_some_and(|policy| policy.contains("default-src")), "{path}");
    }
    let data = OPEN.get("/api/v1/agents")?;
    assert!(data.header("cache-control").is_some_and(|rule| rule.contains("private")));
    Ok(())
}
