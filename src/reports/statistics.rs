//! Durations, grouped and summed up.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::Value;

use crate::json;

/// Values by key, which come out in the keys' order.
pub struct Grouped<T>(HashMap<Vec<Value>, T>);

impl<T: Default> Grouped<T> {
    pub fn new() -> Self {
        Self(HashMap::new())
    }

    pub fn at<'a>(&mut self, key: impl IntoIterator<Item = &'a Value>) -> &mut T {
        self.0.entry(key.into_iter().cloned().collect()).or_default()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn sorted(self) -> impl Iterator<Item = (Vec<Value>, T)> {
        self.0.into_iter().sorted_by(|a, b| json::compare_all(&a.0, &b.0))
    }

    /// As [`Grouped::sorted`], for keys that are `N` of a report's own columns and then the values of the caller's `by`.
    pub fn sorted_split<const N: usize>(self) -> impl Iterator<Item = ([Value; N], Vec<Value>, T)> {
        self.sorted().map(|(key, group)| {
            let mut key = key.into_iter();
            let columns = std::array::from_fn(|_| key.next().unwrap_or_default());
            (columns, key.collect(), group)
        })
    }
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

    /// By linear interpolation: a `share` of 0.5 gives the median, and 1 the maximum. None without any durations.
    pub fn percentile(&mut self, share: f64) -> Option<f64> {
        self.0.sort_by(f64::total_cmp);
        let place = share * self.0.len().checked_sub(1)? as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        Some(to_micros(below + (above - below) * place.fract()))
    }
}

/// Rounds seconds to whole microseconds, which removes floating-point error.
pub fn to_micros(seconds: f64) -> f64 {
    // Adding zero turns a negative zero into a plain one.
    (seconds * 1e6).round() / 1e6 + 0.0
}
