//! Items with the columns that a sheet shows of them. A saved report's rows have the same columns.

use indexmap::IndexMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::format::Format;
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::reports::{Column, ReportScope, Table, columns_of};
use crate::store::Gap;

pub struct Listing {
    items: Vec<Value>,
    /// Each with the JSON pointer to its value in an item.
    columns: Vec<(Column, String)>,
    gaps: Vec<Gap>,
    scope: ReportScope,
}

impl Listing {
    pub fn new(items: &[impl Serialize], gaps: Vec<Gap>, scope: ReportScope) -> Self {
        Self { items: items.iter().map(|item| json!(item)).collect(), columns: Vec::new(), gaps, scope }
    }

    pub fn show(&mut self, column: Column, pointer: String) {
        self.columns.push((column, pointer));
    }

    /// Shows some fields of the struct that the items are.
    pub fn show_fields<Item: JsonSchema>(&mut self, names: &[&str]) {
        let all = columns_of::<Item>();
        for column in names.iter().filter_map(|name| all.iter().find(|column| column.name == *name)) {
            self.show(column.clone(), format!("/{}", column.name));
        }
    }

    /// Shows each path of `by`, out of an item's `key`.
    pub fn show_key(&mut self, paths: &[&str], by: &[Operand]) {
        for (place, (path, operand)) in paths.iter().zip(by).enumerate() {
            self.show(Column::of_path(path, operand), format!("/key/{place}"));
        }
    }

    pub fn write(&self, format: Format) -> Result<Vec<u8>> {
        let columns = self.columns.iter().map(|(column, pointer)| (column.name.clone(), pointer.clone()));
        format.items(&self.items, &columns.collect_vec())
    }

    pub fn into_table(self, name: &str) -> Result<Table> {
        let is_key = |pointer: &str| pointer.starts_with("/key/");
        let own =
            self.columns.iter().filter(|(_, pointer)| !is_key(pointer)).map(|(column, _)| column.clone()).collect_vec();
        let named = |(column, pointer): (Column, String)| {
            (if is_key(&pointer) { column.apart_from(&own) } else { column }, pointer)
        };
        let (columns, pointers): (Vec<_>, Vec<_>) = self.columns.into_iter().map(named).unzip();
        let row = |item: &Value| {
            let cells = columns.iter().zip(&pointers).map(|(column, pointer)| (&column.name, item.pointer(pointer)));
            to_raw_value(&cells.collect::<IndexMap<_, _>>()).map_err(ApiError::internal)
        };
        let rows = self.items.iter().map(row).try_collect()?;
        let keys = columns.iter().zip(&pointers).filter(|(_, pointer)| is_key(pointer));
        let scope = ReportScope { by: keys.map(|(column, _)| column.name.clone()).collect(), ..self.scope };
        Ok(Table { name: name.into(), columns, rows, gaps: self.gaps, warnings: Vec::new(), scope })
    }
}
