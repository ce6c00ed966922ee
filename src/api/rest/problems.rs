//! The fleet's problems, as pages, as an export and as a live query.

use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;

use super::export::{Batches, export};
use super::format::{Format, Sheet, cells, columns, ndjson};
use super::items::Items;
use super::parameters::takes;
use super::{Call, Parameters};
use crate::api::Gateway;
use crate::api::feed::{Render, Subscription};
use crate::error::Result;
use crate::json;
use crate::query::{Paging, ProblemSelection};
use crate::reports::ProblemRequest;
use crate::store::{Change, FleetProblem, Reader};

/// Problems that an export reads at a time.
const BATCH: usize = 500;
const COLUMNS: [&str; 9] = ["since", "until", "rule", "source", "cluster", "kind", "namespace", "name", "message"];

async fn select(parameters: &Parameters, reader: &mut Reader) -> Result<ProblemSelection> {
    let request = ProblemRequest {
        source: parameters.source(),
        cluster: parameters.text("cluster"),
        rules: parameters.list("rules"),
        as_of: parameters.text("asOf"),
        since: parameters.text("since"),
        until: parameters.text("until"),
    };
    request.select(reader).await
}

/// Each problem's JSON, with its object.
async fn render(reader: &mut Reader, problems: &[FleetProblem]) -> Result<Vec<Vec<u8>>> {
    let rows = reader.objects_of(problems).await?;
    let mut objects = Items::default().each(reader, &Vec::from_iter(rows.iter().flatten().cloned())).await?.into_iter();
    let items = problems.iter().zip(&rows).map(|(problem, row)| {
        let object = row.as_ref().and_then(|_| objects.next()).unwrap_or_else(|| b"null".into());
        let mut item = json::to_vec(problem);
        item.pop();
        [&item[..], b",\"object\":", &object, b"}"].concat()
    });
    Ok(items.collect())
}

/// Problems as NDJSON, or as the rows of a sheet.
struct Lines(Option<Sheet>);

impl Lines {
    fn new(format: Format) -> Self {
        Self(if format == Format::Ndjson { None } else { Some(Sheet::of(format, &columns(COLUMNS))) })
    }

    async fn write(&mut self, reader: &mut Reader, problems: &[FleetProblem]) -> Result<Vec<u8>> {
        let Some(sheet) = &mut self.0 else { return Ok(ndjson(render(reader, problems).await?)) };
        let shown = columns(COLUMNS);
        Ok(sheet.write(&Vec::from_iter(problems.iter().map(|problem| cells(&json!(problem), &shown)))))
    }
}

/// The problems from a cursor to the end.
struct Remainder {
    selection: ProblemSelection,
    after: Option<String>,
    /// How many more it may give.
    room: usize,
    lines: Lines,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, _: &'a Gateway, reader: &'a mut Reader) -> BoxFuture<'a, Result<(Vec<u8>, bool)>> {
        async move {
            reader.forget_objects();
            let paging = Paging { after: self.after.take(), ..Paging::first(BATCH.min(self.room)) };
            let page = reader.problems(&self.selection, &paging).await?;
            self.after = page.problems.last().map(FleetProblem::cursor);
            self.room -= page.problems.len();
            Ok((self.lines.write(reader, &page.problems).await?, page.has_next && self.room > 0))
        }
        .boxed()
    }
}

/// A page in any format, and the token of the next.
async fn page(parameters: &Parameters, reader: &mut Reader, format: Format) -> Result<(Vec<u8>, Option<String>)> {
    let (selection, paging) = (select(parameters, reader).await?, parameters.paging(reader.limits())?);
    let page = reader.problems(&selection, &paging).await?;
    let token = page.problems.last().filter(|_| page.has_next).map(FleetProblem::cursor);
    if format.is_lines() {
        return Ok((Lines::new(format).write(reader, &page.problems).await?, token));
    }
    let mut rest = json!({"continue": token});
    if parameters.counts()? {
        rest["totalCount"] = reader.count_problems(&selection).await?.into();
    }
    Ok((format.page(&render(reader, &page.problems).await?, &rest)?, token))
}

pub async fn list(call: &Call, mut reader: Reader) -> Result<Response> {
    let (format, parameters) = (call.accept(takes::PROBLEMS, Format::DATA)?, &call.parameters);
    let limit = parameters.number("limit")?.or(parameters.number("first")?);
    if call.is_export(format, limit) {
        let remainder = Remainder {
            selection: select(parameters, &mut reader).await?,
            after: parameters.start().map(String::from),
            room: limit.map_or(usize::MAX, |limit| limit as usize),
            lines: Lines::new(format),
        };
        return export(call, reader, format, remainder).await;
    }
    let (body, token) = page(parameters, &mut reader, format).await?;
    Ok(call.link_next(call.reply(&mut reader, format, body).await?, token.as_deref()))
}

struct LivePage(Parameters);

impl Render for LivePage {
    fn render<'a>(
        &'a self,
        _: &'a Gateway,
        reader: &'a mut Reader,
        _: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let (body, _) = page(&self.0, reader, Format::Json).await?;
            Ok(vec![Bytes::copy_from_slice(body.trim_ascii_end())])
        }
        .boxed()
    }
}

/// Streams the page, as one line now and another whenever it differs.
pub async fn watch(call: &Call) -> Result<Response> {
    call.accept(takes::PROBLEMS, &[Format::Ndjson, Format::Json])?;
    let subscription = Subscription {
        key: blake3::hash(call.uri.to_string().as_bytes()),
        source: call.parameters.source().map(String::from),
        changes: None,
        after: None,
        render: Box::new(LivePage(call.parameters.clone())),
    };
    call.follow(subscription).await
}
