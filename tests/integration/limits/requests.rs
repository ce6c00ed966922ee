//! Limits on what a request says.

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::transport::{ALL, ANSWERED, EXCEEDED, Transport, WITH_BODY, expect, expect_rest, of_message};
use super::{LOWERED, STANDARD, still_answers};
use crate::access::stream::Socket;

const MIB: usize = 1 << 20;

fn padded(length: usize) -> String {
    format!("{{ __typename }} #{}", "x".repeat(length))
}

fn wrapped(open: &str, core: &str, close: &str, times: usize) -> String {
    [&open.repeat(times), core, &close.repeat(times)].concat()
}

#[test]
fn a_body_has_at_most_a_mebibyte() -> Result<()> {
    expect(&STANDARD, &WITH_BODY, &padded(MIB - 200), ANSWERED)?;
    expect(&STANDARD, &WITH_BODY, &padded(3 * MIB), EXCEEDED)?;
    let request = json!({"query": "{ __typename }"}).to_string();
    for (length, status) in [(MIB, 200), (MIB + 1, 413), (40 * MIB, 413)] {
        let body = request.clone() + &" ".repeat(length - request.len());
        assert_eq!(STANDARD.send_bytes("POST", "/graphql", "application/json", body.as_bytes())?.status, status);
    }
    // The gateway hangs up without reading this one, so the client may see that before it sees the reason.
    if let Ok(outcome) = Transport::Socket.ask(&STANDARD, &padded(20 * MIB), "{}") {
        assert_eq!(outcome, r#"{"closed":1009}"#);
    }
    expect(&LOWERED, &ALL, &padded(3900), ANSWERED)?;
    expect(&LOWERED, &ALL, &padded(12_000), EXCEEDED)?;
    still_answers(&STANDARD)
}

#[test]
fn brackets_nest_at_most_64_deep() -> Result<()> {
    // The query's own brackets are three of them.
    let filtered =
        |depth: usize| format!("{{ agents(where: {}) {{ totalCount }} }}", wrapped("{_not:", "{}", "}", depth - 3));
    for (depth, expected) in [(64, ANSWERED), (65, EXCEEDED), (3000, EXCEEDED)] {
        expect(&STANDARD, &ALL, &filtered(depth), expected)?;
        expect(&STANDARD, &ALL, &wrapped("{...", "{__typename}", "}", depth - 1), expected)?;
        expect_rest(&STANDARD, "agents", &[("where", &wrapped(r#"{"_not":"#, "{}", "}", depth - 1))], expected)?;
    }
    // The parser lets a string begin with a line break, so the guard must not take that for its end.
    expect(&STANDARD, &ALL, &filtered(65).replace("where:", "search: \"\n\" where:"), EXCEEDED)?;
    for bracket in ["[", "{", "("] {
        expect(&STANDARD, &WITH_BODY, &bracket.repeat(500_000), EXCEEDED)?;
    }
    expect(&STANDARD, &ALL, &format!(r#"{{ agents(search: "{}") {{ totalCount }} }}"#, "[".repeat(100)), ANSWERED)?;

    let query = "query($where: AgentFilter) { agents(where: $where) { totalCount } }";
    for ((depth, expected), transport) in [(63, ANSWERED), (2500, EXCEEDED)].into_iter().cartesian_product(ALL) {
        let variables = format!(r#"{{"where":{}}}"#, wrapped(r#"{"_not":"#, "{}", "}", depth - 1));
        assert_eq!(transport.ask(&STANDARD, query, &variables)?, expected, "{transport:?}");
    }
    still_answers(&STANDARD)
}

#[test]
fn a_query_has_at_most_10000_fields_once_fragments_are_expanded() -> Result<()> {
    let aliases = |count: usize, field: &str| (0..count).map(|number| format!("f{number}: {field}")).join(" ");
    // A hundred times a field with 99 inside.
    let wide = |extra: &str| {
        let (outer, inner) = (aliases(100, "reports { ...Inner }"), aliases(99, "name"));
        format!("{{ {outer} {extra} }} fragment Inner on ReportInfo {{ {inner} }}")
    };
    expect(&STANDARD, &ALL, &wide(""), ANSWERED)?;
    expect(&STANDARD, &ALL, &wide("__typename"), EXCEEDED)?;

    let chain = |length: usize, spreads: usize| {
        let link =
            |number| format!("fragment F{number} on Query {{ {} }}", format!("...F{} ", number + 1).repeat(spreads));
        format!("{{ ...F0 }} {} fragment F{length} on Query {{ __typename }}", (0..length).map(link).join(" "))
    };
    expect(&STANDARD, &ALL, &chain(13, 2), ANSWERED)?;
    expect(&STANDARD, &ALL, &chain(100, 2), EXCEEDED)?;
    expect(&STANDARD, &WITH_BODY, &chain(20_000, 1), EXCEEDED)
}

#[test]
fn a_page_has_at_most_1000_objects() -> Result<()> {
    for (size, expected) in [(1000, ANSWERED), (1001, EXCEEDED), (i32::MAX, EXCEEDED)] {
        for query in [
            format!("{{ agents(first: {size}) {{ nodes {{ id }} }} }}"),
            format!("{{ changes(last: {size}) {{ nodes {{ type }} }} }}"),
            format!("{{ clusterDeployments {{ nodes {{ agents(last: {size}) {{ nodes {{ id }} }} }} }} }}"),
        ] {
            expect(&STANDARD, &ALL, &query, expected)?;
        }
        for path in ["agents", "changes", "namespaces/few/clusterdeployments/site/agents"] {
            expect_rest(&STANDARD, path, &[("limit", &size.to_string())], expected)?;
        }
    }
    Ok(())
}

#[test]
fn a_timeline_has_at_most_10000_steps() -> Result<()> {
    let since = "2020-01-01T00:00:00Z";
    for (until, expected) in
        [("2020-01-01T02:46:39Z", ANSWERED), ("2020-01-01T02:46:40Z", EXCEEDED), ("2025-01-01", EXCEEDED)]
    {
        let query = format!(r#"{{ agentTimeline(since: "{since}", until: "{until}", step: "1s") {{ count }} }}"#);
        expect(&STANDARD, &ALL, &query, expected)?;
        expect_rest(&STANDARD, "agents/-/timeline", &[("since", since), ("until", until), ("step", "1s")], expected)?;
    }
    Ok(())
}

#[test]
fn a_socket_has_at_most_100_subscriptions() -> Result<()> {
    let (mut socket, live) = (Socket::ready(&STANDARD, None)?, "subscription { providers { totalCount } }");
    for id in 0..1000 {
        socket.subscribe(&id.to_string(), live)?;
        assert_eq!(of_message(&socket.receive()?), if id < 100 { ANSWERED } else { EXCEEDED }, "subscription {id}");
    }
    socket.send(&json!({"type": "complete", "id": "0"}).to_string())?;
    socket.subscribe("in its place", live)?;
    assert_eq!(of_message(&socket.receive()?), ANSWERED);
    still_answers(&STANDARD)
}
