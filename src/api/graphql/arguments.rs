//! The arguments of fields, and the parts of a plan that they stand for.

use async_graphql::{Enum, InputObject};
use serde::Deserialize;
use serde_json::Value;

use crate::api::differences::DifferenceRequest;
use crate::api::rest::Pairs;
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::query::{
    ChangeCriteria, ChangeOrder, Criteria, Limits, Moment, Order, Paging, Selection, Window, WindowWords,
};
use crate::reports::{self, FleetOrder, FleetRequest, ProblemRequest, ReportRequest};
use crate::scalars::TimeText;
use crate::store::{Reader, View};
use crate::time::Time;

/// Which objects of a kind count. The schema gives `where` the kind's own filter type, and a cluster-scoped kind no
/// `namespace`.
#[derive(Default, Deserialize, InputObject)]
#[serde(default, rename_all = "camelCase")]
pub struct Matching {
    namespace: Option<String>,
    label_selector: Option<String>,
    field_selector: Option<String>,
    #[serde(rename = "where")]
    #[graphql(name = "where")]
    where_clause: Option<Value>,
}

impl Matching {
    fn criteria(&self) -> Criteria<'_> {
        Criteria {
            namespace: self.namespace.as_deref(),
            label_selector: self.label_selector.as_deref(),
            field_selector: self.field_selector.as_deref(),
            where_clause: self.where_clause.as_ref(),
            search: None,
        }
    }

    pub fn selection(&self, kind: &Kind, catalog: &Catalog) -> Result<Selection> {
        Selection::matching(kind, self.criteria(), catalog)
    }
}

#[derive(Default, Deserialize, InputObject)]
#[serde(default)]
pub struct Page {
    first: Option<i64>,
    after: Option<String>,
    last: Option<i64>,
    before: Option<String>,
}

impl Page {
    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        Paging::new(self.first, self.after.as_deref(), self.last, self.before.as_deref(), limits)
    }
}

/// Missing values come last in both.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Enum)]
#[serde(rename_all = "UPPERCASE")]
enum Direction {
    /// Smallest first.
    Asc,
    /// Largest first.
    Desc,
}

#[derive(Deserialize, InputObject)]
#[graphql(name = "Order")]
struct SortKey {
    /// As `status.inventory.cpu.count`, or through single relations as `cluster.metadata.name`.
    path: String,
    #[graphql(default_with = "Some(Direction::Asc)")]
    direction: Option<Direction>,
}

/// A nested list has the source and time of its parent.
#[derive(Default, Deserialize, InputObject)]
#[serde(default, rename_all = "camelCase")]
pub struct List {
    #[serde(flatten)]
    #[graphql(flatten)]
    matching: Matching,
    search: Option<String>,
    order_by: Option<Vec<SortKey>>,
    #[serde(flatten)]
    #[graphql(flatten)]
    page: Page,
    /// How many to pass over, for page numbers: at most 100,000, and not with a cursor.
    offset: Option<i64>,
    #[graphql(default_with = "Some(false)")]
    include_deleted: Option<bool>,
}

impl List {
    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        self.page.paging(limits)?.with_offset(self.offset)
    }

    pub fn selection(&self, kind: &Kind, catalog: &Catalog) -> Result<Selection> {
        let keys =
            self.order_by.iter().flatten().map(|key| (key.path.as_str(), key.direction == Some(Direction::Desc)));
        let order = Order::parse_all(kind, keys, catalog).map_err(|error| error.within("orderBy"))?;
        let criteria = Criteria { search: self.search.as_deref(), ..self.matching.criteria() };
        let include_deleted = self.include_deleted == Some(true);
        Ok(Selection { order, include_deleted, ..Selection::matching(kind, criteria, catalog)? })
    }
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct RootList {
    pub source: Option<String>,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub list: List,
    pub as_of: Option<TimeText>,
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct Fetch {
    pub source: Option<String>,
    #[serde(default)]
    pub namespace: String,
    pub name: String,
    pub as_of: Option<TimeText>,
}

#[derive(Deserialize, InputObject)]
pub struct OverTime {
    source: Option<String>,
    #[serde(flatten)]
    #[graphql(flatten)]
    matching: Matching,
    #[serde(default)]
    #[graphql(default)]
    by: Vec<String>,
    since: TimeText,
    until: Option<TimeText>,
    /// The time zone in which dates and steps count, as `Europe/Berlin`.
    tz: Option<String>,
}

impl OverTime {
    pub fn of<'a>(&'a self, kind: &Kind, step: Option<&'a str>, reader: &Reader) -> Result<reports::OverTime<'a>> {
        let words =
            WindowWords { since: Some(&self.since), until: self.until.as_deref(), tz: self.tz.as_deref(), step };
        let selection = self.matching.selection(kind, reader.catalog())?;
        reports::OverTime::new(reader, self.source.as_deref(), selection, &borrowed(&self.by), words)
    }
}

#[derive(Deserialize, InputObject)]
pub struct Timeline {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub over: OverTime,
    pub step: String,
}

#[derive(Deserialize, InputObject)]
pub struct TimeInState {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub over: OverTime,
    pub path: String,
    /// Cuts the window into periods, as `1w` or `1mo`.
    pub step: Option<String>,
}

#[derive(Deserialize, InputObject)]
pub struct KindStream {
    source: Option<String>,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub matching: Matching,
    pub after: Option<String>,
}

/// Which objects' changes count.
#[derive(Deserialize, InputObject)]
pub struct Changed {
    /// By name or plural.
    kinds: Option<Vec<String>>,
    pub source: Option<String>,
    /// `NAME` or `NAMESPACE/NAME`: the objects that belong to it, in any namespace.
    cluster: Option<String>,
    namespace: Option<String>,
}

impl Changed {
    fn criteria(&self) -> ChangeCriteria<'_> {
        let (cluster, namespace) = (self.cluster.as_deref(), self.namespace.as_deref());
        ChangeCriteria { cluster, namespace, ..of_kinds(&self.kinds) }
    }
}

