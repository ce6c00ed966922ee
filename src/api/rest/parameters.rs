//! The groups of parameters that several routes take. A field's doc comment is its description in the OpenAPI document.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::paths::KindPath;
use crate::api::query_string::List;
use crate::catalog::Kind;
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::{Criteria, Limits, Moment, Paging, Selection, Window};
use crate::store::{Reader, View};
use crate::time::Time;

#[derive(Deserialize, JsonSchema)]
pub struct Source {
    /// One source. By default the live ones, or all if none is live.
    source: Option<String>,
}

impl Source {
    pub fn name(&self) -> Option<&str> {
        self.source.as_deref()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SourceAndTime {
    #[serde(flatten)]
    pub source: Source,
    /// Answers as of this time.
    pub as_of: Option<String>,
}

impl SourceAndTime {
    pub fn view(&self, reader: &Reader) -> Result<View> {
        reader.at(self.source.name(), Moment::parse(self.as_of.as_deref())?)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Deleted {
    /// Adds deleted objects in their last state.
    include_deleted: Option<bool>,
}

impl Deleted {
    pub fn are_included(&self) -> bool {
        self.include_deleted == Some(true)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Search {
    /// A part of a name, hostname, serial number, MAC or IP address, provider id or label value.
    search: Option<String>,
}

impl Search {
    pub fn text(&self) -> Option<&str> {
        self.search.as_deref()
    }
}

/// Which objects count.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matching {
    /// One namespace.
    namespace: Option<String>,
    /// As in Kubernetes: `tier=prod,region in (emea,apac)`.
    #[serde(default)]
    label_selector: List,
    /// On any path: `status.role=worker,status.inventory.cpu.count>=32`. `~=` means "contains".
    #[serde(default)]
    field_selector: List,
    /// GraphQL's `where`, as JSON: `{"spec":{"approved":{"eq":false}}}`.
    r#where: Option<String>,
    #[serde(flatten)]
    search: Search,
}

impl Matching {
    pub fn where_clause(&self, limits: &Limits) -> Result<Option<Value>> {
        let Some(text) = &self.r#where else { return Ok(None) };
        if json::nesting(text) > limits.nesting {
            return Err(ApiError::limit(format!("where: brackets may nest at most {} deep", limits.nesting)));
        }
        json::parse(text).map(Some).map_err(|cause| ApiError::bad_request(format!("where: it is not JSON: {cause}")))
    }

    pub fn criteria<'a>(&'a self, where_clause: Option<&'a Value>) -> Criteria<'a> {
        Criteria {
            namespace: self.namespace.as_deref(),
            label_selector: self.label_selector.text(),
            field_selector: self.field_selector.text(),
            where_clause,
            search: self.search.text(),
        }
    }

    pub fn selection(&self, kind: &Kind, reader: &Reader) -> Result<Selection> {
        Selection::matching(kind, self.criteria(self.where_clause(reader.limits())?.as_ref()), reader.catalog())
    }

    /// The same for the kind that a path names, within the path's namespace if it has one.
    pub fn selection_at(&self, path: &KindPath, reader: &Reader) -> Result<Selection> {
        let kind = path.kind(reader.catalog())?;
        if self.namespace.is_some() && !kind.resource.namespaced {
            return Err(ApiError::bad_request(format!(
                "{} is cluster-scoped, so it takes no `namespace`",
                kind.name()
            )));
        }
        if path.namespace.is_some() && self.namespace.is_some() && path.namespace != self.namespace {
            return Err(ApiError::bad_request("the path names one namespace, and the parameter `namespace` another"));
        }
        let selection = self.selection(kind, reader)?;
        Ok(Selection { namespace: path.namespace.clone().or(selection.namespace), ..selection })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Page {
    /// The page's size: 100 by default, and at most 1,000. NDJSON, CSV and table have every object by default.
    pub limit: Option<i64>,
    /// The token of the page before.
    pub r#continue: Option<String>,
}

impl Page {
    pub fn paging(&self, limits: &Limits) -> Result<Paging> {
        Paging::new(self.limit, self.r#continue.as_deref(), None, None, limits)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Offset {
    /// How many to pass over, for page numbers: at most 100,000, and not with `continue`.
    pub offset: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Count {
    /// `false` saves the cost of counting.
    count: Option<bool>,
}

impl Count {
    pub fn is_wanted(&self) -> bool {
        self.count != Some(false)
    }
}

/// What to give of each object.
#[derive(Deserialize, JsonSchema)]
pub struct Shape {
    /// Relations to put in `_related`: `machine,machine.cluster`.
    #[serde(default)]
    pub include: List,
    /// Paths to give, each under its own name, in the place of the whole object.
    #[serde(default)]
    pub fields: List,
}

#[derive(Deserialize, JsonSchema)]
pub struct Period {
    /// The start of the window.
    pub since: Option<String>,
    /// The end of the window, which is not part of it. A date means that day's end.
    pub until: Option<String>,
}

impl Period {
    pub fn bounds(&self) -> Result<(Option<Time>, Option<Time>)> {
        Window::bounds(self.since.as_deref(), self.until.as_deref(), Time::now())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Keys {
    /// Paths to group by. With `[*]`, an object counts once under each distinct value.
    #[serde(default)]
    pub by: List,
}

#[derive(Deserialize, JsonSchema)]
pub struct Zone {
    /// The time zone in which dates and steps count, as `Europe/Berlin`.
    pub tz: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Step {
    /// Cuts the window into periods, as `1d`, `1w` or `1mo`. Each row then has a `periodStart`.
    #[schemars(title = "periodStep")]
    pub step: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Sums {
    /// Paths to sum.
    #[serde(default)]
    pub sum: List,
    /// Paths to average.
    #[serde(default)]
    pub avg: List,
}
