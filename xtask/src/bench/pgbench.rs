//! Bare SQL, timed by pgbench.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use lab::tools::ToolSet;
use lab::{Database, Scratch, output_of};

use super::load::{CONNECTIONS, TURNS, Turns, percentile};
use super::table::Figure;

/// One turn of `sql` under load, with `:n` drawn from `0..variants`.
pub fn take_turn(turns: &mut Turns, database: &Database, sql: &str, variants: usize, length: Duration) -> Result<()> {
    let script = format!("\\set n random(0, {})\n{sql}", variants - 1);
    let flags = [format!("--client={CONNECTIONS}"), format!("--time={}", length.as_secs())];
    let (summary, latencies) = run(database, &script, &flags)?;
    let rate = summary.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    turns.record(rate.context("pgbench printed no rate")?, latencies);
    Ok(())
}

/// The median time of `sql` on an idle server.
pub fn time(database: &Database, sql: &str) -> Result<Figure> {
    Ok(percentile(run(database, sql, &[format!("--transactions={TURNS}")])?.1, 50))
}

fn run(database: &Database, script: &str, flags: &[String]) -> Result<(String, Vec<Duration>)> {
    let folder = Scratch::new("pgbench")?;
    let script = folder.write("script.sql", format!("{script};\n"))?;
    let mut pgbench = Command::new(ToolSet::chosen_postgres()?.program("pgbench")?);
    pgbench.env_clear().current_dir(folder.path()).args(["--no-vacuum", "--protocol=prepared", "--log"]).args(flags);
    let summary = output_of(pgbench.arg("--file").arg(&script).arg(database.url()))?;
    let mut latencies = Vec::new();
    for entry in fs::read_dir(folder.path())? {
        let log = entry?.path();
        if log != script {
            for line in fs::read_to_string(log)?.lines() {
                let micros = line.split(' ').nth(2).context("pgbench logged no latency")?;
                latencies.push(Duration::from_micros(micros.parse()?));
            }
        }
    }
    Ok((summary, latencies))
}
