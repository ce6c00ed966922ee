//! Changes on their way to many subscribers, against a direct watch.

use std::io::{ErrorKind, Read};
use std::net::TcpStream;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use lab::{Gateway, User};
use serde_json::{Value, json};

use super::Bench;
use super::churn::{self, AGENTS, MARK, RATE, agent};
use super::hub::Hub;
use super::load::{Connection, Request, percentile};
use super::table::{Figure, Table};

const LENGTH_IN_TURNS: u64 = 5;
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

#[derive(Clone, Copy)]
enum Filters {
    /// Every subscriber gets every change.
    Same,
    /// No two are equal, and each selects one Agent.
    Different,
}

impl Filters {
    fn of(self, subscriber: usize) -> Value {
        match self {
            Self::Same => Value::Null,
            Self::Different => json!({
                "metadata": {"name": {"eq": agent(subscriber % AGENTS)["metadata"]["name"]}},
                "spec": {"hostname": {"ne": format!("subscriber-{subscriber}")}},
            }),
        }
    }

    fn selects(self, subscriber: usize, change: usize) -> bool {
        matches!(self, Self::Same) || subscriber % AGENTS == change % AGENTS
    }
}

pub fn measure(bench: &Bench, hub: &Hub, table: &mut Table) -> Result<()> {
    churn::create_agents(&hub.cluster)?;
    [Filters::Different, Filters::Same].into_iter().try_for_each(|filters| measure_with(filters, bench, hub, table))
}

fn measure_with(filters: Filters, bench: &Bench, hub: &Hub, table: &mut Table) -> Result<()> {
    let gateway = hub.mirror(bench, &[])?;
    let changes = (u64::from(RATE) * LENGTH_IN_TURNS * bench.options.seconds) as usize;
    let mut subscribers = subscribe(&gateway, bench.options.subscribers as usize, filters)?;
    let statements_before = statements(&gateway)?;
    let path = hub.cluster.collection_path(&agent(0))?;
    let listed = hub.cluster.as_user(User::Admin).get(&path)?.success()?.json()?;
    let version = listed["metadata"]["resourceVersion"].as_str().unwrap_or_default();
    let watch = hub.client().lines(&format!("{path}?watch=true&resourceVersion={version}"))?;

    let written = OnceLock::new();
    let (watched, writing, reading) = thread::scope(|scope| {
        let watcher =
            scope.spawn(|| watch.take(changes).map(|line| Ok((line?, Instant::now()))).collect::<Result<Vec<_>>>());
        let reader = scope.spawn(|| read_all(&mut subscribers, &written));
        let writing = churn::write(&hub.cluster, |number| number < changes);
        written.get_or_init(Instant::now);
        (watcher.join(), writing, reader.join())
    });
    let rate = writing?;
    reading.ok().context("the reader panicked")??;
    let mut direct = vec![None; changes];
    for (line, time) in watched.ok().context("the watcher panicked")?? {
        marks(&line).for_each(|(number, _)| direct[number] = Some(time));
    }
    let direct: Vec<Instant> = direct.into_iter().collect::<Option<_>>().context("the direct watch missed changes")?;

    let (mut lags, mut faults) = (Vec::new(), 0);
    for (place, subscriber) in subscribers.iter().enumerate() {
        let mut counts = vec![0_usize; changes];
        for (number, offset) in marks(&String::from_utf8_lossy(&subscriber.received)) {
            let arrival = subscriber.arrivals[subscriber.arrivals.partition_point(|(length, _)| *length < offset)].1;
            lags.push(arrival.saturating_duration_since(direct[number]));
            counts[number] += 1;
        }
        faults +=
            (0..changes).map(|number| counts[number].abs_diff(filters.selects(place, number).into())).sum::<usize>();
    }
    ensure!(!lags.is_empty(), "no change arrived: {:.500}", String::from_utf8_lossy(&subscribers[0].received));
    let which = match filters {
        Filters::Same => "that each get all",
        Filters::Different => "with different filters",
    };
    let work = format!("{changes} changes, and {} subscribers {which}: p99 behind a direct watch", subscribers.len());
    table.limit(&work, percentile(lags.clone(), 99), Figure::Time(Duration::from_millis(100)));
    table.note("↳ median", percentile(lags, 50));
    table.limit("↳ lost or repeated", Figure::Count(faults), Figure::Count(0));
    table.note("↳ statements", Figure::Count(statements(&gateway)? - statements_before));
    churn::report_rate(rate, table);
    table.limit("↳ peak memory", Figure::Bytes(gateway.peak_memory()?), Figure::megabytes(250));
    drop(subscribers);
    gateway.terminate().map(drop)
}

fn statements(gateway: &Gateway) -> Result<usize> {
    let metrics = gateway.get("/metrics")?.success()?.body;
    let counts = metrics.lines().filter_map(|line| line.split_once("statements_total ")?.1.parse::<usize>().ok());
    Ok(counts.sum())
}

fn subscribe(gateway: &Gateway, count: usize, filters: Filters) -> Result<Vec<Subscriber>> {
    let cursor = churn::await_agents(gateway)?;
    let query = "subscription($after: String, $where: AgentFilter) \
        { agentChanges(after: $after, where: $where) { type object { metadata { name } spec { hostname } } } }";
    let open = |subscriber| {
        let variables = json!({"after": cursor, "where": filters.of(subscriber)});
        let request = Request::graphql_with("Accept: text/event-stream", query, &variables);
        let connection = Connection::open(gateway.address()).context("`ulimit -n` must exceed --subscribers")?;
        let (socket, received) = connection.into_stream(&request)?;
        socket.set_nonblocking(true)?;
        Ok(Subscriber { socket, arrivals: vec![(received.len(), Instant::now())], received })
    };
    (0..count).map(open).collect()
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
