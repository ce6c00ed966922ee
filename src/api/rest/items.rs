//! Objects as REST gives them: whole or as `fields`, with `_meta` and what `include` asks for.

use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::format::{Format, Sheet, ndjson};
use super::parameters::Shape;
use crate::api::query_string::List;
use crate::catalog::{Catalog, Edge, Kind, Operand, Path, Type};
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::too_large;
use crate::store::{Row, View};
use crate::time::Time;

const MAX_INCLUDE_DEPTH: usize = 8;
const MAX_FIELDS: usize = 256;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Meta<'a> {
    source: &'a str,
    /// When this revision was recorded.
    observed_at: Time,
    deleted_at: Option<Time>,
}

/// Relations to follow, as a tree.
#[derive(Default)]
struct Includes(IndexMap<String, (Edge, Includes)>);

#[derive(Default)]
pub struct Items {
    /// Each under its name, in the place of the whole object.
    fields: Option<(Vec<String>, Vec<Operand>)>,
    includes: Includes,
    /// For CSV and table.
    sheet: Option<Sheet>,
}

impl Includes {
    fn add(&mut self, path: &str, kind: &Kind, catalog: &Catalog) -> Result<()> {
        let (name, rest) = path.split_once('.').map_or((path, None), |(name, rest)| (name, Some(rest)));
        let edge = kind
            .edges
            .get(name)
            .ok_or_else(|| ApiError::unknown(format_args!("relation of {}", kind.name()), name, kind.edges.keys()))?;
        let (_, further) = self.0.entry(name.into()).or_insert_with(|| (edge.clone(), Self::default()));
        match rest {
            Some(_) if edge.open => {
                Err(ApiError::bad_request(format!("`{name}` leads to any kind, so no relation can follow it")))
            }
            Some(rest) => further.add(rest, catalog.kind(edge.relations[0].target), catalog),
            None => Ok(()),
        }
    }
}

impl Items {
    pub fn new(shape: &Shape, format: Format, kind: &Kind, catalog: &Catalog) -> Result<Self> {
        let mut includes = Includes::default();
        for path in shape.include.items() {
            if path.matches('.').count() >= MAX_INCLUDE_DEPTH {
                return Err(ApiError::limit(format!(
                    "include: a path may follow at most {MAX_INCLUDE_DEPTH} relations"
                )));
            }
            includes.add(path, kind, catalog).map_err(|error| error.within("include"))?;
        }
        let paths = field_paths(&shape.fields)?;
        let operands = paths.iter().map(|path| kind.operand(path, catalog).map_err(|error| error.within("fields")));
        let given = (paths.clone(), operands.collect::<Result<_>>()?);
        let is_sheet = format.is_sheet();
        let fields = if paths.is_empty() {
            is_sheet.then(|| default_columns(kind, format, catalog)).transpose()?
        } else {
            Some(given)
        };
        let sheet = fields.as_ref().filter(|_| is_sheet).map(|(names, _)| Sheet::new(format, names.clone()));
        Ok(Self { fields, includes, sheet })
    }

    pub fn of_fields(names: Vec<String>, operands: Vec<Operand>) -> Self {
        Self { fields: Some((names, operands)), ..Self::default() }
    }

    pub fn into_fields(self) -> (Vec<String>, Vec<Operand>) {
        self.fields.unwrap_or_default()
    }

    /// Each row's JSON.
    pub async fn each(&self, view: &View, rows: &[Row]) -> Result<Vec<Vec<u8>>> {
        let Some((names, operands)) = &self.fields else { return whole(view, rows, &self.includes).await };
        let objects = view.named_values(rows, names, operands).await?;
        annotate(view, rows, &objects, &self.includes).await
    }

    /// The next lines of NDJSON, CSV or a table.
    pub async fn lines(&mut self, view: &View, rows: &[Row]) -> Result<Vec<u8>> {
        match (&mut self.sheet, &self.fields) {
            (Some(sheet), Some((_, operands))) => Ok(sheet.write(&view.values(rows, operands).await?)),
            _ => Ok(ndjson(self.each(view, rows).await?)),
        }
    }
}

