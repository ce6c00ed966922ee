//! The forms that a reply can take. Whatever the form, a cluster's text stays text.

use http::HeaderMap;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::api::reply;
use crate::error::{ApiError, Result};
use crate::json;
use crate::store::parse_document;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Json,
    Yaml,
    Ndjson,
    Csv,
    Table,
    Svg,
}

impl Format {
    pub const DATA: &[Self] = &[Self::Json, Self::Yaml, Self::Ndjson, Self::Csv, Self::Table];
    pub const CHARTED: &[Self] = &[Self::Json, Self::Yaml, Self::Ndjson, Self::Csv, Self::Table, Self::Svg];

    pub fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Yaml => "yaml",
            Self::Ndjson => "ndjson",
            Self::Csv => "csv",
            Self::Table => "table",
            Self::Svg => "svg",
        }
    }

    pub fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Yaml => "application/yaml",
            Self::Ndjson => "application/x-ndjson",
            Self::Csv => "text/csv; charset=utf-8",
            Self::Table => "text/plain; charset=utf-8",
            Self::Svg => "image/svg+xml",
        }
    }

    /// The format that the parameter names, or else the first that the Accept header has, or else JSON.
    pub fn choose(named: Option<&str>, headers: &HeaderMap, offered: &[Self]) -> Result<Self> {
        if let Some(name) = named {
            let found = offered.iter().find(|format| format.name().eq_ignore_ascii_case(name));
            let names = || offered.iter().map(|format| format.name()).join(", ");
            return found.copied().ok_or_else(|| {
                ApiError::bad_request(format!(
                    "unknown format `{}`; this route has {}",
                    crate::error::excerpt(name),
                    names()
                ))
            });
        }
        let wanted = reply::accepted(headers).into_iter().find_map(|media_type| match media_type.as_str() {
            "*/*" => Some(Self::Json),
            "text/yaml" | "application/x-yaml" => Some(Self::Yaml),
            "application/ndjson" | "application/jsonl" => Some(Self::Ndjson),
            other => offered.iter().copied().find(|format| format.media_type().split(';').next() == Some(other)),
        });
        Ok(wanted.unwrap_or(Self::Json))
    }

    /// Whether it has a line for each item, and no envelope.
    pub fn is_lines(self) -> bool {
        matches!(self, Self::Ndjson | Self::Csv | Self::Table)
    }

    /// Whether it has columns.
    pub fn is_sheet(self) -> bool {
        matches!(self, Self::Csv | Self::Table)
    }

    /// JSON text in this format, which is JSON or YAML.
    pub fn document(self, mut text: Vec<u8>) -> Result<Vec<u8>> {
        if self != Self::Yaml {
            text.push(b'\n');
            return Ok(text);
        }
        let value = json::parse_in_order(&String::from_utf8_lossy(&text)).map_err(ApiError::internal)?;
        Ok(serde_saphyr::to_string(&value).map_err(ApiError::internal)?.into_bytes())
    }

    /// A page in JSON or YAML: items that are already written, and then the members of `rest`.
    pub fn page(self, items: &[Vec<u8>], rest: &PageEnd) -> Result<Vec<u8>> {
        let mut body = Vec::with_capacity(items.iter().map(|item| item.len() + 1).sum::<usize>() + 512);
        body.extend_from_slice(b"{\"items\":[");
        json::write_each(items, &mut body, usize::MAX, |item, body| body.extend_from_slice(item));
        body.extend_from_slice(b"],");
        body.extend_from_slice(&json::to_vec(rest)[1..]);
        self.document(body)
    }

    /// A reply that has only `items`.
    pub fn items(self, items: &[impl Serialize], columns: &[SheetColumn]) -> Result<Vec<u8>> {
        self.envelope(&json!({"items": items}), items, columns)
    }

    /// The envelope in JSON and YAML, and else a line for each of its items, which are objects.
    pub fn envelope(
        self,
        envelope: &impl Serialize,
        items: &[impl Serialize],
        columns: &[SheetColumn],
    ) -> Result<Vec<u8>> {
        let items = items.iter().map(json::to_vec);
        match self {
            Self::Ndjson => Ok(ndjson(items)),
            Self::Csv | Self::Table => {
                let rows = items.map(|item| Ok(cells(&parse_document(&item)?, columns)));
                Ok(Sheet::of(self, columns).write(&rows.collect::<Result<Vec<_>>>()?))
            }
            _ => self.document(json::to_vec(envelope)),
        }
    }
}

