//! Durations, grouped and summed up.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::Value;

use crate::json;
use crate::query::{Key, PeriodNumber};

pub type ByPeriod<T> = BTreeMap<PeriodNumber, T>;

/// Values by key, which come out in the keys' order.
pub struct Grouped<T>(HashMap<Vec<Value>, T>);

impl<T: Default> Grouped<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn at<'a>(&mut self, key: impl IntoIterator<Item = &'a Value>) -> &mut T {
        self.0.entry(key.into_iter().cloned().collect()).or_default()
    }

    pub fn sorted(self) -> impl Iterator<Item = (Vec<Value>, T)> {
        self.0.into_iter().sorted_by(|a, b| json::compare_all(&a.0, &b.0))
    }
}

impl<T: Default> Grouped<ByPeriod<T>> {
    pub fn in_period<'a>(&mut self, period: PeriodNumber, key: impl IntoIterator<Item = &'a Value>) -> &mut T {
        self.at(key).entry(period).or_default()
    }

    /// By period, and then by key.
    pub fn by_period(self) -> impl Iterator<Item = (PeriodNumber, Key, T)> {
        let of_each_key = self
            .sorted()
            .flat_map(|(key, periods)| periods.into_iter().map(move |(period, group)| (period, key.clone(), group)));
        of_each_key.sorted_by_key(|(period, ..)| *period)
    }
}

/// Splits a key that has `N` of a report's own columns, and then the values of the caller's `by`.
pub fn split_key<const N: usize>(key: Key) -> ([Value; N], Key) {
    let mut key = key.into_iter();
    (std::array::from_fn(|_| key.next().unwrap_or_default()), key.collect())
}

#[derive(Default)]
pub struct Durations(Vec<f64>);

impl Durations {
    /// Ignores a negative duration, which comes from clocks that disagree.
    pub fn add(&mut self, seconds: f64) {
        if seconds >= 0.0 {
            self.0.push(seconds);
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn mean(&self) -> Option<f64> {
        ratio(self.0.iter().sum(), self.0.len() as f64).map(to_micros)
    }

    /// By linear interpolation: a `share` of 0.5 gives the median, and 1 the maximum. None without any durations.
    pub fn percentile(&mut self, share: f64) -> Option<f64> {
        self.0.sort_by(f64::total_cmp);
        let place = share * self.0.len().checked_sub(1)? as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        Some(to_micros(below + (above - below) * place.fract()))
    }
}

/// None if there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// Rounds seconds to whole microseconds, which removes floating-point error.
pub fn to_micros(seconds: f64) -> f64 {
    // Adding zero turns a negative zero into a plain one.
    (seconds * 1e6).round() / 1e6 + 0.0
}
