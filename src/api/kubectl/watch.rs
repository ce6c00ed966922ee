//! Watches. One resumes only from a list's `resourceVersion`: an object's own is the source's, which the log does
//! not go by, so a client that tries one is told to list again.

use std::time::Duration;

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};

use super::table::View;
use super::{Call, Target, status};
use crate::api::feed::{Render, Subscription};
use crate::api::outflow::Framing;
use crate::api::spool::Parcel;
use crate::api::{Gateway, reply};
use crate::catalog::{Operand, Path, Type};
use crate::problem::{Code, Problem, Result};
use crate::query::cursor::ChangeCursor;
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

impl Render for View {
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
                .map(|(change, document)| Ok(event(change.change_type.as_str(), &self.one(&document)?)))
                .collect()
        }
        .boxed()
    }
}

pub async fn start(call: &Call, reader: &mut Reader, target: Target, view: View) -> Result<Start> {
    if call.moment != Moment::Now {
        return Err(Problem::bad_request("the past does not change, so it cannot be watched"));
    } else if call.parameters.flag("sendInitialEvents")? == Some(true) {
        return Err(Problem::bad_request("sendInitialEvents is not supported; list, and then watch"));
    }
    let (mut selection, mut existing) = (target.selection, Vec::new());
    if let Some(name) = selection.name.take() {
        selection = selection.and(Filter::Test(
            Operand::stored(Path::of(["metadata", "name"]), Type::String),
            Test::In(vec![name.into()]),
        ));
    }
    let after = match call.parameters.text("resourceVersion").filter(|version| *version != "0") {
        Some(version) if ChangeCursor::read(version).is_ok() => version.into(),
        Some(_) => {
            return Err(Problem::new(Code::HistoryExpired, "too old resource version: a watch starts from a list's"));
        }
        None => {
            let rows =
                reader.page(Parents::Root, &selection, &Paging::first(reader.limits().reply_objects + 1)).await?.rows;
            existing = reader
                .documents(&rows)
                .await?
                .iter()
                .map(|document| Ok(event("ADDED", &view.one(document)?)))
                .collect::<Result<_>>()?;
            reader.change_cursor()
        }
    };
    let key = blake3::hash(format!("kubectl {} {view:?} {selection:?}", call.source).as_bytes());
    let (source, changes) = (Some(call.source.clone()), Some(ChangeFilter::of(selection)));
    let existing = call.gateway.spool.keep_all(existing).await?;
    Ok(Start {
        existing,
        subscription: Subscription { key, source, changes, after: Some(after), render: Box::new(view) },
    })
}

pub async fn stream(call: &Call, start: Start) -> Result<Response> {
    let seconds =
        call.parameters.number("timeoutSeconds")?.filter(|seconds| *seconds > 0).map_or(u64::MAX, i64::unsigned_abs);
    let failure = |problem: Problem| event("ERROR", status(&problem, problem.status()).to_string().as_bytes());
    let messages = call.gateway.follow(&call.caller, start.subscription).await?;
    let changes = call.gateway.outflow(messages, Framing::default(), failure);
    Ok(reply::live(
        "application/json",
        stream::iter(start.existing).chain(changes).take_until(tokio::time::sleep(Duration::from_secs(seconds))),
    ))
}
