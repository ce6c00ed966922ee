//! Clients that ask for much, and then read slowly or not at all.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::sync::LazyLock;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use lab::{Database, Gateway, Scratch, eventually, free_port};
use serde_json::{Value, json};

use super::still_answers;
use crate::access::config_file;
use crate::access::stream::Socket;
use crate::stage::objects::object;
use crate::stage::{self, BINARY, POSTGRES};

pub const AGENTS: usize = 1000;
/// With the cluster in each line, this has 50 MB.
pub const EXPORT: &str = "/api/v1/agents?format=ndjson&include=cluster";
const PAGE: &str = "/api/v1/agents?limit=1000&include=cluster";
const QUERY: &str = "{agents(first:1000){nodes{cluster{raw}}}}";
const CLUSTER_BYTES: usize = 50_000;
/// The Helm chart allows 1 GiB.
const MOST_MEMORY: u64 = 700_000_000;

static DATABASE: LazyLock<Database> = LazyLock::new(|| {
    let database = POSTGRES.new_database().expect("a database is made");
    stage::import(&database, "dump", &bulky_fleet(), &[]).expect("the fleet is imported");
    database
});

/// Agents that are all bound to one large cluster.
pub fn bulky_fleet() -> Vec<Value> {
    let spec = json!({"spec": {"clusterDeploymentName": {"namespace": "bulky", "name": "site"}}});
    let agents = (0..AGENTS).map(|number| object("Agent", &format!("bulky/a{number}"), spec.clone()));
    let site = object("ClusterDeployment", "bulky/site", json!({"spec": {"baseDomain": "d".repeat(CLUSTER_BYTES)}}));
    agents.chain([site]).collect()
}

/// It has no cap on memory, as a cap also counts the address space that the allocator keeps after large replies.
fn serve(config: Value) -> Result<Gateway> {
    let folder = Scratch::new("config")?;
    stage::reader(&DATABASE, &["--config", &config_file(&folder, &config)?])
}

fn stayed_small(gateway: &Gateway) -> Result<()> {
    let peak = gateway.peak_memory()?;
    println!("the gateway's memory peaked at {} MB", peak / 1_000_000);
    ensure!(peak < MOST_MEMORY, "the gateway took {peak} bytes");
    still_answers(gateway)
}

fn graphql(operation: &str) -> String {
    format!("/graphql?query={}", form_urlencoded::byte_serialize(operation.as_bytes()).join(""))
}

/// A request of whose reply only the status has been read.
struct Unread {
    connection: TcpStream,
    status: u16,
}

impl Unread {
    fn get(gateway: &Gateway, path: &str) -> Result<Self> {
        Self::accepting(gateway, path, "*/*")
    }

    fn accepting(gateway: &Gateway, path: &str, media_type: &str) -> Result<Self> {
        let (mut connection, mut start) = (TcpStream::connect(gateway.address())?, [0; "HTTP/1.1 200".len()]);
        connection.set_read_timeout(Some(Duration::from_secs(120)))?;
        write!(
            connection,
            "GET {path} HTTP/1.1\r\nHost: localhost\r\nAccept: {media_type}\r\nConnection: close\r\n\r\n"
        )?;
        connection.read_exact(&mut start)?;
        Ok(Self { connection, status: str::from_utf8(&start["HTTP/1.1 ".len()..])?.parse()? })
    }

    /// What is left, until the gateway hangs up.
    fn rest(mut self) -> Result<String> {
        let mut rest = String::new();
        self.connection.read_to_string(&mut rest)?;
        Ok(rest)
    }
}

fn await_no_subscribers(gateway: &Gateway) -> Result<()> {
    eventually(|| {
        ensure!(gateway.get("/metrics")?.body.contains("fleetgraph_subscribers 0"), "a stream is still open");
        Ok(())
    })
}

fn agents_in(reply: &Value) -> usize {
    stage::items(&reply["data"]["agents"]["nodes"]).len()
}

#[test]
fn unread_replies_of_a_gigabyte_fit_in_little_memory_and_arrive_whole() -> Result<()> {
    let gateway = serve(json!({"limits": {"writeSeconds": 600}}))?;
    let (mut replies, mut streams, mut sockets) = (Vec::new(), Vec::new(), Vec::new());
    for round in 0..4 {
        replies.push(Unread::get(&gateway, &graphql(QUERY))?);
        replies.push(Unread::get(&gateway, PAGE)?);
        replies.push(Unread::get(&gateway, EXPORT)?);
        // The names keep these from sharing one result.
        streams.push(Unread::accepting(&gateway, &graphql(&format!("query q{round} {QUERY}")), "text/event-stream")?);
        let mut socket = Socket::ready(&gateway, None)?;
        socket.subscribe("1", &format!("subscription s{round} {QUERY}"))?;
        sockets.push(socket);
        still_answers(&gateway)?;
    }
    assert!(replies.iter().chain(&streams).all(|reply| reply.status == 200));

    assert_eq!(agents_in(&sockets[3].receive()?["payload"]), AGENTS);
    let last = replies.swap_remove(9).rest()?;
    assert_eq!(agents_in(&serde_json::from_str(last.split("\r\n\r\n").last().unwrap_or_default())?), AGENTS);
    let events = streams.swap_remove(3).rest()?;
    assert!(events.len() > AGENTS * CLUSTER_BYTES && events.contains("event: complete"));
    stayed_small(&gateway)
}

