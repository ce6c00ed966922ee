//! Pages under load, against PostGraphile and bare SQL.

use std::collections::BTreeSet;
use std::fs::File;

use anyhow::{Context, Result, ensure};
use lab::output_of;
use serde_json::Value;

use super::dataset::Dataset;
use super::load::{Connection, TURNS, Turns, warm_up};
use super::postgraphile::PostGraphile;
use super::table::{Figure, Table, Target};
use super::works::{Author, Work};
use super::{Bench, churn, pgbench};

/// About so many of a work's variants are compared before it is timed.
const CHECKED: usize = 12;

/// The values in one row of an answer, whatever its shape.
type Row = BTreeSet<String>;

pub fn measure(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let rival = PostGraphile::start(&dataset.database)?;
    let author =
        Author { gateway: dataset.gateway.address(), postgraphile: rival.address, database: &dataset.database };
    for work in author.works()? {
        let outcome = store_variants(dataset, &work)
            .and_then(|()| check_agreement(dataset, &rival, &work))
            .and_then(|()| race(bench, dataset, &rival, &work, table));
        if let Err(error) = outcome {
            table.fail(&work.title, &error);
        }
    }
    table.limit("peak memory, serving pages", Figure::Bytes(dataset.peak_memory()?), Figure::megabytes(500));
    Ok(())
}

/// The changed Agents are those of a further source, in the same tables and the same indexes in memory.
pub fn measure_under_churn(bench: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let (rival, gateway) = (PostGraphile::start(&dataset.database)?, dataset.gateway.address());
    let works = Author { gateway, postgraphile: rival.address, database: &dataset.database }.works()?;
    for work in &works {
        warm_up(gateway, &work.for_gateway())?;
        Turns::default().take(rival.address, &work.for_postgraphile(), bench.turn())?;
    }
    let rate = churn::during(bench, &dataset.database, || {
        for work in &works {
            store_variants(dataset, work)?;
            check_agreement(dataset, &rival, work)?;
            let (graphql, typed) = (work.for_gateway(), work.for_postgraphile());
            let [mut ours, mut theirs] = <[Turns; 2]>::default();
            for _ in 0..TURNS {
                ours.take(gateway, &graphql, bench.turn())?;
                theirs.take(rival.address, &typed, bench.turn())?;
            }
            let title = format!("{}, under churn", work.title);
            table.compare(&title, ours.rate(), "PostGraphile", theirs.rate(), Target::AtLeast(5.0));
        }
        Ok(())
    })?;
    churn::report_rate(rate, table);
    Ok(())
}

fn race(bench: &Bench, dataset: &Dataset, rival: &PostGraphile, work: &Work, table: &mut Table) -> Result<()> {
    let (graphql, typed) = (work.for_gateway(), work.for_postgraphile());
    let rest: Vec<_> = work.variants.iter().filter_map(|variant| variant.rest.clone()).collect();
    let (gateway, turn) = (dataset.gateway.address(), bench.turn());
    let [mut ours, mut theirs, mut sql, mut ours_by_rest] = <[Turns; 4]>::default();

    dataset.restart_gateway()?;
    ours.take(gateway, &graphql, turn)?;
    theirs.take(rival.address, &typed, turn)?;
    let (our_cold, their_cold) = (ours.split_off_cold(), theirs.split_off_cold());
    warm_up(gateway, &graphql)?;
    warm_up(gateway, &rest)?;
    warm_up(rival.address, &typed)?;
    for _ in 0..TURNS {
        ours.take(gateway, &graphql, turn)?;
        theirs.take(rival.address, &typed, turn)?;
        pgbench::take_turn(&mut sql, &dataset.database, &work.sql, work.variants.len(), turn)?;
        if !rest.is_empty() {
            ours_by_rest.take(gateway, &rest, turn)?;
        }
    }

    let title = format!("{} (1 of {})", work.title, work.variants.len());
    table.compare(&title, ours.rate(), "PostGraphile", theirs.rate(), Target::AtLeast(8.0));
    table.compare("↳ median", ours.latency(50), "PostGraphile", theirs.latency(50), Target::None);
    table.compare("↳ p99", ours.latency(99), "PostGraphile", theirs.latency(99), Target::AtMost(1.0));
    table.compare("↳ cold", our_cold.rate(), "PostGraphile", their_cold.rate(), Target::AtLeast(2.0));
    table.compare("↳ against bare SQL", ours.rate(), "SQL", sql.rate(), Target::None);
    if !rest.is_empty() {
        table.compare("↳ as REST", ours_by_rest.rate(), "GraphQL", ours.rate(), Target::AtLeast(1.0));
    }
    Ok(())
}