pub fn field_paths(fields: &List) -> Result<Vec<String>> {
    let paths: Vec<_> = fields.items().into_iter().unique().map(String::from).collect();
    if paths.len() > MAX_FIELDS {
        return Err(ApiError::limit(format!("fields: there may be at most {MAX_FIELDS} paths")));
    }
    Ok(paths)
}

/// Source, namespace, name and the printer columns.
fn default_columns(kind: &Kind, format: Format, catalog: &Catalog) -> Result<(Vec<String>, Vec<Operand>)> {
    let own = [("source", "source"), ("namespace", "metadata.namespace"), ("name", "metadata.name")];
    let own =
        own.into_iter().map(|(name, path)| Ok((name, kind.operand(path, catalog)?))).collect::<Result<Vec<_>>>()?;
    let printed = kind.resource.columns.iter().filter_map(|column| {
        let path: Path = column.path.parse().ok()?;
        Some((
            column.name.as_str(),
            kind.operand_at(&path, catalog).unwrap_or_else(|_| Operand::stored(path, Type::Json)),
        ))
    });
    let heading = |name: &str| if format == Format::Table { name.to_uppercase() } else { name.into() };
    Ok(own.into_iter().chain(printed).map(|(name, operand)| (heading(name), operand)).unzip())
}

fn whole<'a>(view: &'a View, rows: &'a [Row], includes: &'a Includes) -> BoxFuture<'a, Result<Vec<Vec<u8>>>> {
    async move {
        let objects = view.documents(rows).await?;
        annotate(view, rows, &objects, includes).await
    }
    .boxed()
}

/// Adds `_meta` and `_related` to each object's JSON.
async fn annotate(view: &View, rows: &[Row], objects: &[Arc<[u8]>], includes: &Includes) -> Result<Vec<Vec<u8>>> {
    let with_meta = |(object, row): (&Arc<[u8]>, &Row)| {
        let mut out = Vec::with_capacity(object.len() + 160);
        out.extend_from_slice(&object[..object.len() - 1]);
        out.extend_from_slice(b",\"_meta\":");
        json::write(
            &mut out,
            &Meta { source: &row.source, observed_at: row.observed_at, deleted_at: row.deleted_at() },
        );
        out
    };
    let mut objects: Vec<_> = objects.iter().zip(rows).map(with_meta).collect();
    let limit = view.limits().reply_bytes;
    let mut left = limit.saturating_sub(objects.iter().map(Vec::len).sum());
    for (index, (name, (edge, further))) in includes.0.iter().enumerate() {
        let found = view.follow(edge, rows).await?;
        // Many rows lead to the same few objects.
        let distinct: IndexMap<_, _> = found.iter().flatten().map(|row| ((row.id, row.moment), row.clone())).collect();
        let items = whole(view, &distinct.values().cloned().collect_vec(), further).await?;
        let key = format!("{}{}:", if index == 0 { ",\"_related\":{" } else { "," }, Value::from(name.as_str()));
        for (object, found) in objects.iter_mut().zip(&found) {
            let items = found.iter().filter_map(|row| Some(&items[distinct.get_index_of(&(row.id, row.moment))?]));
            let length = items.clone().map(|item| item.len() + 1).sum::<usize>() + key.len() + 8;
            left = left.checked_sub(length).ok_or_else(|| too_large(limit))?;
            view.budget().room().fit(limit - left)?;
            object.reserve(length);
            let [open, close]: [&[u8]; 2] =
                if edge.many { [b"[", b"]"] } else { [if found.is_empty() { b"null" } else { b"" }, b""] };
            object.extend_from_slice(key.as_bytes());
            object.extend_from_slice(open);
            json::write_each(items, object, usize::MAX, |item, object| object.extend_from_slice(item));
            object.extend_from_slice(close);
        }
    }
    objects.iter_mut().for_each(|object| object.extend_from_slice(if includes.0.is_empty() { b"}" } else { b"}}" }));
    Ok(objects)
}
