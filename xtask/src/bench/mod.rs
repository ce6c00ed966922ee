//! `cargo xtask bench`. The method is in docs/performance.md.

mod access;
mod analysis;
mod churn;
mod dataset;
mod history;
mod hub;
mod import;
mod load;
mod pages;
mod past;
mod pgbench;
mod policies;
mod postgraphile;
mod scans;
mod storm;
mod story;
mod stream;
mod sync;
mod table;
mod upgrade;
mod works;

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{env, io, thread};

use anyhow::{Context, Result, ensure};
use clap::value_parser;
use lab::{Binary, Postgres, tools};

use self::dataset::Dataset;
use self::hub::Hub;
use self::storm::Storm;
use self::table::Table;

/// Up to here, an unoptimised build makes the fleet sooner than an optimised one compiles.
const TRIAL_SITES: u32 = 200;
const SETTINGS: [&str; 3] = ["fsync=on", "shared_buffers=1GB", "max_wal_size=8GB"];

#[derive(clap::Args)]
pub struct Options {
    /// Sites of ten Agents and 23 objects each. An API server gets 1,000 at most
    #[arg(long, default_value_t = 10_000, value_parser = value_parser!(u32).range(20..))]
    sites: u32,
    /// Revisions in all for `history`, the fleet's first ones included
    #[arg(long, default_value_t = 1_000_000)]
    revisions: usize,
    /// The length of one turn under load. `stream` lasts five turns
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u64).range(1..=60))]
    seconds: u64,
    /// Subscribers for `stream`
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..=10_000))]
    subscribers: u32,
    /// Policy replicas for `storm`
    #[arg(long, default_value_t = 135_000)]
    replicas: usize,
    /// An earlier release's binary, for `upgrade`
    #[arg(long, value_name = "FILE")]
    upgrade_from: Option<PathBuf>,
    /// Run only these groups [default: all, but `upgrade` only with --upgrade-from]
    #[arg(long, value_name = "GROUP,...", value_delimiter = ',')]
    only: Vec<Group>,
    /// Leave the database up for profiling, until Enter or Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Group {
    Sync,
    Stream,
    Access,
    Import,
    Pages,
    Churn,
    Scans,
    History,
    Policies,
    Storm,
    Upgrade,
}

/// What every group shares.
struct Bench<'a> {
    options: &'a Options,
    binary: Binary,
    postgres: Postgres,
}

type Measure<Stage> = fn(&Bench, &Stage, &mut Table) -> Result<()>;

pub fn run(options: &Options) -> Result<()> {
    if cfg!(debug_assertions) && options.sites > TRIAL_SITES {
        let mut cargo = tools::cargo();
        cargo.args(["run", "--release", "--package", "xtask", "--"]).args(env::args_os().skip(1));
        return Err(cargo.exec()).context("cannot run cargo");
    }
    let bench = Bench { options, binary: crate::binary::build("release")?, postgres: Postgres::start_with(&SETTINGS)? };
    let version = bench.postgres.superuser().sql("SHOW server_version")?;
    println!("{} sites, {} cores, PostgreSQL {version}\n", options.sites, thread::available_parallelism()?);
    let mut table = Table::start();

    let live: [(_, Measure<Hub>); 3] =
        [(Group::Sync, sync::measure), (Group::Stream, stream::measure), (Group::Access, access::measure)];
    let hub = bench.run_groups(Hub::start, &live, &mut table);
    // An idle API server would still take its share of the cores.
    let mirrored = hub.map(|hub| hub.database);

    bench.run_groups(Storm::prepare, &[(Group::Storm, storm::measure)], &mut table);
    bench.run_groups(|_| Ok(()), &[(Group::Policies, policies::measure)], &mut table);
    let mut upgraded = None;
    if options.upgrade_from.is_some() || options.only.contains(&Group::Upgrade) {
        upgraded = bench.run_groups(upgrade::load, &[(Group::Upgrade, upgrade::measure)], &mut table);
    }

    // History comes last, as it changes the fleet that the typed tables were made from.
    let stored: [(_, Measure<Dataset>); 5] = [
        (Group::Import, import::measure),
        (Group::Pages, pages::measure),
        (Group::Scans, scans::measure),
        (Group::Churn, pages::measure_under_churn),
        (Group::History, history::measure),
    ];
    let dataset = bench.run_groups(Dataset::load, &stored, &mut table);

    if options.keep {
        mirrored.inspect(|database| eprintln!("The API server's mirror: {}", database.url()));
        upgraded.inspect(|old| eprintln!("The fleet before its upgrade: {}", old.database.url()));
        if let Some(dataset) = &dataset {
            eprintln!("The imported fleet: {}\nIts gateway: {}", dataset.database.url(), dataset.gateway.url());
        }
        wait_for_enter()?;
    }
    ensure!(table.failures() == 0, "{} of the measurements could not be made", table.failures());
    Ok(())
}

impl Bench<'_> {
    fn turn(&self) -> Duration {
        Duration::from_secs(self.options.seconds)
    }

    /// Sets the stage once for those of `groups` that are wanted. A group that fails does not cost the others' figures.
    fn run_groups<Stage>(
        &self,
        set_up: fn(&Bench) -> Result<Stage>,
        groups: &[(Group, Measure<Stage>)],
        table: &mut Table,
    ) -> Option<Stage> {
        let only = &self.options.only;
        let mut wanted = groups.iter().filter(|(group, _)| only.is_empty() || only.contains(group)).peekable();
        wanted.peek()?;
        let stage = set_up(self).inspect_err(|error| table.fail("setting up", error)).ok()?;
        for (group, measure) in wanted {
            if let Err(error) = measure(self, &stage, table) {
                table.fail(&format!("{group:?}").to_lowercase(), &error);
            }
        }
        Some(stage)
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

fn wait_for_enter() -> Result<()> {
    eprintln!("Press Enter or Ctrl-C to stop.");
    // With no input, only a signal ends it. The servers' watchdogs then clear up.
    if io::stdin().read_line(&mut String::new())? == 0 {
        loop {
            thread::park();
        }
    }
    Ok(())
}
