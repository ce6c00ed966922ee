//! The fleet's problems, as pages, as an export and as a live query.

use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::export::{Batch, Batches, export};
use super::format::{Format, PageEnd, Sheet, cells, columns, ndjson, with_object};
use super::items::Items;
use super::parameters::{Count, Offset, Page, Period, SourceAndTime};
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::feed::{Render, Subscription};
use crate::api::query_string::{List, Query};
use crate::error::Result;
use crate::query::{Paging, ProblemSelection};
use crate::reports::ProblemRequest;
use crate::store::{Change, FleetProblem, Reader, View};

/// Problems that an export reads at a time.
const BATCH: usize = 500;
const COLUMNS: [&str; 9] = ["since", "until", "rule", "source", "cluster", "kind", "namespace", "name", "message"];

#[derive(Deserialize, JsonSchema)]
pub struct ProblemsQuery {
    #[serde(flatten)]
    at: SourceAndTime,
    /// One cluster, as `NAME` or `NAMESPACE/NAME`.
    cluster: Option<String>,
    /// Rules, as `host-failed,vm-failed`. All by default.
    #[serde(default)]
    rules: List,
    #[serde(flatten)]
    period: Period,
    /// Streams the page as one line of NDJSON, now and whenever it differs.
    #[schemars(title = "watchPage")]
    watch: Option<bool>,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    offset: Offset,
    #[serde(flatten)]
    count: Count,
    /// The same as `limit`.
    first: Option<i64>,
    /// The same as `continue`.
    #[schemars(title = "afterProblem")]
    after: Option<String>,
}

impl ProblemsQuery {
    fn limit(&self) -> Option<i64> {
        self.page.limit.or(self.first)
    }

    fn start(&self) -> Option<&str> {
        self.page.r#continue.as_deref().or(self.after.as_deref())
    }

    async fn select(&self, reader: &Reader) -> Result<(View, ProblemSelection)> {
        let request = ProblemRequest {
            source: self.at.source.name(),
            cluster: self.cluster.as_deref(),
            rules: self.rules.items(),
            as_of: self.at.as_of.as_deref(),
            since: self.period.since.as_deref(),
            until: self.period.until.as_deref(),
        };
        request.select(reader).await
    }

    /// A page in any format, and the token of the next.
    async fn page(&self, reader: &Reader, format: Format) -> Result<(Vec<u8>, Option<String>)> {
        let (view, selection) = self.select(reader).await?;
        let paging = Paging::new(self.limit(), self.start(), None, None, view.limits())?;
        let page = view.problems(&selection, &paging.with_offset(self.offset.offset)?).await?;
        let token = page.problems.last().filter(|_| page.has_next).map(FleetProblem::cursor);
        if format.is_lines() {
            return Ok((Lines::new(format).write(&view, &page.problems).await?, token));
        }
        let total_count = if self.count.is_wanted() { Some(view.count_problems(&selection).await?) } else { None };
        let end = PageEnd { r#continue: token.clone(), total_count, change_cursor: None };
        Ok((format.page(&render(&view, &page.problems).await?, &end)?, token))
    }
}

pub async fn problems(call: Call, Query(query): Query<ProblemsQuery>) -> Result<Response> {
    if query.watch == Some(true) {
        let subscription = Subscription {
            key: blake3::hash(call.uri.to_string().as_bytes()),
            source: query.at.source.name().map(String::from),
            changes: None,
            after: None,
            render: Box::new(query),
        };
        return call.follow(subscription).await;
    }
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        if call.is_export(format, query.limit()) {
            let (view, selection) = query.select(&reader).await?;
            let remainder = Remainder {
                selection,
                next: Paging { after: query.start().map(String::from), ..Paging::default() }
                    .with_offset(query.offset.offset)?,
                left: query.limit().map_or(usize::MAX, |limit| limit as usize),
                lines: Lines::new(format),
            };
            return export(&call, view, format, remainder).await;
        }
        let (body, token) = query.page(&reader, format).await?;
        Ok(call.link_next(call.reply(&reader, format, body).await?, token.as_deref()))
    })
    .await
}

/// Each problem's JSON, with its object.
async fn render(view: &View, problems: &[FleetProblem]) -> Result<Vec<Vec<u8>>> {
    let rows = view.objects_of(problems).await?;
    let mut objects = Items::default().each(view, &Vec::from_iter(rows.iter().flatten().cloned())).await?.into_iter();
    let items = problems.iter().zip(&rows).map(|(problem, row)| {
        let object = if row.is_some() { objects.next() } else { None };
        with_object(problem, object.as_deref().unwrap_or(b"null"))
    });
    Ok(items.collect())
}

enum Lines {
    Ndjson,
    Sheet(Sheet),
}

impl Lines {
    fn new(format: Format) -> Self {
        if format.is_sheet() { Self::Sheet(Sheet::of(format, &columns(COLUMNS))) } else { Self::Ndjson }
    }

    async fn write(&mut self, view: &View, problems: &[FleetProblem]) -> Result<Vec<u8>> {
        let Self::Sheet(sheet) = self else { return Ok(ndjson(render(view, problems).await?)) };
        let shown = columns(COLUMNS);
        Ok(sheet.write(&Vec::from_iter(problems.iter().map(|problem| cells(&json!(problem), &shown)))))
    }
}

/// The problems from a cursor to the end.
struct Remainder {
    selection: ProblemSelection,
    /// Where the next batch starts.
    next: Paging,
    /// How many more it may give.
    left: usize,
    lines: Lines,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, _: &'a Gateway, view: &'a View) -> BoxFuture<'a, Result<Batch>> {
        async move {
            view.budget().forget_objects();
            let paging = Paging { size: BATCH.min(self.left), ..std::mem::take(&mut self.next) };
            let page = view.problems(&self.selection, &paging).await?;
            self.next.after = page.problems.last().map(FleetProblem::cursor);
            self.left -= page.problems.len();
            Ok(Batch { lines: self.lines.write(view, &page.problems).await?, has_more: page.has_next && self.left > 0 })
        }
        .boxed()
    }
}

impl Render for ProblemsQuery {
    fn render<'a>(&'a self, _: &'a Gateway, view: &'a View, _: &'a [Change]) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move {
            let (body, _) = self.page(view, Format::Json).await?;
            Ok(vec![Bytes::copy_from_slice(body.trim_ascii_end())])
        }
        .boxed()
    }
}
