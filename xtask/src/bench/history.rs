//! What a fleet's past costs on disk, and questions about it.

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::dataset::{self, Dataset};
use super::load::{Request, TURNS, Turns, ask_repeatedly, warm_up};
use super::table::{Figure, Table, Target};
use super::works::pages_by_stage;
use super::{Bench, analysis, past, pgbench, story, timed, works};

const STAGE: &str = "status.progress.currentStage";

pub fn measure(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let (database, disk_before) = (&dataset.database, dataset::disk(&dataset.database)?);
    let ((), importing) = timed(|| past::import(bench, dataset))?;
    dataset::settle(bench, database)?;
    let revisions: usize = database.sql("SELECT count(*) FROM fleetgraph.revision")?.parse()?;
    let added = revisions - dataset.loading.objects;
    table.note("revisions", Figure::Count(revisions));
    table.note("↳ further ones imported", Figure::PerSecond(added as f64 / importing.as_secs_f64()));
    let each = dataset::disk(database)?.saturating_sub(disk_before) / added as u64;
    table.limit("↳ disk for a further Agent revision", Figure::Bytes(each), Figure::Bytes(2000));

    if let Err(error) = compare_pages(bench, dataset, table) {
        table.fail("first page under `asOf`", &error);
    }

    if let Err(error) = story::measure(dataset, table) {
        table.fail("one cluster's story", &error);
    }

    if let Err(error) = analysis::measure(dataset, table) {
        table.fail("periods and page numbers", &error);
    }

    let columns = "SELECT string_agg(format('count(%I)', attname), ' + ') FROM pg_attribute \
                   WHERE attrelid = 'fleetgraph.revision'::regclass AND attname ~ '^(text|number|flag)'";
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
    table.limit("peak memory, after history too", Figure::Bytes(dataset.peak_memory()?), Figure::megabytes(500));
    Ok(())
}

fn compare_pages(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let stages = works::stages(&dataset.database)?;
    let (past, present) = (past_pages_by_stage(&stages, dataset.start), pages_by_stage(&stages, ""));
    let (mut then, mut now) = (Turns::default(), Turns::default());
    warm_up(dataset.gateway.address(), &[&past[..], &present].concat())?;
    for _ in 0..TURNS {
        then.take(dataset.gateway.address(), &past, bench.turn())?;
        now.take(dataset.gateway.address(), &present, bench.turn())?;
    }
    table.compare("first page by stage under `asOf`", then.rate(), "current", now.rate(), Target::AtLeast(0.333));
    table.compare("↳ median", then.latency(50), "current", now.latency(50), Target::AtMost(3.0));
    Ok(())
}

/// The first pages by stage on each day of the past.
pub fn past_pages_by_stage(stages: &[String], start: Timestamp) -> Vec<Request> {
    let times = (1..=28).map(|day| start + past::LENGTH / 28 * day);
    times.flat_map(|time| pages_by_stage(stages, &format!(r#"asOf: "{time}""#))).collect()
}
