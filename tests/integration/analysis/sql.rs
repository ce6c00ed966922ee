//! The views at a time, with their derived fields and the keys of their relations.

use anyhow::Result;
use itertools::Itertools;
use lab::{Database, Scratch};
use serde_json::{Value, json};

use crate::access::config_file;
use crate::history::series::{deployment, host, minute, record_in, with};
use crate::reports::shapes::{cloud, machine, policy, replica, vm};
use crate::stage::objects::object;
use crate::stage::{BINARY, POSTGRES, items, reader};

fn random_state(random: &mut fastrand::Rng) -> Vec<Value> {
    let mut state = vec![deployment("n/a", "x"), deployment("n/b", ["x", "y"][random.usize(..2)])];
    for index in 0..5 {
        let cluster = random.choice([None, Some("a"), Some("b")]).flatten();
        state.extend((index == 0 || random.u8(..4) > 0).then(|| host(&format!("n/h{index}"), cluster, "worker")));
    }
    let region = random.choice(["westeurope", "eastus"]);
    state.extend([cloud()[0].clone(), with(cloud()[1].clone(), "spec.location", region)]);
    state.extend([vm("joined", json!({})), machine("joined", json!({}))]);
    state.extend([with(vm("placed", json!({})), "spec.location", "japaneast"), machine("placed", json!({}))]);
    state.extend([policy("n/audit", &[("a", "Compliant")]), replica("audit", "a", "Compliant", 0)]);
    state
}

/// The same database, for the role that BI tools use. Roles are a server's, so it is a server of its own.
fn for_analysts(database: &Database) -> Result<Database> {
    database.as_role("postgres").sql(include_str!("../../../deploy/reporting-role.sql"))?;
    Ok(database.as_role("fleetgraph_reporting"))
}

#[test]
fn a_view_at_a_time_says_what_as_of_says() -> Result<()> {
    let (postgres, mut random) = (lab::Postgres::start()?, fastrand::Rng::with_seed(8));
    let database = postgres.new_database()?;
    record_in(&database, "dump", &(0..5).map(|step| (step * 10, random_state(&mut random))).collect_vec())?;
    let (gateway, analyst) = (reader(&database, &[])?, for_analysts(&database)?);
    let cell = |value: &Value| match value {
        Value::Bool(flag) => if *flag { "t" } else { "f" }.to_string(),
        _ => value.as_str().unwrap_or_default().into(),
    };
    for (plural, paths, select) in [
        (
            "agents",
            "metadata.name,cluster.metadata.namespace,cluster.spec.baseDomain",
            "SELECT a.name, a.cluster_namespace, c.object #>> '{spec,baseDomain}' FROM agents@ a LEFT JOIN clusterdeployments@ c
             ON (c.source, c.namespace, c.name) = (a.source, a.cluster_namespace, a.cluster_name) ORDER BY 1",
        ),
        (
            "azuremachines",
            "metadata.name,location,machine.metadata.name,cluster.metadata.name",
            "SELECT name, location, machine_name, cluster_name FROM azuremachines@ ORDER BY 1",
        ),
        (
            "policies",
            "metadata.namespace,isRoot,root.metadata.namespace,root.metadata.name",
            "SELECT namespace, is_root, root_namespace, root_name FROM policies@ ORDER BY 1",
        ),
    ] {
        for at in [Some(-1), Some(0), Some(15), Some(20), Some(39), None].map(|at| at.map(minute)) {
            let as_of = at.as_ref().map(|at| format!("&asOf={at}")).unwrap_or_default();
            let list = gateway.get(&format!("/api/v1/{plural}?fields={paths}{as_of}"))?.success()?.json()?;
            let line = |item: &Value| paths.split(',').map(|path| cell(&item[path])).join("|");
            let call = at.as_ref().map(|at| format!("_at('{at}')")).unwrap_or_default();
            let rows = analyst.sql(&select.replace('@', &call))?;
            assert_eq!(rows, items(&list["items"]).iter().map(line).join("\n"), "{plural} at {at:?}");
        }
    }
    let unplaced = analyst.sql("SELECT count(*) FROM azuremachines_history WHERE location IS NULL")?;
    assert_eq!(unplaced, "0");
    Ok(())
}

#[test]
fn a_time_before_the_cut_off_is_an_error_and_no_partial_answer() -> Result<()> {
    let database = POSTGRES.new_database()?;
    let states = [(0, vec![host("n/a", None, "worker")]), (10, vec![host("n/b", None, "worker")])];
    record_in(&database, "dump", &states)?;
    BINARY.run(&["prune", "--before", &minute(20), "--database-url", &database.url()])?;
    let names = |at| database.sql(&format!("SELECT name FROM reporting.agents_at('{}')", minute(at)));
    assert_eq!(names(20)?, "b");
    let refusal = format!("{:#}", names(5).expect_err("that time is pruned"));
    assert!(refusal.contains("has been pruned"), "{refusal}");
    Ok(())
}

#[test]
fn a_path_that_is_indexed_later_leaves_the_columns_in_their_order() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("views")?);
    let pooled = object("Agent", "n/a", json!({"spec": {"machineConfigPool": "infra"}}));
    record_in(&database, "dump", &[(0, vec![pooled])])?;
    database.sql("CREATE VIEW public.own AS SELECT * FROM reporting.agents_at(now())")?;
    let columns = || {
        database.sql("SELECT attname FROM pg_attribute WHERE attrelid = 'reporting.agents'::regclass ORDER BY attnum")
    };
    let before = columns()?;
    let config =
        config_file(&folder, &json!({"kinds": [{"resource": "Agent", "indexed": ["spec.machineConfigPool"]}]}))?;
    BINARY.run(&["migrate", "--config", &config, "--database-url", &database.url()])?;
    assert_eq!(columns()?, format!("{before}\nspec_machine_config_pool"));
    assert_eq!(database.sql("SELECT spec_machine_config_pool FROM reporting.agents_at(now())")?, "infra");
    assert_eq!(database.sql("SELECT name FROM public.own")?, "a");
    Ok(())
}