/// Which changes count.
#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct WhichChanges {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub changed: Changed,
    name: Option<String>,
    /// A change counts if the object matches before or after it.
    label_selector: Option<String>,
    manager: Option<String>,
}

impl WhichChanges {
    pub fn criteria(&self) -> ChangeCriteria<'_> {
        ChangeCriteria {
            name: self.name.as_deref(),
            label_selector: self.label_selector.as_deref(),
            manager: self.manager.as_deref(),
            ..self.changed.criteria()
        }
    }
}

pub fn of_kinds(kinds: &Option<Vec<String>>) -> ChangeCriteria<'_> {
    ChangeCriteria { kinds: borrowed(kinds.iter().flatten()), ..ChangeCriteria::default() }
}

#[derive(Deserialize, InputObject)]
pub struct Stream {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub which: WhichChanges,
    pub after: Option<String>,
}

/// What every subscription has.
#[derive(Deserialize)]
pub struct Subscribed {
    pub source: Option<String>,
}

#[derive(Default, Deserialize, InputObject)]
pub struct Period {
    since: Option<TimeText>,
    until: Option<TimeText>,
}

impl Period {
    /// Adds the period to some criteria.
    pub fn of<'a>(&self, criteria: ChangeCriteria<'a>) -> Result<ChangeCriteria<'a>> {
        let (since, until) = Window::bounds(self.since.as_deref(), self.until.as_deref(), Time::now())?;
        Ok(ChangeCriteria { since, until, ..criteria })
    }
}

#[derive(Deserialize, InputObject)]
pub struct History {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub period: Period,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub page: Page,
}

#[derive(Deserialize, InputObject)]
pub struct Feed {
    #[serde(flatten)]
    #[graphql(flatten)]
    pub which: WhichChanges,
    #[graphql(default_with = "Some(ChangeOrder::Oldest)")]
    order: Option<ChangeOrder>,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub history: History,
}

impl Feed {
    pub fn criteria(&self) -> Result<ChangeCriteria<'_>> {
        self.history.period.of(ChangeCriteria { order: self.order.unwrap_or_default(), ..self.which.criteria() })
    }
}

#[derive(Deserialize, InputObject)]
pub struct Diff {
    from: TimeText,
    /// Now by default.
    to: Option<TimeText>,
    #[serde(flatten)]
    #[graphql(flatten)]
    changed: Changed,
    first: Option<i64>,
    after: Option<String>,
}

impl Diff {
    pub fn request(&self) -> DifferenceRequest<'_> {
        let (source, criteria) = (self.changed.source.as_deref(), self.changed.criteria());
        DifferenceRequest { from: &self.from, to: self.to.as_deref(), source, criteria }
    }

    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        Paging::new(self.first, self.after.as_deref(), None, None, limits)
    }
}

#[derive(Deserialize, InputObject)]
pub struct Cutoff {
    pub kinds: Option<Vec<String>>,
}

