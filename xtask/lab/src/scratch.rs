//! Temporary folders.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::watchdog::Watchdog;

/// A temporary folder that goes on drop, or soon after this process dies.
pub struct Scratch {
    folder: TempDir,
    _watchdog: Watchdog,
}

impl Scratch {
    pub fn new(purpose: &str) -> Result<Self> {
        Self::inside(&std::env::temp_dir(), purpose)
    }

    pub(crate) fn inside(parent: &Path, purpose: &str) -> Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(&format!("lab-{purpose}-"))
            .tempdir_in(parent)
            .with_context(|| format!("cannot create a folder in {}", parent.display()))?;
        // The servers are ending at the same moment, and may write once more.
        let script = r#"for attempt in 1 2 3 4 5; do sleep 1; rm -rf -- "$1" && break; done"#;
        Ok(Self { _watchdog: Watchdog::new(script, &[folder.path().as_os_str()])?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn join(&self, name: &str) -> PathBuf {
        self.path().join(name)
    }

    /// Writes a file in the folder and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.join(name);
        fs::write(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
