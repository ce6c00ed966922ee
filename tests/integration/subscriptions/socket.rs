//! A `graphql-transport-ws` client that does only what it is told.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use lab::Client;
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, Message, WebSocket};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Socket(WebSocket<TcpStream>);

impl Socket {
    pub fn open(gateway: &Client) -> Result<Self> {
        let address = gateway.url().trim_start_matches("http://");
        let stream = TcpStream::connect(address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        let request = ClientRequestBuilder::new(format!("ws://{address}/graphql").parse()?);
        Ok(Self(tungstenite::client(request.with_sub_protocol("graphql-transport-ws"), stream)?.0))
    }

    pub fn acknowledged(gateway: &Client) -> Result<Self> {
        let mut socket = Self::open(gateway)?;
        socket.send(&json!({"type": "connection_init"}))?;
        ensure!(socket.receive()?["type"] == "connection_ack", "the gateway did not acknowledge");
        Ok(socket)
    }

    /// A socket with one subscription, to this root field.
    pub fn subscribed(gateway: &Client, field: &str) -> Result<Self> {
        let mut socket = Self::acknowledged(gateway)?;
        socket.send(&subscribe("1", &format!("subscription {{ result: {field} }}")))?;
        Ok(socket)
    }

    pub fn send(&mut self, message: &Value) -> Result<()> {
        Ok(self.0.send(Message::text(message.to_string()))?)
    }

    /// The next message, or `{"closed": CODE}`.
    pub fn receive(&mut self) -> Result<Value> {
        let start = Instant::now();
        while start.elapsed() < PATIENCE {
            match self.0.read()? {
                Message::Text(text) => return Ok(serde_json::from_str(&text)?),
                Message::Close(frame) => return Ok(json!({"closed": u16::from(frame.context("no close code")?.code)})),
                _ => {}
            }
        }
        bail!("only pings came")
    }

    /// The field's next value.
    pub fn next(&mut self) -> Result<Value> {
        let mut message = self.receive()?;
        ensure!(message["type"] == "next" && message["payload"]["errors"].is_null(), "got {message}");
        Ok(message["payload"]["data"]["result"].take())
    }

    pub fn take(&mut self, count: usize) -> Result<Value> {
        (0..count).map(|_| self.next()).collect()
    }
}

pub fn subscribe(id: &str, query: &str) -> Value {
    json!({"type": "subscribe", "id": id, "payload": {"query": query}})
}
