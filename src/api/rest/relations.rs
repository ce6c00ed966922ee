//! What one object's relation leads to. Which parameters it takes depends on the relation.

use axum::extract::Path;
use axum::response::Response;
use serde::Deserialize;

use super::format::{Format, headed};
use super::items::Items;
use super::objects::{self, ListQuery, ObjectQuery, StateQuery};
use super::paths::ObjectPath;
use crate::api::call::Call;
use crate::api::query_string::Parameters;
use crate::catalog::{Edge, Kind};
use crate::error::{ApiError, Code, Result};
use crate::store::{Parents, Row, View, parse_document};

const MIXED_COLUMNS: [(&str, &str); 4] =
    [("source", "/_meta/source"), ("kind", "/kind"), ("namespace", "/metadata/namespace"), ("name", "/metadata/name")];

#[derive(Deserialize)]
pub struct RelationPath {
    #[serde(flatten)]
    object: ObjectPath,
    relation: String,
}

enum RelationQuery {
    One(ObjectQuery),
    List(Box<ListQuery>),
    /// For many objects of any kinds, which cannot be filtered or paged.
    Mixed(StateQuery),
}

impl RelationQuery {
    fn of(call: &Call, edge: &Edge) -> Result<Self> {
        Ok(match edge {
            Edge { many: false, .. } => Self::One(ObjectQuery::from_uri(&call.uri)?),
            Edge { open: false, .. } => Self::List(ListQuery::from_uri(&call.uri)?.into()),
            Edge { open: true, .. } => Self::Mixed(StateQuery::from_uri(&call.uri)?),
        })
    }

    fn state(&self) -> &StateQuery {
        match self {
            Self::One(query) => &query.state,
            Self::List(query) => &query.state,
            Self::Mixed(state) => state,
        }
    }
}

pub async fn related(call: Call, Path(path): Path<RelationPath>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        let kind = path.object.kind(reader.catalog())?;
        let edge = edge_named(kind, &path.relation)?;
        let query = RelationQuery::of(&call, edge)?;
        let view = query.state().at.view(&reader)?;
        let parent = match query.state().find(&view, path.object.selection(kind)).await? {
            Some(parent) => [parent],
            None => return call.reply_not_found(&view, path.object.not_found(kind)).await,
        };
        match query {
            RelationQuery::One(query) => match view.follow(edge, &parent).await?.concat().pop() {
                Some(row) => objects::show(&call, &query.shape, format, &view, row).await,
                None => {
                    let message = format!("the {} `{}` has no `{}`", kind.name(), parent[0].name, path.relation);
                    call.reply_not_found(&view, ApiError::not_found(message)).await
                }
            },
            RelationQuery::List(query) => {
                let relation = &edge.relations[0];
                let selection =
                    query.arrange(query.matching.selection(view.catalog().kind(relation.target), &view)?, &view)?;
                objects::page(&call, &query, format, &view, Parents::Under(relation, &parent), &selection).await
            }
            RelationQuery::Mixed(_) => mixed(&call, format, &view, &view.follow(edge, &parent).await?.concat()).await,
        }
    })
    .await
}

fn edge_named<'a>(kind: &'a Kind, name: &str) -> Result<&'a Edge> {
    if let Some((_, edge)) = kind.edges.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)) {
        return Ok(edge);
    }
    let known = kind.edges.keys().map(String::as_str).chain(["history"]);
    Err(ApiError {
        code: Code::NotFound,
        ..ApiError::unknown(format_args!("relation of {}", kind.name()), name, known)
    })
}

async fn mixed(call: &Call, format: Format, view: &View, rows: &[Row]) -> Result<Response> {
    let items = Items::default().each(view, rows).await?;
    let items = items.iter().map(|item| parse_document(item)).collect::<Result<Vec<_>>>()?;
    call.reply(view, format, format.items(&items, &headed(&MIXED_COLUMNS))?).await
}
