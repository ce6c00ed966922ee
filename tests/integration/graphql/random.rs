//! Random filters, orders and page sizes, against the model. `FLEETGRAPH_TEST_SEED` tries other ones.

use anyhow::{Result, ensure};
use fastrand::Rng;
use itertools::Itertools;
use lab::{Client, Database, Postgres};
use serde_json::{Value, json};

use super::model;
use crate::stage::{POSTGRES, import, items, reader};

const CASES: usize = 300;
/// One case in this many has an order and is walked in small pages.
const WALK_EVERY: usize = 6;

#[test]
fn answers_equal_a_plain_evaluation() -> Result<()> {
    hold_against_the_model(&POSTGRES.new_database()?, 1)
}

#[test]
fn answers_do_not_depend_on_the_collation() -> Result<()> {
    let postgres = Postgres::start_newest()?;
    hold_against_the_model(&postgres.new_database_with("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")?, 2)
}

fn hold_against_the_model(database: &Database, seed: u64) -> Result<()> {
    let seed = std::env::var("FLEETGRAPH_TEST_SEED").map_or(Ok(seed), |seed| seed.parse())?;
    let mut rng = Rng::with_seed(seed);
    let fleet = model::fleet(&mut rng);
    for (source, objects) in &fleet.iter().cloned().chunk_by(|object| object["source"].clone()) {
        import(database, source.as_str().unwrap_or_default(), &objects.collect_vec(), &[])?;
    }
    let gateway = reader(database, &[])?;
    let joined = fleet.iter().map(|object| model::joined(object, &fleet, 2)).collect_vec();
    let kinds =
        [("Agent", "agents", model::agent(2)), ("ClusterDeployment", "clusterDeployments", model::deployment(2))];

    let mut telling = 0;
    for case in 0..CASES {
        let ((kind, field, shape), is_walked) = (&kinds[usize::from(rng.u8(..4) == 0)], case % WALK_EVERY == 0);
        let filter = model::filter(&mut rng, shape, 3);
        let keys = if is_walked { model::order(&mut rng, shape) } else { Vec::new() };
        let all = joined.iter().filter(|object| object["kind"] == *kind);
        let matching = all.clone().filter(|object| model::matches(shape, object, &filter));
        let expected = matching.sorted_by(|a, b| model::compare(&keys, a, b)).map(address).collect_vec();
        telling += usize::from(!expected.is_empty() && expected.len() < all.count());

        let order =
            keys.iter().map(|(path, _, down)| json!({"path": path, "direction": if *down { "DESC" } else { "ASC" }}));
        let variables = json!({"where": filter, "order": order.collect_vec()});
        let mut size = || rng.usize(1..4) + expected.len() / rng.usize(2..7);
        let walks = if is_walked { vec![(false, size()), (true, size())] } else { vec![(false, 100)] };
        for (backwards, size) in walks {
            let found = walk(&gateway, (kind, field), variables.clone(), backwards, size)?;
            assert_eq!(found, expected, "seed {seed}, {field}, backwards {backwards}, pages of {size}: {variables}");
        }
    }
    assert!(telling > CASES / 3, "only {telling} filters kept some objects and dropped others");
    Ok(())
}

fn address(object: &Value) -> String {
    [&object["source"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
        .into_iter()
        .filter_map(Value::as_str)
        .join("/")
}

/// Every page's objects, in the list's order.
fn walk(
    client: &Client,
    (kind, field): (&str, &str),
    mut variables: Value,
    backwards: bool,
    size: usize,
) -> Result<Vec<String>> {
    let [count, from, has_more, edge] = if backwards {
        ["last", "before", "hasPreviousPage", "startCursor"]
    } else {
        ["first", "after", "hasNextPage", "endCursor"]
    };
    let query = format!(
        "query($where: {kind}Filter, $order: [Order!], $cursor: String) {{
           page: {field}(where: $where, orderBy: $order, {count}: {size}, {from}: $cursor) {{
             totalCount pageInfo {{ {has_more} {edge} }} nodes {{ source metadata {{ namespace name }} }} }} }}"
    );
    let mut found = Vec::new();
    loop {
        let page = client.query(&query, variables.clone())?["page"].take();
        let place = if backwards { 0 } else { found.len() };
        found.splice(place..place, items(&page["nodes"]).iter().map(address));
        if page["pageInfo"][has_more] == false {
            ensure!(
                page["totalCount"] == found.len(),
                "{} were counted and {found:?} seen: {variables}",
                page["totalCount"]
            );
            return Ok(found);
        }
        ensure!(items(&page["nodes"]).len() == size && found.len() < 100, "a short page or no end: {variables}");
        variables["cursor"] = page["pageInfo"][edge].clone();
    }
}
