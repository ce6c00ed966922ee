//! Random requests to a gateway with memory and to one without, while the fleet changes. `FLEETGRAPH_TEST_SEED` tries
//! other ones.

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use lab::fleet::{Detail, Fleet, KINDS};
use lab::{Client, Database, Gateway, Scratch, User, eventually};
use serde_json::{Value, json};

use super::{memory_reads, pick, with_memory};
use crate::access::GUARDED;
use crate::access::account::{Account, agents_path, on_agents};
use crate::graphql::model::{self, Shape};
use crate::stage::{self, BINARY, POSTGRES, import, items};

const ROUNDS: usize = 4;
const CASES: usize = 30;
const NOISE: &str = "status.inventory.hostname";

/// Two gateways on one database.
struct Pair {
    memory: Gateway,
    sql: Gateway,
}

impl Pair {
    /// The reply, which both must give byte for byte.
    fn ask(&self, token: &str, query: &str, variables: &Value) -> Result<Value> {
        let variables = variables.to_string();
        let ask = |gateway: &Client| {
            let reply = gateway.with_token(token).get_with("/graphql", &[("query", query), ("variables", &variables)]);
            reply.map(|reply| reply.body)
        };
        let (memory, sql) = (ask(&self.memory)?, ask(&self.sql)?);
        ensure!(memory == sql, "memory gives {memory}\nand SQL {sql}\nto {query}\nwith {variables}");
        let reply: Value = serde_json::from_str(&memory)?;
        ensure!(reply.get("errors").is_none(), "{reply} to {query} with {variables}");
        Ok(reply["data"].clone())
    }

    /// Walks a list. Equal replies have equal cursors, so each gateway also reads the other's.
    fn walk(&self, token: &str, query: &str, mut variables: Value, is_backward: bool) -> Result<()> {
        let [has_more, edge] =
            if is_backward { ["hasPreviousPage", "startCursor"] } else { ["hasNextPage", "endCursor"] };
        for _ in 0..3 {
            let info = self.ask(token, query, &variables)?["page"]["pageInfo"].take();
            if info[has_more] == false {
                break;
            }
            variables["cursor"] = info[edge].clone();
        }
        Ok(())
    }
}

fn seeded() -> Result<Rng> {
    Ok(Rng::with_seed(std::env::var("FLEETGRAPH_TEST_SEED").map_or(Ok(1), |seed| seed.parse())?))
}

/// Imports whole states: about a third of the objects are new, another third change by noise, and some are gone.
fn change(database: &Database, fleet: &mut [Value], rng: &mut Rng, flags: &[&str]) -> Result<()> {
    for (object, other) in fleet.iter_mut().zip(model::fleet(rng)) {
        match rng.u8(..3) {
            0 => *object = other,
            1 => {
                object.pointer_mut("/status/inventory/hostname").into_iter().for_each(|it| *it = pick(rng, &["a", "B"]))
            }
            _ => {}
        }
    }
    let kept = fleet.iter().filter(|_| rng.u8(..10) > 0).cloned();
    for (source, objects) in &kept.chunk_by(|object| object["source"].clone()) {
        let flags = [&["--prune"], flags].concat();
        import(database, source.as_str().unwrap_or_default(), &objects.collect_vec(), &flags)?;
    }
    Ok(())
}

fn random_order(rng: &mut Rng, shape: &Shape) -> Value {
    let indexed = ["metadata.name", "metadata.creationTimestamp", "source"];
    let paths = if rng.bool() {
        vec![pick(rng, &indexed)]
    } else {
        model::order(rng, shape).into_iter().map(|(path, ..)| path.into()).collect()
    };
    paths.into_iter().map(|path| json!({"path": path, "direction": pick(rng, &["ASC", "DESC"])})).collect()
}

fn random_case(pair: &Pair, token: &str, rng: &mut Rng) -> Result<()> {
    let kinds = [
        ("Agent", "agents", model::agent(2), "spec { hostname } cluster { metadata { name } agents { totalCount } }"),
        (
            "ClusterDeployment",
            "clusterDeployments",
            model::deployment(2),
            "agents(first: 2, orderBy: {path: \"spec.hostname\"}) { totalCount edges { cursor } }",
        ),
    ];
    let (kind, field, shape, join) = &kinds[usize::from(rng.u8(..4) == 0)];
    let (is_backward, size) = (rng.bool(), rng.usize(1..12));
    let paging =
        if is_backward { format!("last: {size}, before: $cursor") } else { format!("first: {size}, after: $cursor") };
    let (by, measured) = match *kind {
        "Agent" => (
            pick(rng, &["spec.hostname", "spec.approved", NOISE, "cluster.spec.baseDomain"]),
            "status.inventory.cpu.count",
        ),
        _ => (pick(rng, &["spec.installed", "metadata.labels.a", "metadata.namespace"]), "metadata.generation"),
    };
    let query = format!(
        r#"query($where: {kind}Filter, $order: [Order!], $cursor: String, $source: String, $namespace: String, $search: String) {{
             page: {field}(where: $where, orderBy: $order, source: $source, namespace: $namespace, search: $search, {paging}) {{
               totalCount changeCursor pageInfo {{ hasNextPage hasPreviousPage startCursor endCursor }}
               groups(by: [{by}]) {{ key count max(path: "{measured}") }}
               nodes {{ source metadata {{ namespace name }} {join} }} }} }}"#
    );
    let mut seldom = |choices: &[&str]| if rng.u8(..6) == 0 { pick(rng, choices) } else { Value::Null };
    let mut variables = json!({"source": seldom(&["West", "east"]), "namespace": seldom(&["ab", "b"]), "search": seldom(&["a", "N-", "é"])});
    variables["where"] = if rng.u8(..5) == 0 { Value::Null } else { model::filter(rng, shape, 2) };
    variables["order"] = random_order(rng, shape);
    pair.walk(token, &query, variables, is_backward)
}

