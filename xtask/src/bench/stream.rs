//! Every change to every subscriber, against a direct watch.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lab::{Gateway, eventually};
use serde_json::{Value, json};

use super::hub::Hub;
use super::load::{Connection, Request, in_parallel, percentile};
use super::table::{Figure, Table, Target};
use super::{Bench, timed};

const RATE: u32 = 200;
const LENGTH_IN_TURNS: u64 = 5;
const WRITERS: usize = 8;
/// A multiple of the writers, so that each Agent has one.
const AGENTS: usize = 5 * WRITERS;
const NAMESPACE: &str = "stream";
/// Each change sets a hostname to this and its own number.
const MARK: &str = "change-";
/// One thread reads all subscribers in rounds. The pause between them counts against the gateway.
const PAUSE: Duration = Duration::from_millis(10);
/// After the last write, so long a silence means that no more is coming.
const PATIENCE: Duration = Duration::from_secs(3);

struct Subscriber {
    socket: TcpStream,
    received: Vec<u8>,
    /// When `received` reached each length.
    arrivals: Vec<(usize, Instant)>,
}

pub fn measure(bench: &Bench, hub: &Hub, table: &mut Table) -> Result<()> {
    let gateway = hub.mirror(bench, &[])?;
    let changes = (u64::from(RATE) * LENGTH_IN_TURNS * bench.options.seconds) as usize;
    let mut version = Value::Null;
    for number in 0..AGENTS {
        version = hub.cluster.create(&agent(number))?["metadata"]["resourceVersion"].take();
    }
    let mut subscribers = subscribe(&gateway, bench.options.subscribers)?;
    let (path, version) = (hub.cluster.collection_path(&agent(0))?, version.as_str().unwrap_or_default());
    let watch = hub.client().lines(&format!("{path}?watch=true&resourceVersion={version}"))?;

    let written = OnceLock::new();
    let (watched, writing, reading) = thread::scope(|scope| {
        let watcher =
            scope.spawn(|| watch.take(changes).map(|line| Ok((line?, Instant::now()))).collect::<Result<Vec<_>>>());
        let reader = scope.spawn(|| read_all(&mut subscribers, &written));
        let writing = timed(|| write(hub, changes));
        written.get_or_init(Instant::now);
        (watcher.join(), writing, reader.join())
    });
    let ((), writing) = writing?;
    reading.ok().context("the reader panicked")??;
    let mut direct = vec![None; changes];
    for (line, time) in watched.ok().context("the watcher panicked")?? {
        marks(&line).for_each(|(number, _)| direct[number] = Some(time));
    }
    let direct: Vec<Instant> = direct.into_iter().collect::<Option<_>>().context("the direct watch missed changes")?;

    let (mut lags, mut faults) = (Vec::new(), 0);
    for subscriber in &subscribers {
        let mut counts = vec![0_usize; changes];
        for (number, offset) in marks(&String::from_utf8_lossy(&subscriber.received)) {
            let arrival = subscriber.arrivals[subscriber.arrivals.partition_point(|(length, _)| *length < offset)].1;
            lags.push(arrival.saturating_duration_since(direct[number]));
            counts[number] += 1;
        }
        faults += counts.iter().map(|count| count.abs_diff(1)).sum::<usize>();
    }
    ensure!(!lags.is_empty(), "no change arrived: {:.500}", String::from_utf8_lossy(&subscribers[0].received));
    let work = format!("{changes} changes, each to {} subscribers: p99 behind a direct watch", subscribers.len());
    table.limit(&work, percentile(lags.clone(), 99), Figure::Time(Duration::from_millis(100)));
    table.note("↳ median", percentile(lags, 50));
    table.limit("↳ lost or repeated", Figure::Count(faults), Figure::Count(0));
    let rate = Figure::PerSecond(changes as f64 / writing.as_secs_f64());
    table.compare(
        "↳ rate that the API server took",
        rate,
        "asked",
        Figure::PerSecond(RATE.into()),
        Target::AtLeast(0.95),
    );
    table.limit("↳ peak memory", Figure::Bytes(gateway.peak_memory()?), Figure::megabytes(250));
    drop(subscribers);
    gateway.terminate().map(drop)
}

/// Small, as the API server would need every core to take 200 changes a second to Agents of full size.
fn agent(number: usize) -> Value {
    json!({
        "apiVersion": "agent-install.openshift.io/v1beta1",
        "kind": "Agent",
        "metadata": {"namespace": NAMESPACE, "name": format!("host-{number}")},
        "spec": {"approved": true, "role": "worker"},
    })
}

fn subscribe(gateway: &Gateway, count: u32) -> Result<Vec<Subscriber>> {
    let cursor = eventually(|| {
        let query = format!(r#"{{ agents(namespace: "{NAMESPACE}") {{ totalCount changeCursor }} }}"#);
        let mut found = gateway.query(&query, json!({}))?;
        ensure!(found["agents"]["totalCount"] == AGENTS, "the new Agents are not mirrored: {found}");
        Ok(found["agents"]["changeCursor"].take())
    })?;
    let query = "subscription($after: String) \
        { agentChanges(after: $after) { type object { metadata { name } spec { hostname } } } }";
    let request = Request::graphql_with("Accept: text/event-stream", query, &json!({"after": cursor}));
    let open = |_| {
        let connection = Connection::open(gateway.address()).context("`ulimit -n` must exceed --subscribers")?;
        let (socket, received) = connection.into_stream(&request)?;
        socket.set_nonblocking(true)?;
        Ok(Subscriber { socket, arrivals: vec![(received.len(), Instant::now())], received })
    };
    (0..count).map(open).collect()
}

fn write(hub: &Hub, changes: usize) -> Result<()> {
    let start = Instant::now();
    let writer = |first| {
        for number in (first..changes).step_by(WRITERS) {
            thread::sleep((Duration::from_secs(number as u64) / RATE).saturating_sub(start.elapsed()));
            hub.cluster.patch(&agent(number % AGENTS), json!({"spec": {"hostname": format!("{MARK}{number}")}}))?;
        }
        Ok(())
    };
    in_parallel(WRITERS, writer).map(drop)
}

fn read_all(subscribers: &mut [Subscriber], written: &OnceLock<Instant>) -> Result<()> {
    let (mut buffer, mut heard) = (vec![0; 1 << 18], Instant::now());
    while written.get().is_none_or(|&written| written.max(heard).elapsed() < PATIENCE) {
        for subscriber in &mut *subscribers {
            match subscriber.socket.read(&mut buffer) {
                // What a closed stream did not bring counts as lost.
                Ok(0) => {}
                Ok(length) => {
                    heard = Instant::now();
                    subscriber.received.extend_from_slice(&buffer[..length]);
                    subscriber.arrivals.push((subscriber.received.len(), heard));
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                Err(error) => return Err(error).context("a subscriber's connection broke"),
            }
        }
        thread::sleep(PAUSE);
    }
    Ok(())
}

/// The number of each change in `text`, and the offset at which it ends.
fn marks(text: &str) -> impl Iterator<Item = (usize, usize)> {
    text.match_indices(MARK).filter_map(|(start, _)| {
        let (number, _) = text[start + MARK.len()..].split_once('"')?;
        Some((number.parse().ok()?, start + MARK.len() + number.len()))
    })
}
