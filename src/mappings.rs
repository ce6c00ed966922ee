//! An OperatorResourceMapping's entries, each with the value that the owned object really has.

use std::collections::BTreeSet;

use async_graphql::SimpleObject;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use crate::catalog::{Catalog, KindId, Operand, Path, Type, group_of, pluralise};
use crate::error::Result;
use crate::quantity;
use crate::query::{Paging, Selection};
use crate::store::{Address, Parents, Row, View, parse_document};

pub const RESOURCE: &str = "operatorresourcemappings.devops.turbonomic.io";

/// One value that an operator's resource controls, beside what the workload really has.
#[derive(Clone, Debug, Serialize, SimpleObject)]
#[serde(rename_all = "camelCase")]
pub struct Mapping {
    /// The path in the operator's resource.
    pub owner_path: Option<String>,
    /// The path in the owned object.
    pub owned_path: Option<String>,
    /// The value in the operator's resource.
    pub owner_value: Value,
    /// The value in the mirrored owned object.
    pub owned_value: Value,
    /// Whether the two are equal; null where either is unknown.
    pub in_sync: Option<bool>,
    /// Why the controller could not map this entry.
    pub reason: Option<String>,
    /// The same, in words.
    pub message: Option<String>,
    /// The entry of `status.ownerValues`.
    #[serde(skip)]
    #[graphql(skip)]
    pub entry: Value,
    #[serde(skip)]
    #[graphql(skip)]
    pub owned: Option<Row>,
}

impl Mapping {
    fn without_owned_object(entry: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(String::from);
        // The controller wraps the owner's value in an object, under the last key of its path.
        let owner_value = match &entry["value"] {
            Value::Object(wrapper) if wrapper.len() <= 1 => wrapper.values().next().cloned().unwrap_or_default(),
            other => other.clone(),
        };
        Self {
            owner_path: text(&entry["ownerPath"]),
            owned_path: text(&entry["owned"]["path"]),
            owner_value,
            owned_value: Value::Null,
            in_sync: None,
            reason: text(&entry["reason"]),
            message: text(&entry["message"]),
            entry: entry.clone(),
            owned: None,
        }
    }

    fn compare_with(&mut self, owned: Row, object: &Value) {
        self.owned = Some(owned);
        let Some(written) = &self.owned_path else { return };
        let value = written.parse::<Path>().ok().and_then(|path| path.first(object));
        self.owned_value = value.map(|value| value.into_owned()).unwrap_or_default();
        if !self.owner_value.is_null() && !self.owned_value.is_null() {
            self.in_sync = Some(quantity::are_same(written, &self.owner_value, &self.owned_value));
        }
    }

    /// Whether the controller says that it could not map the entry.
    pub fn is_failing(&self) -> bool {
        [&self.reason, &self.message].into_iter().flatten().any(|text| !text.is_empty())
    }
}

/// The mappings of each row, all of one kind, whose entries are at `path`.
pub async fn read(view: &View, rows: &[Row], path: &Path) -> Result<Vec<Vec<Mapping>>> {
    let entries = entries_of(view, rows, path).await?;
    view.budget().spend(entries.iter().map(Vec::len).sum())?;
    let mut mappings =
        entries.iter().map(|own| own.iter().map(Mapping::without_owned_object).collect_vec()).collect_vec();
    let mut wanted = Vec::new();
    for (row, entries, mappings) in itertools::izip!(rows, &entries, &mut mappings) {
        for (entry, mapping) in entries.iter().zip(mappings) {
            wanted.extend(owned_address(row, entry, view.catalog()).map(|(kind, address)| (kind, (address, mapping))));
        }
    }
    for (kind, wanted) in wanted.into_iter().into_group_map() {
        let (addresses, mappings): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
        let found = view.find(kind, &addresses).await?;
        view.budget().spend(found.iter().flatten().count())?;
        let mut documents = view.documents(&found.iter().flatten().cloned().collect_vec()).await?.into_iter();
        for (mapping, owned) in mappings.into_iter().zip(found) {
            let Some(owned) = owned else { continue };
            mapping.compare_with(owned, &parse_document(&documents.next().unwrap_or_default())?);
        }
    }
    Ok(mappings)
}

async fn entries_of(view: &View, rows: &[Row], path: &Path) -> Result<Vec<Vec<Value>>> {
    let lists = view.values(rows, &[Operand::stored(path.clone(), Type::List)]).await?.concat();
    Ok(lists.into_iter().map(|list| if let Value::Array(entries) = list { entries } else { Vec::new() }).collect())
}

/// The entries of every OperatorResourceMapping in a view.
pub async fn every_entry(view: &View) -> Result<Vec<Value>> {
    let all = Selection::all(view.catalog().named(RESOURCE)?.id);
    let rows = view.page(Parents::Root, &all, &Paging::first(view.limits().reply_objects)).await?.rows;
    Ok(entries_of(view, &rows, &Path::of(["status", "ownerValues"])).await?.concat())
}

/// None if the entry names no object of a mirrored kind.
fn owned_address<'a>(mapping: &'a Row, entry: &'a Value, catalog: &Catalog) -> Option<(KindId, Address<'a>)> {
    let text = |key: &str| entry["owned"][key].as_str().filter(|text| !text.is_empty());
    let kind = catalog.by_group_and_kind(group_of(text("apiVersion").unwrap_or_default()), text("kind")?)?;
    let namespace = if kind.resource.namespaced { text("namespace").unwrap_or(&mapping.namespace) } else { "" };
    let (moment, or_deleted) = (mapping.join_moment(), mapping.deleted);
    Some((kind.id, Address { source: &mapping.source, namespace, name: text("name")?, moment, or_deleted }))
}

/// The `PLURAL.GROUP` of each kind that the entries' workloads have and that is not mirrored. Secrets never are.
pub fn kinds_to_add<'a>(
    entries: impl IntoIterator<Item = &'a Value>,
    catalog: &Catalog,
    is_mirrored: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    let mut resources = BTreeSet::new();
    for owned in entries.into_iter().map(|entry| &entry["owned"]) {
        let Some(kind) = owned["kind"].as_str().filter(|kind| !kind.is_empty() && *kind != "Secret") else { continue };
        let group = group_of(owned["apiVersion"].as_str().unwrap_or_default());
        resources.insert(match catalog.by_group_and_kind(group, kind) {
            Some(known) => known.resource.name(),
            None if group.is_empty() => pluralise(&kind.to_lowercase()),
            None => format!("{}.{group}", pluralise(&kind.to_lowercase())),
        });
    }
    resources.retain(|resource| !is_mirrored(resource));
    resources
}
