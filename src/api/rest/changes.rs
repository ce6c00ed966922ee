//! The feed of changes, as pages and as a watch, and the history of a name.

use axum::response::Response;
use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};

use super::format::{Format, columns};
use super::items::Items;
use super::parameters::takes;
use super::{Call, objects};
use crate::api::feed::{Render, Subscription, detached};
use crate::api::{Gateway, reply};
use crate::catalog::Kind;
use crate::json;
use crate::problem::{Problem, Result};
use crate::query::{Moment, Selection, Window};
use crate::store::{Change, ChangeFilter, ChangePage, Reader, parse_document};
use crate::time::Time;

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
    let body = match format {
        Format::Csv | Format::Table => {
            let summarise = |item: &Vec<u8>| {
                let mut item = parse_document(item)?;
                let leaf = |leaf: &Value| {
                    format!("{}: {} -> {}", leaf["path"].as_str().unwrap_or_default(), leaf["before"], leaf["after"])
                };
                item["diff"] = itertools::join(item["diff"].as_array().into_iter().flatten().map(leaf), "; ").into();
                Ok(item)
            };
            let object = [
                ("source", "_meta/source"),
                ("kind", "kind"),
                ("namespace", "metadata/namespace"),
                ("name", "metadata/name"),
            ];
            let object = object.map(|(heading, pointer)| (heading.into(), format!("/object/{pointer}"))).to_vec();
            let shown = [columns(["observedAt", "type"]), object, columns(["afterGap", "diff"])].concat();
            format.envelope(&rest, &items.iter().map(summarise).collect::<Result<Vec<_>>>()?, &shown)?
        }
        Format::Ndjson => items.into_iter().flat_map(|item| item.into_iter().chain([b'\n'])).collect(),
        _ => format.document([b"{\"items\":[", &items.join(&b',')[..], b"],", &json::to_vec(&rest)[1..]].concat())?,
    };
    Ok(call.link_next(call.reply(reader, format, body).await?, token.as_deref()))
}

pub async fn feed(call: &Call, reader: &mut Reader) -> Result<Response> {
    let format = call.accept(takes::CHANGES, Format::DATA)?;
    let wanted = wanted(call, reader)?;
    reader.focus(call.parameters.source(), Moment::Now)?;
    let page = reader.changes(&wanted, &call.parameters.paging(&call.gateway.limits)?).await?;
    let total =
        if call.parameters.counts()? && !format.is_lines() { Some(reader.count_changes(&wanted).await?) } else { None };
    show(call, reader, format, page, total).await
}

/// Every life of a name, newest first.
pub async fn history(
    call: &Call,
    reader: &mut Reader,
    kind: &Kind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Response> {
    let format = call.accept(takes::HISTORY, Format::DATA)?;
    let (wanted, paging) = (wanted(call, reader)?, call.parameters.paging(&call.gateway.limits)?);
    reader.focus(call.parameters.source(), Moment::Now)?;
    let last = reader.one(&Selection { include_deleted: true, ..Selection::named(kind, namespace, name) }).await?;
    let last = last.ok_or_else(|| objects::missing(kind, namespace, name))?;
    let (page, total) = reader.history(&[last], true, &wanted, &paging).await?.pop().unwrap_or_default();
    show(call, reader, format, page, call.parameters.counts()?.then_some(total)).await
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
