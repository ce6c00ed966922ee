//! An open transaction, to hold a gateway at a chosen point of its own.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use lab::{Database, eventually};

/// Keeps its locks until it is dropped.
pub struct Session {
    psql: Child,
    database: Database,
}

impl Session {
    pub fn holding(database: &Database, lock: &str) -> Result<Self> {
        let mut psql = database.command("psql");
        psql.args(["--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut session = Self { psql: psql.spawn()?, database: database.clone() };
        writeln!(session.psql.stdin.as_mut().context("no input")?, "BEGIN; {lock};\n\\echo held")?;
        let mut lines = BufReader::new(session.psql.stdout.as_mut().context("no output")?).lines();
        ensure!(lines.any(|line| line.is_ok_and(|line| line == "held")), "{lock} failed");
        Ok(session)
    }

    /// Waits until a statement with `text` in it waits for a lock.
    pub fn await_blocked(&self, text: &str) -> Result<()> {
        let blocked = format!(
            "SELECT count(*) FROM pg_stat_activity
             WHERE datname = current_database() AND wait_event_type = 'Lock' AND strpos(query, '{text}') > 0"
        );
        eventually(|| {
            ensure!(self.database.sql(&blocked)? != "0", "no statement with `{text}` is blocked");
            Ok(())
        })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes its input, on which it ends.
        self.psql.wait().ok();
    }
}
