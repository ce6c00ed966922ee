//! Memory that must not grow with the work: the gateway's in a list, and the database's under endless query shapes.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use lab::{Database, Scratch, eventually};
use serde_json::json;

use super::scene::serve;
use super::scripted::{Call, Scripted};
use super::things::Kind;
use crate::stage::objects::object;
use crate::stage::{self, POSTGRES};

const WIDGETS: usize = 4000;
const WIDGET_BYTES: usize = 40_000;

/// Gives as many widgets as the gateway asks for, and says whether more follow. A real API server would spend most of
/// a minute on these lists.
fn answer_page(list: Call, widgets: &Kind) -> Result<bool> {
    let number = |name: &str| list.head.split(['?', '&', ' ']).find_map(|it| it.strip_prefix(name)?.parse().ok());
    let start: usize = number("continue=").unwrap_or(0);
    let end = WIDGETS.min(start + number("limit=").unwrap_or(WIDGETS));
    // The bulk is in a field that is not stored, which would take an unoptimised gateway a minute.
    let filler = format!(r#""managedFields":[{{"manager":"{}"}}],"uid""#, "x".repeat(WIDGET_BYTES));
    let widget = |index| widgets.stored(&format!("w{index}"), 1).to_string().replace(r#""uid""#, &filler);
    let next = if end < WIDGETS { end.to_string() } else { String::new() };
    let (metadata, items) = (json!({"resourceVersion": "10", "continue": next}), (start..end).map(widget).join(","));
    list.answer(200, "", &format!(r#"{{"metadata": {metadata}, "items": [{items}]}}"#))?;
    Ok(end < WIDGETS)
}

#[test]
fn neither_a_first_list_nor_a_later_one_is_held_in_memory() -> Result<()> {
    let (widgets, database) = (Kind::new("Widget"), POSTGRES.new_database()?);
    for has_checkpoint in [false, true] {
        let source = Scripted::start(&widgets)?;
        let gateway = serve(&database, &[&source.kubeconfig], &[&widgets], &[])?;
        if has_checkpoint {
            source.next_watch()?.answer(410, "", "")?;
        }
        let (first, at_rest) = (source.next_list()?, gateway.peak_memory()?);
        assert!(answer_page(first, &widgets)?, "it asked for everything at once");
        let _beside_the_list = source.next_watch()?.stream(&[])?;
        while answer_page(source.next_list()?, &widgets)? {}
        eventually(|| {
            ensure!(gateway.log().contains(&format!("objects={WIDGETS}")), "the list has not ended");
            Ok(())
        })?;

        let (growth, listed) = (gateway.peak_memory()? - at_rest, (WIDGETS * WIDGET_BYTES) as u64);
        assert!(growth < listed / 2, "a list of {listed} bytes took {growth}");
        assert_eq!(widgets.list(&gateway, &[("limit", "1")])?["totalCount"], WIDGETS);
        gateway.terminate()?;
    }
    Ok(())
}

/// The bytes in use in the server processes of a database. No session can see another's prepared statements.
fn backend_memory(database: &Database) -> Result<u64> {
    let logged = POSTGRES.process().log().len();
    let backends = POSTGRES.superuser().sql(&format!(
        "SELECT pid FROM (SELECT pid FROM pg_stat_activity WHERE usename = '{}' OFFSET 0) own
         WHERE pg_log_backend_memory_contexts(pid)",
        database.role
    ))?;
    eventually(|| {
        let log = POSTGRES.process().log();
        let used = |pid: &str| {
            let total = log[logged..].lines().find(|it| it.contains(&format!("[{pid}]")) && it.contains("Grand total"));
            let bytes = total.and_then(|line| line.rsplit(' ').nth(1)?.parse::<u64>().ok());
            bytes.with_context(|| format!("process {pid} has not logged its memory"))
        };
        backends.lines().map(used).sum()
    })
}

#[test]
fn endless_shapes_of_filters_do_not_pile_up_in_the_database() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    stage::import(&database, "dump", &[object("Agent", "shapes/a", json!({}))], &[])?;
    let config = format!("--config={}", folder.write("fleetgraph.yaml", "database: {connections: 1}")?.display());
    let gateway = stage::reader(&database, &[&config])?;
    // Values are bound, so it takes other operators to make another statement.
    let ask = |mut shapes: std::ops::Range<u32>| {
        shapes.try_for_each(|shape| {
            let term = |bit: u32| format!("spec.hostname{}a", if shape >> bit & 1 == 1 { "=" } else { "!=" });
            gateway.get_with("/api/v1/agents", &[("fieldSelector", &(0..9).map(term).join(","))])?.success().map(drop)
        })
    };
    ask(0..128)?;
    let settled = backend_memory(&database)?;
    ask(128..512)?;
    let later = backend_memory(&database)?;
    assert!(later < settled * 3 / 2, "the server's memory grew from {settled} to {later} bytes");
    Ok(())
}
