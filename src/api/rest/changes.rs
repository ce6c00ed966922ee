//! The feed of changes, as pages and as a watch, and the history of a name.

use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::export::{Batches, export};
use super::format::{Format, Sheet, cells, headed, ndjson};
use super::items::Items;
use super::parameters::takes;
use super::{Call, objects};
use crate::api::Gateway;
use crate::api::feed::{Render, Subscription};
use crate::catalog::Kind;
use crate::error::Result;
use crate::json;
use crate::query::{Moment, Paging, Selection, Window};
use crate::store::{Change, ChangeFilter, ChangePage, Reader, Row, parse_document};
use crate::time::Time;

/// Changes that an export reads at a time.
const BATCH: usize = 200;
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
    matches!(format, Format::Csv | Format::Table).then(|| Sheet::of(format, &headed(&COLUMNS)))
}

/// Rendered changes as the rows of a sheet, or else as NDJSON.
fn lines(items: Vec<Vec<u8>>, sheet: Option<&mut Sheet>) -> Result<Vec<u8>> {
    let Some(sheet) = sheet else { return Ok(ndjson(items)) };
    let columns = headed(&COLUMNS);
    let row = |item: &Vec<u8>| -> Result<Vec<Value>> {
        let mut item = parse_document(item)?;
        let leaf = |leaf: &Value| {
            format!("{}: {} -> {}", leaf["path"].as_str().unwrap_or_default(), leaf["before"], leaf["after"])
        };
        item["diff"] = itertools::join(item["diff"].as_array().into_iter().flatten().map(leaf), "; ").into();
        Ok(cells(&item, &columns))
    };
    Ok(sheet.write(&items.iter().map(row).collect::<Result<Vec<_>>>()?))
}

/// The feed, or the history of a name, from a cursor to its end.
struct Remainder {
    wanted: ChangeFilter,
    /// For a history, the last object of the name.
    named: Option<Row>,
    after: Option<String>,
    /// How many more it may give.
    room: usize,
    sheet: Option<Sheet>,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, gateway: &'a Gateway, reader: &'a mut Reader) -> BoxFuture<'a, Result<(Vec<u8>, bool)>> {
        async move {
            reader.forget_objects();
            let paging = Paging { after: self.after.take(), ..Paging::first(BATCH.min(self.room)) };
            let page = match self.named.as_slice() {
                [] => reader.changes(&self.wanted, &paging).await?,
                named => reader.history(named, true, &self.wanted, &paging, false).await?.pop().unwrap_or_default(),
            };
            self.after = page.changes.last().map(|last| reader.cursor(last.position).write());
            self.room -= page.changes.len();
            let items = render(gateway, reader, &page.changes).await?;
            Ok((lines(items, self.sheet.as_mut())?, page.has_next && self.room > 0))
        }
        .boxed()
    }
}

impl Remainder {
    /// None unless the call asks for lines, and for more than a page of them.
    fn asked(call: &Call, format: Format, wanted: &ChangeFilter, named: Option<&Row>) -> Result<Option<Self>> {
        let (parameters, limit) = (&call.parameters, call.parameters.number("limit")?);
        let is_paged = ["first", "last", "before"].iter().any(|name| parameters.text(name).is_some());
        Ok((!is_paged && call.is_export(format, limit)).then(|| Self {
            wanted: wanted.clone(),
            named: named.cloned(),
            after: parameters.start().map(String::from),
            room: limit.map_or(usize::MAX, |limit| limit as usize),
            sheet: sheet(format),
        }))
    }
}

async fn show(call: &Call, reader: &mut Reader, format: Format, page: ChangePage) -> Result<Response> {
    let items = render(&call.gateway, reader, &page.changes).await?;
    let token = page.changes.last().filter(|_| page.has_next).map(|last| reader.cursor(last.position).write());
    let mut rest = json!({"continue": token});
    page.total.inspect(|total| rest["totalCount"] = (*total).into());
    let body = if format.is_lines() { lines(items, sheet(format).as_mut())? } else { format.page(&items, &rest)? };
    Ok(call.link_next(call.reply(reader, format, body).await?, token.as_deref()))
}

pub async fn feed(call: &Call, mut reader: Reader) -> Result<Response> {
    let format = call.accept(takes::CHANGES, Format::DATA)?;
    let wanted = wanted(call, &reader)?;
    reader.focus(call.parameters.source(), Moment::Now)?;
    reader.note_feed(&wanted, call.parameters.start()).await?;
    if let Some(remainder) = Remainder::asked(call, format, &wanted, None)? {
        return export(call, reader, format, remainder).await;
    }
    let mut page = reader.changes(&wanted, &call.parameters.paging(&call.gateway.limits)?).await?;
    if call.parameters.counts()? && !format.is_lines() {
        page.total = Some(reader.count_changes(&wanted).await?);
    }
    show(call, &mut reader, format, page).await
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
    let wanted = wanted(call, &reader)?;
    reader.focus(call.parameters.source(), Moment::Now)?;
    let last = reader.one(&Selection { include_deleted: true, ..Selection::named(kind, namespace, name) }).await?;
    let last = last.ok_or_else(|| objects::missing(kind, namespace, name))?;
    reader.note_histories(std::slice::from_ref(&last), &wanted).await?;
    if let Some(remainder) = Remainder::asked(call, format, &wanted, Some(&last))? {
        return export(call, reader, format, remainder).await;
    }
    let (paging, counted) = (call.parameters.paging(&call.gateway.limits)?, call.parameters.counts()?);
    let page = reader.history(&[last], true, &wanted, &paging, counted).await?.pop().unwrap_or_default();
    show(call, &mut reader, format, page).await
}

struct Lines;

impl Render for Lines {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        reader: &'a mut Reader,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move { Ok(render(gateway, reader, changes).await?.into_iter().map(Bytes::from).collect()) }.boxed()
    }
}

pub async fn watch(call: &Call) -> Result<Response> {
    call.accept(takes::WATCH, &[Format::Ndjson, Format::Json])?;
    let parameters = &call.parameters;
    let wanted =
        call.gateway.answer(&call.caller, &call.room, || async { wanted(call, &call.reader().await?) }).await?;
    let subscription = Subscription {
        key: blake3::hash(&json::to_vec(&("rest", &wanted.kinds, &wanted.namespace, parameters.source()))),
        source: parameters.source().map(String::from),
        changes: Some(wanted),
        after: parameters.start().map(String::from),
        render: Box::new(Lines),
    };
    call.follow(subscription).await
}
