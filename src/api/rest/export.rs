//! Replies of any length, read in batches and streamed.

use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::StatusCode;
use tokio::sync::mpsc;

use super::Call;
use super::format::Format;
use crate::api::{Gateway, reply};
use crate::problem::{Problem, Result};
use crate::store::Reader;

/// An export holds a snapshot of the database, so a client that takes nothing for this long is cut off.
const STALL: Duration = Duration::from_secs(60);

/// What an export reads.
pub trait Batches: Send + 'static {
    /// The next lines, and whether there are more.
    fn read<'a>(&'a mut self, gateway: &'a Gateway, reader: &'a mut Reader) -> BoxFuture<'a, Result<(Vec<u8>, bool)>>;
}

impl Call {
    /// Whether it asks for lines, and for more of them than a page has.
    pub(super) fn is_export(&self, format: Format, limit: Option<i64>) -> bool {
        format.is_lines() && limit.is_none_or(|limit| limit > self.gateway.limits.page_size as i64)
    }
}

/// Streams every match from one snapshot, a batch at a time, as fast as the client takes them.
pub async fn export(call: &Call, mut reader: Reader, format: Format, mut batches: impl Batches) -> Result<Response> {
    let (first, mut has_more) = batches.read(&call.gateway, &mut reader).await?;
    if !has_more {
        return call.reply(&mut reader, format, first).await;
    }
    let (permit, coverage) = (call.gateway.admission.export().await?, reader.coverage().await?);
    let (sender, receiver) = mpsc::channel::<Option<Bytes>>(1);
    let (gateway, caller) = (call.gateway.clone(), call.caller.clone());
    let write = async move {
        let _permit = permit;
        let mut lines = first;
        while tokio::time::timeout(STALL, sender.send(Some(lines.into()))).await.is_ok_and(|sent| sent.is_ok()) {
            if !has_more {
                drop(reader);
                sender.send(None).await.ok();
                return Ok(());
            }
            reader.check_rights(&gateway.identify_again(&caller).await?.viewer).await?;
            (lines, has_more) = batches.read(&gateway, &mut reader).await?;
        }
        Ok::<_, Problem>(())
    };
    tokio::spawn(async move { write.await.inspect_err(|problem| tracing::warn!("an export broke off: {problem}")) });
    // Unless the writer says that it is done, the reply is broken off, so that no client takes a part for the whole.
    let body = futures_util::stream::unfold(Some(receiver), async |receiver| {
        let mut receiver = receiver?;
        match receiver.recv().await {
            Some(lines) => Some((Ok(lines?), Some(receiver))),
            None => Some((Err(std::io::Error::other("the export broke off")), None)),
        }
    });
    Ok(reply::warn(
        reply::with_body(StatusCode::OK, format.media_type(), Body::from_stream(futures_util::StreamExt::fuse(body))),
        &coverage,
    ))
}
