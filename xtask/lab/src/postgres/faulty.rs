//! A PostgreSQL server whose clock and disk can go wrong.

use std::ops::Deref;

use anyhow::Result;

use super::{Disk, Home, Postgres};
use crate::Clock;
use crate::tools::ToolSet;

/// It is also a [`Postgres`]. Linux only.
pub struct FaultyPostgres {
    server: Postgres,
    pub clock: Clock,
    pub disk: Disk,
}

impl FaultyPostgres {
    pub fn start() -> Result<Self> {
        let home = Home::initialised(ToolSet::chosen_postgres()?)?;
        let clock = Clock::inside(Home::new(home.programs.clone())?.folder)?;
        let disk = Disk::inside(&home.folder)?;
        let mut command = home.command("postgres");
        clock.govern(&mut command);
        disk.govern(&mut command);
        let server = Postgres::serve(command, home, super::with_defaults(&[]))?;
        Ok(Self { server, clock, disk })
    }
}

impl Deref for FaultyPostgres {
    type Target = Postgres;

    fn deref(&self) -> &Postgres {
        &self.server
    }
}
