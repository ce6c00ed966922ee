//! The schema `reporting`, read as the role and by the dashboard in deploy/.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::Database;
use serde_json::{Value, json};

use super::{cloud, machine, policy, vm};
use crate::history::series::{host, minute, record_in, with};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, import, items};

const ROLE: &str = "fleetgraph_reporting";

static DATABASE: LazyLock<Database> = LazyLock::new(|| prepare().expect("the database is prepared"));

fn prepare() -> Result<Database> {
    let state = |host_state: &str, vm_state: &str, compliance: &[(&str, &str)], version: &str| {
        let status = json!({
            "debugInfo": {"state": host_state},
            "progress": {"currentStage": "Rebooting", "stageStartTime": minute(5)},
            "inventory": {"memory": {"physicalBytes": 1_u64 << 36}, "cpu": {"count": "many"}},
        });
        vec![
            with(host("n/a", Some("edge"), "worker"), "status", status.clone()),
            with(with(host("n/b", Some("edge"), "worker"), "status", status), "status.debugInfo.state", "installing"),
            with(host("n/spare", None, "worker"), "status.debugInfo.state", "known-unbound"),
            vm("one", json!({"vmState": vm_state})),
            machine("one", json!({"deprecated": {"v1beta1": {"failureReason": "JoinError"}}})),
            policy("n/audit", compliance),
            object("Provider", "n/azure", json!({"version": version})),
        ]
    };
    let (good, bad) = ("Compliant", "NonCompliant");
    let mut first = state("installing", "Creating", &[("a", bad), ("b", good)], "v1");
    first.push(host("n/gone", None, "worker"));
    first.extend(cloud());
    let states = [
        (0, first),
        (20, state("installing", "Failed", &[("a", bad), ("b", bad)], "v2")),
        (50, state("error", "Failed", &[("b", bad)], "v2")),
    ];
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &states)?;
    for _ in 0..2 {
        database.as_role("postgres").sql(include_str!("../../../deploy/reporting-role.sql"))?;
    }
    Ok(database)
}

fn read(query: &str) -> Result<String> {
    DATABASE.as_role(ROLE).sql(&format!("SET timezone = UTC; {query}"))
}

#[test]
fn views_are_typed_commented_and_dated() -> Result<()> {
    let columns = "spec_approved, status_inventory_memory_physical_bytes + 1, status_inventory_cpu_count,
        status_progress_stage_start_time + interval '1h', object #>> '{spec,role}'";
    assert_eq!(
        read(&format!("SELECT {columns} FROM agents WHERE name = 'a'"))?,
        "t|68719476737||2025-03-01 01:05:00+00|worker"
    );

    // The failure is at a fallback's path.
    assert_eq!(read("SELECT spec_cluster_name, status_failure_reason FROM machines")?, "cloud|JoinError");
    assert_eq!(read("SELECT spec_cluster_deployment_name_namespace FROM agents WHERE name = 'a'")?, "n");

    let span = "to_char(valid_from, 'MI'), coalesce(to_char(valid_to, 'MI'), valid_to::text)";
    let revisions = read(&format!("SELECT name, {span} FROM agents_history ORDER BY 1, 2"))?;
    assert_eq!(
        revisions.lines().collect_vec(),
        ["a|00|50", "a|50|infinity", "b|00|infinity", "gone|00|20", "spare|00|infinity"]
    );
    let stays = read(&format!("SELECT cluster, compliant, {span} FROM policy_compliance_history ORDER BY 1, 3"))?;
    assert_eq!(
        stays.lines().collect_vec(),
        ["a|NonCompliant|00|50", "b|Compliant|00|20", "b|NonCompliant|20|infinity"]
    );

    let gap = "SELECT valid_to FROM gaps WHERE source = 'dump' AND resource LIKE 'agents.%'";
    assert_eq!(read(gap)?, "2025-03-01 00:00:00+00");

    let uncommented = "SELECT relname, attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
        WHERE relnamespace = 'reporting'::regnamespace
          AND (obj_description(c.oid, 'pg_class') IS NULL OR col_description(c.oid, attnum) IS NULL)";
    assert_eq!(read(uncommented)?, "");
    Ok(())
}

