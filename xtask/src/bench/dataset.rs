//! One fleet in one database, three times: imported by the gateway, in a plain `jsonb` column, and in typed tables.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use lab::fleet::{Detail, Fleet};
use lab::{Binary, Database, Gateway, Scratch, output_of};

use super::{Bench, timed};

/// Within the reports' default window of 30 days.
const AGE: SignedDuration = SignedDuration::from_hours(29 * 24);

pub struct Dataset {
    /// The build that wrote it, and serves it.
    pub binary: Binary,
    pub gateway: Gateway,
    pub database: Database,
    /// When the fleet was first imported.
    pub start: Timestamp,
    /// The Agents as JSON Lines.
    pub agents: PathBuf,
    pub loading: Loading,
    pub folder: Scratch,
    /// Of the gateway's runs before this one.
    earlier_peak: Cell<u64>,
}

/// What it took to load the fleet.
#[derive(Default)]
pub struct Loading {
    pub objects: usize,
    pub agents: usize,
    pub input_bytes: u64,
    pub copy_time: Duration,
    pub import_time: Duration,
    pub import_memory: u64,
    pub agents_disk: u64,
    pub disk: u64,
}

impl Dataset {
    pub fn load(bench: &Bench) -> Result<Self> {
        Self::load_with(bench, bench.binary.clone())
    }

    pub fn load_with(bench: &Bench, binary: Binary) -> Result<Self> {
        let (database, folder) = (bench.postgres.new_database()?, Scratch::new("bench")?);
        let start = Timestamp::from_second(Timestamp::now().as_second())? - AGE;
        let (agents, others) = (folder.join("agents.jsonl"), folder.join("others.jsonl"));
        eprintln!("Making a fleet of {} sites", bench.options.sites);
        let mut loading =
            write_fleet(&Fleet::new(1, bench.options.sites as usize, Detail::Lean, start), &agents, &others)?;

        eprintln!("Loading it with COPY, and with the gateway");
        for (table, file) in [("plain_agent", &agents), ("plain_other", &others)] {
            database.sql(&format!("CREATE TABLE {table} (body jsonb COMPRESSION lz4)"))?;
            loading.input_bytes += fs::metadata(file)?.len();
            loading.copy_time += timed(|| copy(&database, table, file))?.1;
        }
        binary.run(&["migrate", "--database-url", &database.url()])?;
        bench.postgres.superuser().sql("CHECKPOINT")?;

        // The Agents go first and alone, which shows their share of the disk.
        let empty = disk(&database)?;
        let first = import(&binary, &database, &agents, start)?;
        loading.agents_disk = disk(&database)? - empty;
        let second = import(&binary, &database, &others, start)?;
        (loading.import_time, loading.import_memory) = (first.0 + second.0, first.1.max(second.1));
        loading.disk = disk(&database)?;

        database.sql(include_str!("../../bench/typed.sql"))?;
        settle(bench, &database)?;
        let gateway = Gateway::start(&binary, &database.url(), &["--no-mirror"])?;
        Ok(Self { binary, gateway, database, start, agents, loading, folder, earlier_peak: Cell::new(0) })
    }

    /// Empties the gateway's caches.
    pub fn restart_gateway(&self) -> Result<()> {
        self.earlier_peak.set(self.peak_memory()?);
        self.gateway.restart()
    }

    /// The most that the gateway has had, in any run.
    pub fn peak_memory(&self) -> Result<u64> {
        Ok(self.gateway.peak_memory()?.max(self.earlier_peak.get()))
    }
}

/// Runs `fleetgraph import`, and returns its time and its peak resident memory.
pub fn import(binary: &Binary, database: &Database, file: &Path, at: Timestamp) -> Result<(Duration, u64)> {
    let mut command = binary.command();
    command.arg("import").arg(file).args(["--source", "bench", "--at", &at.to_string()]);
    command.args(["--database-url", &database.url()]);
    run_watched(command, &file.with_extension("log"))
}

/// Runs a command that must succeed, and returns its time and its peak resident memory.
pub fn run_watched(mut command: Command, log: &Path) -> Result<(Duration, u64)> {
    command.stdout(Stdio::null()).stderr(File::create(log)?);
    let (start, mut child, mut peak) = (Instant::now(), command.spawn()?, 0);
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "{command:?} failed: {}", fs::read_to_string(log)?);
            return Ok((start.elapsed(), peak));
        }
        // The kernel keeps the high-water mark only while the process lives.
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let mark =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak = mark.map_or(peak, |kilobytes: u64| kilobytes * 1024);
        thread::sleep(Duration::from_millis(10));
    }
}

/// Does now what autovacuum and the checkpointer would do in the middle of some turn.
pub fn settle(bench: &Bench, database: &Database) -> Result<()> {
    database.sql("VACUUM ANALYZE")?;
    bench.postgres.superuser().sql("CHECKPOINT").map(drop)
}

/// The bytes of the gateway's tables and indexes.
pub fn disk(database: &Database) -> Result<u64> {
    let tables = "pg_class WHERE relnamespace = 'fleetgraph'::regnamespace AND relkind = 'r'";
    Ok(database.sql(&format!("SELECT sum(pg_total_relation_size(oid)) FROM {tables}"))?.parse()?)
}

fn write_fleet(fleet: &Fleet, agents: &Path, others: &Path) -> Result<Loading> {
    let open = |path| File::create(path).map(|file| BufWriter::with_capacity(1 << 20, file));
    let (mut agents, mut others, mut loading) = (open(agents)?, open(others)?, Loading::default());
    for object in fleet.objects() {
        let is_agent = object["kind"] == "Agent";
        let file = if is_agent { &mut agents } else { &mut others };
        serde_json::to_writer(&mut *file, &object)?;
        file.write_all(b"\n")?;
        loading.objects += 1;
        loading.agents += usize::from(is_agent);
    }
    agents.flush()?;
    others.flush()?;
    Ok(loading)
}

fn copy(database: &Database, table: &str, file: &Path) -> Result<()> {
    // JSON has no raw control characters, so each line is one unquoted value.
    let statement = format!(r"COPY {table} FROM STDIN (FORMAT csv, QUOTE e'\x01', DELIMITER e'\x02')");
    output_of(database.command("psql").args(["--no-psqlrc", "--command", &statement]).stdin(File::open(file)?))
        .map(drop)
}
