//! Waiting for something that happens in another process.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

/// Repeats `check` until it succeeds. The limit is generous, as only a failing test waits for it.
pub fn eventually<T>(check: impl FnMut() -> Result<T>) -> Result<T> {
    eventually_within(Duration::from_secs(60), check)
}

/// Repeats `check` until it succeeds, or gives its last error once `limit` has passed.
pub fn eventually_within<T>(limit: Duration, mut check: impl FnMut() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    loop {
        match check() {
            Ok(value) => return Ok(value),
            Err(error) if start.elapsed() >= limit => return Err(error.context(format!("gave up after {limit:?}"))),
            Err(_) => {
                thread::sleep((start.elapsed() / 10).clamp(Duration::from_millis(20), Duration::from_millis(250)))
            }
        }
    }
}
