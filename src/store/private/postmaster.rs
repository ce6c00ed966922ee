//! Creates, starts and signals the server itself.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::folder::{Folder, OPEN_FILES};
use super::{PORT, SUPERUSER, binaries};

const SETTINGS: [&str; 8] = [
    "listen_addresses=",
    "unix_socket_permissions=0700",
    "shared_buffers=256MB",
    "max_wal_size=2GB",
    "jit=off",
    "timezone=UTC",
    "log_checkpoints=off",
    "logging_collector=off",
];

/// Without unsafe code, a child can be handed only its three standard files. This moves the folder (standard input)
/// to descriptor 9 and the lock (standard output) to 8, where PostgreSQL leaves them alone and passes them on.
const HAND_OVER: &str = r#"exec "$@" 9<&0 8>&1 0</dev/null 1>&2"#;
const HOME_DESCRIPTOR: &str = "9";

/// Starts the server, after initdb if there is no data yet. The caller holds the server's `lock`.
pub fn start(folder: &Folder, lock: &File, log_offset: u64) -> Result<Child> {
    let home_handle = folder.make_private(&folder.home)?;
    let data_major = data_major(&folder.data())?;
    let launcher = Launcher {
        folder,
        lock,
        home_handle,
        programs: binaries::find(folder.account, &folder.data(), data_major)?,
        home: home_for_postgres(folder)?,
    };
    if data_major.is_none() {
        launcher.create_data(log_offset)?;
    }
    folder.make_private(&folder.data())?;
    folder.make_private(&folder.sockets)?;
    remove_stale_pid_files(folder);
    launcher.spawn_server()
}

fn data_major(data: &Path) -> Result<Option<u32>> {
    if !data.exists() {
        return Ok(None);
    }
    let damaged = || format!("{} is damaged; restore it, or start afresh with another --data-dir", data.display());
    let version =
        fs::read_to_string(data.join("PG_VERSION")).context("cannot read PG_VERSION").with_context(damaged)?;
    binaries::leading_number(&version).with_context(damaged).map(Some)
}

/// The path by which PostgreSQL's user gets to its folder, even from under one such as `/root` that it cannot enter.
fn home_for_postgres(folder: &Folder) -> Result<PathBuf> {
    if folder.account.can_enter(&folder.home) {
        return Ok(folder.home.clone());
    }
    ensure!(
        Path::new(OPEN_FILES).is_dir(),
        "PostgreSQL does not run as root, and user {} cannot reach {}; give a --data-dir that it can, such as \
         /var/lib/fleetgraph, or run fleetgraph as another user",
        folder.account.uid,
        folder.home.display()
    );
    Ok(Path::new(OPEN_FILES).join(HOME_DESCRIPTOR))
}

/// PostgreSQL takes any process with the recorded id for a live server: a zombie too, or a stranger after a restart.
fn remove_stale_pid_files(folder: &Folder) {
    if PidFile::read(folder).is_none_or(|file| !file.may_be_postgres()) {
        // If either stays, PostgreSQL says so itself.
        let _ = fs::remove_file(folder.data().join("postmaster.pid"));
        let _ = fs::remove_file(folder.socket().with_added_extension("lock"));
    }
}

struct Launcher<'a> {
    folder: &'a Folder,
    lock: &'a File,
    home_handle: File,
    home: PathBuf,
    programs: PathBuf,
}

impl Launcher<'_> {
    fn create_data(&self, log_offset: u64) -> Result<()> {
        const UNFINISHED: &str = "data.unfinished";
        let unfinished = self.folder.home.join(UNFINISHED);
        match fs::remove_dir_all(&unfinished) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.with_context(|| format!("cannot remove {}", unfinished.display()))?,
        }
        let mut initdb = self.command("initdb")?;
        initdb.arg("-D").arg(self.home.join(UNFINISHED)).args(["--username", SUPERUSER]);
        // The folder's mode is what keeps other users from the socket.
        initdb.args(["--auth-local=trust", "--auth-host=reject", "--encoding=UTF8", "--locale=C", "--no-instructions"]);
        let status = initdb.status().context("cannot run initdb")?;
        ensure!(status.success(), "cannot create the private database{}", self.folder.log_since(log_offset));
        fs::rename(&unfinished, self.folder.data())
            .and_then(|()| self.home_handle.sync_all())
            .with_context(|| format!("cannot rename {}", unfinished.display()))
    }

    fn spawn_server(&self) -> Result<Child> {
        let sockets = if self.folder.sockets == self.folder.home { &self.home } else { &self.folder.sockets };
        let mut postgres = self.command("postgres")?;
        postgres.arg("-D").arg(self.home.join("data")).args(["-p", &PORT.to_string()]);
        postgres.args(["-k", &format!("\"{}\"", sockets.display())]);
        postgres.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        postgres.spawn().context("cannot run postgres")
    }

    fn command(&self, program: &str) -> Result<Command> {
        let mut command = self.folder.account.command("/bin/sh");
        command.args(["-c", HAND_OVER, "sh"]).arg(self.programs.join(program));
        command.stdin(self.home_handle.try_clone()?).stdout(self.lock.try_clone()?).stderr(self.folder.log()?);
        Ok(command)
    }
}

/// What `postmaster.pid` says.
pub struct PidFile {
    pid: Pid,
    pub ready: bool,
}

impl PidFile {
    pub fn read(folder: &Folder) -> Option<Self> {
        let bytes = fs::read(folder.data().join("postmaster.pid")).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        // A server in single-user mode writes its id as a negative number.
        let pid = text.lines().next()?.parse::<i32>().ok()?.checked_abs()?;
        Some(Self { pid: Pid::from_raw(pid)?, ready: text.lines().last()?.trim() == "ready" })
    }

    /// Asks for a fast shutdown, and tells whether the request was delivered.
    pub fn ask_to_stop(&self) -> bool {
        self.may_be_postgres() && kill_process(self.pid, Signal::INT).is_ok()
    }

    /// False only where `/proc` shows that the id is free, or now belongs to another program.
    fn may_be_postgres(&self) -> bool {
        let Ok(arguments) = fs::read(format!("/proc/{}/cmdline", self.pid.as_raw_nonzero())) else {
            return !Path::new(OPEN_FILES).is_dir();
        };
        let program = arguments.split(|&byte| byte == 0).next().unwrap_or_default();
        program.ends_with(b"postgres") || program.ends_with(b"postmaster")
    }
}