#[test]
fn both_give_the_same_bytes_to_every_viewer_while_objects_change() -> Result<()> {
    let (mut rng, database, folder) = (seeded()?, POSTGRES.new_database()?, Scratch::new("config")?);
    let tenant = Account::new(&GUARDED.cluster, "differential")?;
    for namespace in ["ab", "b"] {
        tenant.grant(Some(namespace), on_agents(&["list"]))?;
        tenant.await_right(&agents_path(namespace))?;
    }
    let clusters =
        json!([{"apiGroups": ["hive.openshift.io"], "resources": ["clusterdeployments"], "verbs": ["list"]}]);
    tenant.grant(Some("b"), clusters)?;
    tenant.await_right("/apis/hive.openshift.io/v1/namespaces/b/clusterdeployments")?;

    let config = |bytes: usize| {
        let settings = json!({"database": {"memoryBytes": bytes}, "noise": {"paths": [NOISE]}, "access": {"governedBy": {"hub": "hub", "West": "hub", "east": "hub"}}});
        crate::access::config_file(&folder, &settings)
    };
    let (plenty, none, mut fleet) = (config(1 << 30)?, config(0)?, model::fleet(&mut rng));
    change(&database, &mut fleet, &mut rng, &["--config", &plenty])?;
    let start = |config: &str| {
        stage::mirror(&GUARDED.cluster, &database, &["--auth=kubernetes", "--no-mirror", "--config", config])
    };
    let pair = Pair { memory: start(&plenty)?, sql: start(&none)? };
    let seen = pair.ask(&tenant.token, "{ agents { totalCount } }", &json!({}))?["agents"]["totalCount"].as_u64();
    assert!(seen.is_some_and(|seen| (20..=40).contains(&seen)), "the tenant sees {seen:?} Agents");

    for round in 0..ROUNDS {
        let before = memory_reads(&pair.memory)?;
        for case in 0..CASES {
            let token = if case % 3 == 0 { tenant.token.clone() } else { User::Admin.token() };
            random_case(&pair, &token, &mut rng)?;
        }
        assert!(memory_reads(&pair.memory)? - before > 2.0 * CASES as f64, "memory has hardly answered");
        change(&database, &mut fleet, &mut rng, &["--config", &plenty])?;
        match round {
            1 => drop(BINARY.run(&["prune", "--before", "now", "--database-url", &database.url()])?),
            2 => pair.memory.restart()?,
            _ => {}
        }
        eventually(|| pair.ask(&User::Admin.token(), "{ agents { changeCursor } }", &json!({})))?;
    }
    assert_eq!(memory_reads(&pair.sql)?, 0.0);
    Ok(())
}

#[test]
fn both_follow_every_relation_and_find_the_same_problems_in_a_whole_fleet() -> Result<()> {
    let (database, folder) = (POSTGRES.new_database()?, Scratch::new("config")?);
    let objects = Fleet::new(3, 12, Detail::Rich, jiff::Timestamp::now()).objects().collect_vec();
    import(&database, "one", &objects, &[])?;
    let without = with_memory(&folder, 0)?;
    let pair = Pair { memory: stage::reader(&database, &[])?, sql: stage::reader(&database, &["--config", &without])? };
    // Every seventh is missing, so that references dangle.
    let thinned = objects.iter().enumerate().filter(|(place, _)| place % 7 != 0).map(|(_, object)| object.clone());
    import(&database, "two", &thinned.collect_vec(), &[])?;
    eventually(|| pair.ask("any", "{ agents { changeCursor } }", &json!({})))?;

    let kinds = pair.sql.get("/api/v1/kinds")?.success()?.json()?;
    let mut followed = 0;
    for kind in items(&kinds["items"]) {
        for relation in items(&kind["relations"]).iter().filter_map(|relation| relation["name"].as_str()) {
            let path = format!(
                "/api/v1/{}?limit=40&fields=metadata.name&include={relation}",
                kind["plural"].as_str().unwrap_or_default()
            );
            let [memory, sql] =
                [&pair.memory, &pair.sql].map(|gateway| gateway.get(&path).and_then(|reply| reply.success()));
            assert_eq!(memory?.body, sql?.body, "{path}");
            followed += 1;
        }
    }
    assert!(followed > 2 * KINDS.len(), "only {followed} relations");

    let problems = "query($cursor: String) { page: problems(first: 7, after: $cursor) {
        totalCount pageInfo { hasNextPage endCursor } nodes { rule message since source kind namespace name cluster } } }";
    pair.walk("any", problems, json!({}), false)?;
    let overview = "{ fleetClusters(first: 100, orderBy: PROBLEMS) { totalCount nodes { source name problemCount } }
        agents(where: {hasProblem: [\"host-blocked\", \"host-failed\"]}) { totalCount } }";
    let found = pair.ask("any", overview, &json!({}))?;
    assert!(found["fleetClusters"]["nodes"][0]["problemCount"].as_u64() > Some(0), "{found}");
    Ok(())
}
