//! Time in state. A stay is the time for which an object matches and keeps one value.

use std::collections::BTreeSet;

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::statistics::{Durations, Grouped, to_micros};
use super::unobserved::Unobserved;
use crate::catalog::Operand;
use crate::error::{ApiError, Result};
use crate::query::{Filter, Reach, Selection, Window};
use crate::store::{Segment, View};
use crate::time::Time;

/// The stays in one state. The percentiles cover the completed ones.
#[derive(Debug, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct StateDuration {
    /// The value at `path`.
    pub state: Value,
    /// The value of each path in `by`. A completed stay counts under the one that it began with.
    pub key: Vec<Value>,
    /// The observed time in the window with this state and key.
    pub total_seconds: f64,
    /// The time in gaps for which they were the last that was known.
    unobserved_seconds: f64,
    /// The stays that were seen to begin and to end, inside the window, by a change of the value.
    completed: usize,
    p50_seconds: Option<f64>,
    p95_seconds: Option<f64>,
    max_seconds: Option<f64>,
}

#[derive(Default)]
struct Totals {
    observed: f64,
    unobserved: f64,
    completed: Durations,
}

/// A stay whose start is known, because its change of state was observed inside the window.
struct TimedStay {
    /// The state, and then the key that it began with.
    values: Vec<Value>,
    since: Time,
}

/// Sums up segments, which come object by object and oldest first. A segment's values are its state and then its key.
struct StayCounter {
    window: Window,
    unobserved: Unobserved,
    previous: Option<Segment>,
    stay: Option<TimedStay>,
    totals: Grouped<Totals>,
}

impl StayCounter {
    fn add(&mut self, segment: Segment) {
        if segment.matches {
            self.add_seconds(&segment);
        }
        let previous = self.previous.take().filter(|previous| segment.continues(previous));
        let has_changed = previous.as_ref().is_some_and(|previous| previous.values[0] != segment.values[0]);
        if previous.is_none() || has_changed || !segment.matches {
            let ended = self.stay.take();
            let is_timed = !segment.after_gap && !self.unobserved.may_delay(&segment.object.source, segment.since);
            if has_changed && is_timed && self.window.contains(segment.since) {
                if let Some(stay) = ended {
                    self.totals.at(&stay.values).completed.add(segment.since.seconds_since(stay.since));
                }
                if segment.matches {
                    self.stay = Some(TimedStay { values: segment.values.clone(), since: segment.since });
                }
            }
        }
        self.previous = Some(segment);
    }

    /// Adds the segment's part of the window to its own state and key.
    fn add_seconds(&mut self, segment: &Segment) {
        let since = segment.since.max(self.window.since);
        let until = segment.until.map_or(self.window.until, |until| until.min(self.window.until));
        if since < until {
            let unobserved = self.unobserved.seconds(&segment.object.source, since, until);
            let totals = self.totals.at(&segment.values);
            totals.observed += until.seconds_since(since) - unobserved;
            totals.unobserved += unobserved;
        }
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

/// The time that the selected objects spent in each state, sorted by state and then by key.
pub async fn time_in_state(
    view: &View,
    selection: &Selection,
    state: Operand,
    by: &[Operand],
    window: Window,
) -> Result<Vec<StateDuration>> {
    let unobserved = unobserved(view, selection, &state, window).await?;
    let operands: Vec<_> = std::iter::once(state).chain(by.iter().cloned()).collect();
    let mut counter = StayCounter { window, unobserved, previous: None, stay: None, totals: Grouped::new() };
    let limit = view.limits().reply_objects;
    let add = |segment| {
        counter.add(segment);
        if counter.totals.len() > limit {
            return Err(ApiError::limit(format!("there are more than {limit} states and keys")));
        }
        Ok(())
    };
    // The moment before the window tells whether a stay at its start began there.
    view.segments(selection, &operands, (window.since.just_before(), window.until.just_before()), add).await?;
    let durations = counter.totals.sorted_split().map(|([state], key, mut totals)| StateDuration {
        state,
        key,
        total_seconds: to_micros(totals.observed),
        unobserved_seconds: to_micros(totals.unobserved),
        completed: totals.completed.count(),
        p50_seconds: totals.completed.percentile(0.5),
        p95_seconds: totals.completed.percentile(0.95),
        max_seconds: totals.completed.percentile(1.0),
    });
    Ok(durations.collect())
}
