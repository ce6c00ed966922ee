//! `cargo xtask chaos`: breaks everything while objects change, then checks that nothing was lost unannounced.

mod as_of;
mod churn;
mod fault;
mod memory;
mod observe;
mod record;
mod rig;
mod subscriber;
mod verdict;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use self::churn::Writer;
use self::fault::Fault;
use self::memory::Memory;
use self::record::Record;
use self::rig::Rig;
use self::subscriber::Subscriber;
use self::verdict::{Observed, Verdict};
use crate::binary;

const AS_OF_QUERIES_PER_FAULT: usize = 2;
const WRITERS_PER_SOURCE: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Chooses the faults and the changes
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many faults to cause
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    faults: u32,
    /// How many changes to spread over them
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    changes: u32,
    /// The least time from the start of one fault to that of the next
    #[arg(long, default_value = "2s", value_name = "TIME")]
    spacing: SignedDuration,
    /// How far an `asOf` answer may be behind the cluster without naming a gap
    // A stall or a pause holds changes back for up to 2.5 s and breaks no watch, and one can follow another.
    #[arg(long, default_value = "5s", value_name = "TIME")]
    allowed_lag: SignedDuration,
    /// Run this gateway, instead of building a release
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

/// What keeps the faults and the changes in step.
struct Pace {
    start: Instant,
    length: Duration,
    written: AtomicUsize,
    failed: AtomicBool,
}

impl Pace {
    /// Waits until this share of the run's time has passed, and this many changes are made.
    fn reach(&self, share: f64, written: usize) -> bool {
        let due = self.start + self.length.mul_f64(share);
        while !self.failed.load(Ordering::Relaxed) {
            if Instant::now() >= due && self.written.load(Ordering::Relaxed) >= written {
                return true;
            }
            let left = due.saturating_duration_since(Instant::now());
            thread::sleep(left.clamp(Duration::from_millis(10), Duration::from_millis(200)));
        }
        false
    }

    fn stop_on_error<T>(&self, result: Result<T>) -> Result<T> {
        result.inspect_err(|_| self.failed.store(true, Ordering::Relaxed))
    }
}

pub fn run(options: &Options) -> Result<()> {
    let binary = match &options.binary {
        Some(path) => binary::existing(path)?,
        None => binary::build("release")?,
    };
    let started = Instant::now();
    let rig = Rig::start(&binary)?;
    observe::await_live(rig.survivor())?;
    let subscriber = Subscriber::start(&rig)?;
    let mut rng = Rng::with_seed(options.seed);
    let faults = fault::plan(options.faults as usize, &mut rng);
    let (record, memory) = disturb(&rig, &faults, options, &mut rng)?;

    let (gateway, expected) = (rig.survivor(), churn::final_objects(&record.writes));
    // A mirror that never converges shows in the verdict, with what differs.
    let _ = lab::eventually_within(Duration::from_secs(90), || {
        ensure!(observe::objects(gateway)? == expected, "the mirror is behind");
        Ok(())
    });
    let not_live = observe::await_live(gateway).err();
    let history = observe::history(gateway)?;
    let stream = subscriber.finish(history.len());
    let times = as_of::times(record.since, faults.len() * AS_OF_QUERIES_PER_FAULT, &mut rng);
    let observed = Observed {
        objects: observe::objects(gateway)?,
        stray_copies: observe::stray_copies(&rig),
        not_live,
        history,
        stream,
        gaps: observe::gaps(gateway)?,
        cutoff: observe::cutoff(gateway)?,
        past: times.into_iter().map(|time| observe::as_of(gateway, time)).collect::<Result<_>>()?,
        present: observe::as_of(gateway, Timestamp::now())?,
    };
    let verdict = Verdict::of(&record, &observed, options.allowed_lag);

    println!("Seed {}: {} faults in {} s", options.seed, faults.len(), started.elapsed().as_secs());
    print!("{}\n{verdict}\n{memory}", fault::summary(&faults));
    ensure!(verdict.holds(), "the promise is broken; the logs are in {}", rig.keep_logs()?.display());
    Ok(())
}

/// Makes the changes and causes the faults. When it returns, every fault is mended.
fn disturb(rig: &Rig, faults: &[Fault], options: &Options, rng: &mut Rng) -> Result<(Record, Memory)> {
    let (since, changes) = (Timestamp::now(), options.changes as usize);
    let (report_failover, failovers) = mpsc::channel();
    let report_failover = &report_failover;
    let pace = &Pace {
        start: Instant::now(),
        length: options.spacing.unsigned_abs() * faults.len() as u32,
        written: AtomicUsize::new(0),
        failed: AtomicBool::new(false),
    };
    thread::scope(|scope| {
        let count = rig.sources.len() * WRITERS_PER_SOURCE;
        let writers = (0..count).map(|index| {
            let writer = Writer::new(&rig.sources[index % rig.sources.len()].cluster, index, rng.fork());
            scope.spawn(move || pace.stop_on_error(writer.run((changes + index) / count, pace)))
        });
        let writers: Vec<_> = writers.collect();
        let (mut memory, mut running) = (Memory::default(), Vec::new());
        for (index, fault) in faults.iter().enumerate() {
            if !pace.reach(index as f64 / faults.len() as f64, changes * index / faults.len()) {
                break;
            }
            memory.sample(rig);
            let (now, written) = (Timestamp::now(), pace.written.load(Ordering::Relaxed));
            eprintln!("{now:.3} fault {} after {written} changes: {fault}", index + 1);
            running.push(scope.spawn(move || pace.stop_on_error(fault.cause(rig, report_failover))));
        }
        running.into_iter().try_for_each(join)?;
        let writes = writers.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        let writes = writes.into_iter().flatten().collect();
        Ok((Record { since, writes, failovers: failovers.try_iter().collect() }, memory))
    })
}

fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread panicked"))?
}
