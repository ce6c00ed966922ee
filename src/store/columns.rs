//! Rows to write, bound as one array for each column.

use itertools::Itertools;
use serde_json::Value;
use sqlx::postgres::{PgArguments, PgHasArrayType};
use sqlx::{Arguments, AssertSqlSafe, Encode, PgConnection, Postgres};

use crate::catalog::{Index, Kind, KindId};
use crate::error::{ApiError, Result};
use crate::store::sql::slots::{Family, TEXT_BYTES, TypedColumn};

#[derive(Default)]
pub(super) struct Columns {
    /// Each column's name, and the expression that yields its values.
    columns: Vec<(String, String)>,
    arguments: PgArguments,
}

impl Columns {
    /// The columns that are derived from a kind's documents, for some rows.
    pub fn of_indexes(kind: &Kind, indexes: &[&Index]) -> Result<Self> {
        let mut columns = Self::default();
        let mut rest = vec![serde_json::Map::new(); indexes.len()];
        let mut text_bytes = vec![0; indexes.len()];
        for position in 0..kind.slots.len() {
            let values = || indexes.iter().map(|index| index.slots.get(position).unwrap_or(&Value::Null));
            let column = TypedColumn::of(kind, position).map(|column| (column.family, column.name()));
            match &column {
                Some((Family::Text, name)) => {
                    let texts = || values().map(|value| value.as_str().map(start_of));
                    text_bytes.iter_mut().zip(texts()).for_each(|(sum, text)| *sum += text.map_or(0, str::len));
                    columns.add(name, texts())?
                }
                Some((Family::Number, name)) => columns
                    .add(name, values().map(|value| value.as_i64().or(value.as_f64().map(|whole| whole as i64))))?,
                Some((Family::Flag, name)) => columns.add(name, values().map(Value::as_bool))?,
                None => {}
            }
            for (rest, value) in rest.iter_mut().zip(values()).filter(|(_, value)| !value.is_null()) {
                if column.is_none() || value.as_str().is_some_and(|text| text.len() >= TEXT_BYTES) {
                    rest.insert(position.to_string(), value.clone());
                }
            }
        }
        let rest = rest.into_iter().map(|rest| (!rest.is_empty()).then(|| Value::Object(rest).to_string()));
        columns.add("bulky", text_bytes.into_iter().map(|sum| sum >= TEXT_BYTES))?;
        columns.add_json("fields", rest)?;
        columns.add_json("links", indexes.iter().map(|index| index.links.as_str()))?;
        columns.add("search", indexes.iter().map(|index| index.search.as_str()))?;
        Ok(columns)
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

fn start_of(text: &str) -> &str {
    &text[..text.ceil_char_boundary(TEXT_BYTES)]
}

/// One column of some rows, to bind as an array.
pub(super) fn column<'a, T, C>(rows: &'a [T], value: impl FnMut(&'a T) -> C) -> Vec<C> {
    rows.iter().map(value).collect()
}