fn store_variants(dataset: &Dataset, work: &Work) -> Result<()> {
    let rows = work.variants.iter().enumerate();
    let rows = rows.map(|(n, variant)| format!("{n},{},{}\n", variant.stage.as_deref().unwrap_or(""), variant.number));
    let file = dataset.folder.write("variants.csv", rows.collect::<String>())?;
    dataset.database.sql("TRUNCATE variant")?;
    let copy = ["--no-psqlrc", "--command", "COPY variant (n, stage, number) FROM STDIN (FORMAT csv)"];
    output_of(dataset.database.command("psql").args(copy).stdin(File::open(file)?))?;
    let complete = "UPDATE variant v SET memory = a.memory FROM typed.agent a WHERE a.number = v.number";
    dataset.database.sql(&format!("{complete}; ANALYZE variant")).map(drop)
}

fn check_agreement(dataset: &Dataset, rival: &PostGraphile, work: &Work) -> Result<()> {
    let (mut gateway, mut rival) = (Connection::open(dataset.gateway.address())?, Connection::open(rival.address)?);
    for (n, variant) in work.variants.iter().enumerate().step_by(work.variants.len().div_ceil(CHECKED)) {
        let ours = rows(&gateway.ask(&variant.gateway)?.0);
        ensure!(!ours.is_empty(), "the gateway's answer to variant {n} is empty");
        let by_sql = dataset.database.sql(&work.sql.replace("= :n", &format!("= {n}")))?;
        let by_sql =
            by_sql.lines().map(|row| row.split('|').filter(|cell| !cell.is_empty()).map(String::from).collect());
        for (name, theirs) in [("PostGraphile", rows(&rival.ask(&variant.postgraphile)?.0)), ("SQL", by_sql.collect())]
        {
            agree(&ours, &theirs, Row::eq).with_context(|| format!("{name} answers variant {n} otherwise"))?;
        }
        if let Some(request) = &variant.rest {
            // An included object comes whole.
            agree(&ours, &rows(&gateway.ask(request)?.0), Row::is_subset).context("REST answers otherwise")?;
        }
    }
    Ok(())
}

fn agree(ours: &[Row], theirs: &[Row], matches: fn(&Row, &Row) -> bool) -> Result<()> {
    ensure!(ours.len() == theirs.len(), "it has {} rows, and the gateway {}", theirs.len(), ours.len());
    for (ours, theirs) in ours.iter().zip(theirs) {
        ensure!(matches(ours, theirs), "it has {theirs:?} where the gateway has {ours:?}");
    }
    Ok(())
}

fn rows(answer: &Value) -> Vec<Row> {
    let nodes = answer.get("nodes").unwrap_or(answer).as_array();
    nodes.map_or_else(|| vec![leaves(answer)], |nodes| nodes.iter().map(leaves).collect())
}

fn leaves(value: &Value) -> Row {
    match value {
        Value::Null => Row::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        Value::Object(members) => members.values().flat_map(leaves).collect(),
        // PostGraphile writes a bigint as a string.
        Value::String(text) => Row::from([text.clone()]),
        other => Row::from([other.to_string()]),
    }
}
