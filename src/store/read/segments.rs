//! History cut into segments: times during which an object, and all that is read through it, stay the same.
//!
//! Timelines, time in state and the reports are all folds over these.

use std::collections::HashMap;
use std::sync::Arc;

use async_graphql::SimpleObject;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use sqlx::postgres::PgRow;
use sqlx::{FromRow, Row as _};

use super::coverage::{Gap, TimeRange};
use super::groups::{compare_keys, parse_all, parse_or_null, present};
use super::view::View;
use crate::catalog::{Operand, Type};
use crate::error::{ApiError, Result};
use crate::query::{Filter, Identity, Selection};
use crate::time::Time;

/// A segment's statement has the operands' values after so many other columns.
const FIXED_COLUMNS: usize = 5;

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

#[derive(Clone, Debug, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimelinePoint {
    pub at: Time,
    pub key: Vec<Value>,
    pub count: i64,
    /// False inside a gap, where the count is only the last that was known.
    pub observed: bool,
}

#[derive(Default)]
pub struct Timeline {
    /// The count of each key at each step, zeros too, by time and then by key.
    pub points: Vec<TimelinePoint>,
    pub gaps: Vec<Gap>,
}

/// The segments with one key that are in force from one step until another.
#[derive(FromRow)]
struct Cohort {
    key: Vec<Option<String>>,
    enters: i32,
    leaves: i32,
    count: i64,
}

impl View {
    /// Hands over each object's segments in order of time, from one time up to and including another.
    /// Those that fail the filter come too, marked so.
    pub async fn segments(
        &self,
        selection: &Selection,
        operands: &[Operand],
        times: (Time, Time),
        take: impl FnMut(Segment) -> Result<()> + Send,
    ) -> Result<()> {
        self.segments_among(&Filter::default(), selection, operands, times, take).await
    }

    /// The same for only the revisions that pass `among`, which must follow no relation.
    pub async fn segments_among(
        &self,
        among: &Filter,
        selection: &Selection,
        operands: &[Operand],
        times: (Time, Time),
        mut take: impl FnMut(Segment) -> Result<()> + Send,
    ) -> Result<()> {
        let sql = self.sql([selection.kind], &selection.reach(operands)).await?;
        let (mut last_identity, mut object) = (String::new(), Arc::default());
        self.each(sql.segments(selection, among, operands, times)?, |row| {
            let (identity, since, until, after_gap, matches) = <(&str, Time, Time, bool, bool)>::from_row(&row)?;
            if identity != last_identity {
                let (source, namespace, name, uid) =
                    identity.splitn(4, '/').map(String::from).next_tuple().unwrap_or_default();
                (last_identity, object) = (identity.into(), Arc::new(Identity { source, namespace, name, uid }));
            }
            let values =
                operands.iter().zip(FIXED_COLUMNS..).map(|(operand, column)| read_value(&row, column, operand));
            let until = if until == Time::OPEN { None } else { Some(until) };
            take(Segment {
                object: Arc::clone(&object),
                since,
                until,
                after_gap,
                matches,
                values: values.try_collect()?,
            })
        })
        .await
    }

    pub async fn timeline(&self, selection: &Selection, by: &[Operand], steps: &[Time]) -> Result<Timeline> {
        let (Some(&first), Some(&last)) = (steps.first(), steps.last()) else { return Ok(Timeline::default()) };
        // The last step may be the window's end, which is not part of the window.
        let window = self.range().unwrap_or(TimeRange { first, last });
        let view = self.covering(TimeRange { last: window.last.max(last), ..window });
        let mut changes = view.changes_in_count(selection, by, steps).await?;
        let gaps = view.gaps().await?;
        // Zeros for a time that nobody observed would look like health.
        let is_unobserved = |source: &String| {
            let kind = self.catalog().kind(selection.kind).name();
            gaps.iter().any(|gap| gap.source == *source && gap.kind == kind && gap.covers(TimeRange { first, last }))
        };
        if by.is_empty() && changes.is_empty() && !self.sources().iter().all(is_unobserved) {
            changes.insert(Vec::new(), vec![0; steps.len()]);
        }
        self.budget().spend(changes.len() * steps.len())?;
        let mut series = changes.into_iter().sorted_by(|(a, _), (b, _)| compare_keys(by, a, b)).collect_vec();
        for (key, _) in &mut series {
            key.iter_mut().zip(by).for_each(|(value, operand)| present(value, operand));
        }
        let (mut counts, mut points) = (vec![0; series.len()], Vec::new());
        for (step, &at) in steps.iter().enumerate() {
            let observed = !gaps.iter().any(|gap| gap.touches(TimeRange::instant(at)));
            for ((key, changes), count) in series.iter().zip(&mut counts) {
                *count += changes[step];
                points.push(TimelinePoint { at, key: key.clone(), count: *count, observed });
            }
        }
        Ok(Timeline { points, gaps })
    }

    /// For each key, by how much its count changes at each step.
    async fn changes_in_count(
        &self,
        selection: &Selection,
        by: &[Operand],
        steps: &[Time],
    ) -> Result<HashMap<Vec<Value>, Vec<i64>>> {
        let statement = self.sql([selection.kind], &selection.reach(by)).await?.timeline(selection, by, steps)?;
        let (mut changes, most) = (HashMap::new(), self.limits().reply_objects);
        self.each(statement, |row| {
            let Cohort { key, enters, leaves, count } = Cohort::from_row(&row)?;
            let of_key = changes.entry(parse_all(&key)?).or_insert_with(|| vec![0; steps.len() + 1]);
            of_key[enters as usize] += count;
            of_key[leaves as usize] -= count;
            if changes.len() * steps.len() > most {
                return Err(ApiError::limit(format!(
                    "the timeline would have more than {most} points; take a longer step or fewer keys"
                )));
            }
            Ok(())
        })
        .await?;
        Ok(changes)
    }
}

fn read_value(row: &PgRow, column: usize, operand: &Operand) -> Result<Value> {
    let mut value = match operand.value_type {
        Type::String => row.try_get::<Option<&str>, _>(column)?.into(),
        Type::Boolean => row.try_get::<Option<bool>, _>(column)?.into(),
        Type::Time | Type::Int32 | Type::Int64 => row.try_get::<Option<i64>, _>(column)?.into(),
        _ => parse_or_null(row.try_get(column)?)?,
    };
    present(&mut value, operand);
    Ok(value)
}
