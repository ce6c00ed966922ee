//! The fleet's clusters.

use axum::extract::Path;
use axum::response::Response;
use itertools::{Itertools, izip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Format, PageEnd, headed};
use super::parameters::{Offset, Page, Search, SourceAndTime};
use crate::api::call::Call;
use crate::api::query_string::Query;
use crate::error::{ApiError, Result};
use crate::json;
use crate::reports::{Capacity, ClusterSummary, FleetOrder, FleetPage, FleetRequest, Members, one_cluster};
use crate::store::{FleetProblem, Row, View};

const COLUMNS: [(&str, &str); 10] = [
    ("source", "/source"),
    ("namespace", "/namespace"),
    ("name", "/name"),
    ("type", "/type"),
    ("hostCount", "/capacity/hostCount"),
    ("vmCount", "/capacity/vmCount"),
    ("cpuCount", "/capacity/cpuCount"),
    ("memoryBytes", "/capacity/memoryBytes"),
    ("problemCount", "/problemCount"),
    ("unknownCount", "/capacity/unknownCount"),
];

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FleetQuery {
    #[serde(flatten)]
    at: SourceAndTime,
    /// Only the clusters of this name.
    name: Option<String>,
    #[serde(flatten)]
    search: Search,
    /// Only the clusters that have a problem, or only those that have none.
    has_problems: Option<bool>,
    /// By name, or with the most problems first.
    #[schemars(title = "fleetSort", extend("enum" = ["name", "problems"]))]
    sort: Option<String>,
    #[serde(flatten)]
    page: Page,
    #[serde(flatten)]
    offset: Offset,
}

impl FleetQuery {
    fn request(&self, format: Format, view: &View) -> Result<FleetRequest<'_>> {
        let order = match self.sort.as_deref() {
            None | Some("name") => FleetOrder::Name,
            Some("problems" | "-problems") => FleetOrder::Problems,
            Some(other) => return Err(ApiError::unknown("order", other, ["name", "problems"])),
        };
        let mut paging = self.page.paging(view.limits())?.with_offset(self.offset.offset)?;
        if format.is_lines() && self.page.limit.is_none() {
            paging.size = view.limits().reply_objects;
        }
        Ok(FleetRequest {
            name: self.name.as_deref(),
            search: self.search.text(),
            has_problems: self.has_problems,
            order,
            paging,
        })
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterItem<'a> {
    #[serde(flatten)]
    summary: ClusterSummary,
    /// The name of its ManagedCluster.
    managed_cluster: Option<&'a str>,
    capacity: Capacity,
    /// The root policies that it does not comply with.
    violated_policies: Vec<Reference>,
    /// The automations that its present violations have started.
    triggered_automations: Vec<Reference>,
    problem_count: usize,
    problems: &'a [FleetProblem],
}

#[derive(Serialize, JsonSchema)]
struct Reference {
    namespace: String,
    name: String,
}

fn references(rows: &[Row]) -> Vec<Reference> {
    rows.iter().map(|row| Reference { namespace: row.namespace.clone(), name: row.name.clone() }).collect()
}

async fn items<'a>(page: &'a FleetPage, view: &View) -> Result<Vec<ClusterItem<'a>>> {
    let (relation, managed) = page.list(Members::TriggeredAutomations, view.catalog())?;
    let triggered = view.related(&relation, &managed).await?;
    let violated = page.violated_policies(view).await?;
    let capacities = page.capacities(view).await?;
    let problems = page.problems(view).await?;
    let items = izip!(&page.clusters, capacities, violated, triggered, problems).map(
        |(cluster, capacity, violated, triggered, problems)| ClusterItem {
            summary: cluster.summary(),
            managed_cluster: cluster.managed.as_ref().map(|managed| managed.name.as_str()),
            capacity,
            violated_policies: references(&violated),
            triggered_automations: references(&triggered),
            problem_count: problems.len(),
            problems,
        },
    );
    Ok(items.collect())
}

/// `NAME` or `NAMESPACE/NAME`, as one segment or two.
#[derive(Deserialize)]
pub struct ClusterPath {
    name: String,
    second: Option<String>,
}

impl ClusterPath {
    pub fn text(&self) -> String {
        std::iter::once(&self.name).chain(&self.second).join("/")
    }
}

pub async fn one(call: Call, Path(path): Path<ClusterPath>, Query(at): Query<SourceAndTime>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let (view, page) = one_cluster(&at.view(&call.reader().await?)?, &path.text()).await?;
        let items = items(&page, &view).await?;
        call.reply(&view, format, format.envelope(&items[0], &items, &headed(&COLUMNS))?).await
    })
    .await
}

pub async fn clusters(call: Call, Query(query): Query<FleetQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let view = query.at.view(&call.reader().await?)?;
        let page = query.request(format, &view)?.run(&view).await?;
        let items = items(&page, &view).await?;
        let token = page.clusters.last().filter(|_| page.has_next).map(|last| last.cursor.clone());
        let body = if format.is_lines() {
            format.items(&items, &headed(&COLUMNS))?
        } else {
            let end = PageEnd { r#continue: token.clone(), total_count: Some(page.total as i64), change_cursor: None };
            format.page(&items.iter().map(json::to_vec).collect_vec(), &end)?
        };
        Ok(call.link_next(call.reply(&view, format, body).await?, token.as_deref()))
    })
    .await
}
