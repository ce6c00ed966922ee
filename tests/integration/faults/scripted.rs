//! An API server whose lists and watches the test answers by hand, for replies that the real one will not give.

use std::io::{BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use lab::Scratch;
use serde_json::{Value, json};

use super::things::Kind;

const PATIENCE: Duration = Duration::from_secs(60);

/// The source `scripted`, which has one kind.
pub struct Scripted {
    pub kubeconfig: PathBuf,
    lists: Receiver<Call>,
    watches: Receiver<Call>,
    _folder: Scratch,
}

/// A request that waits for its reply. The connection closes when it is dropped.
pub struct Call {
    /// The request line and the headers, in lower case.
    pub head: String,
    pub arrived: Instant,
    stream: TcpStream,
}

impl Scripted {
    pub fn start(kind: &Kind) -> Result<Self> {
        let (listener, folder) = (TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?, Scratch::new("scripted")?);
        let config = json!({
            "current-context": "scripted",
            "contexts": [{"name": "scripted", "context": {"cluster": "scripted", "user": "anyone"}}],
            "clusters": [{"name": "scripted", "cluster": {"server": format!("http://{}", listener.local_addr()?)}}],
            "users": [{"name": "anyone", "user": {}}],
        });
        let ((to_lists, lists), (to_watches, watches), kind) = (mpsc::channel(), mpsc::channel(), kind.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (kind, lists, watches) = (kind.clone(), to_lists.clone(), to_watches.clone());
                thread::spawn(move || route(stream, &kind, &lists, &watches));
            }
        });
        Ok(Self { kubeconfig: folder.write("kubeconfig", config.to_string())?, lists, watches, _folder: folder })
    }

    pub fn next_list(&self) -> Result<Call> {
        self.lists.recv_timeout(PATIENCE).context("the gateway does not list")
    }

    pub fn next_watch(&self) -> Result<Call> {
        self.watches.recv_timeout(PATIENCE).context("the gateway does not watch")
    }
}

fn route(stream: TcpStream, kind: &Kind, lists: &Sender<Call>, watches: &Sender<Call>) -> Result<()> {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
    let target = head.split(' ').nth(1).unwrap_or_default().to_owned();
    let call = Call { head, arrived: Instant::now(), stream };
    match target.strip_prefix(&format!("/apis/{}/v1/{}?", kind.group, kind.plural())) {
        // The gateway asks whether the server has reached a version.
        Some(query) if query.trim_start_matches('&') == "limit=1" => call.page(&[], 1_000_000, ""),
        Some(query) if query.contains("watch=true") => Ok(watches.send(call)?),
        Some(_) => Ok(lists.send(call)?),
        None if target.ends_with(&kind.resource()) => call.answer(200, "", &kind.crd().to_string()),
        None if target.ends_with("/kube-system") => call.answer(200, "", r#"{"metadata": {"uid": "scripted"}}"#),
        None => call.answer(404, "", "404 page not found"),
    }
}

impl Call {
    /// Whether the query has this `name=value`, in lower case, at any place.
    pub fn has_parameter(&self, parameter: &str) -> bool {
        self.head.split(['?', '&', ' ']).any(|part| part == parameter)
    }

    /// Each of `headers` ends with a line break.
    pub fn answer(mut self, status: u16, headers: &str, body: &str) -> Result<()> {
        let length = body.len();
        let reply =
            format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n{body}");
        Ok(self.stream.write_all(reply.as_bytes())?)
    }

    /// A page of a list, which is the last if `next` is empty.
    pub fn page(self, items: &[Value], version: u32, next: &str) -> Result<()> {
        let metadata = json!({"resourceVersion": version.to_string(), "continue": next});
        self.answer(200, "", &json!({"metadata": metadata, "items": items}).to_string())
    }

    /// Begins a watch's reply with these events, and leaves it open.
    pub fn stream(mut self, events: &[Value]) -> Result<Self> {
        write!(self.stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        self.send(events)
    }

    pub fn send(mut self, events: &[Value]) -> Result<Self> {
        events.iter().try_for_each(|event| writeln!(self.stream, "{event}"))?;
        Ok(self)
    }
}
