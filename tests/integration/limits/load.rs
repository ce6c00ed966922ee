//! Queries that do not end, and more of them than the gateway takes.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lab::{Client, Database, Reply, User, eventually};
use serde_json::json;

use super::transport::{ALL, ANSWERED, EXCEEDED, expect, expect_rest, of_rest};
use super::{DATABASE, capped, still_answers, with_agents};
use crate::access::stream::{Socket, Stream};
use crate::stage::HUB;

/// Both need an object's document, so a [`Hold`] keeps them waiting. Counts do not.
const HELD_QUERY: &str = "{ agents { nodes { raw } } }";
const HELD_PATH: &str = "/api/v1/agents";

/// A lock on the table of documents, until it is dropped.
struct Hold(Child);

impl Hold {
    fn on(database: &Database) -> Result<Self> {
        let mut hold = Self(database.command("psql").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?);
        writeln!(hold.0.stdin.as_mut().context("psql has no input")?, "BEGIN; LOCK TABLE fleetgraph.document;")?;
        await_locks(database, "granted AND mode = 'AccessExclusiveLock'", 1)?;
        Ok(hold)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        self.0.wait().ok();
    }
}

fn await_locks(database: &Database, condition: &str, expected: usize) -> Result<()> {
    let here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually(|| {
        let count = database.sql(&format!("SELECT count(*) FROM pg_locks WHERE {here} AND {condition}"))?;
        ensure!(count == expected.to_string(), "{count} locks are {condition}, not {expected}");
        Ok(())
    })
}

fn await_waiting(database: &Database, expected: usize) -> Result<()> {
    await_locks(database, "NOT granted", expected)
}

fn assert_turned_away(reply: &Reply, status: u16) {
    assert_eq!(reply.status, status, "{}", reply.body);
    assert!(reply.header("retry-after").is_some_and(|seconds| seconds.parse::<u32>().is_ok()), "{reply:?}");
}

fn post(client: &Client, query: &str) -> Result<Reply> {
    client.send("POST", "/graphql", Some(&json!({"query": query})))
}

#[test]
fn a_query_past_its_time_is_refused_and_cancelled() -> Result<()> {
    let database = with_agents(1)?;
    let gateway = capped(&database, json!({"limits": {"querySeconds": 2}}), &[])?;
    let hold = Hold::on(&database)?;
    thread::scope(|scope| {
        let gateway = &gateway;
        let asked = ALL.map(|transport| scope.spawn(move || expect(gateway, &[transport], HELD_QUERY, EXCEEDED)));
        expect_rest(gateway, "agents", &[], EXCEEDED)?;
        asked.into_iter().try_for_each(|asked| asked.join().expect("the client does not panic"))
    })?;
    await_waiting(&database, 0)?;
    drop(hold);
    expect(&gateway, &ALL, HELD_QUERY, ANSWERED)
}

#[test]
fn a_statement_is_cancelled_when_its_client_leaves() -> Result<()> {
    let database = with_agents(1)?;
    let gateway = capped(&database, json!({"limits": {"querySeconds": 600}}), &[])?;
    let _hold = Hold::on(&database)?;
    let graphql = "/graphql?query=%7Bagents%7Bnodes%7Braw%7D%7D%7D";
    for (path, accepted) in
        [(graphql, "*/*"), (graphql, "text/event-stream"), (HELD_PATH, "*/*"), (HELD_PATH, "application/x-ndjson")]
    {
        let mut connection = TcpStream::connect(gateway.address())?;
        write!(connection, "GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: {accepted}\r\n\r\n")?;
        await_waiting(&database, 1)?;
        drop(connection);
        await_waiting(&database, 0).with_context(|| format!("{path} as {accepted}"))?;
    }
    let mut socket = Socket::ready(&gateway, None)?;
    socket.subscribe("1", HELD_QUERY)?;
    await_waiting(&database, 1)?;
    drop(socket);
    await_waiting(&database, 0)?;
    still_answers(&gateway)
}

