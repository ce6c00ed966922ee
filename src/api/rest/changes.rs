//! The feed of changes, as pages and as a watch, and the history of a name.

use axum::extract::Path;
use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use itertools::{Itertools, izip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::changed::{Changed, Fields, Shown, diff_cells, identity_cells};
use super::export::{Batch, Batches, export};
use super::format::{Format, PageEnd, Sheet, ndjson, with_object};
use super::parameters::{Count, Page, Period, Source};
use super::paths::ObjectPath;
use crate::api::Gateway;
use crate::api::call::Call;
use crate::api::changes::ChangeSummary;
use crate::api::feed::{Render, Subscription};
use crate::api::query_string::{List, Parameters, Query};
use crate::error::{ApiError, Result};
use crate::ingest::FieldChange;
use crate::query::{ChangeCriteria, ChangeFilter, ChangeOrder, Moment, Paging, Selection};
use crate::store::{Change, ChangePage, HistoryOf, Row, View};

/// Changes that an export reads at a time.
const BATCH: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub struct FeedQuery {
    #[serde(flatten)]
    which: WhichChanges,
    /// `oldest` is commit order, and `newest` its reverse.
    #[schemars(extend("enum" = ["oldest", "newest"]))]
    order: Option<String>,
    #[serde(flatten)]
    pages: Pages,
    #[serde(flatten)]
    fields: Fields,
}

impl FeedQuery {
    fn criteria(&self) -> Result<ChangeCriteria<'_>> {
        let order = match self.order.as_deref().map(str::to_lowercase).as_deref() {
            None | Some("oldest") => ChangeOrder::Oldest,
            Some("newest") => ChangeOrder::Newest,
            Some(other) => return Err(ApiError::unknown("order", other, ["oldest", "newest"])),
        };
        let (since, until) = self.pages.period.bounds()?;
        Ok(ChangeCriteria { since, until, order, ..self.which.criteria() })
    }
}

#[derive(Deserialize, JsonSchema)]
struct WatchQuery {
    #[serde(flatten)]
    which: WhichChanges,
    #[serde(flatten)]
    fields: Fields,
    r#continue: Option<String>,
    after: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct HistoryQuery {
    #[serde(flatten)]
    source: Source,
    #[serde(flatten)]
    pages: Pages,
    #[serde(flatten)]
    fields: Fields,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct WhichChanges {
    #[serde(flatten)]
    changed: Changed,
    /// The objects of this name.
    #[schemars(title = "objectName")]
    name: Option<String>,
    /// A change counts if the object matches before or after it.
    #[serde(default)]
    #[schemars(title = "labelsBeforeOrAfter")]
    label_selector: List,
    /// The changes that this field manager made, as `kubectl-edit`.
    manager: Option<String>,
    /// Streams NDJSON from now, or from `after`, and does not end.
    watch: Option<bool>,
}

impl WhichChanges {
    fn criteria(&self) -> ChangeCriteria<'_> {
        ChangeCriteria {
            name: self.name.as_deref(),
            label_selector: self.label_selector.text(),
            manager: self.manager.as_deref(),
            ..self.changed.criteria()
        }
    }
}

/// Which part of the changes, with GraphQL's names for paging too.
#[derive(Deserialize, JsonSchema)]
struct Pages {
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

impl Pages {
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
async fn render(gateway: &Gateway, view: &View, changes: &[Change], shown: &Shown) -> Result<Vec<Vec<u8>>> {
    let (rows, sides): (Vec<_>, Vec<_>) = changes.iter().map(|change| (change.object.clone(), change.sides())).unzip();
    let (objects, diffs) = (shown.objects(view, &rows).await?, gateway.diffs(view, &sides).await?);
    let items = izip!(changes, diffs, objects).map(|(change, diff, object)| {
        with_object(&ChangeItem { summary: ChangeSummary::of(change, view), diff }, &object)
    });
    Ok(items.collect())
}

/// Writes changes as NDJSON, CSV or a table.
struct Lines {
    format: Format,
    shown: Shown,
    sheet: Sheet,
}

impl Lines {
    fn new(format: Format, shown: Shown) -> Self {
        let own = ["observedAt", "type", "source", "kind", "namespace", "name", "afterGap"].map(String::from);
        let headings = Self::in_order(format, own.into(), "diff".into(), "manager".into(), shown.0.clone());
        Self { format, shown, sheet: Sheet::new(format, headings) }
    }

    /// A table has the long diff last. In CSV it keeps its place, and later columns follow it.
    fn in_order<T>(format: Format, mut cells: Vec<T>, diff: T, manager: T, fields: Vec<T>) -> Vec<T> {
        let place = if format == Format::Table { cells.len() + 1 + fields.len() } else { cells.len() };
        cells.push(manager);
        cells.extend(fields);
        cells.insert(place, diff);
        cells
    }

