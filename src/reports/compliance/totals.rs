//! The time in each state of compliance, the violations and their repairs, and the columns for those.

use schemars::JsonSchema;
use serde::Serialize;

use super::stays::{State, Stay};
use crate::query::{Periods, Window};
use crate::reports::statistics::{ByPeriod, ratio, to_micros};
use crate::reports::unobserved::SourceGaps;
use crate::time::Time;

#[derive(Default)]
pub struct Totals {
    compliant: f64,
    non_compliant: f64,
    pending: f64,
    unobserved: f64,
    violations: usize,
    repairs: usize,
    repair_seconds: f64,
    /// The start and state of the last stay.
    last: Option<(Time, State)>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TimeColumns {
    /// Observed time in Compliant.
    compliant_seconds: f64,
    /// Observed time in NonCompliant.
    non_compliant_seconds: f64,
    /// Observed time in Pending, or with no report from the cluster.
    pending_seconds: f64,
    /// Time in the window that lies in a gap. It counts for no state.
    unobserved_seconds: f64,
    /// Stays in NonCompliant that touch the window. Each counts in the first period that it touches.
    violations: usize,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepairColumns {
    /// The share of Compliant in the observed time.
    compliant_ratio: Option<f64>,
    /// Violations that were seen to begin, and to end in Compliant inside the window.
    repairs: usize,
    /// Their mean length, with the part before the window.
    mean_repair_seconds: Option<f64>,
}

impl Totals {
    pub fn times(&self) -> TimeColumns {
        TimeColumns {
            compliant_seconds: to_micros(self.compliant),
            non_compliant_seconds: to_micros(self.non_compliant),
            pending_seconds: to_micros(self.pending),
            unobserved_seconds: to_micros(self.unobserved),
            violations: self.violations,
        }
    }

    pub fn repairs(&self) -> RepairColumns {
        RepairColumns {
            compliant_ratio: ratio(
                to_micros(self.compliant),
                to_micros(self.compliant + self.non_compliant + self.pending),
            ),
            repairs: self.repairs,
            mean_repair_seconds: ratio(self.repair_seconds, self.repairs as f64).map(to_micros),
        }
    }

    pub fn last_state(&self) -> Option<&str> {
        self.last.as_ref().and_then(|(_, state)| state.as_stored())
    }
}

/// Adds the parts of one cluster's stays that fall in a time. The stays are in order, and all touch that time.
pub fn add(totals: &mut ByPeriod<Totals>, stays: &[&Stay], time: Window, periods: &Periods, gaps: SourceGaps) {
    if gaps.seconds(time) > 0.0 {
        for (period, part) in periods.split(time.since, time.until).filter(|(_, part)| gaps.seconds(*part) > 0.0) {
            totals.entry(period).or_default().unobserved += gaps.seconds(part);
        }
    }
    for (place, stay) in stays.iter().enumerate() {
        let (since, until) = (stay.since.max(time.since), stay.until.min(time.until));
        for (period, part) in periods.split(since, until) {
            let (own, seconds) = (totals.entry(period).or_default(), part.seconds() - gaps.seconds(part));
            match stay.state {
                State::Compliant => own.compliant += seconds,
                State::NonCompliant => own.non_compliant += seconds,
                State::Other(_) => own.pending += seconds,
            }
            if own.last.as_ref().is_none_or(|(latest, _)| *latest <= part.since) {
                own.last = Some((part.since, stay.state.clone()));
            }
        }
        let first = totals.entry(periods.at(since)).or_default();
        let goes_on = stays[..place].last().is_some_and(|last| last.state == stay.state && last.until >= stay.since);
        first.violations += usize::from(stay.state == State::NonCompliant && !goes_on);
        let is_timed =
            |began: &Time| time.contains(stay.since) && !gaps.may_delay(*began) && !gaps.may_delay(stay.since);
        if let Some(began) = stay.repairs.filter(is_timed) {
            first.repairs += 1;
            first.repair_seconds += stay.since.seconds_since(began);
        }
    }
}
