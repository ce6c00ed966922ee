//! Counts, sums and means at each step of a window.

use std::collections::HashMap;

use async_graphql::SimpleObject;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use sqlx::FromRow;

use super::coverage::{Gap, TimeRange};
use super::groups::{compare_keys, parse_all, present};
use super::view::View;
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::query::{Aggregate, Key, Selection};
use crate::time::Time;

#[derive(Clone, Debug, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimelinePoint {
    /// The step's time.
    pub at: Time,
    /// The value of each path in `by`.
    pub key: Vec<Value>,
    /// How many objects there were.
    pub count: i64,
    /// False inside a gap, where the count is only the last that was known.
    pub observed: bool,
    #[serde(skip)]
    #[graphql(skip)]
    pub aggregates: Vec<Value>,
}

#[derive(Default)]
pub struct Timeline {
    /// Each key at each step, zeros too, by time and then by key.
    pub points: Vec<TimelinePoint>,
    pub gaps: Vec<Gap>,
}

/// What a key has from one step on.
#[derive(FromRow)]
struct StoredLevel {
    key: Vec<Option<String>>,
    step: i32,
    count: i64,
    aggregates: Vec<Option<String>>,
}

#[derive(Clone)]
struct Level {
    count: i64,
    aggregates: Vec<Value>,
}

/// For each key, its level at each step at which that changes.
type Levels = HashMap<Key, HashMap<usize, Level>>;

impl View {
    pub async fn timeline(
        &self,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
        steps: &[Time],
    ) -> Result<Timeline> {
        let (Some(&first), Some(&last)) = (steps.first(), steps.last()) else { return Ok(Timeline::default()) };
        // The last step may be the window's end, which is not part of the window.
        let window = self.range().unwrap_or(TimeRange { first, last });
        let view = self.covering(TimeRange { last: window.last.max(last), ..window });
        let mut levels = view.levels(selection, by, aggregates, steps).await?;
        let gaps = view.gaps().await?;
        // Zeros for a time that nobody observed would look like health.
        let is_unobserved = |source: &String| {
            let kind = self.catalog().kind(selection.kind).name();
            gaps.iter().any(|gap| gap.source == *source && gap.kind == kind && gap.covers(TimeRange { first, last }))
        };
        if by.is_empty() && levels.is_empty() && !self.sources().iter().all(is_unobserved) {
            levels.insert(Vec::new(), HashMap::new());
        }
        self.budget().spend(levels.len() * steps.len())?;
        let mut series = levels.into_iter().sorted_by(|(a, _), (b, _)| compare_keys(by, a, b)).collect_vec();
        for (key, _) in &mut series {
            key.iter_mut().zip(by).for_each(|(value, operand)| present(value, operand));
        }
        let nothing = Level { count: 0, aggregates: vec![Value::Null; aggregates.len()] };
        let (mut current, mut points) = (vec![&nothing; series.len()], Vec::new());
        for (step, &at) in steps.iter().enumerate() {
            let observed = !gaps.iter().any(|gap| gap.touches(TimeRange::instant(at)));
            for ((key, levels), level) in series.iter().zip(&mut current) {
                *level = levels.get(&step).unwrap_or(level);
                let Level { count, aggregates } = (*level).clone();
                points.push(TimelinePoint { at, key: key.clone(), count, observed, aggregates });
            }
        }
        Ok(Timeline { points, gaps })
    }

    async fn levels(
        &self,
        selection: &Selection,
        by: &[Operand],
        aggregates: &[Aggregate],
        steps: &[Time],
    ) -> Result<Levels> {
        let reach = selection.reach(by.iter().chain(aggregates.iter().map(|aggregate| &aggregate.operand)));
        let statement = self.sql([selection.kind], &reach).await?.timeline(selection, by, aggregates, steps)?;
        let (mut levels, most) = (Levels::new(), self.limits().reply_objects);
        self.each(statement, |row| {
            let StoredLevel { key, step, count, aggregates } = StoredLevel::from_row(&row)?;
            let level = Level { count, aggregates: parse_all(&aggregates)? };
            levels.entry(parse_all(&key)?).or_default().insert(step as usize, level);
            if levels.len() * steps.len() > most {
                return Err(ApiError::limit(format!(
                    "the timeline would have more than {most} points; take a longer step or fewer keys"
                )));
            }
            Ok(())
        })
        .await?;
        Ok(levels)
    }
}
