//! Counts and groups, over all matches of a list.

use std::cmp::Ordering;

use serde_json::Value;
use sqlx::Row as _;
use sqlx::postgres::PgRow;

use super::parents::Reading;
use super::{Parents, Reader};
use crate::catalog::{Operand, Origin, Type};
use crate::error::Result;
use crate::query::{Aggregate, Function, Selection};
use crate::store::sql::{Builder, Rows, json_column};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Group {
    pub key: Vec<Value>,
    pub count: i64,
    pub aggregates: Vec<Value>,
}

impl Reader {
    pub async fn counts(&mut self, parents: Parents<'_>, selection: &Selection) -> Result<Vec<i64>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let select = |_: &mut Builder, rows: Rows| Ok(rows.select("count(*)"));
        let found = self
            .for_each_parent(parents, &selection, Reading::Values(&[]), select, |row| Ok(row.try_get::<i64, _>(0)?))
            .await?;
        Ok(found.into_iter().map(|counts| counts.into_iter().sum()).collect())
    }

    pub async fn count(&mut self, parents: Parents<'_>, selection: &Selection) -> Result<i64> {
        Ok(self.counts(parents, selection).await?.into_iter().sum())
    }

    /// Groups of all matches, largest first and then by key. With no `by` there is exactly one.
    pub async fn groups(
        &mut self,
        parents: Parents<'_>,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
    ) -> Result<Vec<Vec<Group>>> {
        let selection = Selection { order: Vec::new(), ..selection.clone() };
        let operands: Vec<_> = by.iter().chain(aggregates.iter().map(|aggregate| &aggregate.operand)).collect();
        let select = |builder: &mut Builder, rows: Rows| {
            let names: Vec<_> = (0..by.len()).map(|index| format!("k{index}")).collect();
            let mut inner: Vec<_> = by
                .iter()
                .zip(&names)
                .map(|(key, name)| format!("{} AS {name}", builder.value(&rows.scope, key)))
                .collect();
            let mut outer: Vec<_> = names.iter().map(|name| format!("to_jsonb({name})::text")).collect();
            let mut joins = String::new();
            for (index, aggregate) in aggregates.iter().enumerate() {
                let (columns, total) = builder.aggregate(&rows.scope, aggregate, &format!("v{index}"));
                joins += &format!(" CROSS JOIN LATERAL ({columns}) g{index}");
                inner.push(format!("g{index}.*"));
                outer.push(format!("{total}::text"));
            }
            outer.push("count(*)".into());
            let grouping = if by.is_empty() { String::new() } else { format!(" GROUP BY {}", names.join(", ")) };
            Ok(format!(
                "SELECT {} FROM ({}) matches{grouping}",
                outer.join(", "),
                rows.select_joining(&inner.join(", "), &joins)
            ))
        };
        let read = |row: &PgRow| {
            let mut key = (0..operands.len()).map(|index| json_column(row, index)).collect::<Result<Vec<_>>>()?;
            Ok(Group { aggregates: key.split_off(by.len()), key, count: row.try_get(operands.len())? })
        };
        let mut found = self.for_each_parent(parents, &selection, Reading::Values(&operands), select, read).await?;
        self.spend(found.iter().map(Vec::len).sum())?;
        for groups in &mut found {
            if by.is_empty() && groups.is_empty() {
                groups.push(Group { key: Vec::new(), count: 0, aggregates: vec![Value::Null; aggregates.len()] });
            }
            groups.sort_by(|a, b| b.count.cmp(&a.count).then_with(|| compare_keys(by, &a.key, &b.key)));
            for group in groups {
                group.key.iter_mut().zip(by).for_each(|(value, operand)| present(value, operand));
                let ordered = group
                    .aggregates
                    .iter_mut()
                    .zip(aggregates)
                    .filter(|(_, aggregate)| aggregate.function != Function::Avg);
                ordered.for_each(|(value, aggregate)| present(value, &aggregate.operand));
            }
        }
        Ok(found)
    }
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
