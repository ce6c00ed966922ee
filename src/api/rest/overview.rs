//! What there is: the caller, the sources and the kinds.

use axum::response::Response;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Format, columns};
use super::parameters::Count;
use super::paths::plural_of;
use crate::api::call::Call;
use crate::api::query_string::Query;
use crate::api::reply;
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::store::{Counts, KindInfo};

#[derive(Deserialize, JsonSchema)]
pub struct ViewerQuery {}

pub async fn viewer(call: Call, _: Query<ViewerQuery>) -> Result<Response> {
    let (format, viewer) = (call.format(Format::DATA)?, call.caller.viewer.describe());
    let body = format.envelope(&viewer, &[&viewer], &columns(["name", "groups"]))?;
    Ok(reply::tagged(&call.headers, format.media_type(), body))
}

pub async fn rights(call: Call, _: Query<ViewerQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let body = format.items(&reader.viewer_rights().await?, &columns(["source", "kind", "canList", "canWatch"]))?;
        call.reply(&reader, format, body).await
    })
    .await
}

#[derive(Deserialize, JsonSchema)]
pub struct SourcesQuery {
    #[serde(flatten)]
    count: Count,
}

/// CSV and tables have one row for each source and kind.
#[derive(Serialize)]
struct KindRow<'a> {
    source: &'a str,
    #[serde(flatten)]
    kind: &'a KindInfo,
}

pub async fn sources(call: Call, Query(query): Query<SourcesQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let sources = reader.source_infos(Counts::wanted_if(query.count.is_wanted())).await?;
        let body = if format.is_sheet() {
            let mut rows = Vec::new();
            for source in &sources {
                rows.extend(source.kinds.iter().map(|kind| KindRow { source: &source.name, kind }));
            }
            format
                .items(&rows, &columns(["source", "kind", "state", "version", "objectCount", "confirmedAt", "error"]))?
        } else {
            format.items(&sources, &[])?
        };
        call.reply(&reader, format, body).await
    })
    .await
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KindItem<'a> {
    name: &'a str,
    description: &'a str,
    group: &'a str,
    kind: &'a str,
    /// What leads to it in a path.
    plural: String,
    short_names: &'a [String],
    namespaced: bool,
    /// The GraphQL field that lists it.
    list_field: &'a str,
    /// The GraphQL field that fetches one object.
    fetch_field: &'a str,
    /// The path of what people call an object, if that is not its name: for an Agent, `hostname`.
    title: Option<String>,
    columns: Vec<ColumnItem<'a>>,
    problems: Vec<RuleItem<'a>>,
    relations: Vec<RelationItem<'a>>,
    indexed: Vec<IndexedPath>,
}

#[derive(Serialize, JsonSchema)]
struct ColumnItem<'a> {
    name: &'a str,
    r#type: &'a str,
    path: &'a str,
    priority: i64,
}

#[derive(Serialize, JsonSchema)]
struct RuleItem<'a> {
    name: &'a str,
    description: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct RelationItem<'a> {
    name: &'a str,
    /// Null if it leads to any kind.
    target: Option<&'a str>,
    many: bool,
    description: &'a str,
}

#[derive(Serialize, JsonSchema)]
struct IndexedPath {
    path: String,
    r#type: &'static str,
}

impl<'a> KindItem<'a> {
    fn of(kind: &'a Kind, catalog: &'a Catalog) -> Self {
        let resource = &kind.resource;
        let columns = resource.columns.iter().map(|column| ColumnItem {
            name: &column.name,
            r#type: &column.type_name,
            path: &column.path,
            priority: column.priority.into(),
        });
        let problems =
            kind.problem_rules().into_iter().map(|(name, rule)| RuleItem { name, description: &rule.description });
        let relations = kind.edges.iter().map(|(name, edge)| RelationItem {
            name,
            target: if edge.open { None } else { Some(catalog.kind(edge.relations[0].target).name()) },
            many: edge.many,
            description: &edge.description,
        });
        let indexed = kind
            .slots
            .iter()
            .map(|slot| IndexedPath { path: slot.path.to_string(), r#type: slot.value_type.graphql_name() });
        Self {
            name: kind.name(),
            description: &kind.description,
            group: &resource.group,
            kind: &resource.kind,
            plural: plural_of(kind, catalog),
            short_names: &resource.short_names,
            namespaced: resource.namespaced,
            list_field: &kind.roots[0].list,
            fetch_field: &kind.roots[0].fetch,
            title: title_path(kind),
            columns: columns.collect(),
            problems: problems.collect(),
            relations: relations.collect(),
            indexed: indexed.collect(),
        }
    }
}

/// One path for the kind's `state.title`, which may list several: a derived field that reads the same, or the first.
fn title_path(kind: &Kind) -> Option<String> {
    let paths = &kind.state.title.0;
    let first = paths.first()?;
    let derived = kind.derived.iter().find(|(_, derived)| derived.first == *paths);
    Some(derived.map_or_else(|| first.to_string(), |(name, _)| name.clone()))
}

#[derive(Deserialize, JsonSchema)]
pub struct KindsQuery {}

pub async fn kinds(call: Call, _: Query<KindsQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let items = reader.catalog().kinds().map(|kind| KindItem::of(kind, reader.catalog())).collect_vec();
        let body = format.items(&items, &columns(["name", "plural", "shortNames", "group", "namespaced"]))?;
        call.reply(&reader, format, body).await
    })
    .await
}
