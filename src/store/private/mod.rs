//! The PostgreSQL that fleetgraph runs itself when no database URL is given.
//!
//! All processes that use one data folder share one server: the first starts it and the last stops it. They agree
//! through file locks, which the kernel releases however a process ends.

mod account;
mod binaries;
mod folder;
mod postmaster;

use std::fs::File;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Child;
use std::sync::{Mutex, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sqlx::postgres::{PgConnectOptions, PgSslMode};

use folder::{Folder, Lock};
use postmaster::PidFile;

/// It only names the socket: the server does not listen on TCP.
const PORT: u16 = 5432;
const SUPERUSER: &str = "fleetgraph";
/// Recovery after a crash may have gigabytes of WAL to replay.
const START_TIMEOUT: Duration = Duration::from_secs(300);
const STOP_TIMEOUT: Duration = Duration::from_millis(4500);
const POLL: Duration = Duration::from_millis(20);

/// A share in the running server. Dropping the last one, of all processes, stops it.
pub struct PrivateServer {
    folder: Folder,
    share: File,
    /// The server, if this process started it and so has to reap it.
    child: Mutex<Option<Child>>,
}

impl PrivateServer {
    /// Joins the server of `data_dir`, or of the default folder, and creates and starts it if need be.
    pub fn open(data_dir: Option<&Path>) -> Result<Self> {
        let folder = Folder::open(data_dir)?;
        let share = folder.lock_file(Lock::Users)?;
        share.lock_shared().with_context(|| folder.cannot_lock())?;
        let server = Self { folder, share, child: Mutex::new(None) };
        server.revive()?;
        Ok(server)
    }

    /// How to connect. It stays the same when the server is started again.
    pub fn options(&self) -> PgConnectOptions {
        PgConnectOptions::new_without_pgpass()
            .socket(&self.folder.sockets)
            .port(PORT)
            .username(SUPERUSER)
            .database("postgres")
            .ssl_mode(PgSslMode::Disable)
    }

    /// Starts the server if it is not running, and waits until it takes connections.
    pub fn revive(&self) -> Result<()> {
        let mut child = self.child.lock().unwrap_or_else(PoisonError::into_inner);
        let deadline = Instant::now() + START_TIMEOUT;
        let mut log_of_our_start = None;
        loop {
            reap(&mut child);
            if self.is_ready() {
                return Ok(());
            }
            if child.is_none()
                && let Some(lock) = self.folder.try_lock(Lock::Server)?
            {
                if let Some(offset) = log_of_our_start {
                    bail!("the private PostgreSQL did not start{}", self.folder.log_since(offset));
                }
                let offset = self.folder.trim_log()?;
                *child = Some(postmaster::start(&self.folder, &lock, offset)?);
                log_of_our_start = Some(offset);
            }
            ensure!(
                Instant::now() < deadline,
                "the private PostgreSQL takes no connections on {} after {} s{}",
                self.folder.socket().display(),
                START_TIMEOUT.as_secs(),
                self.folder.log_since(0)
            );
            sleep(POLL);
        }
    }

    fn is_ready(&self) -> bool {
        // A server that was killed leaves a file that still says "ready".
        PidFile::read(&self.folder).is_some_and(|file| file.ready) && UnixStream::connect(self.folder.socket()).is_ok()
    }

    fn is_running(&self) -> bool {
        matches!(self.folder.try_lock(Lock::Server), Ok(None))
    }
}

impl Drop for PrivateServer {
    fn drop(&mut self) {
        // While the lock is exclusive, a process that arrives waits, and then starts a server of its own.
        if self.share.unlock().is_err() || self.share.try_lock().is_err() {
            return;
        }
        // A last checkpoint that takes longer is left to finish by itself, which spares the next start a recovery.
        let deadline = Instant::now() + STOP_TIMEOUT;
        let mut asked = false;
        while self.is_running() && Instant::now() < deadline {
            asked = asked || PidFile::read(&self.folder).is_some_and(|file| file.ask_to_stop());
            sleep(POLL);
        }
        reap(self.child.get_mut().unwrap_or_else(PoisonError::into_inner));
        self.folder.remove_borrowed_socket_folder();
    }
}

fn reap(child: &mut Option<Child>) {
    child.take_if(|child| !matches!(child.try_wait(), Ok(None)));
}
