//! History cut into segments: times during which an object, and all that is read through it, stay the same.
//!
//! Timelines, time in state and the reports are all folds over these.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value;
use sqlx::Row as _;

use super::groups::{compare_keys, present};
use super::{Identity, Reader};
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::query::{Filter, Selection};
use crate::store::sql::{Builder, Clock, Rows, json_column, value_column};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct Segment {
    /// Shared by all segments of the object.
    pub object: Arc<Identity>,
    /// Cut to the times that were asked for.
    pub since: Time,
    /// None while it lasts.
    pub until: Option<Time>,
    /// Whether the change that began it was found by a list, and so happened at some earlier time.
    pub after_gap: bool,
    /// Whether it passes the selection's filter.
    pub matches: bool,
    pub values: Vec<Value>,
}

impl Segment {
    /// Whether this is what came right after `earlier` for the same object.
    pub fn continues(&self, earlier: &Self) -> bool {
        self.is_of_same_object(earlier) && earlier.until == Some(self.since)
    }

    pub fn is_of_same_object(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.object, &other.object)
    }
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct TimelinePoint {
    pub at: Time,
    pub key: Vec<Value>,
    pub count: i64,
    /// False inside a gap, where the count is only the last that was known.
    pub observed: bool,
}

/// The segments of a kind from one time up to and including another. Their columns are `s.since`, `s.until` and
/// `s.after_gap`, through the join that is returned.
fn segmented(
    builder: &mut Builder,
    selection: &Selection,
    operands: &[Operand],
    (first, last): (Time, Time),
) -> (Rows, String) {
    let (first, last) = (builder.bind(first), builder.bind(last));
    let mut rows = builder.rows(selection.kind, Clock::During(first.clone(), last.clone()));
    builder.narrow(&mut rows, &Selection { filter: Filter::default(), ..selection.clone() });
    builder.volatile = true;
    let join = builder.segments(&mut rows, &selection.reach(operands), &first, &last);
    (rows, join)
}

impl Reader {
    /// Hands over each object's segments in order of time, from one time up to and including another.
    /// Those that fail the filter come too, marked so.
    pub async fn segments(
        &mut self,
        selection: &Selection,
        operands: &[Operand],
        span: (Time, Time),
        mut take: impl FnMut(Segment) -> Result<()> + Send,
    ) -> Result<()> {
        self.consult([selection.kind], &selection.reach(operands)).await?;
        let mut builder = self.builder();
        let (rows, join) = segmented(&mut builder, selection, operands, span);
        let (scope, alias) = (&rows.scope, &rows.scope.alias);
        let matches = builder.filter(scope, &selection.filter);
        let values: String = operands.iter().map(|operand| format!(", {}", builder.output(scope, operand))).collect();
        // One column is quicker to send and to compare than four, and only the last part may have a slash in it.
        let identity = format!("concat({alias}.source, '/', {alias}.namespace, '/', {alias}.name, '/', {alias}.uid)");
        let columns = format!("{identity}, s.since, s.until, s.after_gap, ({matches}) IS TRUE{values}");
        let text = format!(
            "{} ORDER BY {alias}.source, {alias}.namespace, {alias}.name, {alias}.valid_to, s.since",
            rows.select_joining(&columns, &join)
        );
        let statement = builder.finish(text)?;
        let (mut last, mut object) = (String::new(), Arc::default());
        self.each(statement, |row| {
            let identity: &str = row.try_get(0)?;
            if identity != last {
                let (source, namespace, name, uid) =
                    identity.splitn(4, '/').map(String::from).next_tuple().unwrap_or_default();
                (last, object) = (identity.into(), Arc::new(Identity { source, namespace, name, uid }));
            }
            let values = operands.iter().enumerate().map(|(index, operand)| {
                let mut value = value_column(&row, 5 + index, operand.value_type)?;
                present(&mut value, operand);
                Ok(value)
            });
            take(Segment {
                values: values.collect::<Result<_>>()?,
                object: Arc::clone(&object),
                since: row.try_get(1)?,
                until: Some(row.try_get(2)?).filter(|until| *until != Time::OPEN),
                after_gap: row.try_get(3)?,
                matches: row.try_get(4)?,
            })
        })
        .await
    }

