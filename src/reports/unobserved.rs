//! The times that gaps cover, for sums that must leave them out.

use std::collections::HashMap;

use crate::query::Window;
use crate::store::Gap;
use crate::time::Time;

/// A time that one gap covers, or several that overlap.
struct Covered {
    start: Time,
    end: Time,
}

/// For each source, the times that its gaps cover, in order.
pub struct Unobserved(HashMap<String, Vec<Covered>>);

impl Unobserved {
    pub fn of(gaps: impl IntoIterator<Item = Gap>) -> Self {
        let mut gaps = Vec::from_iter(gaps);
        gaps.sort_by_key(|gap| gap.since);
        let mut by_source: HashMap<String, Vec<Covered>> = HashMap::new();
        for gap in gaps {
            let (start, end) = (gap.since.unwrap_or(Time::EARLIEST), gap.until.unwrap_or(Time::LATEST));
            let covered = by_source.entry(gap.source).or_default();
            match covered.last_mut() {
                Some(last) if start <= last.end => last.end = end.max(last.end),
                _ => covered.push(Covered { start, end }),
            }
        }
        Self(by_source)
    }

    pub fn of_source(&self, source: &str) -> SourceGaps<'_> {
        SourceGaps(self.0.get(source).map_or(&[], Vec::as_slice))
    }
}

#[derive(Clone, Copy)]
pub struct SourceGaps<'a>(&'a [Covered]);

impl SourceGaps<'_> {
    /// How much of a time lies in them.
    pub fn seconds(self, Window { since, until }: Window) -> f64 {
        let overlapping = self.ending_from(since).take_while(|gap| gap.start < until);
        overlapping.fold(0.0, |sum, gap| sum + until.min(gap.end).seconds_since(since.max(gap.start)))
    }

    /// Whether a change that is dated at this time may really have happened earlier.
    pub fn may_delay(self, time: Time) -> bool {
        self.ending_from(time).next().is_some_and(|gap| gap.start < time)
    }

    fn ending_from(&self, time: Time) -> impl Iterator<Item = &Covered> {
        self.0[self.0.partition_point(|gap| gap.end < time)..].iter()
    }
}
