//! A reply under construction: JSON text for many values at once, with the specification's null propagation.

use serde_json::{Value, json};

use super::request::{Prepared, error_entry};
use super::selection::Selected;
use crate::error::{ApiError, Code, Result};
use crate::json;
use crate::query::{Budget, Room, too_large};

const MAX_ERRORS: usize = 100;

/// One value of the reply.
#[derive(Clone, Default)]
pub struct Cell {
    /// Empty if an error has made the value null, which its holder must then be too unless it may have nulls.
    pub json: Vec<u8>,
    /// Entries of `errors`, with paths that start here.
    pub errors: Vec<Value>,
}

impl Cell {
    pub fn of(value: &(impl serde::Serialize + ?Sized)) -> Self {
        json::to_vec(value).into()
    }

    pub fn null() -> Self {
        b"null".to_vec().into()
    }

    pub fn failed(error: &ApiError, selected: &Selected, request: &Prepared) -> Self {
        let mut entry = error_entry(error);
        let location = selected.field().location().and_then(|span| span.line_column(&request.document.sources));
        entry["locations"] = location.into_iter().map(|location| json!(location)).collect();
        entry["path"] = json!([]);
        Self { json: Vec::new(), errors: vec![entry] }
    }

    /// A list whose items may not be null.
    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        let items = Vec::from_iter(items);
        let mut json = Vec::with_capacity(items.iter().map(|item| item.json.len() + 1).sum::<usize>() + 2);
        json.push(b'[');
        let (mut list, mut failed) = (Self::from(json), false);
        for (index, item) in items.into_iter().enumerate() {
            failed |= item.json.is_empty();
            list.json.extend_from_slice(if index == 0 { b"" } else { b"," });
            list.json.extend_from_slice(&item.json);
            list.adopt(item.errors, index);
        }
        list.json.push(b']');
        Self { json: if failed { Vec::new() } else { list.json }, ..list }
    }

    /// Deals items out into lists of the given lengths.
    pub fn lists(items: Vec<Self>, lengths: impl IntoIterator<Item = usize>) -> Vec<Self> {
        let mut items = items.into_iter();
        lengths.into_iter().map(|length| Self::list(items.by_ref().take(length))).collect()
    }

    /// Deals items out to the places that have one, and null to the others.
    pub fn optional(items: Vec<Self>, present: impl IntoIterator<Item = bool>) -> Vec<Self> {
        let mut items = items.into_iter();
        present.into_iter().map(|present| present.then(|| items.next()).flatten().unwrap_or_else(Self::null)).collect()
    }

    fn adopt(&mut self, errors: Vec<Value>, step: impl Into<Value> + Copy) {
        for mut error in errors.into_iter().take(MAX_ERRORS.saturating_sub(self.errors.len())) {
            if let Some(path) = error["path"].as_array_mut() {
                path.insert(0, step.into());
            }
            self.errors.push(error);
        }
    }
}

impl From<Vec<u8>> for Cell {
    fn from(json: Vec<u8>) -> Self {
        Self { json, errors: Vec::new() }
    }
}

/// Objects of one type that get their fields together, one field at a time.
pub struct Objects<'a> {
    request: &'a Prepared,
    budget: &'a Budget,
    unanswered: std::vec::IntoIter<Selected<'a>>,
    type_name: Cell,
    cells: Vec<Cell>,
    failed: Vec<bool>,
    /// The bytes that they have together.
    size: usize,
    room: Room,
}

impl<'a> Objects<'a> {
    pub fn new(
        request: &'a Prepared,
        budget: &'a Budget,
        fields: Vec<Selected<'a>>,
        type_name: Cell,
        count: usize,
    ) -> Self {
        let (cells, failed) = (vec![Cell::default(); count], vec![false; count]);
        Self { request, budget, unanswered: fields.into_iter(), type_name, cells, failed, size: 0, room: budget.room() }
    }

    /// The next field to [`add`](Self::add). `__typename` is answered here.
    pub fn next_field(&mut self) -> Result<Option<Selected<'a>>> {
        while let Some(field) = self.unanswered.next() {
            if field.name() != "__typename" {
                return Ok(Some(field));
            }
            self.add(&field, Ok(vec![self.type_name.clone(); self.cells.len()]))?;
        }
        Ok(None)
    }

    /// Adds members that are already written, as `"key":value,"key":value`.
    pub fn add_written(&mut self, index: usize, parts: &[&[u8]]) -> Result<()> {
        let length = parts.iter().map(|part| part.len()).sum::<usize>() + 1;
        self.size += length;
        if self.size > self.budget.limits.reply_bytes {
            return Err(too_large(self.budget.limits.reply_bytes));
        }
        self.room.fit(self.size)?;
        let json = &mut self.cells[index].json;
        // A relation often follows the stored fields, and should find room.
        json.reserve(length + if json.is_empty() { 192 } else { 1 });
        json.push(if json.is_empty() { b'{' } else { b',' });
        parts.iter().for_each(|part| json.extend_from_slice(part));
        Ok(())
    }

    /// Adds a field to every object. A caller's mistake fails that field alone; any other problem is passed on.
    pub fn add(&mut self, selected: &Selected, values: Result<Vec<Cell>>) -> Result<()> {
        let values = match values {
            Err(error) if matches!(error.code, Code::BadRequest | Code::Ambiguous | Code::HistoryExpired) => {
                let mut failures = vec![Cell::failed(&error, selected, self.request); self.cells.len().min(MAX_ERRORS)];
                failures.resize(self.cells.len(), Cell::default());
                failures
            }
            values => values?,
        };
        let (key, required) = (selected.key(), selected.field().ty().is_non_null());
        for (index, value) in values.into_iter().enumerate() {
            self.failed[index] |= required && value.json.is_empty();
            self.add_written(
                index,
                &[b"\"", key.as_bytes(), b"\":", if value.json.is_empty() { b"null" } else { &value.json }],
            )?;
            self.cells[index].adopt(value.errors, key);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<Cell> {
        for (cell, failed) in self.cells.iter_mut().zip(self.failed) {
            match failed {
                true => cell.json.clear(),
                false => cell.json.extend_from_slice(if cell.json.is_empty() { b"{}" } else { b"}" }),
            }
        }
        self.cells
    }
}

/// A cell for each item.
pub fn each<T, V: serde::Serialize>(items: impl IntoIterator<Item = T>, value: impl Fn(T) -> V) -> Result<Vec<Cell>> {
    Ok(items.into_iter().map(|item| Cell::of(&value(item))).collect())
}