/// What a page has after its items.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PageEnd {
    /// The token of the next page, which the `Link` header also leads to.
    pub r#continue: Option<String>,
    /// The number of all matches.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "i64")]
    pub total_count: Option<i64>,
    /// Watch from here to miss nothing and see nothing twice.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub change_cursor: Option<String>,
}

/// The JSON of `head`, with one more member: `object`, which is already written.
pub fn with_object(head: &impl Serialize, object: &[u8]) -> Vec<u8> {
    let mut members = json::to_vec(head);
    members.pop();
    [&members[..], b",\"object\":", object, b"}"].concat()
}

pub fn ndjson(items: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    items.into_iter().fold(Vec::new(), |mut lines, item| {
        lines.extend(item);
        lines.push(b'\n');
        lines
    })
}

/// What CSV and table show of an item: a heading and a JSON pointer.
pub type SheetColumn = (String, String);

pub fn cells(item: &Value, columns: &[SheetColumn]) -> Vec<Value> {
    columns.iter().map(|(_, pointer)| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

/// Columns from their headings and pointers.
pub fn headed(columns: &[(&str, &str)]) -> Vec<SheetColumn> {
    columns.iter().map(|&(heading, pointer)| (heading.into(), pointer.into())).collect()
}

/// The columns for fields of these names.
pub fn columns<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<SheetColumn> {
    names
        .into_iter()
        .map(|name| (name.as_ref().to_owned(), format!("/{}", name.as_ref().replace('~', "~0").replace('/', "~1"))))
        .collect()
}

/// CSV or a table, written in batches of rows.
pub struct Sheet {
    format: Format,
    /// Until they have been written.
    headings: Option<Vec<String>>,
    /// A table's columns only ever widen, so that it can be written before all rows are known.
    widths: Vec<usize>,
}

/// One long cell should not push all the others off the screen, so it alone is left to stick out.
const MAX_WIDTH: usize = 60;

impl Sheet {
    pub fn new(format: Format, headings: Vec<String>) -> Self {
        Self { format, widths: vec![0; headings.len()], headings: Some(headings) }
    }

    pub fn of(format: Format, columns: &[SheetColumn]) -> Self {
        Self::new(format, columns.iter().map(|(heading, _)| heading.clone()).collect())
    }

    pub fn write(&mut self, rows: &[Vec<Value>]) -> Vec<u8> {
        let headings: Option<Vec<Value>> =
            self.headings.take().map(|headings| headings.into_iter().map(Value::from).collect());
        let rows = headings.iter().chain(rows);
        if self.format == Format::Csv {
            let mut writer = csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(Vec::new());
            rows.for_each(|row| _ = writer.write_record(row.iter().map(spreadsheet_cell)));
            return writer.into_inner().unwrap_or_default();
        }
        let rows: Vec<Vec<_>> = rows.map(|row| row.iter().map(terminal_cell).collect()).collect();
        for row in &rows {
            self.widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.width().min(MAX_WIDTH).max(*width));
        }
        let pad =
            |(cell, width): (&String, &usize)| format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width())));
        rows.iter()
            .map(|row| format!("{}\n", row.iter().zip(&self.widths).map(pad).join("   ").trim_end()))
            .collect::<String>()
            .into_bytes()
    }
}

/// A value as a cell shows it. A list of plain values is its items with commas between.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) if !items.iter().any(|item| item.is_array() || item.is_object()) => {
            items.iter().map(text).join(",")
        }
        other => other.to_string(),
    }
}

fn spreadsheet_cell(value: &Value) -> String {
    let cell = text(value);
    let is_formula = cell.starts_with(['\t', '\r', '\n']) || cell.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && !value.is_number() { format!("'{cell}") } else { cell }
}

/// Control characters are spelt out, or a hostname could move the cursor and rewrite the screen.
fn terminal_cell(value: &Value) -> String {
    let is_control =
        |c: char| c.is_control() || ('\u{202a}'..='\u{202e}').contains(&c) || ('\u{2066}'..='\u{2069}').contains(&c);
    match text(value) {
        cell if cell.is_empty() => "-".into(),
        cell => cell.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.into() }).collect(),
    }
}
