//! The feed of changes, as pages and as a watch, and the history of a name.

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::format::{Format, Sheet};
use super::items::Items;
use super::objects::Batches;
use super::parameters::takes;
use super::{Call, objects};
use crate::api::feed::{Render, Subscription, detached};
use crate::api::{Gateway, reply};
use crate::catalog::Kind;
use crate::json;
use crate::problem::{Problem, Result};
use crate::query::{Moment, Paging, Selection, Window};
use crate::store::{Change, ChangeFilter, ChangePage, Reader, Row, parse_document};
use crate::time::Time;

/// Changes that an export reads at a time.
const BATCH: usize = 200;
/// What CSV and table show: each a heading and a JSON pointer.
const COLUMNS: [(&str, &str); 8] = [
    ("observedAt", "/observedAt"),
    ("type", "/type"),
    ("source", "/object/_meta/source"),
    ("kind", "/object/kind"),
    ("namespace", "/object/metadata/namespace"),
    ("name", "/object/metadata/name"),
    ("afterGap", "/afterGap"),
    ("diff", "/diff"),
];

/// Each change's JSON.
async fn render(gateway: &Gateway, reader: &mut Reader, changes: &[Change]) -> Result<Vec<Vec<u8>>> {
    let rows: Vec<_> = changes.iter().map(|change| change.object.clone()).collect();
    let (objects, diffs) = (Items::default().each(reader, &rows).await?, gateway.diffs(reader, changes).await?);
    let items = itertools::izip!(changes, diffs, objects).map(|(change, diff, object)| {
        let mut item = json::to_vec(&json!({
            "cursor": reader.cursor(change.position).write(),
            "type": change.change_type.as_str(),
            "observedAt": change.object.observed_at,
            "afterGap": change.after_gap,
            "diff": diff,
        }));
        item.pop();
        [&item[..], b",\"object\":", &object, b"}"].concat()
    });
    Ok(items.collect())
}

fn wanted(call: &Call, reader: &Reader) -> Result<ChangeFilter> {
    let parameters = &call.parameters;
    let bounds = Window::bounds(parameters.text("since"), parameters.text("until"), Time::now())?;
    ChangeFilter::new(&parameters.list("kinds"), parameters.text("namespace"), bounds, &reader.catalog())
}

fn sheet(format: Format) -> Option<Sheet> {
    let headings = COLUMNS.iter().map(|(heading, _)| (*heading).to_owned());
    matches!(format, Format::Csv | Format::Table).then(|| Sheet::new(format, headings.collect()))
}

/// Rendered changes as the rows of a sheet, or else as NDJSON.
fn lines(items: Vec<Vec<u8>>, sheet: Option<&mut Sheet>) -> Result<Vec<u8>> {
    let Some(sheet) = sheet else {
        return Ok(items.into_iter().flat_map(|item| item.into_iter().chain([b'\n'])).collect());
    };
    let cells = |item: &Vec<u8>| -> Result<Vec<Value>> {
        let mut item = parse_document(item)?;
        let leaf = |leaf: &Value| {
            format!("{}: {} -> {}", leaf["path"].as_str().unwrap_or_default(), leaf["before"], leaf["after"])
        };
        item["diff"] = itertools::join(item["diff"].as_array().into_iter().flatten().map(leaf), "; ").into();
        Ok(COLUMNS.iter().map(|(_, pointer)| item.pointer(pointer).cloned().unwrap_or_default()).collect())
    };
    Ok(sheet.write(&items.iter().map(cells).collect::<Result<Vec<_>>>()?))
}

/// The feed, or the history of a name, from a cursor to its end.
struct Remainder {
    wanted: ChangeFilter,
    /// For a history, the last object of the name.
    named: Option<Row>,
    after: Option<String>,
    sheet: Option<Sheet>,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, gateway: &'a Gateway, reader: &'a mut Reader) -> BoxFuture<'a, Result<(Vec<u8>, bool)>> {
        async move {
            reader.forget_objects();
            let paging = Paging { after: self.after.take(), ..Paging::first(BATCH) };
            let page = match self.named.as_slice() {
                [] => reader.changes(&self.wanted, &paging).await?,
                named => reader.history(named, true, &self.wanted, &paging).await?.pop().unwrap_or_default().0,
            };
            self.after = page.changes.last().map(|last| reader.cursor(last.position).write());
            let items = render(gateway, reader, &page.changes).await?;
            Ok((lines(items, self.sheet.as_mut())?, page.has_next))
        }
        .boxed()
    }
}

