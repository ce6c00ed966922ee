//! Groups, and what timelines and time in state share with them.

use axum::extract::Path;
use axum::response::Response;
use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::format::{self, Format, columns};
use super::listing::Listing;
use super::objects::StateQuery;
use super::parameters::{Keys, Matching, Sums};
use super::paths::KindPath;
use crate::api::call::Call;
use crate::api::query_string::{List, Query};
use crate::catalog::{Catalog, Kind};
use crate::error::Result;
use crate::query::{Aggregate, Function, Grouping, Selection};
use crate::reports::{Column, ReportScope};
use crate::store::{Parents, Reader};

/// What a chart calls the line or the bar of a key.
pub fn label<'a>(key: impl IntoIterator<Item = &'a Value>) -> String {
    let label =
        key.into_iter().map(|value| if value.is_null() { "(none)".into() } else { format::text(value) }).join(" / ");
    if label.is_empty() { "all".into() } else { label }
}

/// One path's aggregate is named after its function. Several are named `sum(PATH)` and so on.
#[derive(Default)]
pub struct NamedAggregates {
    pub aggregates: Vec<Aggregate>,
    pub columns: Vec<Column>,
}

impl NamedAggregates {
    pub fn new(lists: &[(Function, &List)], kind: &Kind, catalog: &Catalog) -> Result<Self> {
        let mut all = Self::default();
        for (function, list) in lists {
            let paths = list.items();
            for path in &paths {
                let (aggregate, name) = (function.of(path, kind, catalog)?, function.name());
                all.columns.push(Column {
                    name: if paths.len() == 1 { name.into() } else { format!("{name}({path})") },
                    type_name: match function {
                        Function::Sum | Function::Avg => "Float",
                        Function::Min | Function::Max => aggregate.operand.value_type.graphql_name(),
                    },
                    description: format!("The {name} of {path}."),
                });
                all.aggregates.push(aggregate);
            }
        }
        Ok(all)
    }

    pub fn by_name(&self, values: Vec<Value>) -> IndexMap<String, Value> {
        self.columns.iter().map(|column| column.name.clone()).zip(values).collect()
    }

    pub fn show_in(&self, listing: &mut Listing) {
        let pointers = columns(self.columns.iter().map(|column| &column.name)).into_iter().map(|(_, pointer)| pointer);
        self.columns.iter().zip(pointers).for_each(|(column, pointer)| listing.show(column.clone(), pointer));
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GroupsQuery {
    #[serde(flatten)]
    state: StateQuery,
    #[serde(flatten)]
    matching: Matching,
    #[serde(flatten)]
    keys: Keys,
    #[serde(flatten)]
    sums: Sums,
    /// Paths to find the least of.
    #[serde(default)]
    min: List,
    /// Paths to find the greatest of.
    #[serde(default)]
    max: List,
}

/// One path's aggregate is under `sum`, `avg`, `min` or `max`. Several are under `sum(PATH)` and so on.
#[derive(Serialize, JsonSchema)]
pub struct GroupItem {
    key: Vec<Value>,
    /// How many objects have the key.
    count: i64,
    #[serde(flatten)]
    #[schemars(skip)]
    aggregates: IndexMap<String, Value>,
}

impl GroupsQuery {
    pub async fn listing(&self, path: &KindPath, reader: &Reader) -> Result<Listing> {
        let (catalog, include_deleted) = (reader.catalog(), self.state.deleted.are_included());
        let selection = Selection { include_deleted, ..self.matching.selection_at(path, reader)? };
        let (kind, paths) = (catalog.kind(selection.kind), self.keys.by.items());
        let by = Grouping::new(kind, &paths, catalog)?.operands;
        let lists = Function::ALL.into_iter().zip([&self.sums.sum, &self.sums.avg, &self.min, &self.max]);
        let (named, view) = (NamedAggregates::new(&lists.collect_vec(), kind, catalog)?, self.state.at.view(reader)?);
        let groups = view.groups(Parents::Root, &selection, &by, &named.aggregates).await?;

        let items = groups.into_iter().flatten().map(|group| GroupItem {
            key: group.key,
            count: group.count,
            aggregates: named.by_name(group.aggregates),
        });
        let mut listing = Listing::new(&items.collect_vec(), view.gaps().await?, ReportScope::of_state(view.moment()));
        listing.show_key(&paths, &by);
        listing.show_fields::<GroupItem>(&["count"]);
        named.show_in(&mut listing);
        Ok(listing)
    }
}

pub async fn groups(call: Call, Path(path): Path<KindPath>, Query(query): Query<GroupsQuery>) -> Result<Response> {
    let format = call.format(Format::DATA)?;
    call.answer(|| async {
        let reader = call.reader().await?;
        call.reply(&reader, format, query.listing(&path, &reader).await?.write(format)?).await
    })
    .await
}
