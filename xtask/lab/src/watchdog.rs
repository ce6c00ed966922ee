//! Cleaning up after a process that runs no destructors: it was killed, or it held its servers in statics.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// A shell that runs a script when this process dies. Dropping it calls that off.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    /// The script reads `arguments` as `$1`, `$2` and so on.
    pub fn new(script: &str, arguments: &[&OsStr]) -> Result<Self> {
        // Nothing is written to the pipe, so `read` returns when the kernel closes our end.
        Command::new("/bin/sh")
            .args(["-c", &format!("read -r line; {script}"), "watchdog"])
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the terminal's Ctrl-C.
            .process_group(0)
            .spawn()
            .map(Self)
            .context("cannot start /bin/sh")
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
