//! A disk that one PostgreSQL server finds full on demand. It needs neither root nor a mount.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::Scratch;
use crate::preload::Preload;

pub struct Disk {
    library: Preload,
    marker: PathBuf,
}

impl Disk {
    pub(super) fn inside(folder: &Scratch) -> Result<Self> {
        Ok(Self { library: Preload::full_disk(folder)?, marker: folder.join("disk-is-full") })
    }

    /// From now on, a statement that must grow a table or an index fails with SQLSTATE 53100. Reads work, and so do
    /// writes that fit into a page's free space.
    pub fn fill(&self) -> Result<()> {
        fs::write(&self.marker, "").context("cannot fill the disk")
    }

    pub fn free(&self) -> Result<()> {
        fs::remove_file(&self.marker).context("cannot free the disk")
    }

    /// Makes the command and its children write to this disk.
    pub(super) fn govern(&self, command: &mut Command) {
        self.library.add_to(command);
        command.env("LAB_DISK_FULL", &self.marker);
    }
}
