//! How much the database holds.

use std::collections::HashMap;
use std::time::Instant;

use crate::catalog::KindId;

pub struct Usage {
    pub(super) taken: Instant,
    pub bytes: i64,
    /// Current objects, by kind and source.
    pub objects: HashMap<(KindId, String), i64>,
    /// Open problems, by source and rule. None while new rules are being applied.
    pub problems: Option<HashMap<(String, String), i64>>,
}
