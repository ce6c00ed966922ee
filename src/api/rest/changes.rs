//! The feed of changes, as pages and as a watch, and the history of a name.

use axum::extract::Path;
use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::{Itertools, izip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::export::{Batch, Batches, export};
use super::format::{Format, PageEnd, Sheet, cells, headed, ndjson, with_object};
use super::items::Items;
use super::parameters::{Count, Page, Period, Source};
use super::paths::ObjectPath;
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::changes::ChangeSummary;
use crate::api::feed::{Render, Subscription};
use crate::api::query_string::{List, Parameters, Query};
use crate::error::Result;
use crate::ingest::FieldChange;
use crate::json;
use crate::query::{ChangeFilter, Moment, Paging, Selection};
use crate::store::{Change, ChangePage, HistoryOf, Row, View, parse_document};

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

#[derive(Deserialize, JsonSchema)]
pub struct FeedQuery {
    #[serde(flatten)]
    scope: Scope,
    #[serde(flatten)]
    range: Range,
}

#[derive(Deserialize, JsonSchema)]
struct WatchQuery {
    #[serde(flatten)]
    scope: Scope,
    r#continue: Option<String>,
    after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct HistoryQuery {
    #[serde(flatten)]
    source: Source,
    #[serde(flatten)]
    range: Range,
}

#[derive(Deserialize, JsonSchema)]
struct Scope {
    /// Kinds, as `Agent,Policy`. All by default.
    #[serde(default)]
    kinds: List,
    #[serde(flatten)]
    source: Source,
    /// One namespace.
    namespace: Option<String>,
    /// Streams NDJSON from now, or from `after`, and does not end.
    watch: Option<bool>,
}

/// Which part of the changes, with GraphQL's names for paging too.
#[derive(Deserialize, JsonSchema)]
struct Range {
    #[serde(flatten)]
    period: Period,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    count: Count,
    /// The same as `limit`.
    first: Option<i64>,
    /// A change's `cursor`, or a list's `changeCursor`.
    after: Option<String>,
    /// Takes the page from the end.
    last: Option<i64>,
    /// A change's `cursor`.
    before: Option<String>,
}

impl Range {
    fn start(&self) -> Option<&str> {
        self.page.r#continue.as_deref().or(self.after.as_deref())
    }
}

/// A change, less its `object`.
#[derive(Serialize, JsonSchema)]
pub struct ChangeItem {
    #[serde(flatten)]
    summary: ChangeSummary,
    /// The leaves that changed. Empty for ADDED and DELETED.
    diff: Vec<FieldChange>,
}

/// Each change's JSON.
async fn render(gateway: &Gateway, view: &View, changes: &[Change]) -> Result<Vec<Vec<u8>>> {
    let rows = changes.iter().map(|change| change.object.clone()).collect_vec();
    let (objects, diffs) = (Items::default().each(view, &rows).await?, gateway.diffs(view, changes).await?);
    let items = izip!(changes, diffs, objects).map(|(change, diff, object)| {
        with_object(&ChangeItem { summary: ChangeSummary::of(change, view), diff }, &object)
    });
    Ok(items.collect())
}

fn sheet(format: Format) -> Option<Sheet> {
    format.is_sheet().then(|| Sheet::of(format, &headed(&COLUMNS)))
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

enum Changes {
    Feed(ChangeFilter),
    /// Every life of the name that an object has.
    History(Row, ChangeFilter),
}

impl Changes {
    async fn page(&self, view: &View, paging: &Paging) -> Result<ChangePage> {
        match self {
            Self::Feed(wanted) => view.changes(wanted, paging).await,
            Self::History(object, wanted) => {
                let mut pages = view.history(std::slice::from_ref(object), HistoryOf::Name, wanted, paging).await?;
                Ok(pages.pop().unwrap_or_default())
            }
        }
    }

    /// The first page has noted the gaps of all.
    async fn later_page(&self, view: &View, paging: &Paging) -> Result<ChangePage> {
        match self {
            Self::Feed(wanted) => view.changes_without_gaps(wanted, paging).await,
            Self::History(object, wanted) => {
                let mut pages =
                    view.history_without_gaps(std::slice::from_ref(object), HistoryOf::Name, wanted, paging).await?;
                Ok(pages.pop().unwrap_or_default())
            }
        }
    }

    async fn count(&self, view: &View) -> Result<i64> {
        match self {
            Self::Feed(wanted) => view.count_changes(wanted).await,
            Self::History(object, wanted) => {
                Ok(view.count_history(std::slice::from_ref(object), HistoryOf::Name, wanted).await?.iter().sum())
            }
        }
    }

    /// One page, or an export if the call asks for lines, and for more than a page of them.
    async fn show(self, call: &Call, range: &Range, format: Format, view: View) -> Result<Response> {
        let is_paged = range.first.is_some() || range.last.is_some() || range.before.is_some();
        if !is_paged && call.is_export(format, range.page.limit) {
            let remainder = Remainder {
                changes: self,
                has_begun: false,
                after: range.start().map(String::from),
                left: range.page.limit.map_or(usize::MAX, |limit| limit as usize),
                sheet: sheet(format),
            };
            return export(call, view, format, remainder).await;
        }
        let first = range.page.limit.or(range.first);
        let paging = Paging::new(first, range.start(), range.last, range.before.as_deref(), view.limits())?;
        let page = self.page(&view, &paging).await?;
        let items = render(&call.gateway, &view, &page.changes).await?;
        let token = page.changes.last().filter(|_| page.has_next).map(|last| view.cursor(last.position).write());
        let body = if format.is_lines() {
            lines(items, sheet(format).as_mut())?
        } else {
            let total_count = if range.count.is_wanted() { Some(self.count(&view).await?) } else { None };
            format.page(&items, &PageEnd { r#continue: token.clone(), total_count, change_cursor: None })?
        };
        Ok(call.link_next(call.reply(&view, format, body).await?, token.as_deref()))
    }
}

/// The changes from a cursor to their end.
struct Remainder {
    changes: Changes,
    has_begun: bool,
    after: Option<String>,
    /// How many more it may give.
    left: usize,
    sheet: Option<Sheet>,
}

impl Batches for Remainder {
    fn read<'a>(&'a mut self, gateway: &'a Gateway, view: &'a View) -> BoxFuture<'a, Result<Batch>> {
        async move {
            view.budget().forget_objects();
            let paging = Paging { after: self.after.take(), ..Paging::first(BATCH.min(self.left)) };
            let page = if self.has_begun {
                self.changes.later_page(view, &paging).await?
            } else {
                self.changes.page(view, &paging).await?
            };
            self.has_begun = true;
            self.after = page.changes.last().map(|last| view.cursor(last.position).write());
            self.left -= page.changes.len();
            let items = render(gateway, view, &page.changes).await?;
            Ok(Batch { lines: lines(items, self.sheet.as_mut())?, has_more: page.has_next && self.left > 0 })
        }
        .boxed()
    }
}

pub async fn feed(call: Call) -> Result<Response> {
    if Scope::among(&call.uri)?.watch == Some(true) {
        return watch(&call, WatchQuery::from_uri(&call.uri)?).await;
    }
    let (FeedQuery { scope, range }, format) = (FeedQuery::from_uri(&call.uri)?, call.format(Format::DATA)?);
    call.answer(|| async {
        let view = call.reader().await?.at(scope.source.name(), Moment::Now)?;
        let wanted = ChangeFilter::new(
            &scope.kinds.items(),
            scope.namespace.as_deref(),
            range.period.bounds()?,
            view.catalog(),
        )?;
        Changes::Feed(wanted).show(&call, &range, format, view).await
    })
    .await
}

/// Every life of a name, newest first.
pub async fn history(call: Call, Path(path): Path<ObjectPath>, Query(query): Query<HistoryQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let (kind, view) = (path.kind(reader.catalog())?, reader.at(query.source.name(), Moment::Now)?);
        let wanted = ChangeFilter::new(&[], None, query.range.period.bounds()?, view.catalog())?;
        let last = view.one(&Selection { include_deleted: true, ..path.selection(kind) }).await?;
        let last = last.ok_or_else(|| path.not_found(kind))?;
        Changes::History(last, wanted).show(&call, &query.range, format, view).await
    })
    .await
}

struct Lines;

impl Render for Lines {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        view: &'a View,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move { Ok(render(gateway, view, changes).await?.into_iter().map(Bytes::from).collect()) }.boxed()
    }
}

async fn watch(call: &Call, WatchQuery { scope, r#continue, after }: WatchQuery) -> Result<Response> {
    let catalog = call.in_turn(|| async { Ok(call.reader().await?.catalog().clone()) }).await?;
    let wanted = ChangeFilter::new(&scope.kinds.items(), scope.namespace.as_deref(), (None, None), &catalog)?;
    let subscription = Subscription {
        key: blake3::hash(&json::to_vec(&("rest", &wanted.kinds, &wanted.namespace, scope.source.name()))),
        source: scope.source.name().map(String::from),
        changes: Some(wanted),
        after: r#continue.or(after),
        render: Box::new(Lines),
    };
    call.follow(subscription).await
}
