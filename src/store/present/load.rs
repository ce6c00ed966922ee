//! Reads narrow rows into objects.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{LazyLock, Mutex, PoisonError};

use arcstr::ArcStr;
use futures_util::TryStreamExt;
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgConnection, Row as _};

use super::evaluate::LoggedChange;
use super::object::{Object, Scalar, Verdicts, key_of};
use super::state::State;
use crate::catalog::{Catalog, Kind, MEMBER_OF, MEMBER_OF_NAME};
use crate::error::{ApiError, Result};
use crate::json;
use crate::metrics::METRICS;
use crate::query::ChangeType;
use crate::store::Row;
use crate::store::read::StoredProblem;
use crate::store::sql::Statement;
use crate::store::sql::present::{self as sql, Column, Which};
use crate::store::sql::slots::{Family, TEXT_BYTES, TypedColumn};

/// One copy of each text that objects repeat: labels, links and the values of slots.
#[derive(Default)]
struct Texts {
    known: HashSet<ArcStr, foldhash::fast::RandomState>,
    /// How many were in use at the last sweep.
    in_use: usize,
}

static TEXTS: LazyLock<Mutex<Texts>> = LazyLock::new(Mutex::default);

impl Texts {
    fn share(&mut self, text: &str) -> ArcStr {
        if let Some(known) = self.known.get(text) {
            return known.clone();
        }
        if self.known.len() > 2 * self.in_use {
            self.known.retain(|text| ArcStr::strong_count(text) > Some(1));
            self.in_use = self.known.len().max(1000);
        }
        let new = ArcStr::from(text);
        self.known.insert(new.clone());
        new
    }
}

impl State {
    /// Adds current objects. It stops once the state is larger than `limit`.
    pub(super) async fn load_objects(
        &mut self,
        connection: &mut PgConnection,
        which: Which,
        limit: usize,
    ) -> Result<()> {
        let mut rows = counted(sql::current_objects(which)?).query().fetch(connection);
        while let Some(row) = rows.try_next().await?
            && self.bytes <= limit
        {
            self.add(object_of(&row, &self.catalog)?);
        }
        Ok(())
    }

    pub(super) async fn load_problems(
        &mut self,
        connection: &mut PgConnection,
        which: Which,
        limit: usize,
    ) -> Result<()> {
        let mut rows = counted(sql::unended_problems(which)?).query().fetch(connection);
        while let Some(row) = rows.try_next().await?
            && self.bytes <= limit
        {
            self.add_problem(StoredProblem::from_row(&row)?);
        }
        Ok(())
    }
}

pub(super) fn counted(statement: Statement) -> Statement {
    METRICS.copy_statements.inc();
    statement
}

#[derive(FromRow)]
struct LogEntry {
    position: i64,
    id: i64,
    previous: Option<i64>,
    change: ChangeType,
    after_gap: bool,
    manager: Option<String>,
}

/// Every change between two positions, the second included, with its object before and after.
pub async fn logged_changes(
    connection: &mut PgConnection,
    catalog: &Catalog,
    (after, until): (i64, i64),
) -> Result<Vec<LoggedChange>> {
    let entries = counted(sql::log_entries(after, until)?).query().fetch_all(&mut *connection).await?;
    let entries = entries.iter().map(LogEntry::from_row).collect::<sqlx::Result<Vec<_>>>()?;
    let ids = entries.iter().flat_map(|entry| [entry.id].into_iter().chain(entry.previous));
    let mut objects = HashMap::new();
    for row in counted(sql::revisions(ids.collect())?).query().fetch_all(connection).await? {
        let object = object_of(&row, catalog)?;
        objects.insert(object.row.id, std::sync::Arc::new(object));
    }
    let changes = entries.into_iter().filter_map(|LogEntry { position, id, previous, change, after_gap, manager }| {
        let (after, before) = (objects.get(&id)?.clone(), previous.and_then(|id| objects.get(&id)).cloned());
        Some(LoggedChange { position, change_type: change, after_gap, manager, after, before })
    });
    Ok(changes.collect())
}

fn object_of(stored: &PgRow, catalog: &Catalog) -> Result<Object> {
    let row = Row::from_row(stored)?;
    let kind = catalog.get(row.kind).ok_or_else(|| ApiError::internal("a row is of an unknown kind"))?;
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);

    let labels = parse(stored.try_get_unchecked(Column::Labels as usize)?)?;
    let labels = labels.as_object().into_iter().flatten().filter_map(|(key, value)| Some((key, value.as_str()?)));
    let labels = labels.map(|(key, value)| (texts.share(key), texts.share(value))).collect();

    let mut links = Vec::new();
    for (link, values) in
        serde_json::from_str::<BTreeMap<String, Vec<Value>>>(&row.links).map_err(ApiError::internal)?
    {
        if ![MEMBER_OF, MEMBER_OF_NAME].contains(&link.as_str()) {
            links.extend(values.iter().filter_map(Value::as_str).map(|to| (texts.share(&link), texts.share(to))));
        }
    }

    let slots = (0..kind.slots.len()).map(|position| slot_of(stored, kind, position, &mut texts));
    let mut slots = slots.collect::<Result<Vec<_>>>()?;
    slots.shrink_to_fit();
    Ok(Object {
        key: key_of(&[&row.source, &row.namespace, &row.name]).into(),
        created_at: stored.try_get_unchecked(Column::CreatedAt as usize)?,
        search: stored.try_get_unchecked::<&str, _>(Column::Search as usize)?.into(),
        slots: slots.into(),
        labels,
        links: links.into(),
        verdicts: Verdicts::default(),
        row,
    })
}

fn slot_of(stored: &PgRow, kind: &Kind, position: usize, texts: &mut Texts) -> Result<Scalar> {
    let Some(column) = TypedColumn::of(kind, position) else { return Ok(Scalar::Null) };
    let place = Column::FirstTyped as usize + column.place();
    let value = match column.family {
        Family::Number => stored.try_get_unchecked::<Option<i64>, _>(place)?.map(Scalar::Integer),
        Family::Flag => stored.try_get_unchecked::<Option<bool>, _>(place)?.map(Scalar::Flag),
        Family::Text => match stored.try_get_unchecked::<Option<&str>, _>(place)? {
            Some(start) if start.len() >= TEXT_BYTES => {
                let long_texts = parse(stored.try_get_unchecked(Column::LongTexts as usize)?)?;
                long_texts[position.to_string()].as_str().map(|whole| Scalar::Text(whole.into()))
            }
            text => text.map(|text| Scalar::Text(texts.share(text))),
        },
    };
    Ok(value.unwrap_or(Scalar::Null))
}

fn parse(text: Option<&str>) -> Result<Value> {
    text.map_or(Ok(Value::Null), |text| json::parse(text).map_err(ApiError::internal))
}
