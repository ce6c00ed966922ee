//! A real PostgreSQL server.

mod backup;
mod disk;
mod faulty;

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};

pub use self::backup::{Backup, LaggingStandby};
pub use self::disk::Disk;
pub use self::faulty::FaultyPostgres;
use crate::tools::{ToolSet, is_open_to_all};
use crate::{Process, Scratch, Signal, eventually, free_port, output_of};

/// The user and group that run the server when we are root, whom PostgreSQL refuses.
const NOBODY: u32 = 65534;

/// Without fsync a crash of the server loses nothing; only one of the machine would.
const SETTINGS: [&str; 3] = ["fsync=off", "max_connections=400", "unix_socket_directories="];

/// A server that trusts every connection from loopback. `LAB_POSTGRES_VERSION` chooses its version.
pub struct Postgres {
    process: Process,
    home: Home,
    port: u16,
    settings: Vec<String>,
    databases: AtomicUsize,
}

/// A database, and the role that connects to it.
#[derive(Clone, Debug)]
pub struct Database {
    pub name: String,
    pub role: String,
    port: u16,
    programs: PathBuf,
}

impl Postgres {
    pub fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    /// Starts with further settings, such as `shared_buffers=1GB` or `fsync=on`.
    pub fn start_with(settings: &[&str]) -> Result<Self> {
        Self::initialise(ToolSet::chosen_postgres()?, settings)
    }

    /// Starts the newest version whichever is chosen, as conda-forge builds older ones without ICU.
    pub fn start_newest() -> Result<Self> {
        Self::initialise(ToolSet::Servers, &[])
    }

    fn initialise(version: ToolSet, settings: &[&str]) -> Result<Self> {
        let home = Home::initialised(version)?;
        Self::serve(home.command("postgres"), home, with_defaults(settings))
    }

    /// Starts a streaming replica of this server. Reach its databases with [`Database::at_port`].
    pub fn replica(&self) -> Result<Self> {
        let home = Home::new(self.home.programs.clone())?;
        let options = ["--pgdata=data", "--write-recovery-conf", "--checkpoint=fast", "--no-sync"];
        output_of(home.command("pg_basebackup").args(options).args(["--dbname", &self.superuser().url()]))?;
        Self::serve(home.command("postgres"), home, self.settings.clone())
    }

    fn serve(mut command: Command, home: Home, settings: Vec<String>) -> Result<Self> {
        let port = free_port()?;
        command.args(["-h", "127.0.0.1", "-p", &port.to_string()]);
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        // SIGKILL would leave its backends and its shared memory behind.
        let process = Process::spawn(command, home.folder.join("postgres.log"), Signal::QUIT)?;
        let server = Self { process, home, port, settings, databases: AtomicUsize::new(0) };
        server.restart()?;
        Ok(server)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn process(&self) -> &Process {
        &self.process
    }

    /// The maintenance database, as the superuser.
    pub fn superuser(&self) -> Database {
        let programs = self.home.programs.clone();
        Database { name: "postgres".into(), role: "postgres".into(), port: self.port, programs }
    }

    /// An empty database, owned by a new role that has no other right.
    pub fn new_database(&self) -> Result<Database> {
        self.new_database_with("")
    }

    /// As [`Self::new_database`], with options of `CREATE DATABASE` such as a locale.
    pub fn new_database_with(&self, options: &str) -> Result<Database> {
        let name = format!("lab{}", self.databases.fetch_add(1, Ordering::Relaxed));
        let superuser = self.superuser();
        superuser.sql(&format!("CREATE ROLE {name} LOGIN"))?;
        superuser.sql(&format!("CREATE DATABASE {name} OWNER {name} {options}"))?;
        Ok(Database { role: name.clone(), name, ..superuser })
    }

    /// Stops without a checkpoint, so that [`Self::restart`] recovers from the write-ahead log.
    pub fn crash(&self) -> Result<()> {
        self.process.stop(Signal::QUIT).map(drop)
    }

    /// Disconnects the clients and stops cleanly.
    pub fn stop(&self) -> Result<()> {
        self.process.stop(Signal::INT).map(drop)
    }

    /// Starts a stopped server on the same port, and waits until it answers.
    pub fn restart(&self) -> Result<()> {
        self.process.start()?;
        self.process.wait_until(|| self.superuser().sql("SELECT 1").map(drop))
    }

    /// Waits until this replica has replayed all that `primary` has written by now.
    pub fn catch_up_with(&self, primary: &Self) -> Result<()> {
        let position = primary.superuser().sql("SELECT pg_current_wal_lsn()")?;
        eventually(|| {
            let caught_up = self.superuser().sql(&format!("SELECT pg_last_wal_replay_lsn() >= '{position}'"))?;
            ensure!(caught_up == "t", "the replica has not reached {position}");
            Ok(())
        })
    }
}

impl Database {
    pub fn url(&self) -> String {
        format!("postgres://{}@127.0.0.1:{}/{}", self.role, self.port, self.name)
    }

    /// The same database behind another port: that of a proxy or of a replica.
    pub fn at_port(&self, port: u16) -> Self {
        Self { port, ..self.clone() }
    }

    /// The same database as another role, such as `postgres`.
    pub fn as_role(&self, role: &str) -> Self {
        Self { role: role.into(), ..self.clone() }
    }

    /// Runs statements in one transaction. The result has a line a row, with `|` between columns.
    pub fn sql(&self, statements: &str) -> Result<String> {
        let options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statements];
        Ok(output_of(self.command("psql").args(options))?.trim_end_matches('\n').into())
    }

    /// The schema and all rows, as SQL.
    pub fn dump(&self) -> Result<String> {
        output_of(&mut self.command("pg_dump"))
    }

    /// A client program, such as `psql`, aimed at this database.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().env("PGCONNECT_TIMEOUT", "20").args(["--dbname", &self.url()]);
        command
    }
}

fn with_defaults(settings: &[&str]) -> Vec<String> {
    SETTINGS.iter().chain(settings).map(ToString::to_string).collect()
}

/// A server's folder and programs, both within reach of the user who runs it.
struct Home {
    folder: Scratch,
    programs: PathBuf,
    owner: Option<u32>,
}

impl Home {
    fn new(programs: PathBuf) -> Result<Self> {
        let owner = rustix::process::geteuid().is_root().then_some(NOBODY);
        let folder = if owner.is_some() && !is_open_to_all(&env::temp_dir()) {
            Scratch::inside(Path::new("/tmp"), "postgres")?
        } else {
            Scratch::new("postgres")?
        };
        std::os::unix::fs::chown(folder.path(), owner, owner)?;
        Ok(Self { folder, programs, owner })
    }

    fn initialised(version: ToolSet) -> Result<Self> {
        let home = Self::new(version.install()?)?;
        let options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"];
        output_of(home.command("initdb").args(options))?;
        Ok(home)
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().env("LC_ALL", "C").env("PGDATA", self.folder.join("data")).current_dir(self.folder.path());
        if let Some(owner) = self.owner {
            command.uid(owner).gid(owner);
        }
        command
    }
}
