//! How one cluster stands with a policy.

use jiff::Timestamp;

#[derive(Clone, PartialEq)]
pub struct Standing {
    pub cluster: String,
    pub is_violated: bool,
    /// When the verdict changed, newest first.
    pub changes: Vec<Timestamp>,
}

impl Standing {
    /// The verdict that `changes[age]` brought.
    pub fn was_violated(&self, age: usize) -> bool {
        self.is_violated == age.is_multiple_of(2)
    }
}
