//! Rows to write, bound as one array for each column.

use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;
use sqlx::postgres::{PgArguments, PgHasArrayType};
use sqlx::{Arguments, AssertSqlSafe, Encode, PgConnection, Postgres};

use crate::catalog::{Index, Kind, KindId};
use crate::error::{ApiError, Result};
use crate::store::sql::slots::{Family, TEXT_BYTES, TypedColumn, start_of};

#[derive(Default)]
pub(super) struct Columns {
    /// Each column's name, and the expression that yields its values.
    columns: Vec<(String, String)>,
    arguments: PgArguments,
}

/// What a revision keeps in `shared_values`, and a current row in columns of the same names.
#[derive(Serialize)]
pub(super) struct SharedValues<'a> {
    fields: Option<String>,
    links: &'a str,
    labels: Option<&'a str>,
    search: &'a str,
}

impl<'a> SharedValues<'a> {
    pub fn of(kind: &Kind, index: &'a Index) -> Self {
        let mut fields = serde_json::Map::new();
        for (position, value) in index.slots.iter().enumerate().filter(|(_, value)| !value.is_null()) {
            if TypedColumn::of(kind, position).is_none() || value.as_str().is_some_and(|text| text.len() >= TEXT_BYTES)
            {
                fields.insert(position.to_string(), value.clone());
            }
        }
        let fields = (!fields.is_empty()).then(|| Value::Object(fields).to_string());
        Self { fields, links: &index.links, labels: index.labels.as_deref(), search: &index.search }
    }
}

impl Columns {
    /// The columns of `live` that are derived from a kind's documents, for some rows.
    pub fn of_indexes(kind: &Kind, indexes: &[&Index]) -> Result<Self> {
        let mut columns = Self::of_slots(kind, indexes)?;
        columns.add_shared_values(&column(indexes, |index| SharedValues::of(kind, index)))?;
        Ok(columns)
    }

    /// Those of them that `revision` has too: the typed ones.
    pub fn of_slots(kind: &Kind, indexes: &[&Index]) -> Result<Self> {
        let mut columns = Self::default();
        for position in 0..kind.slots.len() {
            let Some(column) = TypedColumn::of(kind, position) else { continue };
            let values = indexes.iter().map(|index| index.slots.get(position).unwrap_or(&Value::Null));
            match column.family {
                Family::Text => columns.add(&column.name(), values.map(|value| value.as_str().map(start_of)))?,
                Family::Number => {
                    let numbers = values.map(|value| value.as_i64().or(value.as_f64().map(|whole| whole as i64)));
                    columns.add(&column.name(), numbers)?
                }
                Family::Flag => columns.add(&column.name(), values.map(Value::as_bool))?,
            }
        }
        Ok(columns)
    }

    pub fn add_shared_values(&mut self, rows: &[SharedValues]) -> Result<()> {
        self.add_json("fields", rows.iter().map(|row| row.fields.as_deref()))?;
        self.add_json("links", rows.iter().map(|row| row.links))?;
        self.add_json("labels", rows.iter().map(|row| row.labels))?;
        self.add("search", rows.iter().map(|row| row.search))
    }

    pub fn bind<'v>(&mut self, value: impl Encode<'v, Postgres> + sqlx::Type<Postgres>) -> Result<String> {
        self.arguments.add(value).map_err(ApiError::internal)?;
        Ok(format!("${}", self.arguments.len()))
    }

    pub fn add<'v, T>(&mut self, name: &str, values: impl IntoIterator<Item = T>) -> Result<()>
    where
        T: Encode<'v, Postgres> + sqlx::Type<Postgres> + PgHasArrayType,
    {
        let array = self.bind(Vec::from_iter(values))?;
        self.columns.push((name.into(), format!("unnest({array})")));
        Ok(())
    }

    /// Adds a jsonb column from its values' text.
    pub fn add_json<'v, T>(&mut self, name: &str, texts: impl IntoIterator<Item = T>) -> Result<()>
    where
        T: Encode<'v, Postgres> + sqlx::Type<Postgres> + PgHasArrayType,
    {
        let array = self.bind(Vec::from_iter(texts))?;
        self.columns.push((name.into(), format!("unnest({array})::jsonb")));
        Ok(())
    }

    /// Adds a column whose values are lists of kinds. They go as text, as PostgreSQL has no arrays of arrays.
    pub fn add_kinds<'k>(&mut self, name: &str, lists: impl IntoIterator<Item = &'k [KindId]>) -> Result<()> {
        let array =
            self.bind(lists.into_iter().map(|kinds| format!("{{{}}}", kinds.iter().join(","))).collect_vec())?;
        self.columns.push((name.into(), format!("unnest({array})::smallint[]")));
        Ok(())
    }

    /// The names so far with commas between them, each after `row`, which is an alias with its dot or empty.
    pub fn names(&self, row: &str) -> String {
        self.columns.iter().map(|(name, _)| format!("{row}{name}")).join(", ")
    }

    /// A select list that yields the rows.
    pub fn rows(&self) -> String {
        self.columns.iter().map(|(name, values)| format!("{values} AS {name}")).join(", ")
    }

    /// Returns the number of rows written.
    pub async fn run(self, text: String, connection: &mut PgConnection) -> Result<u64> {
        Ok(sqlx::query_with(AssertSqlSafe(text), self.arguments).execute(connection).await?.rows_affected())
    }
}

/// One column of some rows, to bind as an array.
pub(super) fn column<'a, T, C>(rows: &'a [T], value: impl FnMut(&'a T) -> C) -> Vec<C> {
    rows.iter().map(value).collect()
}
