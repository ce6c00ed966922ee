//! A report's row is a struct that derives `Serialize` and `JsonSchema`, and each field is a column.
//!
//! The field's doc comment is the column's description, which users see. Its type gives the column's type:
//!
//! | field, with or without `Option` | column |
//! |---|---|
//! | `String`, or an enum of unit variants | `String` |
//! | `bool` | `Boolean` |
//! | `usize`, `u64` | `Int` |
//! | `i64` | `Int64` |
//! | `f64` | `Float` |
//! | `Time` | `DateTime` |
//! | `Vec<String>` | `[String]` |
//! | `Stored<T>` | that of `T` |

use std::borrow::Cow;
use std::marker::PhantomData;

use async_graphql::SimpleObject;
use itertools::Itertools;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::inputs::items;
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::query::{Identity, Key};
use crate::time::Time;

const PERIOD_START: &str = "periodStart";

#[derive(Clone, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    #[graphql(name = "type")]
    pub type_name: &'static str,
    pub description: String,
}

impl Column {
    pub fn of_period() -> Self {
        Self { name: PERIOD_START.into(), type_name: "DateTime", description: "The start of the row's period.".into() }
    }

    pub fn of_path(path: &str, operand: &Operand) -> Self {
        Self { name: path.into(), type_name: operand.value_type.graphql_name(), description: "A path in `by`.".into() }
    }

    /// A path's column is named `by.PATH` if there is another of its name.
    pub fn apart_from(self, others: &[Self]) -> Self {
        let is_taken = others.iter().any(|column| column.name == self.name);
        Self { name: if is_taken { format!("by.{}", self.name) } else { self.name }, ..self }
    }
}

/// The columns of a row struct, in the order of its fields.
pub fn columns_of<Row: JsonSchema>() -> Vec<Column> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let schema = settings.into_generator().into_root_schema_for::<Row>();
    let fields = schema.get("properties").and_then(Value::as_object).expect("a row is a struct with named fields");
    let column = |(name, field): (&String, &Value)| Column {
        name: name.clone(),
        type_name: column_type(field),
        // A long doc comment has line breaks.
        description: field["description"].as_str().unwrap_or_default().split_whitespace().join(" "),
    };
    fields.iter().map(column).collect()
}

/// The GraphQL name of the type in a field's JSON Schema.
fn column_type(field: &Value) -> &'static str {
    // An `Option` has a list of types, such as `["integer", "null"]`.
    let json_type = items(&field["type"]).iter().find(|name| *name != "null").unwrap_or(&field["type"]);
    match (json_type.as_str(), field["format"].as_str()) {
        (Some("boolean"), _) => "Boolean",
        (Some("integer"), Some("int64")) => "Int64",
        (Some("integer"), _) => "Int",
        (Some("number"), _) => "Float",
        (Some("string"), Some("date-time")) => "DateTime",
        (Some("string"), _) => "String",
        (Some("array"), _) if column_type(&field["items"]) == "String" => "[String]",
        _ => "JSON",
    }
}

/// A value from a stored object, in a column of type `T`. An object need not follow its schema, so the value is passed
/// on unchanged, even if it is null or not a `T`.
#[derive(Serialize)]
#[serde(transparent, bound = "")]
pub struct Stored<T> {
    value: Value,
    #[serde(skip)]
    column_type: PhantomData<T>,
}

impl<T> From<Value> for Stored<T> {
    fn from(value: Value) -> Self {
        Self { value, column_type: PhantomData }
    }
}

impl<T> From<&Value> for Stored<T> {
    fn from(value: &Value) -> Self {
        value.clone().into()
    }
}

impl<T: JsonSchema> JsonSchema for Stored<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Stored_{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

/// The first columns of a row that is about one object.
#[derive(Serialize, JsonSchema)]
pub struct ObjectColumns {
    /// The cluster or series of imports.
    source: String,
    /// The object's namespace.
    namespace: String,
    /// The object's name.
    name: String,
}

impl ObjectColumns {
    pub fn of(object: &Identity) -> Self {
        Self { source: object.source.clone(), namespace: object.namespace.clone(), name: object.name.clone() }
    }
}

/// A finished row. It is kept as JSON text, which takes a sixth of the memory of a `Value`.
pub struct EncodedRow {
    json: String,
    pub key: Key,
    period_start: Option<Time>,
}

impl EncodedRow {
    /// `period_start` is None without a step.
    pub fn new(row: &(impl Serialize + JsonSchema), key: Key, period_start: Option<Time>) -> Self {
        let json = serde_json::to_string(row).expect("a row has only JSON values under string keys");
        Self { json, key, period_start }
    }

    /// A row about one object, once for each of that object's keys.
    pub fn for_each_key(row: &(impl Serialize + JsonSchema), keys: &[Key], period_start: Option<Time>) -> Vec<Self> {
        keys.iter().map(|key| Self::new(row, key.clone(), period_start)).collect()
    }

    /// The row as callers get it: an object with its period, its own columns, and then those of `by`.
    pub fn with_key(self, by_columns: &[Column]) -> Result<Box<RawValue>> {
        let Self { mut json, key, period_start } = self;
        if let Some(start) = period_start {
            json.insert_str(1, &format!("\"{PERIOD_START}\":\"{start}\","));
        }
        for (index, column) in by_columns.iter().enumerate() {
            json.pop();
            json += &format!(",{}:{}}}", Value::from(column.name.as_str()), key.get(index).unwrap_or(&Value::Null));
        }
        RawValue::from_string(json).map_err(ApiError::internal)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[derive(Serialize, JsonSchema)]
    #[serde(rename_all = "camelCase")]
    struct Example {
        #[serde(flatten)]
        object: ObjectColumns,
        /// On two
        /// lines.
        seen_at: Option<Time>,
        bytes: Stored<i64>,
        count: Option<usize>,
        names: Stored<Vec<String>>,
    }

    #[test]
    fn columns_follow_the_fields() {
        let columns = columns_of::<Example>();
        let declared = columns.iter().map(|column| format!("{}: {}", column.name, column.type_name)).join(", ");
        let expected = "source: String, namespace: String, name: String, seenAt: DateTime, bytes: Int64, count: Int, names: [String]";
        assert_eq!(declared, expected);
        assert_eq!(columns[3].description, "On two lines.");
    }

    #[test]
    fn a_stored_value_of_another_type_is_passed_on() {
        assert_eq!(json!(Stored::<i64>::from(json!(["many"]))), json!(["many"]));
    }

    #[test]
    fn every_column_has_a_type_and_a_description() {
        for report in crate::reports::ALL {
            for column in (report.columns)() {
                assert!(
                    column.type_name != "JSON" && !column.description.is_empty(),
                    "{} {}",
                    report.name,
                    column.name
                );
            }
        }
    }
}
