//! Tells whoever waits for a long pass over history how far it has come.

use std::time::{Duration, Instant};

const EVERY: Duration = Duration::from_secs(5);

pub(super) struct ProgressLog {
    /// What is being done, to which things.
    work: &'static str,
    done: i64,
    total: i64,
    logged_at: Instant,
}

impl ProgressLog {
    pub fn new(work: &'static str, done: i64, total: i64) -> Self {
        Self { work, done, total, logged_at: Instant::now() }
    }

    pub fn add(&mut self, count: usize) {
        self.done += count as i64;
        if self.logged_at.elapsed() >= EVERY {
            self.log();
        }
    }

    pub fn log(&mut self) {
        let Self { work, done, total, .. } = *self;
        let total = total.max(done);
        tracing::info!("{work}: {done} of {total} ({}%)", 100 * done / total.max(1));
        self.logged_at = Instant::now();
    }
}
