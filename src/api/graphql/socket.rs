//! GraphQL over a WebSocket: the protocol `graphql-transport-ws`.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval_at, sleep};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;
use tokio_tungstenite::tungstenite::{self, Message};
use tokio_util::task::AbortOnDropHandle;

use super::request::{Refusal, Request};
use super::size::too_large;
use super::upgrade::{Upgrade, WebSocket, feed_text};
use crate::api::Gateway;
use crate::api::caller::{self, Caller};
use crate::api::spool::Parcel;
use crate::error::{ApiError, Code, excerpt};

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
    content: Content,
}

enum Content {
    /// A result, and the start of the message that has it as its payload.
    Next { head: Bytes, payload: Parcel },
    /// The operation's last message.
    Last(String),
    /// The caller's token has been revoked.
    Forbidden,
}

struct Session {
    gateway: Arc<Gateway>,
    /// The upgrade request's own token, for a client whose `connection_init` has none.
    token: Option<String>,
    peer: String,
    caller: Option<Caller>,
    operations: HashMap<Arc<str>, AbortOnDropHandle<()>>,
    outbox: mpsc::Sender<Outgoing>,
}

pub async fn accept(gateway: Arc<Gateway>, request: &mut http::request::Parts) -> Response {
    let upgrade = match Upgrade::of(request, PROTOCOL).await {
        Ok(upgrade) => upgrade,
        Err(refusal) => return *refusal,
    };
    let permit = match gateway.admission.stream() {
        Ok(permit) => permit,
        Err(error) => return error.into_response(),
    };
    // A message somewhat over the limit is read, so that the client can be told why it is refused.
    let size = gateway.limits.body_bytes.saturating_mul(4);
    let (token, peer) = (caller::token(&request.headers).map(String::from), caller::peer(&request.extensions));
    let awaited = gateway.connections.token();
    let response = upgrade.response();
    tokio::spawn(async move {
        let has_protocol = upgrade.protocol.is_some();
        let Some(mut socket) = upgrade.socket(size).await else { return };
        let (outbox, messages) = mpsc::channel(16);
        let mut session = Session { gateway, token, peer, caller: None, operations: HashMap::new(), outbox };
        let ending = if has_protocol {
            session.run(&mut socket, messages).await
        } else {
            Err((4406, format!("Subprotocol not acceptable: use {PROTOCOL}")))
        };
        if let Err((code, reason)) = ending {
            let frame = CloseFrame { code: code.into(), reason: reason[..reason.floor_char_boundary(120)].into() };
            tokio::time::timeout(Duration::from_secs(1), socket.send(Message::Close(Some(frame)))).await.ok();
        }
        tokio::time::timeout(Duration::from_secs(1), SinkExt::close(&mut socket)).await.ok();
        drop((permit, awaited));
    });
    response
}

