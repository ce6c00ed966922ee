//! Ctrl-C, turned into an error so that the servers are stopped in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// Also catches SIGTERM and SIGHUP. A second signal exits at once, and leaves the servers to their watchdogs.
    pub fn catch() -> Result<Self> {
        let (has_come, sleeper) = (Arc::new(AtomicBool::new(false)), thread::current());
        let interrupt = Self(Arc::clone(&has_come));
        ctrlc::set_handler(move || {
            if has_come.swap(true, Ordering::SeqCst) {
                std::process::exit(130);
            }
            sleeper.unpark();
        })?;
        Ok(interrupt)
    }

    pub fn has_come(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        ensure!(!self.has_come(), "interrupted");
        Ok(())
    }

    /// Wakes early only on the thread that called [`Self::catch`].
    pub fn sleep(&self, duration: Duration) -> Result<()> {
        thread::park_timeout(duration);
        self.check()
    }
}
