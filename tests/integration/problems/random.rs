//! Whole fleets: random ones, on which all views of the problems must agree, and the simulated one.

use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use lab::Client;
use lab::fleet::{Detail, Fleet};
use serde_json::{Value, json};

use super::config::migrate;
use super::{FIELDS, no_more, problems};
use crate::history::series::{ARCHIVE, deployment, minute, record, record_in, with};
use crate::reports::shapes::{
    agent, cloud, conditions, in_state, installing, joined, machine, policy, refused, replica, running,
};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, items, reader};

const STEP: i64 = 15;
const STEPS: i64 = 10;
const CLUSTERS: [&str; 2] = ["core", "edge"];

/// For each object that comes, changes and goes, the states that it may take at a minute.
fn choices(at: i64) -> Vec<Vec<Value>> {
    let mut all = Vec::new();
    for name in ["a", "b", "c"] {
        let writing = installing(name, "Writing image to disk", 0, at - 10);
        let states =
            [agent(name, "insufficient", &[("Validated False", at - 5)]), in_state(writing.clone(), "error"), writing];
        let bound = |(host, cluster)| with(host, "spec.clusterDeploymentName.name", cluster);
        all.push(states.into_iter().cartesian_product(CLUSTERS).map(bound).collect());
        all.push(vec![running(name, at - 5), running(name, at), refused(name, "VMRunning", at - 1)]);
        all.push(vec![joined(name), machine(name, json!({})), machine(name, json!({"phase": "Failed"}))]);
    }
    let verdicts = ["Compliant", "NonCompliant"];
    for name in CLUSTERS {
        let available = |status| conditions(&[(&format!("ManagedClusterConditionAvailable {status}"), at - 2)]);
        let managed = |status| object("ManagedCluster", name, json!({"status": {"conditions": available(status)}}));
        all.push(["True", "Unknown"].map(managed).into());
        all.push(verdicts.map(|verdict| replica("audit", name, verdict, at - 1)).into());
    }
    let roots = verdicts.into_iter().cartesian_product(verdicts);
    all.push(roots.map(|(core, edge)| policy("n/audit", &[("core", core), ("edge", edge)])).collect());
    let automation = |mode| object("PolicyAutomation", "n/mend", json!({"spec": {"mode": mode, "policyRef": "audit"}}));
    all.push(["once", "disabled"].map(automation).into());
    all
}

/// Most objects stay as they are in each step, so that deadlines pass and related objects change alone.
fn history(random: &mut Rng) -> Vec<(i64, Vec<Value>)> {
    let mut current = vec![None; choices(0).len()];
    let step = |at| {
        for (slot, states) in current.iter_mut().zip(choices(at)) {
            if at == 0 || random.u8(..3) == 0 {
                *slot = random.choice(states).filter(|_| random.u8(..6) > 0);
            }
        }
        let mut objects = cloud();
        for name in CLUSTERS {
            let power = ["Running", "Running", "Hibernating"][random.usize(..3)];
            objects.push(with(deployment(&format!("n/{name}"), "a"), "spec.powerState", power));
        }
        objects
            .extend(["Agent", "AzureMachine", "Machine", "ManagedCluster", "Policy", "PolicyAutomation"].map(no_more));
        objects.extend(current.iter().flatten().cloned());
        (at, objects)
    };
    (0..STEPS).map(|number| number * STEP).map(step).collect()
}

/// The problems at a minute, which `fleetClusters` must have too.
fn agreed_at(gateway: &Client, at: i64) -> Result<Vec<Value>> {
    let query = format!(
        "query($at: DateTime) {{ problems(asOf: $at) {{ nodes {{ {FIELDS} }} }}
           fleetClusters(asOf: $at, orderBy: PROBLEMS) {{ nodes {{ name problemCount problems {{ {FIELDS} }} }} }}
           troubled: fleetClusters(asOf: $at, hasProblems: true) {{ totalCount }} }}"
    );
    let data = gateway.query(&query, json!({"at": minute(at)}))?;
    let all = items(&data["problems"]["nodes"]);
    let by_cluster = all.iter().filter(|problem| !problem["cluster"].is_null());
    let mut by_cluster = by_cluster.into_group_map_by(|problem| problem["cluster"].as_str().unwrap_or_default());
    assert_eq!(data["troubled"]["totalCount"], by_cluster.len(), "at minute {at}");
    let entries = ["cloud", "core", "edge"].map(|name| (name, by_cluster.remove(name).unwrap_or_default()));
    let entries = entries.iter().sorted_by_key(|(_, own)| std::cmp::Reverse(own.len()));
    let expected: Value =
        entries.map(|(name, own)| json!({"name": name, "problemCount": own.len(), "problems": own})).collect();
    assert_eq!((&data["fleetClusters"]["nodes"], by_cluster.len()), (&expected, 0), "at minute {at}");
    Ok(all.to_vec())
}

