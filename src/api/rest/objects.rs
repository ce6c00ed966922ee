//! Lists, single objects and relations.

use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::StatusCode;
use serde_json::json;

use super::Call;
use super::export::{Batches, export};
use super::format::{Format, headed};
use super::items::Items;
use super::parameters::takes;
use crate::api::{Gateway, reply};
use crate::catalog::Kind;
use crate::error::{ApiError, Code, Result, excerpt};
use crate::query::{Paging, Selection};
use crate::store::{Export, Parents, Reader, Row};

pub async fn list(call: &Call, mut reader: Reader, kind: &Kind, namespace: Option<&str>) -> Result<Response> {
    let format = call.accept(takes::LIST, Format::DATA)?;
    let selection = call.parameters.selection(kind, namespace, &reader.catalog())?;
    reader.focus(call.parameters.source(), call.parameters.moment()?)?;
    page(call, reader, format, Parents::Root, &selection).await
}

async fn page(
    call: &Call,
    mut reader: Reader,
    format: Format,
    parents: Parents<'_>,
    selection: &Selection,
) -> Result<Response> {
    let (catalog, parameters, limits) = (reader.catalog(), &call.parameters, &call.gateway.limits);
    let (mut items, counts) =
        (Items::new(parameters, format, catalog.kind(selection.kind), &catalog)?, parameters.counts()?);
    let limit = parameters.number("limit")?;
    let paging = match (call.is_export(format, limit), parents) {
        (true, Parents::Root) => {
            let cursor = reader.export(selection, parameters.text("continue"), limit).await?;
            let rows = reader.next_batch(&cursor).await?;
            return export(call, reader, format, Matches { cursor, rows, items }).await;
        }
        (true, Parents::Under(..)) => Paging {
            after: parameters.text("continue").map(String::from),
            ..Paging::first(limit.map_or(limits.reply_objects + 1, |limit| limit as usize))
        },
        (false, _) => parameters.paging(limits)?,
    };
    let page = reader.page(parents, selection, &paging).await?;
    let token = page.next_cursor(selection);
    let body = if format.is_lines() {
        items.lines(&mut reader, &page.rows).await?
    } else {
        let mut rest = json!({"continue": token});
        if counts {
            rest["totalCount"] =
                if let Some(total) = page.total() { total } else { reader.count(parents, selection).await? }.into();
        }
        rest["changeCursor"] = reader.change_cursor().into();
        format.page(&items.each(&mut reader, &page.rows).await?, &rest)?
    };
    Ok(call.link_next(call.reply(&mut reader, format, body).await?, token.as_deref()))
}

struct Matches {
    cursor: Export,
    /// Read ahead, to tell whether a batch is the last.
    rows: Vec<Row>,
    items: Items,
}

impl Batches for Matches {
    fn read<'a>(&'a mut self, _: &'a Gateway, reader: &'a mut Reader) -> BoxFuture<'a, Result<(Vec<u8>, bool)>> {
        async move {
            let lines = self.items.lines(reader, &self.rows).await?;
            if !self.rows.is_empty() {
                self.rows = reader.next_batch(&self.cursor).await?;
            }
            Ok((lines, !self.rows.is_empty()))
        }
        .boxed()
    }
}

async fn find(call: &Call, reader: &mut Reader, kind: &Kind, (namespace, name): (Option<&str>, &str)) -> Result<Row> {
    reader.focus(call.parameters.source(), call.parameters.moment()?)?;
    let selection = Selection::named(kind, namespace, name);
    let or_deleted = call.parameters.flag("includeDeleted")? == Some(true);
    let mut found = reader.one(&selection).await?;
    if found.is_none() && or_deleted {
        found = reader.one(&Selection { include_deleted: true, ..selection }).await?;
    }
    found.ok_or_else(|| missing(kind, namespace, name))
}

pub fn missing(kind: &Kind, namespace: Option<&str>, name: &str) -> ApiError {
    let place = namespace.map(|namespace| format!(" in the namespace `{}`", excerpt(namespace))).unwrap_or_default();
    ApiError::not_found(format!("there is no {} `{}`{place}", kind.name(), excerpt(name)))
}

async fn show(call: &Call, reader: &mut Reader, format: Format, found: Result<Row>) -> Result<Response> {
    let row = match found {
        // That nothing was found may itself be for a gap, or a stale kind.
        Err(error) if error.code == Code::NotFound => {
            return Ok(reply::warn(error.with_status(StatusCode::NOT_FOUND), &reader.coverage().await?));
        }
        found => [found?],
    };
    let catalog = reader.catalog();
    let mut items = Items::new(&call.parameters, format, catalog.kind(row[0].kind), &catalog)?;
    let body = if format.is_lines() {
        items.lines(reader, &row).await?
    } else {
        format.document(items.each(reader, &row).await?.concat())?
    };
    call.reply(reader, format, body).await
}

pub async fn one(
    call: &Call,
    reader: &mut Reader,
    kind: &Kind,
    namespace: Option<&str>,
    name: &str,
) -> Result<Response> {
    let format = call.accept(takes::ONE, Format::DATA)?;
    let found = find(call, reader, kind, (namespace, name)).await;
    show(call, reader, format, found).await
}

pub async fn related(
    call: &Call,
    mut reader: Reader,
    kind: &Kind,
    address: (Option<&str>, &str),
    name: &str,
) -> Result<Response> {
    let known = kind.edges.keys().map(String::as_str).chain(["history"]);
    let edge = kind.edges.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, edge)| edge);
    let edge = edge.ok_or_else(|| ApiError {
        code: Code::NotFound,
        ..ApiError::unknown(format_args!("relation of {}", kind.name()), name, known)
    })?;
    let is_connection = edge.many && !edge.open;
    let format = call.accept(takes::relation(edge), Format::DATA)?;
    let parent = match find(call, &mut reader, kind, address).await {
        Ok(parent) => [parent],
        Err(error) => return show(call, &mut reader, format, Err(error)).await,
    };
    let catalog = reader.catalog();
    if is_connection {
        let selection = call.parameters.selection(catalog.kind(edge.relations[0].target), None, &catalog)?;
        return page(call, reader, format, Parents::Under(&edge.relations[0], &parent), &selection).await;
    }
    let mut found = reader.follow(edge, &parent).await?.concat();
    if !edge.many {
        let found = found
            .pop()
            .ok_or_else(|| ApiError::not_found(format!("the {} `{}` has no `{name}`", kind.name(), parent[0].name)));
        return show(call, &mut reader, format, found).await;
    }
    let items = Items::default().each(&mut reader, &found).await?;
    let items = items.iter().map(|item| crate::store::parse_document(item)).collect::<Result<Vec<_>>>()?;
    let columns = [
        ("source", "/_meta/source"),
        ("kind", "/kind"),
        ("namespace", "/metadata/namespace"),
        ("name", "/metadata/name"),
    ];
    let body = format.items(&items, &headed(&columns))?;
    call.reply(&mut reader, format, body).await
}
