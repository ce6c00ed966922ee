//! The net difference between two times, as pages and as an export.

use std::collections::VecDeque;

use axum::response::Response;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::{Itertools, izip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::changed::{Changed, Fields, Shown, diff_cells, identity_cells};
use super::export::{Batch, Batches, export};
use super::format::{Format, PageEnd, Sheet, ndjson, with_object};
use super::parameters::{Count, Page};
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::differences::DifferenceRequest;
use crate::api::query_string::Query;
use crate::error::Result;
use crate::ingest::FieldChange;
use crate::query::{ChangeFilter, ChangeType};
use crate::store::{Comparison, Difference, View};

/// Objects that an export finds at a time, and that it writes at a time.
const FOUND: usize = 5000;
const WRITTEN: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct DiffQuery {
    /// The earlier time.
    from: String,
    /// The later time. Now by default.
    to: Option<String>,
    #[serde(flatten)]
    changed: Changed,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    count: Count,
    #[serde(flatten)]
    fields: Fields,
}

/// A difference, less its `object`.
#[derive(Serialize, JsonSchema)]
pub struct DifferenceItem {
    r#type: ChangeType,
    /// The leaves that differ. Empty for ADDED and DELETED.
    diff: Vec<FieldChange>,
}

pub async fn diff(call: Call, Query(query): Query<DiffQuery>) -> Result<Response> {
    let (format, gateway) = (call.format(Format::DATA)?, &call.gateway);
    call.answer(|| async {
        let (reader, criteria) = (call.reader().await?, query.changed.criteria());
        let shown = query.fields.check(&ChangeFilter::new(&criteria, reader.catalog())?.kinds, reader.catalog())?;
        let (source, to) = (query.changed.source.name(), query.to.as_deref());
        let comparison =
            gateway.comparison(&reader, DifferenceRequest { from: &query.from, to, source, criteria }).await?;
        let (view, after) = (comparison.view.clone(), query.page.r#continue.clone());
        if call.is_export(format, query.page.limit) {
            let left = query.page.limit.map_or(usize::MAX, |limit| limit as usize);
            let lines = Lines::new(format, shown);
            return export(&call, view, format, Remainder { comparison, after, left, found: VecDeque::new(), lines })
                .await;
        }

        let page = gateway.differences(&comparison, after.as_deref(), query.page.paging(view.limits())?.size).await?;
        let token = page.differences.last().filter(|_| page.has_next).map(Difference::cursor);
        let body = if format.is_lines() {
            Lines::new(format, shown).write(gateway, &view, &page.differences).await?
        } else {
            let total_count = match (query.count.is_wanted(), after.is_none() && !page.has_next) {
                (false, _) => None,
                (true, true) => Some(page.differences.len() as i64),
                (true, false) => Some(gateway.count_differences(&comparison).await?),
            };
            let items = render(gateway, &view, &page.differences, &shown).await?;
            format.page(&items, &PageEnd { r#continue: token.clone(), total_count, change_cursor: None })?
        };
        Ok(call.link_next(call.reply(&view, format, body).await?, token.as_deref()))
    })
    .await
}

/// Each difference's JSON.
async fn render(gateway: &Gateway, view: &View, differences: &[Difference], shown: &Shown) -> Result<Vec<Vec<u8>>> {
    let (rows, sides): (Vec<_>, Vec<_>) = differences.iter().map(|it| (it.object.clone(), it.sides())).unzip();
    let (objects, diffs) = (shown.objects(view, &rows).await?, gateway.diffs(view, &sides).await?);
    let items = izip!(differences, diffs, objects).map(|(difference, diff, object)| {
        with_object(&DifferenceItem { r#type: difference.change_type, diff }, &object)
    });
    Ok(items.collect())
}

/// Writes differences as NDJSON, CSV or a table.
struct Lines {
    shown: Shown,
    /// None for NDJSON.
    sheet: Option<Sheet>,
}

impl Lines {
    fn new(format: Format, shown: Shown) -> Self {
        let fields = shown.0.iter().map(String::as_str);
        let headings = ["type", "source", "kind", "namespace", "name"].into_iter().chain(fields).chain(["diff"]);
        let sheet = format.is_sheet().then(|| Sheet::new(format, headings.map(String::from).collect()));
        Self { shown, sheet }
    }

    async fn write(&mut self, gateway: &Gateway, view: &View, differences: &[Difference]) -> Result<Vec<u8>> {
        let Some(sheet) = &mut self.sheet else {
            return Ok(ndjson(render(gateway, view, differences, &self.shown).await?));
        };
        let (rows, sides): (Vec<_>, Vec<_>) = differences.iter().map(|it| (it.object.clone(), it.sides())).unzip();
        let diffs = diff_cells(view, &rows, gateway.diffs(view, &sides).await?).await?;
        let lines =
            izip!(differences, self.shown.cells(view, &rows).await?, diffs).map(|(difference, fields, diff)| {
                let identity = identity_cells(&difference.object, view.catalog());
                [json!(difference.change_type)].into_iter().chain(identity).chain(fields).chain([diff]).collect()
            });
        Ok(sheet.write(&lines.collect_vec()))
    }
}

/// The differences from a cursor to their end.
struct Remainder {
    comparison: Comparison,
    after: Option<String>,
    /// How many more it may look for. 0 once all are found.
    left: usize,
    found: VecDeque<Difference>,
    lines: Lines,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, gateway: &'a Gateway, view: &'a View) -> BoxFuture<'a, Result<Batch>> {
        async move {
            view.budget().forget_objects();
            if self.found.is_empty() {
                let page = gateway.differences(&self.comparison, self.after.as_deref(), FOUND.min(self.left)).await?;
                self.after = page.differences.last().map(Difference::cursor);
                self.left = if page.has_next { self.left - page.differences.len() } else { 0 };
                self.found = page.differences.into();
            }
            let batch = self.found.drain(..WRITTEN.min(self.found.len())).collect_vec();
            let lines = self.lines.write(gateway, view, &batch).await?;
            Ok(Batch { lines, has_more: !self.found.is_empty() || self.left > 0 })
        }
        .boxed()
    }
}
