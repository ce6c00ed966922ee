//! A stream's messages on their way to an HTTP client.

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio_util::task::AbortOnDropHandle;

use super::Gateway;
use super::feed::Messages;
use crate::problem::Problem;

/// Messages that are ready together are joined up to this size, as each part of a body has its own cost.
const PIECE_BYTES: usize = 16 << 10;

/// What a transport writes before and after each message.
#[derive(Clone, Copy, Default)]
pub struct Framing(pub &'static str, pub &'static str);

impl Framing {
    pub fn pieces(self, messages: Vec<Bytes>) -> impl Iterator<Item = Bytes> {
        let mut messages = messages.into_iter();
        std::iter::from_fn(move || {
            let mut piece = Vec::with_capacity(if messages.len() == 0 { 0 } else { 2048 });
            while piece.len() < PIECE_BYTES
                && let Some(message) = messages.next()
            {
                [self.0.as_bytes(), &message, self.1.as_bytes()].iter().for_each(|part| piece.extend_from_slice(part));
            }
            (!piece.is_empty()).then(|| piece.into())
        })
    }
}

impl Gateway {
    /// Reads messages in a task of its own, a batch ahead, so that a stalled client holds no database connection.
    /// `failure` makes the last message of a stream that fails. The stream ends when the gateway stops.
    pub(super) fn outflow(
        &self,
        mut messages: Messages,
        framing: Framing,
        failure: fn(Problem) -> Bytes,
    ) -> BoxStream<'static, Bytes> {
        let (sender, receiver) = tokio::sync::mpsc::channel(1);
        let task = tokio::spawn(self.stopping.clone().run_until_cancelled_owned(async move {
            while let Some(ready) = messages.next().await {
                sender.send(ready.unwrap_or_else(|problem| vec![failure(problem)])).await.ok();
            }
        }));
        let state = (receiver, AbortOnDropHandle::new(task));
        let batches = stream::unfold(state, async |mut state| Some((state.0.recv().await?, state)));
        batches.flat_map(move |ready| stream::iter(framing.pieces(ready))).boxed()
    }
}
