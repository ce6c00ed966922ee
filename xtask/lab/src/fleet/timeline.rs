//! A value that changes at planned times.

use jiff::Timestamp;

#[derive(Clone, Copy, PartialEq)]
pub struct Entry<T> {
    pub since: Timestamp,
    pub value: T,
}

/// Its entries are in the order of their times.
#[derive(Clone, PartialEq)]
pub struct Timeline<T>(Vec<Entry<T>>);

impl<T: Copy + PartialEq> Timeline<T> {
    pub fn starting(since: Timestamp, value: T) -> Self {
        Self(vec![Entry { since, value }])
    }

    pub fn push(&mut self, since: Timestamp, value: T) {
        debug_assert!(self.last().since <= since, "a timeline runs forwards");
        self.0.push(Entry { since, value });
    }

    /// Drops whatever was planned after `end`.
    pub fn cut(&mut self, end: Timestamp) {
        self.0.truncate(self.until(end).len());
    }

    /// The entries up to `now`. The first is always among them.
    pub fn until(&self, now: Timestamp) -> &[Entry<T>] {
        &self.0[..self.0.partition_point(|entry| entry.since <= now).max(1)]
    }

    pub fn at(&self, now: Timestamp) -> T {
        let past = self.until(now);
        past[past.len() - 1].value
    }

    /// When it first took `value`, if it has by `now`.
    pub fn reached(&self, value: T, now: Timestamp) -> Option<Timestamp> {
        self.until(now).iter().find(|entry| entry.value == value).map(|entry| entry.since)
    }

    pub fn start(&self) -> Timestamp {
        self.0[0].since
    }

    pub fn last(&self) -> Entry<T> {
        self.0[self.0.len() - 1]
    }

    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        self.0.iter().map(|entry| entry.since)
    }
}
