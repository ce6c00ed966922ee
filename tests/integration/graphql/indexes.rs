//! The database's indexes: that the main queries use them, and that they change no answer.

use anyhow::Result;
use itertools::{Itertools, iproduct};
use lab::fleet::{Detail, Fleet};
use lab::{Database, Scratch};
use serde_json::{Value, json};

use super::names;
use crate::stage::objects::object;
use crate::stage::{POSTGRES, dated, import, items, reader};

const MEMORY: &str = "status.inventory.memory.physicalBytes";
const STAGE: &str = "status.progress.currentStage";
const CREATED: &str = "metadata.creationTimestamp";

/// Ten to a site. One in a hundred has failed, one in twenty lacks the common label, and some lack every sort key.
fn agent(number: usize, usual_stage: &str) -> Value {
    let site = format!("site-{:03}", number / 10);
    let mut agent = json!({
        "metadata": {"labels": {"tier": if number.is_multiple_of(20) { "lab" } else { "production" }, "site": site}},
        "spec": {"approved": true, "clusterDeploymentName": {"namespace": site, "name": site}},
    });
    if number % 7 != 3 {
        agent["metadata"]["creationTimestamp"] = format!("2026-01-{:02}T00:00:00Z", 1 + number % 28).into();
        agent["status"] = json!({
            "role": "worker",
            "progress": {"currentStage": if number.is_multiple_of(100) { "Failed" } else { usual_stage }},
            "inventory": {"memory": {"physicalBytes": (1 + number % 4) << 34}},
        });
    }
    object("Agent", &format!("{site}/host-{}", number % 13 * 1000 + number / 26), agent)
}

fn fleet(agents: usize, usual_stage: &str) -> Vec<Value> {
    let clusters =
        (0..agents / 10).map(|site| object("ClusterDeployment", &format!("site-{site:03}/site-{site:03}"), json!({})));
    (0..agents).map(|number| agent(number, usual_stage)).chain(clusters).collect()
}

/// How many rows and index entries of the mirror have been read so far. A server process reports its own as it ends.
fn rows_read(database: &Database) -> Result<u64> {
    let others = "pg_stat_activity WHERE datname = current_database() AND usename = user AND pid <> pg_backend_pid()";
    database.sql(&format!("SELECT pg_terminate_backend(pid, 30000) FROM {others}"))?;
    let tables = "WHERE relname IN ('live', 'revision', 'document')";
    let read = format!(
        "SELECT (SELECT sum(seq_tup_read) FROM pg_stat_user_tables {tables}) + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes {tables})"
    );
    Ok(database.sql(&read)?.parse()?)
}

/// A first import works out its problems before the planner has any statistics on its source.
#[test]
fn an_import_reads_as_many_rows_for_each_object_in_a_large_fleet_as_in_a_small_one() -> Result<()> {
    let rows_per_object = |database: &Database, source: &str, sites: usize| -> Result<u64> {
        let objects = Fleet::new(1, sites, Detail::Rich, jiff::Timestamp::now()).objects().collect_vec();
        let before = rows_read(database)?;
        import(database, source, &objects, &[])?;
        Ok((rows_read(database)? - before) / objects.len() as u64)
    };
    let (used, empty) = (POSTGRES.new_database()?, POSTGRES.new_database()?);
    import(&used, "first", &fleet(10, "Done"), &[])?;
    import(&empty, "first", &fleet(10, "Done"), &[])?;
    // On a busy machine, autovacuum would gather statistics in the middle of an import.
    for table in ["live", "revision", "document", "shared_values"] {
        empty.sql(&format!("ALTER TABLE fleetgraph.{table} SET (autovacuum_enabled = false)"))?;
    }
    let small = rows_per_object(&used, "small", 15)?;
    for (database, statistics) in [(&empty, "none"), (&used, "of another source")] {
        let large = rows_per_object(database, "large", 75)?;
        assert!(large <= small * 3 / 2, "{large} rows for each object, and not {small}, with statistics: {statistics}");
    }
    Ok(())
}

