//! Sockets, server-sent events and watches, all read as a series of texts.

use std::net::{SocketAddr, TcpStream};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use lab::{Client, Gateway};
use serde_json::{Value, json};
use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    /// Upgrades, with these headers besides the protocol's own.
    pub fn open(gateway: &Gateway, headers: &[(&'static str, &str)]) -> Result<Self> {
        Self::open_at(gateway.address(), headers)
    }

    /// The same at any address, such as a proxy's.
    pub fn open_at(address: SocketAddr, headers: &[(&'static str, &str)]) -> Result<Self> {
        let mut request = format!("ws://{address}/graphql").into_client_request()?;
        for (name, value) in [("sec-websocket-protocol", "graphql-transport-ws")].iter().chain(headers) {
            request.headers_mut().insert(*name, value.parse()?);
        }
        let connection = TcpStream::connect(address)?;
        connection.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(tungstenite::client(request, connection).map_err(|error| anyhow!("{error}"))?.0))
    }

    /// A socket whose `connection_init` has been acknowledged.
    pub fn ready(gateway: &Gateway, token: Option<&str>) -> Result<Self> {
        let mut socket = Self::open(gateway, &[])?;
        let answer = socket.introduce(token)?;
        ensure!(answer["type"] == "connection_ack", "{answer}");
        Ok(socket)
    }

    pub fn introduce(&mut self, token: Option<&str>) -> Result<Value> {
        let payload = token.map(|token| json!({"Authorization": format!("Bearer {token}")}));
        self.send(&json!({"type": "connection_init", "payload": payload}).to_string())?;
        self.receive()
    }

    pub fn send(&mut self, text: &str) -> Result<()> {
        Ok(self.0.send(Message::text(text))?)
    }

    pub fn subscribe(&mut self, id: &str, query: &str) -> Result<()> {
        self.send(&json!({"type": "subscribe", "id": id, "payload": {"query": query}}).to_string())
    }

    /// The next message. A close frame comes as `{"closed": CODE}`.
    pub fn receive(&mut self) -> Result<Value> {
        // Pings keep a socket from timing out, so they are counted.
        for _ in 0..10 {
            match self.0.read()? {
                Message::Text(text) => return Ok(serde_json::from_str(&text)?),
                Message::Close(frame) => return Ok(json!({"closed": frame.map(|frame| u16::from(frame.code))})),
                _ => {}
            }
        }
        bail!("nothing comes but pings")
    }
}

pub struct Stream(Receiver<String>);

impl Stream {
    pub fn socket(gateway: &Gateway, token: &str, query: &str) -> Result<Self> {
        let mut socket = Socket::ready(gateway, Some(token))?;
        socket.subscribe("1", query)?;
        Ok(Self::of(std::iter::from_fn(move || socket.receive().ok().map(|message| message.to_string()))))
    }

    pub fn events(client: &Client, query: &str) -> Result<Self> {
        let query = form_urlencoded::Serializer::new(String::new()).append_pair("query", query).finish();
        Self::lines(&client.with_header("Accept", "text/event-stream"), &format!("/graphql?{query}"))
    }

    pub fn lines(client: &Client, path: &str) -> Result<Self> {
        let is_content = |line: &String| !["", ":"].contains(&line.as_str());
        Ok(Self::of(client.lines(path)?.map_while(Result::ok).filter(is_content)))
    }

    fn of(mut texts: impl Iterator<Item = String> + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || texts.try_for_each(|text| sender.send(text)));
        Self(receiver)
    }

    /// All that comes until a text with `marker` in it, that one included.
    pub fn until(&self, marker: &str) -> Result<String> {
        let mut received = String::new();
        while !received.contains(marker) {
            received += &self.0.recv_timeout(PATIENCE).with_context(|| format!("no `{marker}` in: {received}"))?;
        }
        Ok(received)
    }

    pub fn so_far(&self) -> String {
        self.0.try_iter().collect()
    }

    /// All that comes until the gateway ends the stream.
    pub fn rest(&self) -> Result<String> {
        let mut received = String::new();
        loop {
            match self.0.recv_timeout(PATIENCE) {
                Ok(text) => received += &text,
                Err(RecvTimeoutError::Disconnected) => return Ok(received),
                Err(RecvTimeoutError::Timeout) => bail!("the stream stays open after: {received}"),
            }
        }
    }
}
