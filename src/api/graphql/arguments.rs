//! The arguments of fields, and the parts of a plan that they stand for.

use async_graphql::{Enum, InputObject};
use serde::Deserialize;
use serde_json::Value;

use crate::api::differences::DifferenceRequest;
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::query::{ChangeCriteria, ChangeOrder, Criteria, Limits, Moment, Order, Paging, Selection, Window};
use crate::reports::{FleetOrder, FleetRequest, ProblemRequest};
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
    pub page: Page,
    #[graphql(default_with = "Some(false)")]
    include_deleted: Option<bool>,
}

impl List {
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
    pub source: Option<String>,
    #[serde(flatten)]
    #[graphql(flatten)]
    pub matching: Matching,
    #[serde(default)]
    #[graphql(default)]
    pub by: Vec<String>,
    pub since: TimeText,
    until: Option<TimeText>,
}

impl OverTime {
    pub fn window(&self) -> Result<Window> {
        Window::parse(Some(&self.since), self.until.as_deref(), |until| until)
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
    pub source: Option<String>,
    pub namespace: Option<String>,
    pub label_selector: Option<String>,
    pub field_selector: Option<String>,
    pub cluster_selector: Option<String>,
    #[serde(default)]
    #[graphql(default)]
    pub by: Vec<String>,
    pub since: Option<TimeText>,
    pub until: Option<TimeText>,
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
        Paging::new(self.first, self.after.as_deref(), None, None, limits)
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
            paging: self.page.paging(limits)?,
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