#[test]
fn large_replies_that_are_asked_for_at_once_are_built_in_turn() -> Result<()> {
    let gateway = serve(json!({"limits": {"querySeconds": 600}}))?;
    let paths = [graphql(QUERY), PAGE.into()];
    let replies: Vec<_> = thread::scope(|scope| {
        let clients = paths.iter().cycle().take(12).map(|path| scope.spawn(|| Unread::get(&gateway, path)));
        let clients = clients.collect_vec();
        still_answers(&gateway)?;
        clients.into_iter().map(|client| client.join().expect("the client does not panic")).collect::<Result<_>>()
    })?;
    for reply in replies {
        assert_eq!(reply.status, 200);
        assert!(reply.rest()?.len() > AGENTS * CLUSTER_BYTES);
    }
    stayed_small(&gateway)
}

#[test]
fn a_full_spool_refuses_only_large_replies_until_a_client_leaves() -> Result<()> {
    let gateway = serve(json!({"limits": {"spoolBytes": 1 << 20}}))?;
    let in_memory = Unread::get(&gateway, PAGE)?;
    assert_eq!(in_memory.status, 200);
    for path in [PAGE, &graphql(QUERY)] {
        let refusal = gateway.get(path)?;
        assert_eq!((refusal.status, refusal.header("retry-after")), (503, Some("1")));
        assert!(refusal.body.contains("spoolBytes"), "{}", refusal.body);
    }
    let mut export = gateway.with_header("Accept-Encoding", "identity").lines(EXPORT)?;
    eventually(|| {
        ensure!(gateway.log().contains("an export broke off"), "the export goes on");
        Ok(())
    })?;
    assert!(export.any(|line| line.is_err()), "a part of the export passed for the whole");
    gateway.get("/api/v1/agents?limit=10&include=cluster")?.success()?;

    drop(in_memory);
    eventually(|| {
        ensure!(Unread::get(&gateway, PAGE)?.status == 200, "the spool is still full");
        Ok(())
    })
}

#[test]
fn a_temporary_folder_that_cannot_be_written_is_named() -> Result<()> {
    let mut command = BINARY.command();
    command.env("TMPDIR", "/nonexistent");
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, free_port()?));
    let gateway = Gateway::spawn(command, address, ["--no-mirror", "--database-url", &DATABASE.url()])?;
    gateway.wait_until_ready()?;
    let in_memory = Unread::get(&gateway, PAGE)?;
    let refusal = gateway.get(PAGE)?;
    assert_eq!((in_memory.status, refusal.status), (200, 503));
    assert!(refusal.body.contains("temporary folder") && gateway.log().contains("/nonexistent"), "{}", refusal.body);
    still_answers(&gateway)
}

#[test]
fn a_client_that_takes_nothing_is_cut_off() -> Result<()> {
    let gateway = serve(json!({"limits": {"writeSeconds": 1}}))?;
    let live = format!("subscription {QUERY}");
    let replies = [Unread::get(&gateway, PAGE)?, Unread::get(&gateway, EXPORT)?];
    let mut socket = Socket::ready(&gateway, None)?;
    socket.subscribe("1", &live)?;
    let events = Unread::accepting(&gateway, &graphql(&live), "text/event-stream")?;
    await_no_subscribers(&gateway)?;
    thread::sleep(Duration::from_secs(3));
    for reply in replies.into_iter().chain([events]) {
        assert_eq!(reply.status, 200);
        assert!(reply.rest()?.len() < AGENTS * CLUSTER_BYTES);
    }
    assert!(socket.receive().is_err());
    still_answers(&gateway)
}

#[test]
fn a_slow_reader_and_a_quiet_stream_are_not_cut_off() -> Result<()> {
    let gateway = serve(json!({"limits": {"writeSeconds": 5}}))?;
    let mut quiet = Socket::ready(&gateway, None)?;
    let mut slow = Unread::get(&gateway, PAGE)?;
    // 150 kB/s, for twice the deadline.
    for _ in 0..100 {
        slow.connection.read_exact(&mut [0; 15_000])?;
        thread::sleep(Duration::from_millis(100));
    }
    assert!(slow.rest()?.len() > AGENTS * CLUSTER_BYTES - 100 * 15_000);
    quiet.send(r#"{"type": "ping"}"#)?;
    assert_eq!(quiet.receive()?["type"], "pong");
    Ok(())
}

#[test]
fn slow_downloads_do_not_keep_other_exports_out() -> Result<()> {
    // Four connections make one turn for exports.
    let gateway = serve(json!({"database": {"connections": 4}, "limits": {"writeSeconds": 600}}))?;
    let client = gateway.with_header("Accept-Encoding", "identity");
    let downloads: Vec<_> = (0..4).map(|_| client.lines(EXPORT)).try_collect()?;
    for mut lines in downloads.into_iter().rev() {
        assert_eq!(lines.try_fold(0, |count, line| line.map(|_| count + 1))?, AGENTS);
    }
    Ok(())
}
