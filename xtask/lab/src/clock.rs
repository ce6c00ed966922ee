//! A wall clock that one process reads in place of the machine's, through libfaketime.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::Scratch;
use crate::tools::ToolSet;

/// It shows the true time until it is set ahead. Monotonic clocks and the times of files always stay true.
pub struct Clock {
    library: PathBuf,
    folder: Scratch,
}

impl Clock {
    pub fn new() -> Result<Self> {
        Self::inside(Scratch::new("clock")?)
    }

    pub(crate) fn inside(folder: Scratch) -> Result<Self> {
        let clock = Self { library: ToolSet::Faketime.library("faketime/libfaketimeMT.so.1")?, folder };
        clock.set_true()?;
        Ok(clock)
    }

    /// Steps to this far ahead of the true time, and runs on from there.
    pub fn set_ahead(&self, lead: Duration) -> Result<()> {
        // A rename, so that no process reads half a file.
        let next = self.folder.write("offset.next", format!("+{}\n", lead.as_secs()))?;
        fs::set_permissions(&next, fs::Permissions::from_mode(0o644))?;
        Ok(fs::rename(next, self.file())?)
    }

    pub fn set_true(&self) -> Result<()> {
        self.set_ahead(Duration::ZERO)
    }

    /// Makes the command and its children read this clock.
    pub(crate) fn govern(&self, command: &mut Command) {
        command.env("LD_PRELOAD", &self.library).env("FAKETIME_TIMESTAMP_FILE", self.file());
        // Without the cache, a step reaches all of a server's processes at the same moment.
        command.env("FAKETIME_NO_CACHE", "1").env("DONT_FAKE_MONOTONIC", "1").env("NO_FAKE_STAT", "1");
    }

    fn file(&self) -> PathBuf {
        self.folder.join("offset")
    }
}
