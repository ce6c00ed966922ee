//! The WebSocket under the protocol. axum's own cannot send a message in fragments, so it would copy a whole reply into
//! a buffer that never shrinks.

use axum::body::Body;
use axum::extract::{FromRequestParts, WebSocketUpgrade};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{SinkExt, TryStreamExt};
use http::request::Parts;
use http::{HeaderValue, StatusCode, header};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;
use tokio_tungstenite::tungstenite::protocol::frame::Frame;
use tokio_tungstenite::tungstenite::protocol::frame::coding::{Data, OpCode};
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use crate::api::spool::Parcel;
use crate::error::ApiError;

pub type WebSocket = WebSocketStream<TokioIo<Upgraded>>;

/// A valid request for a WebSocket.
pub struct Upgrade {
    connection: OnUpgrade,
    accept_key: String,
    /// None if the client did not offer the one that was asked for.
    pub protocol: Option<HeaderValue>,
}

impl Upgrade {
    pub async fn of(request: &mut Parts, protocol: &'static str) -> Result<Self, Box<Response>> {
        let connection = request.extensions.get::<OnUpgrade>().cloned();
        let checked = WebSocketUpgrade::from_request_parts(request, &()).await.map_err(IntoResponse::into_response)?;
        let (Some(connection), Some(key)) = (connection, request.headers.get(header::SEC_WEBSOCKET_KEY)) else {
            return Err(ApiError::bad_request("this connection cannot become a WebSocket").into_response().into());
        };
        let protocol = checked.protocols([protocol]).selected_protocol().cloned();
        Ok(Self { connection, accept_key: derive_accept_key(key.as_bytes()), protocol })
    }

    /// The reply that agrees to the upgrade.
    pub fn response(&self) -> Response {
        let headers = [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, self.accept_key.as_str()),
        ];
        let protocol = self.protocol.clone().map(|protocol| [(header::SEC_WEBSOCKET_PROTOCOL, protocol)]);
        (StatusCode::SWITCHING_PROTOCOLS, headers, protocol, Body::empty()).into_response()
    }

    /// Waits until the reply has been sent. None if the client has left.
    pub async fn socket(self, largest_incoming: usize) -> Option<WebSocket> {
        let config = WebSocketConfig::default()
            .max_message_size(Some(largest_incoming))
            .max_frame_size(Some(largest_incoming))
            .read_buffer_size(4096);
        let connection = TokioIo::new(self.connection.await.ok()?);
        Some(WebSocketStream::from_raw_socket(connection, Role::Server, Some(config)).await)
    }
}

/// Writes one text message made of these parts, without flushing. A long one goes in fragments.
pub async fn feed_text(
    socket: &mut WebSocket,
    head: Bytes,
    body: Parcel,
    tail: &'static str,
) -> tungstenite::Result<()> {
    let frame = |data, bytes: Bytes, is_final| Message::Frame(Frame::message(bytes, OpCode::Data(data), is_final));
    if let Some(body) = body.as_piece() {
        return socket.feed(frame(Data::Text, [&head[..], body, tail.as_bytes()].concat().into(), true)).await;
    }
    socket.feed(frame(Data::Text, head, false)).await?;
    let mut pieces = Box::pin(body.pieces());
    while let Some(piece) = pieces.try_next().await? {
        socket.feed(frame(Data::Continue, piece, false)).await?;
    }
    socket.feed(frame(Data::Continue, tail.into(), true)).await
}