    /// The count of each key at each step, zeros too, by time and then by key.
    pub async fn timeline(
        &mut self,
        selection: &Selection,
        by: &[Operand],
        steps: &[Time],
    ) -> Result<Vec<TimelinePoint>> {
        let (Some(&first), Some(&last)) = (steps.first(), steps.last()) else { return Ok(Vec::new()) };
        self.span = self.span.map(|(since, until)| (since, until.max(last)));
        self.consult([selection.kind], &selection.reach(by)).await?;
        let mut builder = self.builder();
        let (mut rows, join) = segmented(&mut builder, selection, by, (first, last));
        // A segment is counted from the first step that is not before its start, to the like for its end.
        let just_after = builder.bind(steps.iter().map(|step| Time(step.0 + 1)).collect::<Vec<_>>());
        let (from, to) =
            (format!("width_bucket(s.since, {just_after})"), format!("width_bucket(s.until, {just_after})"));
        rows.and(&format!("{from} < {to}"));
        rows.and(&builder.filter(&rows.scope, &selection.filter));
        let keys: String = by
            .iter()
            .enumerate()
            .map(|(index, key)| format!(", {} AS k{index}", builder.value(&rows.scope, key)))
            .collect();
        let names = |pattern: fn(usize) -> String| (0..by.len()).map(pattern).join("");
        let text = format!(
            "SELECT enters, leaves, count(*){} FROM ({}) segments GROUP BY enters, leaves{}",
            names(|index| format!(", to_jsonb(k{index})::text")),
            rows.select_joining(&format!("{from} AS enters, {to} AS leaves{keys}"), &join),
            names(|index| format!(", k{index}")),
        );
        let statement = builder.finish(text)?;
        let mut changes: HashMap<Vec<Value>, Vec<i64>> = HashMap::new();
        let most = self.limits.reply_objects;
        self.each(statement, |row| {
            let key = (0..by.len()).map(|index| json_column(&row, 3 + index)).collect::<Result<_>>()?;
            let changes_of_key = changes.entry(key).or_insert_with(|| vec![0; steps.len() + 1]);
            let count: i64 = row.try_get(2)?;
            changes_of_key[row.try_get::<i32, _>(0)? as usize] += count;
            changes_of_key[row.try_get::<i32, _>(1)? as usize] -= count;
            if changes.len() * steps.len() > most {
                return Err(ApiError::limit(format!(
                    "the timeline would have more than {most} points; take a longer step or fewer keys"
                )));
            }
            Ok(())
        })
        .await?;
        // Zeros for a time that nobody observed would look like health.
        if by.is_empty() && changes.is_empty() && self.has_observed(selection.kind, (first, last)).await? {
            changes.insert(Vec::new(), vec![0; steps.len()]);
        }
        let mut series: Vec<_> = changes
            .into_iter()
            .sorted_by(|a, b| compare_keys(by, &a.0, &b.0))
            .map(|(key, changes)| (key, changes, 0))
            .collect();
        series
            .iter_mut()
            .for_each(|(key, ..)| key.iter_mut().zip(by).for_each(|(value, operand)| present(value, operand)));
        self.spend(series.len() * steps.len())?;
        let gaps = self.gaps(true).await?;
        let mut points = Vec::new();
        for (index, &at) in steps.iter().enumerate() {
            let observed = !gaps.iter().any(|gap| gap.touches((at, at)));
            for (key, changes, count) in &mut series {
                *count += changes[index];
                points.push(TimelinePoint { at, key: key.clone(), count: *count, observed });
            }
        }
        Ok(points)
    }
}