#[test]
fn the_view_of_problems_has_open_and_ended_ones() -> Result<()> {
    let names = "rule, kind, namespace, name, cluster, cluster_namespace";
    let times = "to_char(since, 'MI'), to_char(valid_from, 'MI'), to_char(until, 'MI'), valid_to = 'infinity'";
    let problems =
        read(&format!("SELECT {names}, {times} FROM problems WHERE source = 'dump' ORDER BY rule, name, cluster"))?;
    assert_eq!(
        problems.lines().collect_vec(),
        [
            "host-failed|Agent|n|a|edge|n|50|50||t",
            // Rebooting may take 40 minutes, and began at minute 5.
            "host-stuck|Agent|n|a|edge|n|45|45|50|f",
            "host-stuck|Agent|n|b|edge|n|45|45||t",
            "policy-violated|Policy|n|audit|a||00|00|50|f",
            "policy-violated|Policy|n|audit|b||20|20||t",
            "vm-failed|AzureMachine|n|one|cloud|n|00|00||t",
        ]
    );
    Ok(())
}

#[test]
fn the_role_reads_every_view_and_nothing_else() -> Result<()> {
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}});
    import(&DATABASE, "later", &[node], &["--kind", "nodes"])?;
    assert_eq!(read("SELECT name FROM nodes")?, "one");

    let views = DATABASE.sql("SELECT viewname FROM pg_views WHERE schemaname = 'reporting'")?;
    assert!(views.lines().count() > 32, "{views}");
    read(&views.lines().map(|view| format!("SELECT * FROM {view}")).join(";"))?;
    for statement in ["SELECT FROM fleetgraph.document", "DELETE FROM agents", "CREATE TABLE reporting.own ()"] {
        let refusal = format!("{:#}", read(statement).expect_err(statement));
        assert!(refusal.contains("permission denied"), "{refusal}");
    }
    Ok(())
}

#[test]
fn every_query_of_the_dashboard_answers() -> Result<()> {
    let dashboard: Value = serde_json::from_str(include_str!("../../../deploy/grafana/fleet.json"))?;
    let run = |query: &Value| {
        let query = query.as_str().unwrap_or_default().replace("${source:sqlstring}", "'dump','other'");
        let [from, to] = [-10, 90].map(|at| format!("'{}'", minute(at)));
        read(&query.replace("$__timeFrom()", &from).replace("$__timeTo()", &to))
    };
    assert_eq!(run(&dashboard["templating"]["list"][1]["query"])?, "dump");
    let expected = [
        ("Hosts", "3"),
        ("Free hosts", "1"),
        ("Failed hosts", "1"),
        ("VMs", "1"),
        ("Failed VMs", "1"),
        ("Open violations", "1"),
        ("Open problems", "2025-03-01 00:50:00+00|dump|host-failed|edge|Agent|n|a|The installation failed."),
        ("Hosts by state", "2025-03-01 00:00:00+00|error|0"),
        ("VMs by state", "2025-03-01 00:00:00+00|Creating|1"),
        ("Violating clusters by policy", "2025-03-01 00:00:00+00|audit|1"),
        ("Installs under way", "dump|n|b|edge|Rebooting"),
        ("Longest violations", "dump|audit|b|1|4200"),
        // Its Machine had failed before Azure said so.
        ("VM failures", "2025-03-01 00:00:00+00|dump|n|one|D2|westeurope"),
        ("Provider versions", "dump|n|azure|v2|2025-03-01 00:20:00+00"),
        ("Hosts by cluster", "dump|n|edge|2"),
        ("VMs by location and size", "westeurope|D2|1"),
        (
            "Gaps",
            "dump||2025-03-01 00:00:00+00|agents, azureclusters, azuremachines, clusters, machines, policies, providers",
        ),
    ];
    for (panel, (title, first_cells)) in items(&dashboard["panels"]).iter().zip_eq(expected) {
        assert_eq!((&panel["title"], items(&panel["targets"]).len()), (&json!(title), 1));
        let rows = run(&panel["targets"][0]["rawSql"])?;
        assert_eq!(rows.split(['|', '\n']).take(first_cells.split('|').count()).join("|"), first_cells, "{title}");
    }
    Ok(())
}

#[test]
fn an_administrator_who_is_no_superuser_can_create_the_role() -> Result<()> {
    let postgres = lab::Postgres::start()?;
    postgres.superuser().sql("CREATE ROLE admin LOGIN CREATEROLE")?;
    postgres.superuser().as_role("admin").sql("CREATE ROLE gateway LOGIN")?;
    let database = postgres.new_database()?;
    let owner = "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO gateway', current_database()); END $$";
    database.as_role("postgres").sql(owner)?;
    record_in(&database.as_role("gateway"), "dump", &[(0, vec![host("n/a", None, "worker")])])?;
    let admin = database.as_role("admin");
    admin.sql(include_str!("../../../deploy/reporting-role.sql"))?;
    assert_eq!(database.as_role(ROLE).sql("SELECT name FROM agents")?, "a");
    assert_eq!(admin.sql("SELECT pg_has_role('gateway', 'USAGE')")?, "f");
    Ok(())
}
