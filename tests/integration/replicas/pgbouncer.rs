//! A real PgBouncer. conda-forge has none, so it is the system's, or else unpacked from the system's packages.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, Result};
use lab::{Database, Process, Scratch, Signal, free_port, output_of, tools};

pub struct PgBouncer {
    pub port: u16,
    _process: Process,
    _folder: Scratch,
}

impl PgBouncer {
    /// Pools one database in transaction mode, on a few server connections that take turns.
    pub fn start(database: &Database, server_port: u16) -> Result<Self> {
        let (folder, port) = (Scratch::new("pgbouncer")?, free_port()?);
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755))?;
        let Database { name, role, .. } = database;
        let settings = format!(
            "[databases]\n{name} = host=127.0.0.1 port={server_port} user={role}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
             pool_mode = transaction\ndefault_pool_size = 4\nserver_round_robin = 1\n"
        );
        let mut command = installed().map_or_else(unpacked, |program| Ok(Command::new(program))).context(
            "PgBouncer is missing; install it, as with `apt-get install pgbouncer` or `brew install pgbouncer`",
        )?;
        if rustix::process::geteuid().is_root() {
            command.args(["--user", "nobody"]);
        }
        command.arg(folder.write("pgbouncer.ini", settings)?);
        let process = Process::spawn(command, folder.join("pgbouncer.log"), Signal::KILL)?;
        process.wait_until(|| database.at_port(port).sql("SELECT 1").map(drop))?;
        Ok(Self { port, _process: process, _folder: folder })
    }
}

fn installed() -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(iter::once("/usr/sbin".into()));
    folders.map(|folder| folder.join("pgbouncer")).find(|program| program.is_file())
}

/// Unpacks the package, and the libraries that a system may lack, into `.tools`. This needs no root.
fn unpacked() -> Result<Command> {
    let prefix = tools::project_root().join(".tools/pgbouncer");
    fs::create_dir_all(&prefix)?;
    let lock = File::create(prefix.join("lock"))?;
    lock.lock()?;
    if !prefix.join(".installed").exists() {
        let depends = output_of(Command::new("apt-cache").args(["depends", "pgbouncer"]))
            .context("apt does not know the package; `apt-get update` may help")?;
        let is_rare = |package: &&str| ["libevent", "libc-ares", "libcares"].iter().any(|it| package.starts_with(it));
        let downloads = Scratch::new("packages")?;
        let mut download = Command::new("apt-get");
        download.args(["download", "pgbouncer"]).args(depends.split_whitespace().filter(is_rare));
        output_of(download.current_dir(downloads.path()))?;
        for package in fs::read_dir(downloads.path())? {
            output_of(Command::new("dpkg").arg("-x").arg(package?.path()).arg(&prefix))?;
        }
        File::create(prefix.join(".installed"))?;
    }
    let libraries = ["usr/lib", "lib"].into_iter().flat_map(|folder| fs::read_dir(prefix.join(folder))).flatten();
    let mut command = Command::new(prefix.join("usr/sbin/pgbouncer"));
    command.env("LD_LIBRARY_PATH", env::join_paths(libraries.flatten().map(|architecture| architecture.path()))?);
    Ok(command)
}