#[test]
fn a_greedy_caller_gets_429_and_a_full_gateway_503() -> Result<()> {
    let database = with_agents(1)?;
    let config = json!({
        "limits": {"concurrentRequests": 3, "concurrentRequestsPerCaller": 2, "querySeconds": 600},
        "access": {"governedBy": {"dump": "hub"}},
    });
    let gateway =
        capped(&database, config, &["--auth=kubernetes", "--kubeconfig", &HUB.kubeconfig().to_string_lossy()])?;
    let [greedy, modest] = [User::Admin, User::Mirror].map(|user| gateway.as_user(user));
    thread::scope(|scope| {
        let hold = Hold::on(&database)?;
        let mut waiting = vec![scope.spawn(|| greedy.get(HELD_PATH)), scope.spawn(|| greedy.get(HELD_PATH))];
        await_waiting(&database, 2)?;
        for _ in 0..50 {
            assert_turned_away(&greedy.get(HELD_PATH)?, 429);
            assert_turned_away(&post(&greedy, HELD_QUERY)?, 429);
        }
        modest.query("{ agents { totalCount } }", json!({}))?;

        waiting.push(scope.spawn(|| modest.get(HELD_PATH)));
        await_waiting(&database, 3)?;
        assert_turned_away(&modest.get(HELD_PATH)?, 503);
        assert_turned_away(&post(&modest, HELD_QUERY)?, 503);
        assert_turned_away(&post(&modest.with_header("Accept", "text/event-stream"), HELD_QUERY)?, 503);
        gateway.get("/healthz")?.success()?;

        drop(hold);
        for request in waiting {
            assert_eq!(of_rest(&request.join().expect("the client does not panic")?)?, ANSWERED);
        }
        greedy.get(HELD_PATH)?.success().map(drop)
    })
}

#[test]
fn a_caller_who_floods_leaves_turns_for_others_and_does_not_queue_for_ever() -> Result<()> {
    const FLOOD: usize = 8;
    let database = with_agents(1)?;
    // Four connections make three turns, two of which one caller may have.
    let config = json!({
        "database": {"connections": 4},
        "limits": {"concurrentRequestsPerCaller": FLOOD, "querySeconds": 600},
        "access": {"governedBy": {"dump": "hub"}},
    });
    let gateway =
        capped(&database, config, &["--auth=kubernetes", "--kubeconfig", &HUB.kubeconfig().to_string_lossy()])?;
    let [greedy, modest] = [User::Admin, User::Mirror].map(|user| gateway.as_user(user));
    let (sender, replies) = mpsc::channel();
    let next_reply = || replies.recv_timeout(Duration::from_secs(60))?;
    thread::scope(|scope| {
        let hold = Hold::on(&database)?;
        for _ in 0..=FLOOD {
            scope.spawn(|| sender.send(greedy.get(HELD_PATH)).ok());
        }
        // The one too many is refused at once, which shows that all the others have arrived.
        assert_turned_away(&next_reply()?, 429);
        await_waiting(&database, 2)?;
        assert_eq!(modest.query("{ agents { totalCount } }", json!({}))?["agents"]["totalCount"], 1);

        for _ in 2..FLOOD {
            assert_turned_away(&next_reply()?, 429);
        }
        drop(hold);
        (0..2).try_for_each(|_| next_reply()?.success().map(drop))
    })
}

#[test]
fn streams_past_their_number_are_turned_away_until_one_closes() -> Result<()> {
    let gateway = capped(&DATABASE, json!({"limits": {"streams": 2}}), &[])?;
    let live = "subscription { providers { totalCount } }";
    let (socket, _events) = (Socket::ready(&gateway, None)?, Stream::events(&gateway, live)?);
    assert!(Socket::open(&gateway, &[]).is_err_and(|refusal| refusal.to_string().contains("503")));
    assert_turned_away(&post(&gateway.with_header("Accept", "text/event-stream"), live)?, 503);
    assert_turned_away(&gateway.get("/api/v1/changes?watch=true")?, 503);
    still_answers(&gateway)?;
    drop(socket);
    eventually(|| Socket::ready(&gateway, None)).map(drop)
}
