//! Watches. The `resourceVersion` of a list, and of the object in each event, is a change cursor. The source's own
//! versions mean nothing to the log, so a watch from one is told that it has expired.

use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use schemars::JsonSchema;
use serde::Deserialize;

use super::source::SourceCall;
use super::status::Status;
use super::table::Presentation;
use crate::api::call::Call;
use crate::api::feed::{Render, Subscription};
use crate::api::outflow::Framing;
use crate::api::spool::Parcel;
use crate::api::{Gateway, reply};
use crate::catalog::{Operand, Path, Type};
use crate::error::{ApiError, Code, Result};
use crate::query::{ChangeFilter, ChangeType, Filter, Moment, Paging, Selection, Test};
use crate::store::{Change, Parents, View};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WatchOptions {
    resource_version: Option<String>,
    send_initial_events: Option<bool>,
    timeout_seconds: Option<i64>,
}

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
        view: &'a View,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let documents =
                view.documents(&changes.iter().map(|change| change.object.clone()).collect::<Vec<_>>()).await?;
            changes
                .iter()
                .zip(documents)
                .map(|(change, document)| {
                    let version = view.cursor(change.position).write();
                    let event_type = match change.change_type {
                        ChangeType::Added => "ADDED",
                        ChangeType::Modified => "MODIFIED",
                        ChangeType::Deleted => "DELETED",
                    };
                    Ok(event(event_type, &self.watched(&document, &version)?))
                })
                .collect()
        }
        .boxed()
    }
}

pub async fn start(
    call: &SourceCall,
    options: &WatchOptions,
    view: &View,
    mut selection: Selection,
    presentation: Presentation,
) -> Result<Start> {
    if call.moment != Moment::Now {
        return Err(ApiError::bad_request("the past does not change, so it cannot be watched"));
    }
    let mut existing = Vec::new();
    if let Some(name) = selection.name.take() {
        selection = selection.and(Filter::Test(
            Operand::stored(Path::of(["metadata", "name"]), Type::String),
            Test::In(vec![name.into()]),
        ));
    }
    let from = options.resource_version.as_deref().filter(|version| *version != "0");
    let asks_for_initial_events = options.send_initial_events;
    let mut after = from.map_or_else(|| view.change_cursor(), String::from);
    if asks_for_initial_events.unwrap_or(from.is_none()) {
        after = view.change_cursor();
        let page = view.page(Parents::Root, &selection, &Paging::first(view.limits().reply_objects + 1)).await?;
        for document in view.documents(&page.rows).await? {
            existing.push(event("ADDED", &presentation.watched(&document, &after)?));
        }
    }
    if asks_for_initial_events == Some(true) {
        existing.push(event("BOOKMARK", &presentation.end_of_initial_events(&after)));
    }
    let key = blake3::hash(format!("kubectl {} {presentation:?} {selection:?}", call.source).as_bytes());
    let (source, changes) = (Some(call.source.clone()), Some(ChangeFilter::of(selection)));
    let existing = call.call.gateway.spool.keep_all(existing).await?;
    Ok(Start {
        existing,
        subscription: Subscription { key, source, changes, after: Some(after), render: Box::new(presentation) },
    })
}

pub async fn stream(call: &Call, options: &WatchOptions, start: Start) -> Result<Response> {
    let seconds = options.timeout_seconds.filter(|seconds| *seconds > 0).map_or(u64::MAX, i64::unsigned_abs);
    let failure = |error: ApiError| {
        let code = error.status();
        event("ERROR", &Status(error).json(code))
    };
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
