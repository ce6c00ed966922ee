//! The paths that a kind has, for choosing columns, filters and orders.

use axum::extract;
use axum::response::Response;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::format::{Format, columns};
use super::paths::KindPath;
use crate::api::call::Call;
use crate::api::query_string::{List, Query};
use crate::catalog::{Catalog, Kind, METADATA, Path, Shape, Step, Type};
use crate::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct FieldsQuery {
    /// Paths to check and describe, instead of the kind's own. They may lead through relations.
    #[serde(default)]
    paths: List,
}

#[derive(Serialize, JsonSchema)]
pub struct PathInfo {
    path: String,
    /// As GraphQL names it, or `Quantity` for a Kubernetes quantity, or `List` or `Object`.
    r#type: &'static str,
    /// Whether the path has a `[*]`, and so stands for several such values.
    many: bool,
    /// The heading of the printer column that shows it, if one does.
    column: Option<String>,
    description: String,
}

impl PathInfo {
    fn of(path: &str, description: &str, kind: &Kind, catalog: &Catalog) -> Result<Self> {
        let operand = kind.operand(path, catalog)?;
        let type_name = match operand.value_type {
            _ if operand.is_quantity() => "Quantity",
            Type::List => "List",
            Type::Object => "Object",
            scalar => scalar.graphql_name(),
        };
        let (path, description) = (path.to_owned(), description.to_owned());
        Ok(Self { path, r#type: type_name, many: operand.many, column: None, description })
    }
}

pub async fn fields(
    call: Call,
    extract::Path(path): extract::Path<KindPath>,
    Query(query): Query<FieldsQuery>,
) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let (catalog, asked) = (reader.catalog(), query.paths.items());
        let kind = path.kind(catalog)?;
        let items = if asked.is_empty() {
            all_paths(kind, catalog)
        } else {
            asked.iter().map(|path| PathInfo::of(path, "", kind, catalog)).try_collect()?
        };
        call.reply(&reader, format, format.items(&items, &columns(["path", "type", "column", "description"]))?).await
    })
    .await
}

/// The printer columns in their order, and then every other path to a single value.
fn all_paths(kind: &Kind, catalog: &Catalog) -> Vec<PathInfo> {
    let mut described = Vec::new();
    described.extend(kind.derived.iter().map(|(name, derived)| (Path::of([name]), derived.description.as_str())));
    for field in &kind.body.fields {
        add_leaves(&field.shape, Path::of([&field.key]), &field.description, &mut described);
    }
    add_leaves(&METADATA, Path::of(["metadata"]), "", &mut described);
    described.push((Path::of(["observedAt"]), "When its last change was recorded."));

    let printed = kind.resource.columns.iter().filter_map(|column| {
        let path: Path = column.path.parse().ok()?;
        let description = described.iter().find(|(known, _)| *known == path).map_or("", |(_, words)| words);
        // A column may be of an API version whose fields the schema lacks.
        let info = PathInfo::of(&path.to_string(), description, kind, catalog)
            .or_else(|_| PathInfo::of(&Path::of(["raw"]).join(&path).to_string(), description, kind, catalog));
        Some(PathInfo { column: Some(column.name.clone()), ..info.ok()? })
    });
    let others =
        described.iter().filter_map(|(path, words)| PathInfo::of(&path.to_string(), words, kind, catalog).ok());
    printed.chain(others).unique_by(|info| info.path.clone()).collect()
}

/// A map's keys are not in the schema, so it has no leaves.
fn add_leaves<'a>(shape: &'a Shape, mut path: Path, description: &'a str, leaves: &mut Vec<(Path, &'a str)>) {
    match shape {
        Shape::Leaf(_) => leaves.push((path, description)),
        Shape::Object(object) => {
            for field in &object.fields {
                add_leaves(&field.shape, path.child(&field.key), &field.description, leaves);
            }
        }
        Shape::List(item) => {
            path.0.push(Step::Items);
            add_leaves(item, path, description, leaves);
        }
        Shape::StringMap | Shape::Map { .. } => {}
    }
}
