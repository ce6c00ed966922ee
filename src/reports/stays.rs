//! Time in state. A stay is the time for which an object matches and keeps one value.

use serde::Serialize;
use serde_json::Value;

use super::statistics::{Durations, Grouped, to_micros};
use crate::catalog::Operand;
use crate::problem::{Problem, Result};
use crate::query::{Selection, Window};
use crate::store::{Reader, Segment};
use crate::time::Time;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StateDuration {
    state: Value,
    key: Vec<Value>,
    total_seconds: f64,
    completed: usize,
    p50_seconds: Option<f64>,
    p95_seconds: Option<f64>,
    max_seconds: Option<f64>,
}

struct Stay {
    /// The state, and then the key that it began with.
    values: Vec<Value>,
    since: Time,
    /// Whether it was seen to begin with a change of the state.
    began_cleanly: bool,
}

struct Fold {
    window: Window,
    previous: Option<Segment>,
    stay: Option<Stay>,
    totals: Grouped<(f64, Durations)>,
}

impl Fold {
    fn take(&mut self, segment: Option<Segment>) {
        let previous = std::mem::replace(&mut self.previous, segment);
        let next = self.previous.as_ref();
        let joined = next.zip(previous.as_ref()).filter(|(next, previous)| next.continues(previous));
        let changed = joined.is_some_and(|(next, previous)| next.values[0] != previous.values[0]);
        let seen_to_change = changed && next.is_some_and(|next| !next.after_gap);
        let goes_on = !changed && joined.is_some_and(|(next, _)| next.matches);
        if let Some(stay) = self.stay.take_if(|_| !goes_on) {
            let until = previous
                .and_then(|previous| previous.until)
                .map_or(self.window.until, |until| until.min(self.window.until));
            let seconds = until.seconds_since(stay.since.max(self.window.since));
            if seconds > 0.0 {
                let (total, completed) = self.totals.at(&stay.values);
                *total += seconds;
                if stay.began_cleanly && seen_to_change {
                    completed.add(seconds);
                }
            }
        }
        if let Some(next) = next.filter(|next| next.matches && self.stay.is_none()) {
            self.stay = Some(Stay {
                values: next.values.clone(),
                since: next.since,
                began_cleanly: seen_to_change && self.window.contains(next.since),
            });
        }
    }
}

/// By state, and then by key.
pub async fn time_in_state(
    reader: &mut Reader,
    selection: &Selection,
    state: Operand,
    by: &[Operand],
    window: Window,
) -> Result<Vec<StateDuration>> {
    let operands: Vec<_> = std::iter::once(state).chain(by.iter().cloned()).collect();
    let mut fold = Fold { window, previous: None, stay: None, totals: Grouped::new() };
    // The moment before the window tells whether a stay at its start began there. A key needs the stay's beginning.
    let first = if by.is_empty() {
        window.since.just_before()
    } else {
        reader.cutoff().map_or(Time::EARLIEST, Time::just_before)
    };
    let limit = reader.limits().reply_objects;
    reader
        .segments(selection, &operands, (first, window.until.just_before()), |segment| {
            fold.take(Some(segment));
            if fold.totals.len() > limit {
                Err(Problem::limit(format!("there are more than {limit} states and keys")))
            } else {
                Ok(())
            }
        })
        .await?;
    fold.take(None);
    let durations = fold.totals.sorted().map(|(mut key, (total, mut completed))| StateDuration {
        state: key.remove(0),
        key,
        total_seconds: to_micros(total),
        completed: completed.count(),
        p50_seconds: completed.percentile(0.5),
        p95_seconds: completed.percentile(0.95),
        max_seconds: completed.percentile(1.0),
    });
    Ok(durations.collect())
}
