//! GraphQL over a WebSocket: the protocol `graphql-transport-ws`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::WebSocketUpgrade;
use axum::extract::ws::{CloseFrame, Message, WebSocket};
use axum::response::{IntoResponse, Response};
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::http::too_large;
use super::request::{Refusal, Request};
use crate::api::Gateway;
use crate::api::guard::{self, Caller};
use crate::problem::{Code, Problem, excerpt};

const PROTOCOL: &str = "graphql-transport-ws";
const KEEP_ALIVE: Duration = Duration::from_secs(12);

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Incoming {
    ConnectionInit { payload: Option<Map<String, Value>> },
    Subscribe { id: String, payload: Request },
    Complete { id: String },
    Ping { payload: Option<Map<String, Value>> },
    Pong {},
}

/// A close code and its reason.
type Closing = (u16, String);

/// What an operation's task has for the client.
struct Outgoing {
    id: Arc<str>,
    text: String,
    is_last: bool,
    /// Whether the caller's token has been revoked.
    is_forbidden: bool,
}

struct Session {
    gateway: Arc<Gateway>,
    /// The upgrade request's own token, for a client whose `connection_init` has none.
    authorization: Option<String>,
    peer: String,
    caller: Option<Caller>,
    operations: HashMap<Arc<str>, AbortOnDropHandle<()>>,
    outbox: mpsc::Sender<Outgoing>,
}

pub fn accept(gateway: Arc<Gateway>, upgrade: WebSocketUpgrade, request: &http::request::Parts) -> Response {
    let permit = match gateway.admission.stream() {
        Ok(permit) => permit,
        Err(problem) => return problem.into_response(),
    };
    // A message somewhat over the limit is read, so that the client can be told why it is refused.
    let size = gateway.limits.body_bytes.saturating_mul(4);
    let upgrade = upgrade.protocols([PROTOCOL]).max_message_size(size).max_frame_size(size).read_buffer_size(4096);
    let (authorization, peer) =
        (guard::authorization(&request.headers).map(String::from), guard::peer(&request.extensions));
    let awaited = gateway.connections.token();
    upgrade.on_upgrade(async move |mut socket| {
        let (outbox, messages) = mpsc::channel(16);
        let mut session = Session { gateway, authorization, peer, caller: None, operations: HashMap::new(), outbox };
        if let Err((code, reason)) = session.run(&mut socket, messages).await {
            let frame = CloseFrame { code, reason: reason[..reason.floor_char_boundary(120)].into() };
            tokio::time::timeout(Duration::from_secs(1), socket.send(Message::Close(Some(frame)))).await.ok();
        }
        tokio::time::timeout(Duration::from_secs(1), socket.close()).await.ok();
        drop((permit, awaited));
    })
}