impl Session {
    /// Ends well when the client closes the socket.
    async fn run(&mut self, socket: &mut WebSocket, mut messages: mpsc::Receiver<Outgoing>) -> Result<(), Closing> {
        let gateway = self.gateway.clone();
        let mut initialisation = std::pin::pin!(sleep(gateway.limits.request_time()));
        let mut stopping = std::pin::pin!(gateway.stopping.cancelled());
        let mut keep_alive = interval_at(Instant::now() + KEEP_ALIVE, KEEP_ALIVE);
        keep_alive.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            let fed = tokio::select! {
                () = &mut stopping => return Err((1001, "The gateway is shutting down".into())),
                () = &mut initialisation, if self.caller.is_none() => return Err((4408, "Connection initialisation timeout".into())),
                _ = keep_alive.tick() => socket.feed(Message::Ping(Bytes::new())).await,
                Some(message) = messages.recv() => match self.pass_on(message) {
                    Some(Content::Next { head, payload }) => feed_text(socket, head, payload, "}").await,
                    Some(Content::Last(text)) => socket.feed(Message::text(text)).await,
                    Some(Content::Forbidden) => return Err((4403, "Forbidden".into())),
                    None => Ok(()),
                },
                received = socket.next() => match received {
                    Some(Ok(Message::Text(text))) => match self.receive(&text).await? {
                        Some(reply) => socket.feed(Message::text(reply.to_string())).await,
                        None => Ok(()),
                    },
                    Some(Ok(Message::Binary(_))) => return Err((4400, "Messages must be text".into())),
                    Some(Ok(Message::Ping(_) | Message::Pong(_) | Message::Frame(_))) => Ok(()),
                    Some(Err(tungstenite::Error::Capacity(_))) => return Err((1009, "LIMIT_EXCEEDED: the message is too large".into())),
                    Some(Ok(Message::Close(_)) | Err(_)) | None => return Ok(()),
                },
            };
            // Messages that are ready go out in one write.
            if fed.is_err() || (messages.is_empty() && socket.flush().await.is_err()) {
                return Ok(());
            }
        }
    }

    /// None if the client has ended the operation since. It may even have used its id again.
    fn pass_on(&mut self, Outgoing { id, content }: Outgoing) -> Option<Content> {
        let is_current = self.operations.get_key_value(&id).is_some_and(|(current, _)| Arc::ptr_eq(current, &id));
        if is_current && matches!(content, Content::Last(_)) {
            self.operations.remove(&id);
        }
        (is_current || matches!(content, Content::Forbidden)).then_some(content)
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
            Err(error) => return self.refuse(text, error).map(Some),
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
                match self
                    .gateway
                    .identify(given.and_then(caller::bearer).or(self.token.as_deref()), self.peer.clone())
                    .await
                {
                    Ok(caller) => self.caller = Some(caller),
                    Err(error) if error.code == Code::Unauthenticated => return Err((4403, "Forbidden".into())),
                    Err(error) => return Err((1013, format!("{}: {error}", error.code.as_str()))),
                }
                Ok(Some(json!({"type": "connection_ack"})))
            }
            (Incoming::Subscribe { .. }, None) => Err((4401, "Unauthorized".into())),
            (Incoming::Subscribe { id, .. }, _) if self.operations.contains_key(id.as_str()) => {
                Err((4409, format!("Subscriber for {} already exists", excerpt(&id))))
            }
            (Incoming::Subscribe { id, .. }, _) if self.operations.len() >= limits.subscriptions_per_socket => {
                let error = ApiError::limit(format!(
                    "a socket may have at most {} subscriptions",
                    limits.subscriptions_per_socket
                ));
                Ok(Some(error_message(&id, error.into())))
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
    fn refuse(&self, text: &str, error: ApiError) -> Result<Value, Closing> {
        #[derive(Deserialize)]
        struct Addressed {
            id: String,
        }
        match serde_json::from_str::<Addressed>(text) {
            Ok(Addressed { id }) if error.code != Code::BadRequest && self.caller.is_some() => {
                Ok(error_message(&id, error.into()))
            }
            _ => Err((4400, format!("{}: {error}", error.code.as_str()))),
        }
    }
}

fn error_message(id: &str, refusal: Refusal) -> Value {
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
        let head = Bytes::from(format!("{{\"id\":{},\"type\":\"next\",\"payload\":", json!(*id)));
        while let Some(batch) = messages.next().await {
            for payload in batch? {
                let content = Content::Next { head: head.clone(), payload };
                outbox.send(Outgoing { id: id.clone(), content }).await.ok();
            }
        }
        Ok::<_, Refusal>(())
    };
    let content = match run.await {
        Ok(()) => Content::Last(json!({"id": *id, "type": "complete"}).to_string()),
        Err(refusal) if refusal.error.code == Code::Unauthenticated => Content::Forbidden,
        Err(refusal) => Content::Last(error_message(&id, refusal).to_string()),
    };
    outbox.send(Outgoing { id, content }).await.ok();
}
