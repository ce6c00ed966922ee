//! What a write is given, and the count of what it did with that.

use crate::store::Record;

#[derive(Clone, Debug)]
pub enum Event {
    /// The object is so now. `after_gap` says that a list found it, and no watch saw it become so.
    Present { record: Record, after_gap: bool },
    /// The object was deleted, in this last state.
    Deleted(Record),
    /// Whatever had this name is gone.
    Missing { namespace: String, name: String, after_gap: bool },
}

impl Event {
    pub fn address(&self) -> (&str, &str) {
        match self {
            Self::Present { record, .. } | Self::Deleted(record) => (&record.namespace, &record.name),
            Self::Missing { namespace, name, .. } => (namespace, name),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub added: u64,
    pub modified: u64,
    pub deleted: u64,
    /// Objects that were as stored, or differed by noise only.
    pub unchanged: u64,
}

impl Tally {
    pub fn revisions(self) -> u64 {
        self.added + self.modified + self.deleted
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.added += other.added;
        self.modified += other.modified;
        self.deleted += other.deleted;
        self.unchanged += other.unchanged;
    }
}
