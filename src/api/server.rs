//! Accepts connections. axum's own server has no deadline for a client's headers, or for a write.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use super::{Gateway, Tls, routes, unread};

/// How long requests under way get to finish at shutdown.
const GRACE: Duration = Duration::from_secs(3);

/// Serves until the gateway is told to stop.
pub async fn serve(gateway: Arc<Gateway>, listener: TcpListener, tls: Option<Tls>) {
    let (router, connections) = (routes::router(&gateway), &gateway.connections);
    while let Some(accepted) = gateway.stopping.run_until_cancelled(listener.accept()).await {
        let (socket, peer) = match accepted {
            Ok(accepted) => accepted,
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(200)).await;
                continue;
            }
        };
        let socket = with_write_deadline(socket, gateway.limits.write_time());
        let (gateway, router, tls) = (gateway.clone(), router.clone(), tls.clone());
        connections.spawn(async move {
            let Some(tls) = tls else { return converse(&gateway, router, socket, peer).await };
            if let Ok(Ok(socket)) = timeout(gateway.limits.request_time(), tls.0.accept(socket)).await {
                converse(&gateway, router, socket, peer).await;
            }
        });
    }
    drop(listener);
    connections.close();
    timeout(GRACE, connections.wait()).await.ok();
}

/// A write fails once it has made no progress for `deadline`. A connection with nothing to write has no deadline.
fn with_write_deadline(socket: TcpStream, deadline: Duration) -> Pin<Box<TimeoutWriter<TcpStream>>> {
    socket.set_nodelay(true).ok();
    // Linux would queue megabytes, and accept no more until a third of them had gone. A slow client would seem stalled.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(128 << 10).ok();
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(deadline));
    Box::pin(socket)
}

async fn converse(
    gateway: &Gateway,
    router: Router,
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    peer: SocketAddr,
) {
    let limit = gateway.limits.body_bytes;
    let service = service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(peer);
        routes::drop_empty_segments(request.uri_mut());
        unread::route(router.clone(), request.map(Body::new), limit).never_error()
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(gateway.limits.request_time());
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(socket), service).with_upgrades());
    if gateway.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}
