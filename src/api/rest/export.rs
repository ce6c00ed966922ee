//! Replies of any length. They are read from the database at its pace, and sent from the spool at the client's.

use std::io;

use axum::body::Body;
use axum::response::Response;
use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use http::StatusCode;
use tokio::sync::{OwnedSemaphorePermit, mpsc, watch};

use super::format::Format;
use crate::api::call::Call;
use crate::api::caller::Caller;
use crate::api::spool::Parcel;
use crate::api::{Gateway, reply};
use crate::error::Result;
use crate::query::Room;
use crate::store::{UsedRights, View};

/// What an export reads.
pub trait Batches: Send + 'static {
    fn read<'a>(&'a mut self, gateway: &'a Gateway, view: &'a View) -> BoxFuture<'a, Result<Batch>>;
}

pub struct Batch {
    pub lines: Vec<u8>,
    pub has_more: bool,
}

impl Call {
    /// Whether it asks for lines, and for more of them than a page has.
    pub(super) fn is_export(&self, format: Format, limit: Option<i64>) -> bool {
        format.is_lines() && limit.is_none_or(|limit| limit > self.gateway.limits.page_size as i64)
    }
}

/// Streams every match from one snapshot, which is released as soon as the last batch has been read.
pub async fn export(call: &Call, view: View, format: Format, mut batches: impl Batches) -> Result<Response> {
    let Batch { lines: first, has_more } = batches.read(&call.gateway, &view).await?;
    if !has_more {
        return call.reply(&view, format, first).await;
    }
    view.pin().await?;
    let (turn, coverage) = (call.gateway.admission.export().await?, view.coverage().await?);
    // A later batch cannot be built again if room runs out. So it takes none, and the first one's room is kept for it.
    let room = view.budget().take_room();
    let (backlog, waiting) = mpsc::unbounded_channel();
    backlog.send(call.gateway.spool.keep(first.into()).await?).ok();
    let (rights, used_rights) = watch::channel(view.used_rights());
    let reading = Reading { view, batches, backlog, rights, _turn: turn, _room: room };

    let (client, parts) = mpsc::channel(1);
    let (gateway, caller) = (call.gateway.clone(), call.caller.clone());
    tokio::spawn(async move {
        let both =
            async { tokio::try_join!(reading.run(&gateway), send(&gateway, &caller, waiting, used_rights, &client)) };
        tokio::select! {
            () = client.closed() => {}
            outcome = both => match outcome {
                Ok(_) => _ = client.send(Part::End).await,
                Err(error) => tracing::warn!("an export broke off: {error}"),
            }
        }
    });
    Ok(reply::warn(reply::with_body(StatusCode::OK, format.media_type(), body(parts)), &coverage))
}

/// The half of an export that uses the database. It never waits for the client.
struct Reading<B> {
    view: View,
    batches: B,
    /// The spool bounds it.
    backlog: mpsc::UnboundedSender<Parcel>,
    /// Those that all batches so far have used.
    rights: watch::Sender<UsedRights>,
    _turn: OwnedSemaphorePermit,
    _room: Room,
}

impl<B: Batches> Reading<B> {
    async fn run(mut self, gateway: &Gateway) -> Result<()> {
        let mut spool = gateway.spool.appender();
        loop {
            let Batch { lines, has_more } = self.batches.read(gateway, &self.view).await?;
            self.rights.send_replace(self.view.used_rights());
            self.backlog.send(spool.append(lines.into()).await?).ok();
            if !has_more {
                return Ok(());
            }
        }
    }
}

enum Part {
    Lines(Parcel),
    End,
}

/// Passes on each batch when the client is ready for it, if the caller may still see it.
async fn send(
    gateway: &Gateway,
    caller: &Caller,
    mut backlog: mpsc::UnboundedReceiver<Parcel>,
    rights: watch::Receiver<UsedRights>,
    client: &mpsc::Sender<Part>,
) -> Result<()> {
    while let Some(lines) = backlog.recv().await {
        let Ok(slot) = client.reserve().await else { break };
        let used = rights.borrow().clone();
        used.check(&gateway.identify_again(caller).await?.viewer).await?;
        slot.send(Part::Lines(lines));
    }
    Ok(())
}

/// Without [`Part::End`] the reply is broken off, so that no client takes a part for the whole.
fn body(parts: mpsc::Receiver<Part>) -> Body {
    let parcels = stream::try_unfold(parts, async |mut parts| match parts.recv().await {
        Some(Part::Lines(lines)) => Ok(Some((lines, parts))),
        Some(Part::End) => Ok(None),
        None => Err(io::Error::other("the export broke off")),
    });
    Body::from_stream(parcels.map_ok(Parcel::pieces).try_flatten().fuse())
}
