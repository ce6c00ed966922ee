//! An amount that is lent out in shares, without waiting.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub struct Quota {
    total: u64,
    free: Arc<AtomicU64>,
}

/// Goes back to its quota when it is dropped.
pub struct Share {
    amount: u64,
    free: Arc<AtomicU64>,
}

impl Quota {
    pub fn new(total: u64) -> Self {
        Self { total, free: Arc::new(total.into()) }
    }

    pub fn take(&self, amount: u64) -> Option<Share> {
        self.free.try_update(Relaxed, Relaxed, |free| free.checked_sub(amount)).ok()?;
        Some(Share { amount, free: self.free.clone() })
    }

    /// Whether less than a quarter is left.
    pub fn is_low(&self) -> bool {
        self.free.load(Relaxed) < self.total / 4
    }
}

impl Share {
    pub fn amount(&self) -> u64 {
        self.amount
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.free.fetch_add(self.amount, Relaxed);
    }
}
