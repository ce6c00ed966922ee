//! The net diff, held against two lists of the past.

use std::collections::BTreeMap;

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use lab::Client;
use serde_json::{Value, json};

use super::{refusal, told};
use crate::history::series::{deployment, host, minute, record_in, with};
use crate::stage::objects::{no_more, object};
use crate::stage::{BINARY, POSTGRES, dated, items, reader};

const STEPS: i64 = 9;
const PLURALS: [&str; 3] = ["agents", "baremetalhosts", "clusterdeployments"];

/// Few values, so that objects often change back. Some go, and return as others under the same name.
fn history(random: &mut Rng) -> Vec<(i64, Vec<Value>)> {
    let mut current = vec![None::<Value>; 10];
    let step = |at| {
        for (number, slot) in current.iter_mut().enumerate() {
            let (value, name) = (["a", "b"][random.usize(..2)], format!("h{}", number / 2));
            let wanted = if number % 2 == 0 {
                let agent = host(&format!("n/{name}"), [None, Some("core"), Some("edge")][random.usize(..3)], value);
                with(agent, "metadata.labels", json!({"agent-install.openshift.io/bmh": name}))
            } else {
                object("BareMetalHost", &format!("n/{name}"), json!({"spec": {"description": value}}))
            };
            let own_uid = slot.as_ref().map(|object| object["metadata"]["uid"].clone());
            let new_uid = json!(format!("{number}-{at}"));
            match random.u8(..8) {
                0 => *slot = None,
                1 => *slot = Some(with(wanted, "metadata.uid", new_uid)),
                2..=5 => *slot = Some(with(wanted, "metadata.uid", own_uid.unwrap_or(new_uid))),
                _ => {}
            }
        }
        let cluster =
            |name| with(deployment(&format!("n/{name}"), ["a", "b"][random.usize(..2)]), "metadata.uid", name);
        let mut all = ["core", "edge"].map(cluster).to_vec();
        all.extend(["Agent", "BareMetalHost"].map(no_more));
        all.extend(current.iter().flatten().cloned());
        (at, all)
    };
    (0..STEPS).map(|number| number * 2).map(step).collect()
}

/// The objects at a minute, by uid.
fn listed(gateway: &Client, at: i64) -> Result<BTreeMap<String, Value>> {
    let mut all = BTreeMap::new();
    for plural in PLURALS {
        let page = gateway.get_with(&format!("/api/v1/{plural}"), &[("asOf", &minute(at))])?.success()?.json()?;
        all.extend(items(&page["items"]).iter().map(|object| (object["metadata"]["uid"].to_string(), object.clone())));
    }
    Ok(all)
}

fn cluster_of<'a>(object: &'a Value, all: &'a BTreeMap<String, Value>) -> Option<&'a str> {
    let name = &object["metadata"]["name"];
    if object["kind"] == "ClusterDeployment" {
        return name.as_str();
    }
    let agent = all.values().find(|other| other["kind"] == "Agent" && other["metadata"]["name"] == *name)?;
    agent["spec"]["clusterDeploymentName"]["name"].as_str()
}

/// Each difference by uid: its type, and its later `spec`.
fn compared(states: [&BTreeMap<String, Value>; 2], cluster: &str) -> BTreeMap<String, (Value, Value)> {
    let [before, after] = states;
    let counts = |uid: &&String| {
        cluster.is_empty()
            || states.iter().any(|all| all.get(*uid).is_some_and(|it| cluster_of(it, all) == Some(cluster)))
    };
    let difference = |uid: &String| match (before.get(uid), after.get(uid)) {
        (None, Some(new)) => Some((json!("ADDED"), new["spec"].clone())),
        (Some(_), None) => Some((json!("DELETED"), Value::Null)),
        (Some(old), Some(new)) if old["spec"] != new["spec"] => Some((json!("MODIFIED"), new["spec"].clone())),
        _ => None,
    };
    before.keys().chain(after.keys()).filter(counts).filter_map(|uid| Some((uid.clone(), difference(uid)?))).collect()
}

/// The values that the history changes.
fn leaves(object: &Value) -> [&Value; 4] {
    let spec = &object["spec"];
    [&spec["role"], &spec["description"], &spec["baseDomain"], &spec["clusterDeploymentName"]["name"]]
}

