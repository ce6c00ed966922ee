//! `cargo xtask chaos`: breaks everything while objects change, then checks that nothing was lost unannounced.

mod churn;
mod fault;
mod memory;
mod observe;
mod rig;
mod verdict;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fastrand::Rng;
use jiff::Timestamp;

use self::churn::{Write, Writer};
use self::fault::Fault;
use self::memory::Memory;
use self::observe::Subscriber;
use self::rig::Rig;
use self::verdict::Verdict;
use crate::binary;

/// The least time from the start of one fault to that of the next.
const FAULT_SPACING: Duration = Duration::from_secs(2);
const WRITERS_PER_SOURCE: usize = 3;

#[derive(clap::Args)]
pub struct Options {
    /// Chooses the faults and the changes
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// How many faults to cause, one every two seconds at most
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    faults: u32,
    /// How many changes to spread over them
    #[arg(long, default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    changes: u32,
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
    let binary = binary::build("release")?;
    let (started, since) = (Instant::now(), Timestamp::now());
    let rig = Rig::start(&binary)?;
    observe::await_live(rig.survivor())?;
    let subscriber = Subscriber::start(&rig)?;
    let mut rng = Rng::with_seed(options.seed);
    let faults = fault::plan(options.faults as usize, &mut rng);
    let (writes, memory) = disturb(&rig, &faults, options.changes as usize, &mut rng)?;

    let (gateway, expected) = (rig.survivor(), churn::final_objects(&writes));
    // A mirror that never converges shows in the verdict, with what differs.
    let _ = lab::eventually_within(Duration::from_secs(90), || {
        ensure!(observe::objects(gateway)? == expected, "the mirror is behind");
        Ok(())
    });
    observe::await_live(gateway)?;
    let history = observe::history(gateway)?;
    let stream = subscriber.finish(history.len());
    let verdict = Verdict::of(&writes, &observe::objects(gateway)?, &history, &stream, &observe::gaps(gateway, since)?);

    println!("Seed {}: {} faults in {} s", options.seed, faults.len(), started.elapsed().as_secs());
    print!("{}\n{verdict}\n{memory}", fault::summary(&faults));
    ensure!(verdict.holds(), "the promise is broken; the gateways' logs are in {}", rig.keep_logs()?.display());
    Ok(())
}

/// Makes the changes and causes the faults. When it returns, every fault is mended.
fn disturb(rig: &Rig, faults: &[Fault], changes: usize, rng: &mut Rng) -> Result<(Vec<Write>, Memory)> {
    let pace = &Pace {
        start: Instant::now(),
        length: FAULT_SPACING * faults.len() as u32,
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
            running.push(scope.spawn(move || pace.stop_on_error(fault.cause(rig))));
        }
        running.into_iter().try_for_each(join)?;
        let writes = writers.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        Ok((writes.into_iter().flatten().collect(), memory))
    })
}

fn join<T>(thread: ScopedJoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread panicked"))?
}
