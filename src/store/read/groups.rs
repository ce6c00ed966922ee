//! Counts and groups, over all matches of a list.

use std::cmp::Ordering;

use serde_json::Value;
use sqlx::FromRow;

use super::parents::Parents;
use super::view::View;
use crate::catalog::{Operand, Origin, Type};
use crate::error::{ApiError, Result};
use crate::json;
use crate::query::{Aggregate, Function, Selection};
use crate::store::present::Evaluation;
use crate::store::sql::{Context, Start};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Group {
    pub key: Vec<Value>,
    pub count: i64,
    pub aggregates: Vec<Value>,
}

/// With its values as JSON text, which may nest deeper than sqlx would parse.
#[derive(Clone, FromRow)]
pub(in crate::store) struct StoredGroup {
    pub key: Vec<Option<String>>,
    pub count: i64,
    pub aggregates: Vec<Option<String>>,
}

impl View {
    pub async fn counts(&self, parents: Parents<'_>, selection: &Selection) -> Result<Vec<i64>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let in_memory = |memory: &Evaluation| memory.counts(parents, &selection);
        if let Some(counts) = self.lists_from_memory(parents, &selection, selection.reach([]), in_memory).await? {
            return Ok(counts);
        }
        let plan = |sql: &Context, start: Start| sql.count(start, &selection);
        let found = self.for_each_parent::<(i64,)>(parents, &selection, selection.reach([]), plan).await?;
        Ok(found.iter().map(|counts| counts.first().map_or(0, |(count,)| *count)).collect())
    }

    pub async fn count(&self, parents: Parents<'_>, selection: &Selection) -> Result<i64> {
        Ok(self.counts(parents, selection).await?.into_iter().sum())
    }

    /// Groups of all matches, largest first and then by key. With no `by` there is exactly one.
    pub async fn groups(
        &self,
        parents: Parents<'_>,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
    ) -> Result<Vec<Vec<Group>>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let reach = selection.reach(by.iter().chain(aggregates.iter().map(|aggregate| &aggregate.operand)));
        let plan =
            |sql: &Context, start: Start| sql.groups(start, &selection, by, aggregates, self.limits().reply_objects);
        let in_memory = |memory: &Evaluation| memory.groups(parents, &selection, by, aggregates);
        let found = match self.lists_from_memory(parents, &selection, reach.clone(), in_memory).await? {
            Some(found) => found,
            None => self.for_each_parent(parents, &selection, reach, plan).await?,
        };
        self.budget().spend(found.iter().map(Vec::len).sum())?;
        found.iter().map(|stored| finish(stored, by, aggregates)).collect()
    }
}

fn finish(stored: &[StoredGroup], by: &[Operand], aggregates: &[Aggregate]) -> Result<Vec<Group>> {
    if by.is_empty() && stored.is_empty() {
        return Ok(vec![Group { key: Vec::new(), count: 0, aggregates: vec![Value::Null; aggregates.len()] }]);
    }
    let mut groups = Vec::new();
    for StoredGroup { key, count, aggregates } in stored {
        groups.push(Group { key: parse_all(key)?, count: *count, aggregates: parse_all(aggregates)? });
    }
    groups.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| compare_keys(by, &a.key, &b.key)));
    for group in &mut groups {
        for (value, operand) in group.key.iter_mut().zip(by) {
            present(value, operand);
        }
        for (value, aggregate) in group.aggregates.iter_mut().zip(aggregates) {
            if aggregate.function != Function::Avg {
                present(value, &aggregate.operand);
            }
        }
    }
    Ok(groups)
}

pub(super) fn parse_all(texts: &[Option<String>]) -> Result<Vec<Value>> {
    texts.iter().map(|text| parse_or_null(text.as_deref())).collect()
}

pub(super) fn parse_or_null(text: Option<&str>) -> Result<Value> {
    text.map_or(Ok(Value::Null), |text| json::parse(text).map_err(ApiError::internal))
}

/// The order of two keys, each with a value for every operand of `by`.
pub(super) fn compare_keys(by: &[Operand], a: &[Value], b: &[Value]) -> Ordering {
    let mut orders = itertools::izip!(by, a, b).map(|(operand, a, b)| operand.compare(a, b));
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// Turns a value as SQL has it into one as callers do: a time's microseconds become its text.
pub(super) fn present(value: &mut Value, operand: &Operand) {
    if let (Type::Time, Some(micros)) = (operand.value_type, value.as_i64()) {
        let is_gateways = matches!(operand.origin, Origin::Attribute(_));
        *value = if is_gateways { Time(micros).to_string() } else { Time(micros).to_short_string() }.into();
    }
}