/// The built-in rules once more, each under its name and `-again`.
fn copied_rules() -> Result<Value> {
    let built_in: Value = serde_saphyr::from_str(include_str!("../../../catalog/problems.yaml"))?;
    let entries = |map: &Value| map.as_object().cloned().unwrap_or_default().into_iter();
    let copies = |rules| entries(&rules).map(|(name, rule)| (name + "-again", rule)).collect::<Value>();
    let kinds = entries(&built_in).map(|(kind, rules)| json!({"resource": kind, "problems": copies(rules)}));
    Ok(json!({"kinds": kinds.collect::<Value>()}))
}

#[test]
fn problems_equal_the_clusters_own_and_those_worked_out_afresh() -> Result<()> {
    let mut rules = Vec::new();
    for seed in [1, 2] {
        let database = POSTGRES.new_database()?;
        record_in(&database, "dump", &history(&mut Rng::with_seed(seed)))?;
        let gateway = reader(&database, &[])?;
        // Steps of five minutes fall on the changes and the deadlines as well as between them.
        for at in (0..STEPS * STEP + 30).step_by(5) {
            rules.extend(agreed_at(&gateway, at)?.iter().map(|problem| problem["rule"].to_string()));
        }

        let stays = |suffix: &str| {
            database.sql(&format!(
                "SELECT replace(rule, '-again', ''), kind, namespace, name, cluster, since, until, valid_from, message
                 FROM reporting.problems WHERE rule {suffix} '%-again' ORDER BY 1, 2, 3, 4, 5, 6, 7, 8"
            ))
        };
        let as_written = stays("NOT LIKE")?;
        migrate(&database, &copied_rules()?)?;
        assert_eq!(stays("LIKE")?, as_written, "seed {seed}");
        assert_eq!(stays("NOT LIKE")?, as_written, "seed {seed}");
    }
    assert_eq!(rules.iter().unique().count(), 8, "the fleets are dull");
    Ok(())
}

#[test]
fn the_simulated_fleets_troubles_come_under_their_rules() -> Result<()> {
    record("simulated", &[(0, Fleet::new(1, 9, Detail::Rich, minute(0).parse()?).objects().collect())])?;
    let found = problems(&ARCHIVE, &[("source", "simulated"), ("asOf", &minute(0))], "namespace rule name")?;
    let place = |problem: &Value| {
        let site = problem[0].as_str().or(problem[2].as_str()).unwrap_or_default().trim_end_matches("-hosts");
        format!("{site} {}", problem[1].as_str().unwrap_or_default())
    };
    let counts = items(&found).iter().map(place).sorted().dedup_with_count();
    // Nothing is wrong in Lisbon, which ignores a validation, nor in slow Perth, adopted Halifax or plain Busan.
    let expected = [
        "denver-1 host-blocked: 1",
        "denver-1 vm-failed: 1",
        "ghent-1 host-failed: 9",
        "ghent-1 install-failed: 1",
        "osaka-1 vm-failed: 1",
        "policies automation-spent: 1",
        "policies policy-violated: 2",
        "recife-1 host-stuck: 1",
        "recife-1 mapping-broken: 1",
        "recife-1 vm-failed: 1",
        "tallinn-1 cluster-unavailable: 2",
        "tallinn-1 mapping-broken: 1",
        "tallinn-1 vm-failed: 1",
    ];
    assert_eq!(counts.map(|(count, place)| format!("{place}: {count}")).collect_vec(), expected);
    Ok(())
}
