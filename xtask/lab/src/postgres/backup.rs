//! Copies of a server's data that later take its place, so that the commits made in between are lost.

use std::fs;

use anyhow::Result;

use super::{Database, Home, Postgres};
use crate::{Scratch, output_of};

/// A physical backup of a whole server.
pub struct Backup(Home);

/// An asynchronous standby that has stopped receiving its primary's write-ahead log.
pub struct LaggingStandby(Backup);

impl Postgres {
    pub fn back_up(&self) -> Result<Backup> {
        let home = Home::new(self.home.programs.clone())?;
        let options = ["--pgdata=data", "--checkpoint=fast", "--no-sync", "--no-manifest"];
        output_of(home.command("pg_basebackup").args(options).args(["--dbname", &self.superuser().url()]))?;
        Ok(Backup(home))
    }

    /// Crashes, and starts from the backup on the same port. The server stays on the same PostgreSQL timeline.
    pub fn restore(&self, backup: Backup) -> Result<()> {
        self.crash()?;
        let data = self.home.folder.join("data");
        fs::remove_dir_all(&data)?;
        fs::rename(backup.0.folder.join("data"), data)?;
        self.restart()
    }

    /// A standby that has every commit made until now, and will get no later one.
    pub fn lagging_standby(&self) -> Result<LaggingStandby> {
        let backup = self.back_up()?;
        // When it starts, it replays the log that it has, finds no more, and is promoted. It refuses clients until then.
        backup.0.folder.write("data/recovery.signal", "")?;
        backup.0.folder.write("data/postgresql.auto.conf", "restore_command = 'exit 1'\nhot_standby = off\n")?;
        Ok(LaggingStandby(backup))
    }

    /// Crashes, and promotes the standby on the same port. That starts a new PostgreSQL timeline.
    pub fn fail_over(&self, standby: LaggingStandby) -> Result<()> {
        self.restore(standby.0)
    }

    /// Drops the database, creates it again and loads a [`Database::dump`]. Keep clients away meanwhile.
    pub fn restore_dump(&self, database: &Database, dump: &str) -> Result<()> {
        let Database { name, role, .. } = database;
        self.superuser().sql(&format!("DROP DATABASE {name} WITH (FORCE)"))?;
        self.superuser().sql(&format!("CREATE DATABASE {name} OWNER {role}"))?;
        let folder = Scratch::new("dump")?;
        let options = ["--no-psqlrc", "--quiet", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file"];
        output_of(database.command("psql").args(options).arg(folder.write("dump.sql", dump)?)).map(drop)
    }
}
