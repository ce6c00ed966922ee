//! How one cluster stands with a policy.

use jiff::Timestamp;

#[derive(Clone, PartialEq)]
pub struct Standing {
    pub cluster: String,
    pub is_violated: bool,
    /// When the verdict changed, newest first.
    pub changes: Vec<Timestamp>,
}
