//! Why this process's writes fail. A database that cannot be written to, as with a full disk, may be unable to store
//! that too, so it is kept here and laid over the stored states.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::write_error::WriteError;
use super::{Source, SourceId};

/// How the error of a kind whose writes fail begins.
pub const CANNOT_WRITE: &str = "cannot write";
/// A write that fails for less long has met a restart or a new rule, and is only tried again.
const TIMEOUT: Duration = Duration::from_secs(1);

/// What a write was for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    Lease,
    Resource(String),
}

#[derive(Debug)]
struct Fault {
    since: Instant,
    /// None until the fault has lasted.
    error: Option<String>,
}

#[derive(Debug, Default)]
pub(super) struct WriteFaults(Mutex<HashMap<(SourceId, Purpose), Fault>>);

impl WriteFaults {
    fn lock(&self) -> MutexGuard<'_, HashMap<(SourceId, Purpose), Fault>> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Notes a failed write. Returns the error to show, once the fault has lasted. Each cause is logged once.
    pub fn failed(&self, source: &Source, purpose: Purpose, error: &WriteError) -> Option<String> {
        let (mut faults, error) = (self.lock(), format!("{CANNOT_WRITE}: {error}"));
        let is_logged = faults.values().any(|fault| fault.error.as_ref() == Some(&error));
        let fault = faults.entry((source.id, purpose)).or_insert(Fault { since: Instant::now(), error: None });
        if fault.since.elapsed() < TIMEOUT {
            return None;
        }
        if !is_logged {
            tracing::error!(source = source.name, "{error}; serving what is stored, and trying again");
        }
        fault.error = Some(error);
        fault.error.clone()
    }

    pub fn succeeded(&self, source: SourceId, purpose: Purpose) {
        let mut faults = self.lock();
        let ended = faults.remove(&(source, purpose)).and_then(|fault| fault.error);
        if ended.is_some() && faults.is_empty() {
            tracing::info!("the database takes writes again");
        }
    }

    /// For a source whose writes start over, or are now another replica's.
    pub fn forget(&self, source: SourceId) {
        self.lock().retain(|(failed, _), _| *failed != source);
    }

    pub fn error(&self, source: SourceId, resource: &str) -> Option<String> {
        let faults = self.lock();
        let error = |purpose| faults.get(&(source, purpose))?.error.clone();
        error(Purpose::Resource(resource.into())).or_else(|| error(Purpose::Lease))
    }
}
