//! Gives the fleet a past, by dated imports in which waves of hosts are installed again.
//!
//! Each host goes through the states that a simulated one does, with their conditions, validations, progress and
//! annotations.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp, Unit};
use lab::fleet::Detail;
use lab::simulation::{Change, Simulation};
use serde_json::{Value, json};

use super::Bench;
use super::dataset::{self, Dataset};

/// The waves are spread over this time.
pub const LENGTH: SignedDuration = SignedDuration::from_hours(28 * 24);
const FEWEST_WAVES: usize = 4;
const INSTALL_MINUTES: i64 = 90;
/// The parts of a host's status that an installation changes.
const CHANGING: [&str; 5] = ["conditions", "debugInfo", "ntpSources", "progress", "validationsInfo"];

/// Imports about so many revisions that the database has `--revisions` in all.
pub fn import(bench: &Bench, dataset: &Dataset) -> Result<()> {
    let wanted = bench.options.revisions.saturating_sub(dataset.loading.objects).max(1);
    let done: usize = dataset.database.sql("SELECT count(*) FROM typed.agent WHERE stage = 'Done'")?.parse()?;
    let state_count = install(dataset.start)?.len();
    let waves = wanted.div_ceil(done * state_count).max(FEWEST_WAVES);
    let hosts = wanted.div_ceil(waves * state_count);
    let (spacing, file) = (LENGTH / i32::try_from(waves)?, dataset.folder.join("wave.jsonl"));
    ensure!(spacing.as_mins() > 2 * INSTALL_MINUTES, "too many revisions for this fleet; give more --sites");
    for wave in 0..waves {
        eprintln!("Importing the past: wave {} of {waves}, {hosts} hosts in {state_count} states", wave + 1);
        // Evenly spread over the fleet, and other hosts in each wave.
        let chosen = read_installed(&dataset.agents, |place| (place + wave) * hosts % done < hosts)?;
        for state in install((dataset.start + spacing * wave as i32 + spacing / 3).round(Unit::Second)?)? {
            write_in_state(&chosen, &state, &file)?;
            dataset::import(&dataset.binary, &dataset.database, &file, state.since)?;
            // Weeks pass in minutes here, which leaves autovacuum no time.
            dataset.database.sql("VACUUM fleetgraph.live, fleetgraph.revision")?;
        }
    }
    Ok(())
}

struct State {
    since: Timestamp,
    annotations: String,
    /// The members of [`CHANGING`], without braces.
    status: String,
}

/// What one host goes through in an installation that begins at a time, and succeeds.
fn install(start: Timestamp) -> Result<Vec<State>> {
    let mut simulation = Simulation::new(1, 40, Detail::Lean, start - SignedDuration::from_mins(1));
    let mut agents = Vec::new();
    for minute in 0..INSTALL_MINUTES {
        let time = start + SignedDuration::from_mins(minute);
        let changes = if minute == 0 { simulation.step_with_rollout(time) } else { simulation.step(time) };
        agents.extend(changes.into_iter().filter_map(|change| match change {
            Change::Upsert(object) if object["kind"] == "Agent" => Some((time, object)),
            _ => None,
        }));
    }
    let is_new_and_done = |agent: &Value| {
        agent["metadata"]["creationTimestamp"] == json!(start) && agent["status"]["progress"]["currentStage"] == "Done"
    };
    let (_, installed) =
        agents.iter().find(|(_, agent)| is_new_and_done(agent)).context("no simulated host gets installed")?;
    let of_host = agents.iter().filter(|(_, agent)| agent["metadata"]["uid"] == installed["metadata"]["uid"]);
    let state = |(since, agent): &(Timestamp, Value)| {
        let status = CHANGING.into_iter().filter_map(|key| Some((key, agent["status"].get(key)?.clone())));
        State {
            since: *since,
            annotations: agent["metadata"]["annotations"].to_string(),
            status: members(&status.collect()),
        }
    };
    let mut states: Vec<_> = of_host.map(state).collect();
    states.dedup_by(|next, last| (&next.annotations, &next.status) == (&last.annotations, &last.status));
    Ok(states)
}

/// The members of an Agent that stay, as text, since writing a million from values would take longer than importing them.
struct Host {
    metadata: String,
    status: String,
    rest: String,
}

fn members(object: &Value) -> String {
    let text = object.to_string();
    text[1..text.len() - 1].into()
}

fn take_out(object: &mut Value, key: &str) -> Value {
    object.as_object_mut().and_then(|members| members.remove(key)).unwrap_or(json!({}))
}

fn read_installed(agents: &Path, is_chosen: impl Fn(usize) -> bool) -> Result<Vec<Host>> {
    let lines = BufReader::with_capacity(1 << 20, File::open(agents)?).lines();
    let installed = lines.filter(|line| line.as_ref().map_or(true, |line| line.contains(r#""currentStage":"Done""#)));
    let hosts = installed.enumerate().filter(|(place, _)| is_chosen(*place)).map(|(_, line)| {
        let mut agent: Value = serde_json::from_str(&line?)?;
        let (mut metadata, mut status) = (take_out(&mut agent, "metadata"), take_out(&mut agent, "status"));
        take_out(&mut metadata, "annotations");
        for key in CHANGING {
            take_out(&mut status, key);
        }
        Ok(Host { metadata: members(&metadata), status: members(&status), rest: members(&agent) })
    });
    hosts.collect()
}

fn write_in_state(hosts: &[Host], state: &State, file: &Path) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 20, File::create(file)?);
    let State { annotations, status: changed, .. } = state;
    for Host { metadata, status, rest } in hosts {
        writeln!(
            file,
            r#"{{{rest},"metadata":{{"annotations":{annotations},{metadata}}},"status":{{{changed},{status}}}}}"#
        )?;
    }
    Ok(file.flush()?)
}
