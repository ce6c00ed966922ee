//! The upgrade of an earlier release's database, and then the same questions to both releases side by side.

use std::process::Stdio;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use lab::{Database, Gateway};
use serde_json::json;

use super::dataset::{self, Dataset};
use super::load::{Request, TURNS, Turns, ask_repeatedly, warm_up};
use super::table::{Figure, Table, Target};
use super::{Bench, history, past, timed, works};

/// A fifth slower.
const AS_FAST: Target = Target::AtLeast(0.833);
const AS_SOON: Target = Target::AtMost(1.2);
/// Every revision's columns and log position, and every fiftieth one's whole object.
const FINGERPRINT: &str = "
    SELECT (SELECT (count(*), sum(hashtext((id, previous, valid_from, valid_to, change, after_gap, hash, name, uid)::text)))
            FROM fleetgraph.revision),
           (SELECT sum(hashtext(l::text)) FROM fleetgraph.log l),
           (SELECT sum(hashtext((labels, object, valid_from)::text)) FROM reporting.agents_history WHERE hashtext(uid) % 50 = 0)";

pub fn load(bench: &Bench) -> Result<Dataset> {
    let earlier = bench.options.upgrade_from.as_deref().context("the group `upgrade` needs --upgrade-from")?;
    Dataset::load_with(bench, crate::binary::existing(earlier)?)
}

pub fn measure(bench: &Bench, old: &Dataset, table: &mut Table) -> Result<()> {
    past::import(bench, old)?;
    old.gateway.terminate()?;
    let (name, owner) = (old.database.sql("SELECT current_database()")?, old.database.sql("SELECT current_user")?);
    let database = bench.postgres.new_database_with(&format!("TEMPLATE {name} STRATEGY file_copy"))?.as_role(&owner);
    let revisions = database.sql("SELECT count(*) FROM fleetgraph.revision")?.parse()?;

    eprintln!("Upgrading {revisions} revisions, with a kill half way");
    let ((), until_killed) = timed(|| kill_half_way(bench, &database, revisions))?;
    let mut migrate = bench.binary.command();
    migrate.args(["migrate", "--database-url", &database.url()]);
    let (resumed, memory) = dataset::run_watched(migrate, &old.folder.join("migrate.log"))?;
    table.note(&format!("upgrade of {revisions} revisions, killed half way"), Figure::Time(until_killed + resumed));
    table.limit("↳ peak memory", Figure::Bytes(memory), Figure::megabytes(300));
    ensure!(database.sql(FINGERPRINT)? == old.database.sql(FINGERPRINT)?, "the upgrade has changed the history");
    for database in [&database, &old.database] {
        dataset::settle(bench, database)?;
    }
    let (after, before) = (Figure::Bytes(dataset::disk(&database)?), Figure::Bytes(dataset::disk(&old.database)?));
    table.compare("↳ disk", after, "before", before, Target::None);

    old.gateway.restart()?;
    let gateway = Gateway::start(&bench.binary, &database.url(), &["--no-mirror"])?;
    compare_pages(bench, old, &gateway, table)?;
    compare_scans(old, &gateway, table)
}

fn kill_half_way(bench: &Bench, database: &Database, revisions: usize) -> Result<()> {
    let mut migrate = bench.binary.command();
    let mut migrate = migrate.args(["migrate", "--database-url", &database.url()]).stderr(Stdio::null()).spawn()?;
    // The server's own count is late by a second, and costs nothing.
    let moved = "SELECT n_tup_ins FROM pg_stat_user_tables WHERE schemaname = 'fleetgraph' AND relname = 'revision'";
    while database.sql(moved)?.parse::<usize>()? < revisions / 2 {
        ensure!(migrate.try_wait()?.is_none(), "the upgrade ended before it could be killed");
        thread::sleep(Duration::from_millis(500));
    }
    migrate.kill()?;
    migrate.wait()?;
    Ok(())
}

fn compare_pages(bench: &Bench, old: &Dataset, gateway: &Gateway, table: &mut Table) -> Result<()> {
    let stages = works::stages(&old.database)?;
    let then = old.start + past::LENGTH / 2;
    let clusters = old.database.sql("SELECT name FROM typed.deployment ORDER BY md5(name) LIMIT 200")?;
    let with_agents = |moment: &str| -> Vec<Request> {
        let query = format!(
            "query($name: String!) {{ answer: clusterDeployment(namespace: $name, name: $name {moment})
                {{ agents {{ nodes {{ spec {{ hostname }} status {{ progress {{ currentStage }} }} }} }} }} }}"
        );
        clusters.lines().map(|name| Request::graphql(&query, &json!({"name": name}))).collect()
    };
    for (title, requests) in [
        ("first page by stage", works::pages_by_stage(&stages, "")),
        ("↳ under `asOf`", history::past_pages_by_stage(&stages, old.start)),
        ("a cluster with its Agents", with_agents("")),
        ("↳ under `asOf`", with_agents(&format!(r#"asOf: "{then}""#))),
    ] {
        let (mut after, mut before) = (Turns::default(), Turns::default());
        warm_up(gateway.address(), &requests)?;
        warm_up(old.gateway.address(), &requests)?;
        for _ in 0..TURNS {
            after.take(gateway.address(), &requests, bench.turn())?;
            before.take(old.gateway.address(), &requests, bench.turn())?;
        }
        table.compare(title, after.rate(), "before", before.rate(), AS_FAST);
    }
    Ok(())
}

fn compare_scans(old: &Dataset, gateway: &Gateway, table: &mut Table) -> Result<()> {
    let then = format!(r#"asOf: "{}""#, old.start + past::LENGTH);
    for (title, arguments) in [
        (
            "a path with no index that never changes",
            r#"where: {status: {inventory: {bmcAddress: {eq: "10.0.7.210"}}}}"#,
        ),
        ("one that does", r#"where: {status: {debugInfo: {stateInfo: {eq: "Done"}}}}"#),
        ("one in a list that does", r#"where: {status: {conditions: {some: {reason: {eq: "InstallationFailed"}}}}}"#),
        ("a label", r#"labelSelector: "environment=staging""#),
        ("a search", r#"search: "10.0.7.210""#),
    ] {
        for (title, moment) in [(format!("count by {title}"), ""), ("↳ under `asOf`".into(), &then)] {
            let request =
                Request::graphql(&format!("{{ answer: agents({arguments} {moment}) {{ totalCount }} }}"), &json!({}));
            let (ours, after) = ask_repeatedly(gateway.address(), &request)?;
            let (theirs, before) = ask_repeatedly(old.gateway.address(), &request)?;
            ensure!(ours == theirs, "{title}: {ours} after the upgrade, and {theirs} before");
            table.compare(&title, after, "before", before, AS_SOON);
        }
    }
    Ok(())
}
