//! A wall clock that one process reads in place of the machine's.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::Scratch;
use crate::preload::Preload;

/// It shows the true time until it is set ahead. Monotonic clocks and the times of files always stay true.
pub struct Clock {
    library: Preload,
    folder: Scratch,
}

impl Clock {
    pub fn new() -> Result<Self> {
        Self::inside(Scratch::new("clock")?)
    }

    pub(crate) fn inside(folder: Scratch) -> Result<Self> {
        let clock = Self { library: Preload::clock(&folder)?, folder };
        clock.set_true()?;
        Ok(clock)
    }

    /// Steps to this far ahead of the true time, and runs on from there.
    pub fn set_ahead(&self, lead: Duration) -> Result<()> {
        // A rename, so that the link is never missing.
        let next = self.folder.join("next-lead");
        symlink(lead.as_secs().to_string(), &next)?;
        Ok(fs::rename(next, self.link())?)
    }

    pub fn set_true(&self) -> Result<()> {
        self.set_ahead(Duration::ZERO)
    }

    /// Makes the command and its children read this clock.
    pub(crate) fn govern(&self, command: &mut Command) {
        self.library.add_to(command);
        command.env("LAB_CLOCK_LEAD", self.link());
    }

    fn link(&self) -> PathBuf {
        self.folder.join("lead")
    }
}
