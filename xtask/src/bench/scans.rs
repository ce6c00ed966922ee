//! Questions about every Agent, one at a time, against bare SQL.

use anyhow::{Result, ensure};
use serde_json::json;

use super::dataset::Dataset;
use super::load::{Request, ask_repeatedly};
use super::table::{Figure, Table, Target};
use super::{Bench, pgbench};

struct Scan {
    title: &'static str,
    /// A field of `Query`, which reads `totalCount` or the `count` of `groups`.
    field: String,
    /// Gives the same counts in the same order.
    sql: String,
    rival: (&'static str, Target),
}

const COUNT: &str = "SELECT count(*) FROM typed.agent WHERE stage = 'Done'";
const FLEET_CLUSTERS: &str = "fleetClusters(first: 50, orderBy: PROBLEMS) { totalCount nodes { name problemCount } }";
const TYPED: (&str, Target) = ("typed table", Target::AtMost(0.25));
const PLAIN: (&str, Target) = ("`jsonb` table", Target::AtMost(0.1));

pub fn measure(_: &Bench, dataset: &Dataset, table: &mut Table) -> Result<()> {
    let middle = format!("SELECT lower(serial) FROM typed.agent WHERE number = {}", dataset.loading.agents / 2);
    for scan in scans(&dataset.database.sql(&middle)?) {
        if let Err(error) = compare(dataset, &scan, table) {
            table.fail(scan.title, &error);
        }
    }
    measure_overview(dataset, table)?;
    table.limit("peak memory, after scans too", Figure::Bytes(dataset.peak_memory()?), Figure::megabytes(500));
    Ok(())
}

/// What the console's first page asks.
fn measure_overview(dataset: &Dataset, table: &mut Table) -> Result<()> {
    let fields = [
        ("`fleetClusters` with problems first", FLEET_CLUSTERS),
        ("`problems`", "problems(first: 50) { totalCount nodes { rule message since kind namespace name } }"),
    ];
    for (title, field) in fields {
        let request = Request::graphql(&format!("{{ answer: {field} }}"), &json!({}));
        let (answer, time) = ask_repeatedly(dataset.gateway.address(), &request)?;
        ensure!(answer["nodes"][0].is_object(), "{title} is empty");
        table.compare(title, time, "a typed count", pgbench::time(&dataset.database, COUNT)?, Target::AtMost(5.0));
    }
    Ok(())
}

fn scans(serial: &str) -> [Scan; 6] {
    [
        Scan {
            title: "count of one stage",
            field: r#"agents(where: {status: {progress: {currentStage: {eq: "Done"}}}}) { totalCount }"#.into(),
            sql: COUNT.into(),
            rival: TYPED,
        },
        Scan {
            title: "count by role and CPUs",
            field: r#"agents(where: {status: {role: {eq: "worker"}, inventory: {cpu: {count: {gte: 64}}}}}) { totalCount }"#.into(),
            sql: "SELECT count(*) FROM typed.agent WHERE role = 'worker' AND cpus >= 64".into(),
            rival: TYPED,
        },
        Scan {
            title: "groups by stage",
            field: r#"agents { groups(by: ["status.progress.currentStage"]) { key count } }"#.into(),
            sql: "SELECT count(*), stage FROM typed.agent GROUP BY stage ORDER BY 1 DESC".into(),
            rival: TYPED,
        },
        Scan {
            title: "groups by role and state, with a sum",
            field: r#"agents { groups(by: ["status.role", "status.debugInfo.state"])
                { key count sum(path: "status.inventory.memory.physicalBytes") } }"#.into(),
            sql: "SELECT count(*), role, state, sum(memory) FROM typed.agent GROUP BY role, state ORDER BY 1 DESC".into(),
            rival: TYPED,
        },
        Scan {
            title: "search for a serial number",
            field: format!(r#"agents(search: "{serial}") {{ totalCount }}"#),
            sql: format!("SELECT count(*) FROM agent_words WHERE words LIKE '%{serial}%'"),
            rival: TYPED,
        },
        Scan {
            title: "count on a path with no index, from its second use",
            field: r#"agents(where: {status: {inventory: {bmcAddress: {eq: "10.0.7.210"}}}}) { totalCount }"#.into(),
            sql: "SELECT count(*) FROM plain_agent WHERE body #>> '{status,inventory,bmcAddress}' = '10.0.7.210'".into(),
            rival: PLAIN,
        },
    ]
}

fn compare(dataset: &Dataset, scan: &Scan, table: &mut Table) -> Result<()> {
    let request = Request::graphql(&format!("{{ answer: {} }}", scan.field), &json!({}));
    let (answer, time) = ask_repeatedly(dataset.gateway.address(), &request)?;
    let ours: Vec<String> = match answer["groups"].as_array() {
        Some(groups) => groups.iter().map(|group| group["count"].to_string()).collect(),
        None => vec![answer["totalCount"].to_string()],
    };
    let rows = dataset.database.sql(&scan.sql)?;
    let theirs: Vec<&str> = rows.lines().filter_map(|row| row.split('|').next()).collect();
    ensure!(ours == theirs, "the gateway counts {ours:?}, and SQL {theirs:?}");
    table.compare(scan.title, time, scan.rival.0, pgbench::time(&dataset.database, &scan.sql)?, scan.rival.1);
    Ok(())
}