fn is_export(call: &Call, format: Format) -> bool {
    format.is_lines() && ["limit", "first", "last", "before"].iter().all(|name| call.parameters.text(name).is_none())
}

async fn show(
    call: &Call,
    reader: &mut Reader,
    format: Format,
    page: ChangePage,
    total: Option<i64>,
) -> Result<Response> {
    let items = render(&call.gateway, reader, &page.changes).await?;
    let token = page.changes.last().filter(|_| page.has_next).map(|last| reader.cursor(last.position).write());
    let mut rest = json!({"continue": token});
    total.inspect(|total| rest["totalCount"] = (*total).into());
    let body = if format.is_lines() {
        lines(items, sheet(format).as_mut())?
    } else {
        format.document([b"{\"items\":[", &items.join(&b',')[..], b"],", &json::to_vec(&rest)[1..]].concat())?
    };
    Ok(call.link_next(call.reply(reader, format, body).await?, token.as_deref()))
}

pub async fn feed(call: &Call, mut reader: Reader) -> Result<Response> {
    let format = call.accept(takes::CHANGES, Format::DATA)?;
    let (wanted, paging) = (wanted(call, &reader)?, call.parameters.paging(&call.gateway.limits)?);
    reader.focus(call.parameters.source(), Moment::Now)?;
    if is_export(call, format) {
        let remainder = Remainder { wanted, named: None, after: paging.after, sheet: sheet(format) };
        return objects::export(call, reader, format, remainder).await;
    }
    let page = reader.changes(&wanted, &paging).await?;
    let total =
        if call.parameters.counts()? && !format.is_lines() { Some(reader.count_changes(&wanted).await?) } else { None };
    show(call, &mut reader, format, page, total).await
}

/// Every life of a name, newest first.
pub async fn history(
    call: &Call,
    mut reader: Reader,
    kind: &Kind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Response> {
    let format = call.accept(takes::HISTORY, Format::DATA)?;
    let (wanted, paging) = (wanted(call, &reader)?, call.parameters.paging(&call.gateway.limits)?);
    reader.focus(call.parameters.source(), Moment::Now)?;
    let last = reader.one(&Selection { include_deleted: true, ..Selection::named(kind, namespace, name) }).await?;
    let last = last.ok_or_else(|| objects::missing(kind, namespace, name))?;
    if is_export(call, format) {
        let remainder = Remainder { wanted, named: Some(last), after: paging.after, sheet: sheet(format) };
        return objects::export(call, reader, format, remainder).await;
    }
    let (page, total) = reader.history(&[last], true, &wanted, &paging).await?.pop().unwrap_or_default();
    show(call, &mut reader, format, page, call.parameters.counts()?.then_some(total)).await
}

struct Lines;

impl Render for Lines {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        reader: &'a mut Reader,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            Ok(render(gateway, reader, changes)
                .await?
                .into_iter()
                .map(|item| [&item[..], b"\n"].concat().into())
                .collect())
        }
        .boxed()
    }
}

/// Streams NDJSON. If the stream fails, its last line is the problem.
pub async fn watch(call: &Call) -> Result<Response> {
    call.accept(takes::WATCH, &[Format::Ndjson, Format::Json])?;
    let parameters = &call.parameters;
    let wanted =
        call.gateway.answer(&call.caller, async { wanted(call, &call.gateway.reader(&call.caller).await?) }).await?;
    let subscription = Subscription {
        key: blake3::hash(&json::to_vec(&("rest", &wanted.kinds, &wanted.namespace, parameters.source()))),
        source: parameters.source().map(String::from),
        changes: Some(wanted),
        after: parameters.text("after").or(parameters.text("continue")).map(String::from),
        render: Box::new(Lines),
    };
    let failure = |problem: Problem| Bytes::from(format!("{}\n", problem.details(problem.status())));
    let lines = detached(&call.gateway, call.gateway.follow(&call.caller, subscription).await?)
        .map(move |line| line.unwrap_or_else(failure));
    Ok(reply::live(Format::Ndjson.media_type(), lines))
}
