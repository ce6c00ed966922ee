//! Small C libraries that replace functions of the C library in one process and its children. Linux only.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{Scratch, output_of};

pub struct Preload(PathBuf);

impl Preload {
    pub fn clock(folder: &Scratch) -> Result<Self> {
        Self::build(folder, "clock.c", include_str!("clock.c"))
    }

    pub fn full_disk(folder: &Scratch) -> Result<Self> {
        Self::build(folder, "full_disk.c", include_str!("full_disk.c"))
    }

    /// Uses the C compiler that Rust links with.
    fn build(folder: &Scratch, file_name: &str, code: &str) -> Result<Self> {
        let source = folder.write(file_name, code)?;
        let library = source.with_extension("so");
        output_of(Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(&library).arg(source).arg("-ldl"))?;
        fs::set_permissions(&library, fs::Permissions::from_mode(0o755))?;
        Ok(Self(library))
    }

    /// The command keeps any other preload library that it has.
    pub fn add_to(&self, command: &mut Command) {
        let mut libraries = self.0.clone().into_os_string();
        if let Some((_, Some(others))) = command.get_envs().find(|(key, _)| *key == "LD_PRELOAD") {
            libraries.push(":");
            libraries.push(others);
        }
        command.env("LD_PRELOAD", libraries);
    }
}
