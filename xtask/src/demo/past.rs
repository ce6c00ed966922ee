//! The demo's past: a simulated month, imported a snapshot at a time.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, IsTerminal};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use lab::fleet::{Detail, Fleet, KINDS, Kind};
use lab::simulation::{Change, Simulation};
use lab::{Binary, Database, Scratch, output_of};
use serde_json::Value;

use super::SOURCE;
use super::interrupt::Interrupt;
use crate::fleet::write_lines;

const SEED: u64 = 1;
const DAY: i64 = 24 * 60;
/// This and the other ages are in minutes before now. It is more than a report's default window, which so has no gap.
const START: i64 = 31 * DAY;
/// The last rollout is still under way when the demo goes live.
const ROLLOUTS: [i64; 4] = [22 * DAY + 200, 15 * DAY + 420, 6 * DAY + 130, 18];
/// When somebody makes the edit that the manual traces a problem back to.
const INCIDENT: i64 = 5 * 60;
/// So many minutes after a VM is created, it has failed if it is going to, and the Event of that still exists.
const FOLLOW_UP: i64 = 40;

/// Imports the past, and returns the simulation as it stands at the end of it.
pub fn import(binary: &Binary, database: &Database, sites: usize, interrupt: &Interrupt) -> Result<Simulation> {
    let now = Timestamp::from_second(Timestamp::now().as_second())?;
    let time_at = |age| now - SignedDuration::from_mins(age);
    let importer = Importer { binary, database, folder: Scratch::new("past")? };
    let mut simulation = Simulation::new(SEED, sites, Detail::Rich, time_at(START));
    eprintln!("Importing a month of history");
    importer.import_kinds(simulation.fleet(), &KINDS, time_at(START))?;

    // Snapshots between the steps, which only show how plans turn out.
    let mut extra_snapshots = BTreeSet::from(simulation.plan_incident(time_at(INCIDENT)));
    let ages = snapshot_ages();
    for (done, &age) in ages.iter().enumerate() {
        interrupt.check()?;
        let time = time_at(age);
        while let Some(extra) = extra_snapshots.first().copied().filter(|&extra| extra < time) {
            extra_snapshots.remove(&extra);
            let changes = simulation.follow_plans(extra);
            importer.import_changes(simulation.fleet(), &changes, extra)?;
        }
        let changes = if ROLLOUTS.contains(&age) { simulation.step_with_rollout(time) } else { simulation.step(time) };
        if age == 0 {
            // A kind's gap before the live mirror begins at its last import, so the last one has them all.
            importer.import_kinds(simulation.fleet(), &KINDS, time)?;
        } else {
            importer.import_changes(simulation.fleet(), &changes, time)?;
        }
        let is_next_step_too_late = ages.get(done + 1).is_some_and(|&next| next < age - FOLLOW_UP);
        if is_next_step_too_late && simulation.fleet().has_failure_ahead() {
            extra_snapshots.insert(time_at(age - FOLLOW_UP));
        }
        if io::stderr().is_terminal() {
            eprint!("  {} of {} snapshots\r", done + 1, ages.len());
        }
    }
    Ok(simulation)
}

/// Each snapshot costs a run of the gateway. So there is one a day, and one every three minutes in a rollout, which
/// catches nearly every stage of every host.
fn snapshot_ages() -> Vec<i64> {
    let daily = (0..START).step_by(DAY as usize);
    let during_rollouts = ROLLOUTS.into_iter().flat_map(|start| (0..16).map(move |step| start - 3 * step));
    let mut ages: Vec<i64> = daily.chain(during_rollouts).filter(|&age| age >= 0).collect();
    ages.sort_by(|first, second| second.cmp(first));
    ages.dedup();
    ages
}

struct Importer<'a> {
    binary: &'a Binary,
    database: &'a Database,
    folder: Scratch,
}

impl Importer<'_> {
    fn import_changes(&self, fleet: &Fleet, changes: &[Change], time: Timestamp) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let objects = changes.iter().map(|(Change::Upsert(object) | Change::Delete(object))| object);
        if changes.iter().any(|change| matches!(change, Change::Delete(_))) {
            // An import learns of a deletion only from a complete list of each kind in it.
            let names: HashSet<&str> = objects.filter_map(|object| object["kind"].as_str()).collect();
            let kinds: Vec<Kind> = KINDS.into_iter().filter(|kind| names.contains(kind.name)).collect();
            self.import_kinds(fleet, &kinds, time)
        } else {
            self.import(objects.map(|object| fleet.with_managed_fields(object.clone())), time, false)
        }
    }

    /// Imports all objects of these kinds, and deletes any others of them.
    fn import_kinds(&self, fleet: &Fleet, kinds: &[Kind], time: Timestamp) -> Result<()> {
        let objects = fleet.objects().filter(|object| kinds.iter().any(|kind| object["kind"] == kind.name));
        let lists = kinds.iter().map(|kind| kind.empty_list());
        self.import(lists.chain(objects.map(|object| fleet.with_managed_fields(object))), time, true)
    }

    fn import(&self, objects: impl Iterator<Item = Value>, time: Timestamp, prune: bool) -> Result<()> {
        let file = self.folder.join("snapshot.ndjson");
        write_lines(objects, File::create(&file)?)?;
        let mut command = self.binary.command();
        command.arg("import").arg(&file).args(["--source", SOURCE, "--at", &time.to_string()]);
        command.args(["--database-url", &self.database.url()]).args(prune.then_some("--prune"));
        output_of(&mut command).map(drop)
    }
}
