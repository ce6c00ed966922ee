//! The data folder and its locks.
//!
//! ```text
//! users.lock  server.lock  postgres.log    belong to the user who runs fleetgraph
//! postgres/                                mode 0700, belongs to the user who runs PostgreSQL; holds the socket
//! postgres/data/                           appears only once initdb has finished
//! ```

use std::env;
use std::fs::{self, DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::OFlags;
use rustix::process::geteuid;

use super::PORT;
use super::account::Account;

/// Through this folder, Linux lets a process name a folder that it was handed open, whatever lies above that.
pub const OPEN_FILES: &str = "/proc/self/fd";
/// The default for root on systems without [`OPEN_FILES`], where PostgreSQL's user could not get into root's home.
const SYSTEM_FOLDER: &str = "/var/lib/fleetgraph";
/// macOS allows a socket's path 103 bytes, and its name takes 14.
const MAX_SOCKET_FOLDER_BYTES: usize = 88;
const MAX_LOG_BYTES: u64 = 8 << 20;
const LOG_LINES_SHOWN: usize = 6;

#[derive(Clone, Copy)]
pub enum Lock {
    /// Shared by every fleetgraph process that uses the server.
    Users,
    /// Taken to start the server, and inherited by it: it is held for as long as any process of PostgreSQL lives.
    Server,
}

pub struct Folder {
    root: PathBuf,
    pub home: PathBuf,
    pub sockets: PathBuf,
    pub account: Account,
}

impl Folder {
    pub fn open(data_dir: Option<&Path>) -> Result<Self> {
        let root = data_dir.map_or_else(default_root, |root| Ok(root.to_owned()))?;
        let root = (DirBuilder::new().recursive(true).mode(0o700).create(&root).and_then(|()| root.canonicalize()))
            .with_context(|| cannot_use(&root))?;
        let home = root.join("postgres");
        // It is about to be given to another user, so it must not be some folder that happens to have this name.
        let is_unused = || fs::read_dir(&home).map_or(true, |mut entries| entries.next().is_none());
        ensure!(
            is_unused() || root.join("users.lock").exists() || home.join("data/PG_VERSION").exists(),
            "{} was not made by fleetgraph; give another --data-dir",
            home.display()
        );
        let account = Account::for_folder(&home)?;
        let sockets = socket_folder(&home);
        Ok(Self { root, home, sockets, account })
    }

    pub fn data(&self) -> PathBuf {
        self.home.join("data")
    }

    pub fn socket(&self) -> PathBuf {
        self.sockets.join(format!(".s.PGSQL.{PORT}"))
    }

    /// Makes sure that `path` is a folder that only PostgreSQL's user can enter, and returns it open.
    pub fn make_private(&self, path: &Path) -> Result<File> {
        let make = || -> Result<File> {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            let folder = open_options(OFlags::DIRECTORY).read(true).open(path)?;
            let owner = folder.metadata()?.uid();
            if owner != self.account.uid {
                ensure!(owner == geteuid().as_raw(), "it belongs to user {owner}");
                fchown(&folder, Some(self.account.uid), Some(self.account.gid))?;
            }
            // A pod's fsGroup opens up a volume's folders at each mount, and PostgreSQL then refuses them.
            folder.set_permissions(Permissions::from_mode(0o700))?;
            Ok(folder)
        };
        make().with_context(|| cannot_use(path))
    }

    pub fn remove_borrowed_socket_folder(&self) {
        if self.sockets != self.home {
            // It fails, as it should, while a socket is still there.
            let _ = fs::remove_dir(&self.sockets);
        }
    }

    pub fn lock_file(&self, lock: Lock) -> Result<File> {
        self.open_file(&self.root.join(match lock {
            Lock::Users => "users.lock",
            Lock::Server => "server.lock",
        }))
    }

    /// The lock, or `None` if it is taken.
    pub fn try_lock(&self, lock: Lock) -> Result<Option<File>> {
        let file = self.lock_file(lock)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(|| self.cannot_lock()),
        }
    }

    pub fn cannot_lock(&self) -> String {
        format!("cannot lock files in {}; give a --data-dir on a local disk", self.root.display())
    }

    pub fn log(&self) -> Result<File> {
        self.open_file(&self.log_path())
    }

    /// Empties a log that has grown large, and tells where the next line will go.
    pub fn trim_log(&self) -> Result<u64> {
        let log = self.log()?;
        if log.metadata()?.len() > MAX_LOG_BYTES {
            log.set_len(0)?;
        }
        Ok(log.metadata()?.len())
    }

    /// The end of an error message: where the log is, and its last lines after `offset`.
    pub fn log_since(&self, offset: u64) -> String {
        let mut bytes = Vec::new();
        if let Ok(mut log) = self.log() {
            let _: io::Result<_> = log.seek(SeekFrom::Start(offset)).and_then(|_| log.read_to_end(&mut bytes));
        }
        let text = String::from_utf8_lossy(&bytes);
        let mut lines: Vec<_> = text.lines().rev().filter(|line| !line.is_empty()).take(LOG_LINES_SHOWN).collect();
        lines.reverse();
        format!("; {} ends:\n  {}", self.log_path().display(), lines.join("\n  "))
    }

    fn log_path(&self) -> PathBuf {
        self.root.join("postgres.log")
    }

    fn open_file(&self, path: &Path) -> Result<File> {
        let file = open_options(OFlags::empty()).read(true).append(true).create(true).mode(0o600).open(path);
        file.with_context(|| cannot_use(&self.root))
    }
}

/// Root must not follow a link that another user has put in its way.
fn open_options(flags: OFlags) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.custom_flags((flags | OFlags::NOFOLLOW).bits().cast_signed());
    options
}

fn cannot_use(folder: &Path) -> String {
    format!("cannot keep the private database in {}; give a --data-dir that this user owns", folder.display())
}

fn default_root() -> Result<PathBuf> {
    ensure!(
        env::var_os("KUBERNETES_SERVICE_HOST").is_none_or(|host| host.is_empty()),
        "no database URL was given, and a private database in a pod would be lost with the pod; \
         give --database-url, or --data-dir with a folder on a persistent volume"
    );
    if geteuid().is_root() && !Path::new(OPEN_FILES).is_dir() {
        return Ok(SYSTEM_FOLDER.into());
    }
    Ok(dirs::data_dir().context("this user has no home folder; give --data-dir or --database-url")?.join("fleetgraph"))
}

/// `home`, unless a socket cannot have that path. Every process must come to the same answer, so TMPDIR has no say.
fn socket_folder(home: &Path) -> PathBuf {
    if home.to_str().is_some_and(|path| path.len() <= MAX_SOCKET_FOLDER_BYTES && !path.contains(['"', '\n'])) {
        return home.to_owned();
    }
    format!("/tmp/fleetgraph-{}", &blake3::hash(home.as_os_str().as_bytes()).to_hex()[..24]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_path_gets_a_short_socket_folder_of_its_own() {
        let long = |name: &str| socket_folder(&Path::new("/").join(name.repeat(120)));
        assert_eq!(socket_folder(Path::new("/srv/a, b")), Path::new("/srv/a, b"));
        assert!(long("a").as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES);
        assert_eq!(long("a"), long("a"));
        assert_ne!(long("a"), long("b"));
    }
}