    async fn write(&mut self, gateway: &Gateway, view: &View, changes: &[Change]) -> Result<Vec<u8>> {
        if !self.format.is_sheet() {
            return Ok(ndjson(render(gateway, view, changes, &self.shown).await?));
        }
        let (rows, sides): (Vec<_>, Vec<_>) = changes.iter().map(|it| (it.object.clone(), it.sides())).unzip();
        let diffs = diff_cells(view, &rows, gateway.diffs(view, &sides).await?).await?;
        let lines = izip!(changes, diffs, self.shown.cells(view, &rows).await?).map(|(change, diff, fields)| {
            let mut cells = vec![change.object.observed_at.into(), json!(change.change_type)];
            cells.extend(identity_cells(&change.object, view.catalog()));
            cells.push(change.after_gap.into());
            Self::in_order(self.format, cells, diff, change.manager.clone().into(), fields)
        });
        Ok(self.sheet.write(&lines.collect_vec()))
    }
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
    async fn show(self, call: &Call, pages: &Pages, format: Format, shown: Shown, view: View) -> Result<Response> {
        let is_paged = pages.first.is_some() || pages.last.is_some() || pages.before.is_some();
        if !is_paged && call.is_export(format, pages.page.limit) {
            let remainder = Remainder {
                changes: self,
                has_begun: false,
                after: pages.start().map(String::from),
                left: pages.page.limit.map_or(usize::MAX, |limit| limit as usize),
                lines: Lines::new(format, shown),
            };
            return export(call, view, format, remainder).await;
        }
        let first = pages.page.limit.or(pages.first);
        let paging = Paging::new(first, pages.start(), pages.last, pages.before.as_deref(), view.limits())?;
        let page = self.page(&view, &paging).await?;
        let token = page.changes.last().filter(|_| page.has_next).map(|last| view.cursor(last.position).write());
        let body = if format.is_lines() {
            Lines::new(format, shown).write(&call.gateway, &view, &page.changes).await?
        } else {
            let total_count = if pages.count.is_wanted() { Some(self.count(&view).await?) } else { None };
            let items = render(&call.gateway, &view, &page.changes, &shown).await?;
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
    lines: Lines,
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
            let lines = self.lines.write(gateway, view, &page.changes).await?;
            Ok(Batch { lines, has_more: page.has_next && self.left > 0 })
        }
        .boxed()
    }
}

pub async fn feed(call: Call) -> Result<Response> {
    if WhichChanges::among(&call.uri)?.watch == Some(true) {
        return watch(&call, WatchQuery::from_uri(&call.uri)?).await;
    }
    let (query, format) = (FeedQuery::from_uri(&call.uri)?, call.format(Format::DATA)?);
    call.answer(|| async {
        let view = call.reader().await?.at(query.which.changed.source.name(), Moment::Now)?;
        let (view, wanted) = view.choose_changes(&query.criteria()?, None).await?;
        let shown = query.fields.check(&wanted.kinds, view.catalog())?;
        Changes::Feed(wanted).show(&call, &query.pages, format, shown, view).await
    })
    .await
}

/// Every life of a name, newest first.
pub async fn history(call: Call, Path(path): Path<ObjectPath>, Query(query): Query<HistoryQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let (kind, view) = (path.kind(reader.catalog())?, reader.at(query.source.name(), Moment::Now)?);
        let (since, until) = query.pages.period.bounds()?;
        let wanted = ChangeFilter { since, until, ..ChangeFilter::default() };
        let shown = query.fields.check(&[kind.id], view.catalog())?;
        let last = view.one(&Selection { include_deleted: true, ..path.selection(kind) }).await?;
        let last = last.ok_or_else(|| path.not_found(kind))?;
        Changes::History(last, wanted).show(&call, &query.pages, format, shown, view).await
    })
    .await
}

impl Render for Shown {
    fn render<'a>(
        &'a self,
        gateway: &'a Gateway,
        view: &'a View,
        changes: &'a [Change],
    ) -> BoxFuture<'a, Result<Vec<Bytes>>> {
        async move { Ok(render(gateway, view, changes, self).await?.into_iter().map(Bytes::from).collect()) }.boxed()
    }
}

async fn watch(call: &Call, WatchQuery { which, fields, r#continue, after }: WatchQuery) -> Result<Response> {
    let source = which.changed.source.name();
    let wanted = call.gateway.choose_streamed(&call.caller, source, &which.criteria()).await?;
    let shown = fields.check(&wanted.kinds, &call.gateway.store.primary.registry().catalog)?;
    let subscription = Subscription {
        key: blake3::hash(format!("rest {source:?} {wanted:?} {:?}", shown.0).as_bytes()),
        source: source.map(String::from),
        changes: Some(wanted),
        after: r#continue.or(after),
        render: Box::new(shown),
    };
    call.follow(subscription).await
}
