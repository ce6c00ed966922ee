//! Questions about the past, which is made by dated imports in which hosts are installed again.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::dataset::{self, Dataset};
use super::load::{Request, TURNS, Turns, ask_repeatedly, warm_up};
use super::table::{Figure, Table, Target};
use super::{Bench, pgbench, works};

const STAGES: [&str; 7] =
    ["Starting installation", "Installing", "Writing image to disk", "Rebooting", "Configuring", "Joined", "Done"];
const STAGE_LENGTH: SignedDuration = SignedDuration::from_mins(5);
/// The waves of installations are spread over this time.
const PAST: SignedDuration = SignedDuration::from_hours(28 * 24);
const FEWEST_WAVES: usize = 4;
const STAGE: &str = "status.progress.currentStage";

pub fn measure(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let (database, disk_before) = (&dataset.database, dataset::disk(&dataset.database)?);
    let added = import_past(bench, dataset)?;
    dataset::settle(bench, database)?;
    let revisions: usize = database.sql("SELECT count(*) FROM fleetgraph.revision")?.parse()?;
    ensure!(revisions == dataset.loading.objects + added, "{added} changes were imported, but {revisions} are stored");
    table.note("revisions", Figure::Count(revisions));
    let each = dataset::disk(database)?.saturating_sub(disk_before) / added as u64;
    table.limit("↳ disk for a further Agent revision", Figure::Bytes(each), Figure::Bytes(7000));

    if let Err(error) = compare_pages(bench, dataset, table) {
        table.fail("first page under `asOf`", &error);
    }

    let columns = "SELECT string_agg(format('count(%I)', attname), ' + ') FROM pg_attribute \
                   WHERE attrelid = 'fleetgraph.revision'::regclass AND attname ~ '^(text|number|flag|fields)'";
    let scan = &format!("SELECT {} FROM fleetgraph.revision", database.sql(columns)?);
    let agent = database.sql("SELECT id FROM fleetgraph.kind WHERE definition #>> '{resource,kind}' = 'Agent'")?;
    let (of_agents, of_all) =
        (pgbench::time(database, &format!("{scan} WHERE kind = {agent}"))?, pgbench::time(database, scan)?);
    let since = dataset.start;
    let timeline = format!(r#"agentTimeline(by: ["{STAGE}"], since: "{since}", step: "1d") {{ at key count }}"#);
    let stays = format!(
        r#"agentTimeInState(path: "{STAGE}", since: "{since}") {{ state totalSeconds p50Seconds p95Seconds }}"#
    );
    let mut questions = vec![
        ("30-step timeline by stage".to_string(), timeline, of_agents, 2.0),
        ("time in each stage".to_string(), stays, of_agents, 5.0),
    ];
    let reports = dataset.gateway.query("{ reports { name } }", json!({}))?;
    for name in reports["reports"].as_array().into_iter().flatten().filter_map(|report| report["name"].as_str()) {
        questions.push((format!("report `{name}`"), format!(r#"report(name: "{name}") {{ rows }}"#), of_all, 5.0));
    }
    for (title, field, scan, most) in questions {
        match ask_repeatedly(
            dataset.gateway.address(),
            &Request::graphql(&format!("{{ answer: {field} }}"), &json!({})),
        ) {
            Ok((_, time)) => table.compare(&title, time, "one scan", scan, Target::AtMost(most)),
            Err(error) => table.fail(&title, &error),
        }
    }
    table.limit("peak memory, after history too", Figure::Bytes(dataset.peak_memory()?), Figure::megabytes(250));
    Ok(())
}

fn compare_pages(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let stages = works::stages(&dataset.database)?;
    let in_each_stage = |arguments: &str| -> Vec<Request> {
        let query = works::page_by_stage(arguments);
        stages.iter().map(|stage| Request::graphql(&query, &json!({"stage": stage}))).collect()
    };
    let times = (1..=28).map(|day| dataset.start + PAST / 28 * day);
    let past: Vec<_> = times.flat_map(|time| in_each_stage(&format!(r#"asOf: "{time}""#))).collect();
    let (present, mut then, mut now) = (in_each_stage(""), Turns::default(), Turns::default());
    warm_up(dataset.gateway.address(), &[&past[..], &present].concat())?;
    for _ in 0..TURNS {
        then.take(dataset.gateway.address(), &past, bench.turn())?;
        now.take(dataset.gateway.address(), &present, bench.turn())?;
    }
    table.compare("first page by stage under `asOf`", then.rate(), "current", now.rate(), Target::AtLeast(0.333));
    table.compare("↳ median", then.latency(50), "current", now.latency(50), Target::AtMost(3.0));
    Ok(())
}

/// Returns how many revisions it added.
fn import_past(bench: &Bench, dataset: &Dataset) -> Result<usize> {
    let wanted = bench.options.revisions.saturating_sub(dataset.loading.objects).max(1);
    let done: usize = dataset.database.sql("SELECT count(*) FROM typed.agent WHERE stage = 'Done'")?.parse()?;
    let waves = wanted.div_ceil(done * STAGES.len()).max(FEWEST_WAVES);
    let hosts = wanted.div_ceil(waves * STAGES.len());
    let (spacing, file) = (PAST / i32::try_from(waves)?, dataset.folder.join("wave.jsonl"));
    ensure!(spacing > STAGE_LENGTH * STAGES.len() as i32, "too many revisions for this fleet; give more --sites");
    for wave in 0..waves {
        eprintln!("Importing the past: wave {} of {waves}, {hosts} hosts", wave + 1);
        // Evenly spread over the fleet, and other hosts in each wave.
        let chosen = read_installed(&dataset.agents, |place| (place + wave) * hosts % done < hosts)?;
        let mut time = dataset.start + spacing * wave as i32 + spacing / 3;
        for stage in STAGES {
            write_in_stage(&chosen, stage, time, &file)?;
            dataset::import(bench, &dataset.database, &file, time)?;
            time += STAGE_LENGTH;
        }
    }
    Ok(waves * hosts * STAGES.len())
}

/// An Agent's JSON, cut around its progress, as parsing a million of them would take longer than importing them.
struct Host {
    before: String,
    progress: Value,
    after: String,
}

fn read_installed(agents: &Path, is_chosen: impl Fn(usize) -> bool) -> Result<Vec<Host>> {
    let lines = BufReader::with_capacity(1 << 20, File::open(agents)?).lines();
    let installed = lines.filter(|line| line.as_ref().map_or(true, |line| line.contains(r#""currentStage":"Done""#)));
    let hosts = installed.enumerate().filter(|(place, _)| is_chosen(*place)).map(|(_, line)| {
        let line = line?;
        let (before, rest) = line.split_once(r#""progress":"#).context("an Agent has no progress")?;
        let (progress, after) = rest.split_at(rest.find('}').context("an Agent's progress has no end")? + 1);
        Ok(Host { before: before.into(), progress: serde_json::from_str(progress)?, after: after.into() })
    });
    hosts.collect()
}

fn write_in_stage(hosts: &[Host], stage: &str, time: Timestamp, file: &Path) -> Result<()> {
    let (mut file, time) = (BufWriter::with_capacity(1 << 20, File::create(file)?), time.to_string());
    for Host { before, progress, after } in hosts {
        let mut progress = progress.clone();
        for (key, value) in [("currentStage", stage), ("stageStartTime", &time), ("stageUpdateTime", &time)] {
            progress[key] = value.into();
        }
        writeln!(file, r#"{before}"progress":{progress}{after}"#)?;
    }
    Ok(file.flush()?)
}
