//! The times that gaps cover, for sums that must leave them out.

use std::collections::HashMap;

use crate::store::Gap;
use crate::time::Time;

/// For each source, the starts and ends of its gaps, in order and with overlapping ones joined.
pub struct Unobserved(HashMap<String, Vec<(Time, Time)>>);

impl Unobserved {
    pub fn of(gaps: impl IntoIterator<Item = Gap>) -> Self {
        let mut gaps = Vec::from_iter(gaps);
        gaps.sort_by_key(|gap| gap.since);
        let mut by_source: HashMap<String, Vec<(Time, Time)>> = HashMap::new();
        for gap in gaps {
            let (start, end) = (gap.since.unwrap_or(Time::EARLIEST), gap.until.unwrap_or(Time::LATEST));
            let spans = by_source.entry(gap.source).or_default();
            match spans.last_mut() {
                Some((_, reached)) if start <= *reached => *reached = end.max(*reached),
                _ => spans.push((start, end)),
            }
        }
        Self(by_source)
    }

    /// How much of a time lies in the source's gaps.
    pub fn seconds(&self, source: &str, since: Time, until: Time) -> f64 {
        let overlapping = self.ending_from(source, since).iter().take_while(|(start, _)| *start < until);
        overlapping.fold(0.0, |sum, (start, end)| sum + until.min(*end).seconds_since(since.max(*start)))
    }

    /// Whether a change that is dated at this time may really have happened earlier.
    pub fn hides(&self, source: &str, time: Time) -> bool {
        self.ending_from(source, time).first().is_some_and(|(start, _)| *start < time)
    }

    fn ending_from(&self, source: &str, time: Time) -> &[(Time, Time)] {
        let spans = self.0.get(source).map_or(&[][..], Vec::as_slice);
        &spans[spans.partition_point(|(_, end)| *end < time)..]
    }
}
