//! Watches. The `resourceVersion` of a list, and of the object in each event, is a change cursor. The source's own
//! versions mean nothing to the log, so a watch from one is told that it has expired.

use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use super::table::Presentation;
use super::{Call, Target, status};
use crate::api::feed::{Render, Subscription};
use crate::api::outflow::Framing;
use crate::api::spool::Parcel;
use crate::api::{Gateway, reply};
use crate::catalog::{Operand, Path, Type};
use crate::error::{ApiError, Code, Result};
use crate::query::{Filter, Moment, Paging, Test};
use crate::store::{Change, ChangeFilter, Parents, Reader};

pub struct Start {
    /// The objects as they are, for a watch that did not list first.
    existing: Vec<Parcel>,
    subscription: Subscription,
}

fn event(change_type: &str, object: &[u8]) -> Bytes {
    [b"{\"type\":\"", change_type.as_bytes(), b"\",\"object\":", object, b"}\n"].concat().into()
}

impl Render for Presentation {
    fn render<'a>(
        &'a self,
        _: &'a Gateway,
        reader: &'a mut Reader,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let documents =
                reader.documents(&changes.iter().map(|change| change.object.clone()).collect::<Vec<_>>()).await?;
            changes
                .iter()
                .zip(documents)
                .map(|(change, document)| {
                    let version = reader.cursor(change.position).write();
                    Ok(event(change.change_type.as_str(), &self.watched(&document, &version)?))
                })
                .collect()
        }
        .boxed()
    }
}

pub async fn start(call: &Call, reader: &mut Reader, target: Target, presentation: Presentation) -> Result<Start> {
    if call.moment != Moment::Now {
        return Err(ApiError::bad_request("the past does not change, so it cannot be watched"));
    }
    let (mut selection, mut existing) = (target.selection, Vec::new());
    if let Some(name) = selection.name.take() {
        selection = selection.and(Filter::Test(
            Operand::stored(Path::of(["metadata", "name"]), Type::String),
            Test::In(vec![name.into()]),
        ));
    }
    let from = call.parameters.text("resourceVersion").filter(|version| *version != "0");
    let asks_for_initial_events = call.parameters.flag("sendInitialEvents")?;
    let mut after = from.map_or_else(|| reader.change_cursor(), String::from);
    if asks_for_initial_events.unwrap_or(from.is_none()) {
        after = reader.change_cursor();
        let page = reader.page(Parents::Root, &selection, &Paging::first(reader.limits().reply_objects + 1)).await?;
        for document in reader.documents(&page.rows).await? {
            existing.push(event("ADDED", &presentation.watched(&document, &after)?));
        }
    }
    if asks_for_initial_events == Some(true) {
        existing.push(event("BOOKMARK", &presentation.end_of_initial_events(&after)));
    }
    let key = blake3::hash(format!("kubectl {} {presentation:?} {selection:?}", call.source).as_bytes());
    let (source, changes) = (Some(call.source.clone()), Some(ChangeFilter::of(selection)));
    let existing = call.gateway.spool.keep_all(existing).await?;
    Ok(Start {
        existing,
        subscription: Subscription { key, source, changes, after: Some(after), render: Box::new(presentation) },
    })
}

pub async fn stream(call: &Call, start: Start) -> Result<Response> {
    let seconds =
        call.parameters.number("timeoutSeconds")?.filter(|seconds| *seconds > 0).map_or(u64::MAX, i64::unsigned_abs);
    let failure = |error: ApiError| event("ERROR", status(&error, error.status()).to_string().as_bytes());
    let messages = match call.gateway.follow(&call.caller, start.subscription).await {
        // As from an API server, an unusable version is an event. Clients then list again.
        Err(error) if matches!(error.code, Code::HistoryExpired | Code::BadRequest) => {
            let expired = ApiError::new(Code::HistoryExpired, format!("too old resource version: {}", error.message));
            return Ok(reply::with_body(http::StatusCode::OK, "application/json", failure(expired).to_vec()));
        }
        messages => messages?,
    };
    let changes = call.gateway.outflow(messages, Framing::default(), failure);
    Ok(reply::live(
        "application/json",
        stream::iter(start.existing).chain(changes).take_until(tokio::time::sleep(Duration::from_secs(seconds))),
    ))
}
