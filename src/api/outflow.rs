//! A stream's messages on their way to an HTTP client.

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio_util::task::AbortOnDropHandle;

use super::Gateway;
use super::feed::Messages;
use super::spool::Parcel;
use crate::error::ApiError;

/// Messages that are ready together are joined up to this size, as each part of a body has its own cost.
const PIECE_BYTES: usize = 16 << 10;

/// What a transport writes before and after each message.
#[derive(Clone, Copy, Default)]
pub struct Framing(pub &'static str, pub &'static str);

impl Framing {
    /// Short messages are copied and joined. A long one is passed on as it is, between its frame's two parts.
    pub fn frame(self, messages: Vec<Parcel>) -> impl Iterator<Item = Parcel> {
        let Self(before, after) = self;
        let mut messages = messages.into_iter();
        let runs = std::iter::from_fn(move || {
            let mut joined = Vec::with_capacity(if messages.len() == 0 { 0 } else { 2048 });
            while joined.len() < PIECE_BYTES
                && let Some(message) = messages.next()
            {
                joined.extend_from_slice(before.as_bytes());
                let Some(short) = message.as_piece() else {
                    return Some(vec![Parcel::Memory(joined.into()), message, after.into()]);
                };
                joined.extend_from_slice(short);
                joined.extend_from_slice(after.as_bytes());
            }
            (!joined.is_empty()).then(|| vec![Parcel::Memory(joined.into())])
        });
        runs.flatten()
    }
}

impl Gateway {
    /// Reads messages in a task of its own, a batch ahead, so that a stalled client holds no database connection.
    /// `failure` makes the last message of a stream that fails. The stream ends when the gateway stops.
    pub(super) fn outflow(
        &self,
        mut messages: Messages,
        framing: Framing,
        failure: fn(ApiError) -> Bytes,
    ) -> BoxStream<'static, Parcel> {
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let task = tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            while let Some(ready) = messages.next().await {
                sender.send(ready.unwrap_or_else(|error| vec![failure(error).into()])).await.ok();
            }
        }));
        let state = (receiver, AbortOnDropHandle::new(task));
        let batches = stream::unfold(state, async |mut state| Some((state.0.recv().await?, state)));
        batches.flat_map(move |ready| stream::iter(framing.frame(ready))).boxed()
    }
}
