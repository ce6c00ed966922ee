//! A load generator that leaves the cores to the servers: ready-made requests on raw sockets, and no parsing of JSON.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::table::Figure;
use super::timed;

pub const CONNECTIONS: usize = 4;
/// How often each contestant runs, for a median.
pub const TURNS: usize = 3;
const SLOW: Duration = Duration::from_secs(5);

/// The bytes of one HTTP request.
#[derive(Clone)]
pub struct Request(Vec<u8>);

impl Request {
    /// The query's one root field must be called `answer`, which is how a reply is told from an error unparsed.
    pub fn graphql(query: &str, variables: &Value) -> Self {
        Self::graphql_with("Accept: application/json", query, variables)
    }

    pub fn graphql_with(header: &str, query: &str, variables: &Value) -> Self {
        let body = json!({"query": query, "variables": variables}).to_string();
        let head = format!("Host: 127.0.0.1\r\n{header}\r\nContent-Type: application/json");
        Self(format!("POST /graphql HTTP/1.1\r\n{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into())
    }

    pub fn get(path: &str) -> Self {
        Self(format!("GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n").into())
    }
}

pub struct Connection {
    socket: BufReader<TcpStream>,
    line: String,
    body: Vec<u8>,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let socket = TcpStream::connect(address).with_context(|| format!("cannot connect to {address}"))?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(Duration::from_secs(60)))?;
        Ok(Self { socket: BufReader::with_capacity(1 << 15, socket), line: String::new(), body: Vec::new() })
    }

    /// The `answer` of a GraphQL reply or the `items` of a REST one, and how long it took to arrive.
    pub fn ask(&mut self, request: &Request) -> Result<(Value, Duration)> {
        let ((), time) = timed(|| self.exchange(request))?;
        let mut reply: Value = serde_json::from_slice(&self.body)?;
        ensure!(reply.get("errors").is_none(), "the query failed: {}", reply["errors"]);
        Ok((reply.get_mut("items").map(Value::take).unwrap_or_else(|| reply["data"]["answer"].take()), time))
    }

    /// Starts a streamed reply. Returns the socket, and what has been read from it past the headers.
    pub fn into_stream(mut self, request: &Request) -> Result<(TcpStream, Vec<u8>)> {
        let (is_ok, _) = self.send(request)?;
        let early = self.socket.buffer().to_vec();
        ensure!(is_ok, "the stream was refused: {}", String::from_utf8_lossy(&early));
        Ok((self.socket.into_inner(), early))
    }

    fn exchange(&mut self, request: &Request) -> Result<()> {
        let (is_ok, length) = self.send(request)?;
        self.body.clear();
        match length {
            Some(length) => self.read_body(length)?,
            None => self.read_chunks()?,
        }
        let starts: [&[u8]; 3] = [br#"{"data":{"answer":{"#, br#"{"data":{"answer":["#, br#"{"items":"#];
        let is_answer = is_ok && starts.iter().any(|start| self.body.starts_with(start));
        ensure!(is_answer, "the reply is no answer: {:.500}", String::from_utf8_lossy(&self.body));
        Ok(())
    }

    /// Reads the headers: whether the status is 200, and the body's length.
    fn send(&mut self, request: &Request) -> Result<(bool, Option<usize>)> {
        self.socket.get_mut().write_all(&request.0)?;
        let (is_ok, mut length) = (self.read_line()?.starts_with("HTTP/1.1 200"), None);
        while let Some((name, value)) = self.read_line()?.split_once(':') {
            if name.eq_ignore_ascii_case("content-length") {
                length = Some(value.trim().parse()?);
            }
        }
        Ok((is_ok, length))
    }

    fn read_chunks(&mut self) -> Result<()> {
        loop {
            let length = usize::from_str_radix(self.read_line()?.trim(), 16)?;
            self.read_body(length)?;
            self.read_line()?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    fn read_body(&mut self, length: usize) -> Result<()> {
        let read = self.socket.by_ref().take(length as u64).read_to_end(&mut self.body)?;
        ensure!(read == length, "the server closed the connection within a reply");
        Ok(())
    }

    fn read_line(&mut self) -> Result<&str> {
        self.line.clear();
        ensure!(self.socket.read_line(&mut self.line)? > 0, "the server closed the connection");
        Ok(&self.line)
    }
}

/// What one contestant did in its turns.
#[derive(Default)]
pub struct Turns {
    rates: Vec<f64>,
    latencies: Vec<Duration>,
}

impl Turns {
    /// Sends `requests`, drawn at random, as fast as they are answered. A turn's number seeds its draws.
    pub fn take(&mut self, address: SocketAddr, requests: &[Request], length: Duration) -> Result<()> {
        let (start, turn) = (Instant::now(), self.rates.len());
        let client = |number: usize| -> Result<Vec<Duration>> {
            let mut rng = fastrand::Rng::with_seed((turn * CONNECTIONS + number) as u64);
            let (mut connection, mut latencies) = (Connection::open(address)?, Vec::new());
            while start.elapsed() < length {
                let request = rng.choice(requests).context("there is no request to send")?;
                latencies.push(timed(|| connection.exchange(request))?.1);
            }
            Ok(latencies)
        };
        let latencies = in_parallel(CONNECTIONS, client)?.concat();
        self.record(latencies.len() as f64 / start.elapsed().as_secs_f64(), latencies);
        Ok(())
    }

    /// The first turn of a server that has just started, which the others leave out.
    pub fn split_off_cold(&mut self) -> Self {
        Self { rates: self.rates.clone(), latencies: std::mem::take(&mut self.latencies) }
    }

    pub fn record(&mut self, rate: f64, latencies: Vec<Duration>) {
        self.rates.push(rate);
        self.latencies.extend(latencies);
    }

    /// The median of the last [`TURNS`] turns.
    pub fn rate(&self) -> Figure {
        let mut rates = self.rates[self.rates.len().saturating_sub(TURNS)..].to_vec();
        rates.sort_by(f64::total_cmp);
        Figure::PerSecond(rates.get(rates.len() / 2).copied().unwrap_or_default())
    }

    pub fn latency(&self, percent: usize) -> Figure {
        percentile(self.latencies.clone(), percent)
    }
}

/// Sends every request once, so that a server's caches hold what they can.
pub fn warm_up(address: SocketAddr, requests: &[Request]) -> Result<()> {
    let share = |first| {
        let mut connection = Connection::open(address)?;
        requests.iter().skip(first).step_by(CONNECTIONS).try_for_each(|request| connection.exchange(request))
    };
    in_parallel(CONNECTIONS, share).map(drop)
}

pub fn percentile(mut times: Vec<Duration>, percent: usize) -> Figure {
    times.sort_unstable();
    Figure::Time(times.get(times.len() * percent / 100).copied().unwrap_or_default())
}

/// The answer to one request on an idle server, and the median time of [`TURNS`] runs, or of one that is slow.
pub fn ask_repeatedly(address: SocketAddr, request: &Request) -> Result<(Value, Figure)> {
    let mut connection = Connection::open(address)?;
    let (answer, first) = connection.ask(request)?;
    let mut times = vec![first];
    while first < SLOW && times.len() < TURNS {
        times.push(connection.ask(request)?.1);
    }
    Ok((answer, percentile(times, 50)))
}

pub fn in_parallel<T: Send>(count: usize, work: impl Fn(usize) -> Result<T> + Sync) -> Result<Vec<T>> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..count).map(|number| scope.spawn(move || work(number))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
