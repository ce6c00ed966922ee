//! An OperatorResourceMapping's entries, each with the value that the owned object really has.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Reader, Row};
use crate::catalog::{Hop, KindId, Operand, Path, Relation, Route, Type, group_of};
use crate::error::Result;
use crate::quantity;

#[derive(Clone, Debug)]
pub struct Mapping {
    /// The entry of `status.ownerValues`.
    pub entry: Value,
    pub owned: Option<Row>,
    pub owner_value: Value,
    pub owned_value: Value,
}

impl Mapping {
    /// Whether the controller says that it could not map the entry.
    pub fn is_failing(&self) -> bool {
        ["reason", "message"].iter().any(|key| self.entry[key].as_str().is_some_and(|text| !text.is_empty()))
    }

    /// None where either side is unknown.
    pub fn in_sync(&self) -> Option<bool> {
        let known = !self.owner_value.is_null() && !self.owned_value.is_null();
        let path = self.entry["owned"]["path"].as_str().unwrap_or_default();
        known.then(|| quantity::are_same(path, &self.owner_value, &self.owned_value))
    }
}

impl Reader {
    /// The mappings of each row, all of one kind, whose entries are at `path`.
    pub async fn mappings(&mut self, rows: &[Row], path: &Path) -> Result<Vec<Vec<Mapping>>> {
        let catalog = self.catalog();
        let entries = self.values(rows, &[Operand::stored(path.clone(), Type::List)]).await?;
        let mut all: Vec<Vec<_>> = entries
            .iter()
            .map(|entries| entries[0].as_array().into_iter().flatten().map(unresolved).collect())
            .collect();
        self.spend(all.iter().map(Vec::len).sum())?;
        let mut by_kind: BTreeMap<KindId, Vec<(Row, &mut Mapping)>> = BTreeMap::new();
        for (row, mapping) in
            rows.iter().zip(&mut all).flat_map(|(row, mappings)| mappings.iter_mut().map(move |mapping| (row, mapping)))
        {
            let text = |key: &str| {
                mapping.entry["owned"][key]
                    .as_str()
                    .filter(|text| !text.is_empty() && (key == "apiVersion" || !text.contains('/')))
            };
            let kind = catalog
                .by_group_and_kind(group_of(text("apiVersion").unwrap_or_default()), text("kind").unwrap_or_default());
            if let Some((kind, name)) = kind.zip(text("name")) {
                let links = json!({"owned": [format!("{}/{name}", text("namespace").unwrap_or(&row.namespace))]});
                by_kind.entry(kind.id).or_default().push((row.linking(links.to_string()), mapping));
            }
        }
        for (target, wanted) in by_kind {
            let (parents, mut mappings): (Vec<_>, Vec<_>) = wanted.into_iter().unzip();
            let route = Route::Forward(vec![Hop::Link("owned".into())]);
            let owned = self
                .related(&Arc::new(Relation { from: parents[0].kind, target, many: false, route }), &parents)
                .await?;
            let mut documents = self.documents(&owned.concat()).await?.into_iter();
            for (mapping, mut owned) in mappings.iter_mut().zip(owned).filter(|(_, owned)| !owned.is_empty()) {
                let object = super::documents::parse_document(&documents.next().unwrap_or_default())?;
                let path = mapping.entry["owned"]["path"].as_str().and_then(|path| path.parse::<Path>().ok());
                mapping.owned_value =
                    path.and_then(|path| path.first(&object)).map(|value| value.into_owned()).unwrap_or_default();
                mapping.owned = owned.pop();
            }
        }
        Ok(all)
    }
}

fn unresolved(entry: &Value) -> Mapping {
    // The controller wraps the owner's value in an object, under the last key of its path.
    let owner_value = match &entry["value"] {
        Value::Object(wrapper) if wrapper.len() <= 1 => wrapper.values().next().cloned().unwrap_or_default(),
        other => other.clone(),
    };
    Mapping { entry: entry.clone(), owned: None, owner_value, owned_value: Value::Null }
}
