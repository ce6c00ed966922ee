//! Time in state. A stay is the time for which an object matches and keeps one value.

use std::collections::BTreeSet;

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::statistics::{ByPeriod, Durations, Grouped, split_key, to_micros};
use super::unobserved::Unobserved;
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::query::{Filter, Grouping, Key, Periods, Reach, Selection, Window};
use crate::store::{Segment, View};
use crate::time::Time;

/// The stays in one state. The percentiles cover the completed ones.
#[derive(Debug, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateDuration {
    /// The start of the row's period. Null without a `step`.
    pub period_start: Option<Time>,
    /// The value at `path`.
    pub state: Value,
    /// The value of each path in `by`. A completed stay counts under the one that it began with.
    pub key: Vec<Value>,
    /// The observed time in the window with this state and key.
    pub total_seconds: f64,
    /// The time in gaps for which they were the last that was known.
    unobserved_seconds: f64,
    /// The stays that were seen to begin and to end, inside the window, by a change of the value. Each counts in
    /// the period in which it ended.
    completed: usize,
    /// Their median.
    p50_seconds: Option<f64>,
    /// Their 95th percentile.
    p95_seconds: Option<f64>,
    /// The longest of them.
    max_seconds: Option<f64>,
    /// Their mean.
    mean_seconds: Option<f64>,
}

#[derive(Default)]
struct Totals {
    observed: f64,
    unobserved: f64,
    completed: Durations,
}

/// A stay whose start is known, because its change of state was observed inside the window.
struct TimedStay {
    /// Each has the state, and then a key that it began with.
    keys: Vec<Key>,
    since: Time,
}

/// Sums up segments, which come object by object and oldest first. A segment's values are its state and then those of `by`.
struct StayCounter<'a> {
    periods: &'a Periods,
    by: &'a Grouping,
    unobserved: Unobserved,
    /// With only its state as its values.
    previous: Option<Segment>,
    stay: Option<TimedStay>,
    totals: Grouped<ByPeriod<Totals>>,
    row_count: usize,
}

impl StayCounter<'_> {
    fn add(&mut self, mut segment: Segment) -> Result<()> {
        let mut keys = self.by.keys(segment.values.split_off(1))?;
        keys.iter_mut().for_each(|key| key.insert(0, segment.values[0].clone()));
        if segment.matches {
            keys.iter().for_each(|key| self.add_seconds(&segment, key));
        }
        let previous = self.previous.take().filter(|previous| segment.continues(previous));
        let has_changed = previous.as_ref().is_some_and(|previous| previous.values != segment.values);
        if previous.is_none() || has_changed || !segment.matches {
            let (ended, since) = (self.stay.take(), segment.since);
            let is_timed = !segment.after_gap && !self.unobserved.of_source(&segment.object.source).may_delay(since);
            if has_changed && is_timed && self.periods.window().contains(since) {
                if let Some(stay) = ended {
                    for key in &stay.keys {
                        self.totals
                            .in_period(self.periods.at(since), key)
                            .completed
                            .add(since.seconds_since(stay.since));
                    }
                }
                self.stay = segment.matches.then_some(TimedStay { keys, since });
            }
        }
        self.previous = Some(segment);
        Ok(())
    }

    /// Adds the segment's part of each period.
    fn add_seconds(&mut self, segment: &Segment, key: &Key) {
        let (gaps, of_key) = (self.unobserved.of_source(&segment.object.source), self.totals.at(key));
        let known = of_key.len();
        for (period, part) in self.periods.split(segment.since, segment.until.unwrap_or(Time::LATEST)) {
            let (totals, unobserved) = (of_key.entry(period).or_default(), gaps.seconds(part));
            totals.observed += part.seconds() - unobserved;
            totals.unobserved += unobserved;
        }
        self.row_count += of_key.len() - known;
    }
}

/// The times in which the state may have changed unseen: the gaps of the kind, and of those that it is read through.
async fn unobserved(view: &View, selection: &Selection, state: &Operand, window: Window) -> Result<Unobserved> {
    let (since, until) = (Some(window.since.just_before()), Some(window.until));
    let mut related = BTreeSet::new();
    Reach::of(&Filter::default(), [state]).kinds(&mut related);
    related.remove(&selection.kind);
    let mut gaps = view.gaps_between(&Vec::from_iter(related), since, until).await?;
    // A path may fall back on a kind that the source has never had.
    gaps.retain(|gap| gap.since.is_some() || gap.until.is_some());
    gaps.extend(view.gaps_between(&[selection.kind], since, until).await?);
    Ok(Unobserved::of(gaps))
}

/// The time that the selected objects spent in each state, sorted by period, state and key.
pub async fn time_in_state(
    view: &View,
    selection: &Selection,
    state: Operand,
    by: &Grouping,
    periods: &Periods,
) -> Result<Vec<StateDuration>> {
    let window = periods.window();
    let unobserved = unobserved(view, selection, &state, window).await?;
    let operands: Vec<_> = std::iter::once(state).chain(by.operands.iter().cloned()).collect();
    let mut counter =
        StayCounter { periods, by, unobserved, previous: None, stay: None, totals: Grouped::new(), row_count: 0 };
    let limit = view.limits().reply_objects;
    let add = |segment| {
        counter.add(segment)?;
        if counter.row_count > limit {
            return Err(ApiError::limit(format!(
                "there are more than {limit} states and keys, in all periods together"
            )));
        }
        Ok(())
    };
    // The moment before the window tells whether a stay at its start began there.
    view.segments(selection, &operands, (window.since.just_before(), window.until.just_before()), add).await?;
    let durations = counter.totals.by_period().map(|(period, key, mut totals)| {
        let ([state], key) = split_key(key);
        StateDuration {
            period_start: periods.start(period),
            state,
            key,
            total_seconds: to_micros(totals.observed),
            unobserved_seconds: to_micros(totals.unobserved),
            completed: totals.completed.count(),
            p50_seconds: totals.completed.percentile(0.5),
            p95_seconds: totals.completed.percentile(0.95),
            max_seconds: totals.completed.percentile(1.0),
            mean_seconds: totals.completed.mean(),
        }
    });
    Ok(durations.collect())
}
