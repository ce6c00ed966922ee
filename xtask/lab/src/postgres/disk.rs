//! A disk that one PostgreSQL server finds full on demand. It needs neither root nor a mount.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::{Scratch, output_of};

pub struct Disk {
    library: PathBuf,
    marker: PathBuf,
}

impl Disk {
    /// Builds the preload library, with the C compiler that Rust links with.
    pub(super) fn inside(folder: &Scratch) -> Result<Self> {
        let source = folder.write("full_disk.c", include_str!("full_disk.c"))?;
        let library = folder.join("full_disk.so");
        output_of(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).arg("-ldl"))?;
        fs::set_permissions(&library, fs::Permissions::from_mode(0o755))?;
        Ok(Self { library, marker: folder.join("disk-is-full") })
    }

    /// From now on, a statement that must grow a table or an index fails with SQLSTATE 53100. Reads work, and so do
    /// writes that fit into a page's free space.
    pub fn fill(&self) -> Result<()> {
        fs::write(&self.marker, "").context("cannot fill the disk")
    }

    pub fn free(&self) -> Result<()> {
        fs::remove_file(&self.marker).context("cannot free the disk")
    }

    /// Makes the command write to this disk. It keeps any other preload library that the command has.
    pub(super) fn govern(&self, command: &mut Command) {
        let mut libraries = self.library.clone().into_os_string();
        if let Some((_, Some(others))) = command.get_envs().find(|(key, _)| *key == "LD_PRELOAD") {
            libraries.push(":");
            libraries.push(others);
        }
        command.env("LD_PRELOAD", libraries).env("LAB_DISK_FULL", &self.marker);
    }
}
