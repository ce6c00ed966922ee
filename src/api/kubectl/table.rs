//! Objects as they are, or as the `Table` that kubectl prints, with cells as the API server makes them.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Value, json};

use super::source::SourceCall;
use crate::catalog::{Path, PrinterColumn, Resource};
use crate::error::Result;
use crate::json;
use crate::store::parse_document;
use crate::time::{Time, age};

#[derive(Debug)]
pub struct Presentation {
    resource: Resource,
    /// For a table, what each row has of its object: `None`, `Metadata` or `Object`.
    table: Option<String>,
    /// What ages count up to, if not the present.
    at: Option<Time>,
}

impl Presentation {
    pub fn of(call: &SourceCall, include_object: Option<&str>, resource: &Resource) -> Self {
        let accept =
            call.call.headers.get(http::header::ACCEPT).and_then(|accept| accept.to_str().ok()).unwrap_or_default();
        let table = accept.contains("as=Table").then(|| include_object.unwrap_or("Metadata").into());
        let mut resource = resource.clone();
        if resource.columns.is_empty() {
            resource.columns.extend(serde_json::from_value(
                json!({"name": "Age", "type": "date", "path": ".metadata.creationTimestamp"}),
            ));
        }
        Self { resource, table, at: call.moment.time() }
    }

    pub fn one(&self, document: &[u8]) -> Result<Vec<u8>> {
        if self.table.is_none() {
            return self.relabelled(document).map(Cow::into_owned);
        }
        let object = parse_document(document)?;
        let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
        Ok(self.table(vec![self.row(object)], &metadata))
    }

    /// An object for a watch's event, with the version that the watch can resume from in place of the source's.
    pub fn watched(&self, document: &[u8], version: &str) -> Result<Vec<u8>> {
        let mut object = parse_document(document)?;
        object["apiVersion"] = self.resource.api_version().into();
        object["metadata"]["resourceVersion"] = version.into();
        Ok(match self.table {
            Some(_) => self.table(vec![self.row(object)], &json!({"resourceVersion": version})),
            None => json::to_vec(&object),
        })
    }

    /// The object of the BOOKMARK that follows a watch's initial events.
    pub fn end_of_initial_events(&self, version: &str) -> Vec<u8> {
        let metadata = json!({"resourceVersion": version, "annotations": {"k8s.io/initial-events-end": "true"}});
        let object =
            json!({"apiVersion": self.resource.api_version(), "kind": self.resource.kind, "metadata": metadata});
        match self.table {
            Some(_) => self.table(vec![self.row(object)], &json!({"resourceVersion": version})),
            None => json::to_vec(&object),
        }
    }

    pub fn list(&self, documents: &[Arc<[u8]>], metadata: &Value) -> Result<Vec<u8>> {
        if self.table.is_some() {
            let rows = documents.iter().map(|document| Ok(self.row(parse_document(document)?)));
            return Ok(self.table(rows.collect::<Result<_>>()?, metadata));
        }
        let head = json!({"apiVersion": self.resource.api_version(), "kind": format!("{}List", self.resource.kind), "metadata": metadata});
        let items = documents.iter().map(|document| self.relabelled(document));
        Ok(with_list(&head, "items", &items.collect::<Result<Vec<_>>>()?))
    }

    /// kubectl refuses an object whose version discovery lacks, as one from before its CRD's upgrade.
    fn relabelled<'a>(&self, document: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let version = self.resource.api_version();
        if document.starts_with(format!("{{\"apiVersion\":\"{version}\"").as_bytes()) {
            return Ok(Cow::Borrowed(document));
        }
        let mut object = parse_document(document)?;
        object["apiVersion"] = version.into();
        Ok(Cow::Owned(json::to_vec(&object)))
    }

    fn table(&self, rows: Vec<Vec<u8>>, metadata: &Value) -> Vec<u8> {
        let name = json!({"name": "Name", "type": "string", "format": "name", "description": "The object's name.", "priority": 0});
        let own = self.resource.columns.iter().map(|column| {
            json!({"name": column.name, "type": column.type_name, "format": column.format, "description": column.description, "priority": column.priority})
        });
        let columns: Value = std::iter::once(name).chain(own).collect();
        with_list(
            &json!({"kind": "Table", "apiVersion": "meta.k8s.io/v1", "metadata": metadata, "columnDefinitions": columns}),
            "rows",
            &rows,
        )
    }

    fn row(&self, mut object: Value) -> Vec<u8> {
        let own = self.resource.columns.iter().map(|column| self.cell(column, &object).unwrap_or_default());
        let cells: Value = std::iter::once(object["metadata"]["name"].clone()).chain(own).collect();
        let object = match self.table.as_deref() {
            Some("Object") => object,
            Some("None") => Value::Null,
            _ => {
                json!({"kind": "PartialObjectMetadata", "apiVersion": "meta.k8s.io/v1", "metadata": object["metadata"].take()})
            }
        };
        json::to_vec(&json!({"cells": cells, "object": object}))
    }

    fn cell(&self, column: &PrinterColumn, object: &Value) -> Option<Value> {
        let value = column.path.parse::<Path>().ok()?.first(object)?.into_owned();
        match (column.type_name.as_str(), value) {
            (_, Value::Null) => None,
            ("string", value @ Value::String(_))
            | ("boolean", value @ Value::Bool(_))
            | ("number", value @ Value::Number(_)) => Some(value),
            ("string", value) => Some(value.to_string().into()),
            ("integer", Value::Number(number)) => {
                Some(number.as_i64().or(number.as_f64().map(|number| number as i64)).into())
            }
            ("date", Value::String(text)) => {
                let seconds =
                    Time::from_rfc3339(&text).map(|time| self.at.unwrap_or_else(Time::now).seconds_since(time) as i64);
                Some(age(seconds.unwrap_or(i64::MIN)).into())
            }
            _ => None,
        }
    }
}

/// An object with one more field: a list of items that are JSON already.
fn with_list(head: &Value, key: &str, items: &[impl std::borrow::Borrow<[u8]>]) -> Vec<u8> {
    let mut out = json::to_vec(head);
    out.pop();
    out.extend_from_slice(format!(",\"{key}\":[").as_bytes());
    out.extend(items.join(&b','));
    out.extend_from_slice(b"]}");
    out
}