/// The same from the gateway, in small pages. Each diff must turn the earlier object into the later.
fn paged(
    gateway: &Client,
    parameters: &[(&str, &str)],
    before: &BTreeMap<String, Value>,
) -> Result<BTreeMap<String, (Value, Value)>> {
    let (mut found, mut token) = (BTreeMap::new(), None::<String>);
    loop {
        let paging = [("limit", "4")].into_iter().chain(token.as_deref().map(|token| ("continue", token)));
        let page =
            gateway.get_with("/api/v1/diff", &paging.chain(parameters.to_vec()).collect_vec())?.success()?.json()?;
        for item in items(&page["items"]) {
            let (uid, mut spec) = (item["object"]["metadata"]["uid"].to_string(), Value::Null);
            if item["type"] != "DELETED" {
                let apply = |object, leaf: &Value| {
                    with(object, leaf["path"].as_str().unwrap_or_default(), leaf["after"].clone())
                };
                let patched =
                    items(&item["diff"]).iter().fold(before.get(&uid).unwrap_or(&item["object"]).clone(), apply);
                spec = item["object"]["spec"].clone();
                assert_eq!(leaves(&patched), leaves(&item["object"]), "{item}");
            }
            assert!(found.insert(uid, (item["type"].clone(), spec)).is_none(), "{item} comes twice");
        }
        token = page["continue"].as_str().map(String::from);
        if token.is_none() {
            assert_eq!(page["totalCount"], found.len());
            return Ok(found);
        }
    }
}

#[test]
fn the_diff_equals_comparing_two_lists() -> Result<()> {
    let mut types = Vec::new();
    for seed in [1, 2] {
        let (database, mut random) = (POSTGRES.new_database()?, Rng::with_seed(seed));
        record_in(&database, "dump", &history(&mut random))?;
        let gateway = reader(&database, &[])?;
        // Even minutes are those of the imports.
        let states: Vec<_> = (0..STEPS * 2).map(|at| listed(&gateway, at)).try_collect()?;
        for _ in 0..25 {
            let (one, other) = (random.usize(..states.len()), random.usize(..states.len()));
            let (from, to) = (one.min(other), one.max(other));
            let times = [minute(from as i64), minute(to as i64)];
            for cluster in ["", "core", "edge"] {
                let parameters = [("from", times[0].as_str()), ("to", &times[1]), ("cluster", cluster)];
                let expected = compared([&states[from], &states[to]], cluster);
                assert_eq!(paged(&gateway, &parameters, &states[from])?, expected, "seed {seed}: {parameters:?}");
                assert_eq!(told(&gateway, "diff", &parameters)?.len(), expected.len());
                let export = gateway.get_with("/api/v1/diff", &[&parameters[..], &[("format", "ndjson")]].concat())?;
                assert_eq!(export.body.lines().count(), expected.len());
                types.extend(expected.into_values().map(|(change_type, _)| change_type));
            }
        }
    }
    assert_eq!(types.iter().unique().count(), 3, "the fleets are dull");
    Ok(())
}

#[test]
fn a_spec_that_changed_back_differs_by_nothing_but_its_generation() -> Result<()> {
    let state = |role, generation| vec![with(host("n/host", None, role), "metadata.generation", generation)];
    let database = dated(&[("-3h", state("worker", 1)), ("-2h", state("master", 2)), ("-1h", state("worker", 3))])?;
    let gateway = reader(&database, &[])?;
    assert_eq!(told(&gateway, "diff", &[("from", "-150m")])?, [""; 0]);
    let table = gateway.get("/api/v1/diff?from=-90m&format=csv&fields=spec.role")?.body;
    let diff = r#""metadata.generation: 2 -> 3; spec.role: ""master"" -> ""worker""""#;
    assert_eq!(
        table,
        format!("type,source,kind,namespace,name,spec.role,diff\r\nMODIFIED,dump,Agent,n,host,worker,{diff}\r\n")
    );
    Ok(())
}

#[test]
fn times_out_of_order_or_before_the_cut_off_are_refused() -> Result<()> {
    let database = dated(&[("-3h", vec![host("n/host", None, "worker")])])?;
    BINARY.run(&["prune", "--before=-2h", "--database-url", &database.url()])?;
    let gateway = reader(&database, &[])?;
    for (parameters, status, cause) in [
        ("from=-30m&to=-1h", 400, "`from`"),
        ("to=-1h", 400, "from"),
        ("from=soon", 400, "soon"),
        ("from=-1h&continue=nonsense", 400, "cursor"),
        ("from=-150m", 410, "history"),
    ] {
        let refusal = refusal(&gateway, &format!("diff?{parameters}"))?;
        assert!(refusal.0 == status && refusal.1.contains(cause), "{parameters}: {refusal:?}");
    }
    Ok(())
}