#[derive(Deserialize, InputObject)]
pub struct Gaps {
    pub kinds: Option<Vec<String>>,
    pub source: Option<String>,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub period: Period,
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct RunReport {
    pub name: String,
    source: Option<String>,
    namespace: Option<String>,
    label_selector: Option<String>,
    field_selector: Option<String>,
    cluster_selector: Option<String>,
    #[serde(default)]
    #[graphql(default)]
    pub by: Vec<String>,
    since: Option<TimeText>,
    until: Option<TimeText>,
    /// The time zone in which dates and steps count, as `Europe/Berlin`.
    tz: Option<String>,
    /// Cuts the window into periods, as `1w` or `1mo`.
    step: Option<String>,
}

impl RunReport {
    pub fn request<'a>(&'a self, by: &'a [&'a str]) -> ReportRequest<'a> {
        let criteria = Criteria {
            namespace: self.namespace.as_deref(),
            label_selector: self.label_selector.as_deref(),
            field_selector: self.field_selector.as_deref(),
            ..Criteria::default()
        };
        let (since, until) = (self.since.as_deref(), self.until.as_deref());
        let window = WindowWords { since, until, tz: self.tz.as_deref(), step: self.step.as_deref() };
        ReportRequest {
            source: self.source.as_deref(),
            criteria,
            cluster_selector: self.cluster_selector.as_deref(),
            by,
            window,
        }
    }

    /// The same as REST's parameters, for a saved report.
    pub fn pairs(&self) -> Pairs {
        let given = [
            ("source", self.source.as_deref()),
            ("namespace", self.namespace.as_deref()),
            ("labelSelector", self.label_selector.as_deref()),
            ("fieldSelector", self.field_selector.as_deref()),
            ("clusterSelector", self.cluster_selector.as_deref()),
            ("since", self.since.as_deref()),
            ("until", self.until.as_deref()),
            ("tz", self.tz.as_deref()),
            ("step", self.step.as_deref()),
        ];
        let all = given.into_iter().chain(self.by.iter().map(|path| ("by", Some(path.as_str()))));
        all.filter_map(|(name, value)| Some((name.into(), value?.into()))).collect()
    }
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct Problems {
    source: Option<String>,
    cluster: Option<String>,
    rules: Option<Vec<String>>,
    as_of: Option<TimeText>,
    since: Option<TimeText>,
    until: Option<TimeText>,
    first: Option<i64>,
    after: Option<String>,
    offset: Option<i64>,
}

impl Problems {
    pub fn request(&self) -> ProblemRequest<'_> {
        ProblemRequest {
            source: self.source.as_deref(),
            cluster: self.cluster.as_deref(),
            rules: borrowed(self.rules.iter().flatten()),
            as_of: self.as_of.as_deref(),
            since: self.since.as_deref(),
            until: self.until.as_deref(),
        }
    }

    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        Paging::new(self.first, self.after.as_deref(), None, None, limits)?.with_offset(self.offset)
    }
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct Fleet {
    pub source: Option<String>,
    name: Option<String>,
    search: Option<String>,
    has_problems: Option<bool>,
    #[graphql(default_with = "Some(FleetOrder::Name)")]
    order_by: Option<FleetOrder>,
    #[serde(flatten)]
    #[graphql(flatten)]
    page: Page,
    offset: Option<i64>,
    as_of: Option<TimeText>,
}

impl Fleet {
    pub fn moment(&self) -> Result<Moment> {
        Moment::parse(self.as_of.as_deref())
    }

    pub fn request(&self, limits: &Limits) -> Result<FleetRequest<'_>> {
        Ok(FleetRequest {
            name: self.name.as_deref(),
            search: self.search.as_deref(),
            has_problems: self.has_problems,
            order: self.order_by.unwrap_or(FleetOrder::Name),
            paging: self.page.paging(limits)?.with_offset(self.offset)?,
        })
    }
}

#[derive(Deserialize, InputObject)]
#[serde(rename_all = "camelCase")]
pub struct OneCluster {
    source: Option<String>,
    /// `NAME` or `NAMESPACE/NAME`.
    pub name: String,
    as_of: Option<TimeText>,
}

impl OneCluster {
    pub fn view(&self, reader: &Reader) -> Result<View> {
        reader.at(self.source.as_deref(), Moment::parse(self.as_of.as_deref())?)
    }
}

#[derive(Deserialize, InputObject)]
pub struct ById {
    pub id: async_graphql::ID,
}

#[derive(Deserialize, InputObject)]
pub struct GroupBy {
    #[serde(default)]
    #[graphql(default)]
    pub by: Vec<String>,
}

#[derive(Deserialize, InputObject)]
pub struct AtPath {
    pub path: String,
}

#[derive(Deserialize, InputObject)]
pub struct Raw {
    pub path: Option<String>,
}

pub fn borrowed<'a>(texts: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    texts.into_iter().map(String::as_str).collect()
}