#[test]
fn a_page_reads_few_rows_wherever_it_starts() -> Result<()> {
    const AGENTS: usize = 6000;
    /// The server may change to a plan for all values on a statement's sixth run.
    const RUNS: u64 = 8;
    let database = dated(&[("-2h", fleet(AGENTS, "Installing")), ("-1h", fleet(AGENTS, "Done"))])?;
    database.sql("ALTER TABLE fleetgraph.live SET (autovacuum_enabled = off); ALTER TABLE fleetgraph.revision SET (autovacuum_enabled = off)")?;
    let gateway = reader(&database, &[])?;
    let order = |path: &str, direction: &str| format!("orderBy: {{path: \"{path}\", direction: {direction}}}");
    let lists = [
        String::new(),
        format!("fieldSelector: \"{STAGE}=Done\""),
        format!("fieldSelector: \"{STAGE}=Failed\""),
        format!("fieldSelector: \"{STAGE}=Failed\", asOf: \"-90m\""),
        format!("fieldSelector: \"{STAGE}=Installing\", asOf: \"-90m\""),
        "fieldSelector: \"status.role=worker,spec.approved=true\"".into(),
        "labelSelector: \"tier=production\"".into(),
        "labelSelector: \"site=site-500\"".into(),
        "namespace: \"site-500\"".into(),
        order(MEMORY, "ASC"),
        order(MEMORY, "DESC"),
        order("metadata.name", "ASC"),
        order(CREATED, "DESC"),
    ];
    let mut queries = vec![
        r#"{ clusterDeployment(namespace: "site-500", name: "site-500") { agents { totalCount nodes { spec { approved } } } } }"#.to_owned(),
    ];
    for list in lists {
        let end =
            gateway.query(&format!("{{ agents({list} last: 1000) {{ pageInfo {{ startCursor }} }} }}"), json!({}))?;
        for after in [&Value::Null, &end["agents"]["pageInfo"]["startCursor"]] {
            let nodes = "nodes { spec { approved } cluster { metadata { name } } }";
            queries.push(format!("{{ agents({list} first: 10, after: {after}) {{ {nodes} }} }}"));
        }
    }
    let mut before = rows_read(&database)?;
    for query in queries {
        (0..RUNS).try_for_each(|_| gateway.query(&query, json!({})).map(drop))?;
        let read = rows_read(&database)? - before;
        before += read;
        let least = u64::from(query.contains("asOf"));
        assert!((least..AGENTS as u64 / 15).contains(&(read / RUNS)), "{} rows were read for {query}", read / RUNS);
    }
    Ok(())
}

#[test]
fn pages_in_an_indexed_order_join_up() -> Result<()> {
    let database = POSTGRES.new_database()?;
    for source in ["a", "b"] {
        import(&database, source, &fleet(20, "Done"), &[])?;
    }
    let gateway = reader(&database, &[])?;
    let scopes = ["", "source: \"b\"", "namespace: \"site-001\""];
    for (scope, path, direction) in iproduct!(scopes, [MEMORY, STAGE, CREATED, "metadata.name"], ["ASC", "DESC"]) {
        let page = |paging: String| -> Result<Vec<Value>> {
            let order = format!("orderBy: {{path: \"{path}\", direction: {direction}}}");
            let edges = format!("edges {{ cursor node {{ key: raw(path: \"{path}\") }} }}");
            Ok(items(
                &gateway.query(&format!("{{ agents({scope} {order} {paging}) {{ {edges} }} }}"), json!({}))?["agents"]
                    ["edges"],
            )
            .into())
        };
        let (all, case) = (page(String::new())?, format!("{scope} {path} {direction}"));
        let keys = all.iter().map(|edge| &edge["node"]["key"]).collect_vec();
        let given = keys.iter().take_while(|key| !key.is_null()).map(|key| (key.as_i64(), key.as_str())).collect_vec();
        assert!(given.is_sorted_by(|a, b| if direction == "ASC" { a <= b } else { a >= b }), "{case}: {keys:?}");
        assert!(all.len() >= 20 && keys[given.len()..].iter().all(|key| key.is_null()), "{case}: {keys:?}");
        for place in (0..all.len()).step_by(3).chain([all.len() - 2]) {
            let (cursor, last) = (&all[place]["cursor"], &all[all.len() - 1]["cursor"]);
            let ahead = (place + 1).min(all.len() - 1)..(place + 13).min(all.len() - 1);
            assert_eq!(page(format!("first: 12, after: {cursor}, before: {last}"))?, all[ahead], "{case} at {place}");
            assert_eq!(
                page(format!("last: 12, before: {cursor}"))?,
                all[place.saturating_sub(12)..place],
                "{case} at {place}"
            );
        }
    }
    Ok(())
}

#[test]
fn long_strings_and_more_paths_than_columns_are_indexed_whole() -> Result<()> {
    let long = |end: &str| format!("{}{end}", "é".repeat(2000));
    let host = |name: &str, text: &str| {
        let labels = (0..20).map(|number| (format!("k{number}"), format!("{name}{number}"))).collect::<Value>();
        let body = json!({"metadata": {"annotations": labels}, "status": {"inventory": {"hostname": text}}});
        object("Agent", &format!("site/{name}"), body)
    };
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let paths = (0..20).map(|number| format!("metadata.annotations.k{number}")).collect_vec();
    let config = json!({"kinds": [{"resource": "agents.agent-install.openshift.io", "sorted": paths}]});
    let config = folder.write("fleetgraph.yaml", config.to_string())?;
    let flags = ["--config", &config.to_string_lossy()];
    import(&database, "dump", &[host("a", &long("a")), host("b", &long("b")), host("c", &"é".repeat(250))], &flags)?;
    let gateway = reader(&database, &flags)?;
    let with = |test: Value| format!("agents(where: {{status: {{inventory: {{hostname: {{eq: {test}}}}}}}}})");
    assert_eq!(names(&gateway, &with(long("b").into()))?, "b");
    assert_eq!(names(&gateway, &with("é".repeat(250).into()))?, "c");
    assert_eq!(names(&gateway, r#"agents(fieldSelector: "metadata.annotations.k19=b19")"#)?, "b");
    assert_eq!(names(&gateway, r#"agents(orderBy: {path: "metadata.annotations.k19", direction: DESC})"#)?, "c b a");
    let view =
        "SELECT length(status_inventory_hostname), metadata_annotations_k19 FROM reporting.agents WHERE name = 'a'";
    assert_eq!(database.sql(view)?, "2001|a19");
    Ok(())
}