impl Session {
    /// Ends well when the client closes the socket.
    async fn run(&mut self, socket: &mut WebSocket, mut messages: mpsc::Receiver<Outgoing>) -> Result<(), Closing> {
        if socket.protocol().is_none() {
            return Err((4406, format!("Subprotocol not acceptable: use {PROTOCOL}")));
        }
        let gateway = self.gateway.clone();
        let mut initialisation = std::pin::pin!(sleep(gateway.limits.request_time()));
        let mut stopping = std::pin::pin!(gateway.stopping.cancelled());
        let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
        keep_alive.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let reply = tokio::select! {
                () = &mut stopping => return Err((1001, "The gateway is shutting down".into())),
                () = &mut initialisation, if self.caller.is_none() => return Err((4408, "Connection initialisation timeout".into())),
                _ = keep_alive.tick() => Some(Message::Ping(Default::default())),
                Some(message) = messages.recv() => self.pass_on(message)?,
                received = socket.recv() => match received {
                    Some(Ok(Message::Text(text))) => self.receive(&text).await?.map(|reply| Message::text(reply.to_string())),
                    Some(Ok(Message::Binary(_))) => return Err((4400, "Messages must be text".into())),
                    Some(Ok(Message::Ping(_) | Message::Pong(_))) => None,
                    Some(Err(error)) if error.to_string().contains("too long") => return Err((1009, "LIMIT_EXCEEDED: the message is too large".into())),
                    Some(Ok(Message::Close(_)) | Err(_)) | None => return Ok(()),
                },
            };
            // Messages that are ready go out in one write.
            let fed = futures_util::future::OptionFuture::from(reply.map(|reply| socket.feed(reply))).await;
            if fed.is_some_and(|fed| fed.is_err()) || (messages.is_empty() && socket.flush().await.is_err()) {
                return Ok(());
            }
        }
    }

    fn pass_on(&mut self, message: Outgoing) -> Result<Option<Message>, Closing> {
        if message.is_forbidden {
            return Err((4403, "Forbidden".into()));
        }
        // The client may have ended the operation since, and even have used its id again.
        let is_current = self.operations.get_key_value(&message.id).is_some_and(|(id, _)| Arc::ptr_eq(id, &message.id));
        if is_current && message.is_last {
            self.operations.remove(&message.id);
        }
        Ok(is_current.then(|| Message::text(message.text)))
    }

    async fn receive(&mut self, text: &str) -> Result<Option<Value>, Closing> {
        let limits = &self.gateway.limits;
        let parsed = if text.len() > limits.body_bytes {
            Err(too_large(limits.body_bytes))
        } else {
            Request::parse_json(text, limits)
        };
        let message = match parsed {
            Ok(message) => message,
            Err(problem) => return self.refuse(text, problem).map(Some),
        };
        match (message, &self.caller) {
            (Incoming::Ping { payload }, _) => {
                Ok(Some(payload.map_or(json!({"type": "pong"}), |payload| json!({"type": "pong", "payload": payload}))))
            }
            (Incoming::Pong {}, _) => Ok(None),
            (Incoming::Complete { id }, _) => Ok(self.operations.remove(id.as_str()).and(None)),
            (Incoming::ConnectionInit { .. }, Some(_)) => Err((4429, "Too many initialisation requests".into())),
            (Incoming::ConnectionInit { payload }, None) => {
                let payload = payload.unwrap_or_default();
                let headers =
                    payload.iter().chain(payload.get("headers").and_then(Value::as_object).into_iter().flatten());
                let given = headers
                    .filter(|(name, _)| name.eq_ignore_ascii_case("authorization"))
                    .find_map(|(_, value)| value.as_str());
                match self.gateway.identify(given.or(self.authorization.as_deref()), self.peer.clone()).await {
                    Ok(caller) => self.caller = Some(caller),
                    Err(problem) if problem.code == Code::Unauthenticated => return Err((4403, "Forbidden".into())),
                    Err(problem) => return Err((1013, format!("{}: {problem}", problem.code.as_str()))),
                }
                Ok(Some(json!({"type": "connection_ack"})))
            }
            (Incoming::Subscribe { .. }, None) => Err((4401, "Unauthorized".into())),
            (Incoming::Subscribe { id, .. }, _) if self.operations.contains_key(id.as_str()) => {
                Err((4409, format!("Subscriber for {} already exists", excerpt(&id))))
            }
            (Incoming::Subscribe { id, .. }, _) if self.operations.len() >= limits.subscriptions_per_socket => {
                let problem = Problem::limit(format!(
                    "a socket may have at most {} subscriptions",
                    limits.subscriptions_per_socket
                ));
                Ok(Some(error(&id, problem.into())))
            }
            (Incoming::Subscribe { id, payload }, Some(caller)) => {
                let id = Arc::<str>::from(id);
                let task = tokio::spawn(operate(
                    self.gateway.clone(),
                    caller.clone(),
                    id.clone(),
                    payload,
                    self.outbox.clone(),
                ));
                self.operations.insert(id, AbortOnDropHandle::new(task));
                Ok(None)
            }
        }
    }

    /// Past a limit, only the operation fails. Any other bad message ends the session.
    fn refuse(&self, text: &str, problem: Problem) -> Result<Value, Closing> {
        #[derive(Deserialize)]
        struct Addressed {
            id: String,
        }
        match serde_json::from_str::<Addressed>(text) {
            Ok(Addressed { id }) if problem.code != Code::BadRequest && self.caller.is_some() => {
                Ok(error(&id, problem.into()))
            }
            _ => Err((4400, format!("{}: {problem}", problem.code.as_str()))),
        }
    }
}

fn error(id: &str, refusal: Refusal) -> Value {
    json!({"id": id, "type": "error", "payload": refusal.errors})
}

async fn operate(
    gateway: Arc<Gateway>,
    caller: Caller,
    id: Arc<str>,
    request: Request,
    outbox: mpsc::Sender<Outgoing>,
) {
    let run = async {
        let mut messages = gateway.start(&gateway.identify_again(&caller).await?, &request).await?;
        let head = format!("{{\"id\":{},\"type\":\"next\",\"payload\":", json!(*id));
        while let Some(batch) = messages.next().await {
            for message in batch? {
                let text = [&head, &*String::from_utf8_lossy(&message), "}"].concat();
                outbox.send(Outgoing { id: id.clone(), text, is_last: false, is_forbidden: false }).await.ok();
            }
        }
        Ok::<_, Refusal>(())
    };
    let outcome = run.await;
    let is_forbidden = outcome.as_ref().is_err_and(|refusal| refusal.problem.code == Code::Unauthenticated);
    let last = outcome.map_or_else(|refusal| error(&id, refusal), |()| json!({"id": *id, "type": "complete"}));
    outbox.send(Outgoing { id, text: last.to_string(), is_last: true, is_forbidden }).await.ok();
}
