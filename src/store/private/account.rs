//! The user that PostgreSQL runs as: this one, unless it is root, which PostgreSQL refuses.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rustix::process::{getegid, geteuid};

/// All that PostgreSQL inherits. `PGPORT` and its like would redirect it, and other variables may hold credentials.
const INHERITED: [&str; 5] = ["PATH", "LD_LIBRARY_PATH", "LD_PRELOAD", "NSS_WRAPPER_PASSWD", "NSS_WRAPPER_GROUP"];

#[derive(Clone, Copy)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
}

impl Account {
    /// For root, that is whoever owns `home` already, else `postgres`, else `nobody`.
    pub fn for_folder(home: &Path) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self { uid: geteuid().as_raw(), gid: getegid().as_raw() });
        }
        let owner = fs::metadata(home).ok().map(|home| Self { uid: home.uid(), gid: home.gid() });
        owner
            .into_iter()
            .chain(["postgres", "nobody"].into_iter().filter_map(Self::named))
            .find(|user| user.uid != 0)
            .context(
                "PostgreSQL does not run as root, and there is no user `postgres` or `nobody` to run it as; \
             add one, run fleetgraph as another user, or give --database-url",
            )
    }

    fn named(name: &str) -> Option<Self> {
        let id = |flag| {
            let output = Command::new("/usr/bin/id").args([flag, name]).output().ok()?;
            str::from_utf8(&output.stdout).ok()?.trim().parse().ok()
        };
        Some(Self { uid: id("-u")?, gid: id("-g")? })
    }

    /// A command run as this user, in a process group that the terminal's Ctrl-C does not reach.
    pub fn command(self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("LC_ALL", "C").current_dir("/").process_group(0);
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        if geteuid().is_root() {
            command.uid(self.uid).gid(self.gid);
        }
        command
    }

    pub fn can_enter(self, folder: &Path) -> bool {
        self.command("/bin/sh").args(["-c", "test -x \"$0\""]).arg(folder).status().is_ok_and(|status| status.success())
    }
}
