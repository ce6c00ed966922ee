//! A cluster's tree, and any object's children.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::Gateway;
use serde_json::{Value, json};

use super::owned_by;
use crate::history::series::{minute, pick, record_in, with};
use crate::reports::shapes::{conditions, joined, machine, refused, running};
use crate::stage::objects::object;
use crate::stage::{POSTGRES, items, reader};

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| serve().expect("the gateway starts"));

/// A Cluster API cluster with three workers. At minute 10 Azure refuses a fourth.
fn serve() -> Result<Gateway> {
    let state = |at, workers: &[&str]| {
        let cluster = object("Cluster", "n/cloud", json!({"status": {"phase": "Provisioned"}}));
        let group =
            json!({"spec": {"clusterName": "cloud", "replicas": workers.len()}, "status": {"readyReplicas": 3}});
        let deployment = owned_by(&cluster, object("MachineDeployment", "n/workers", group.clone()));
        let set = owned_by(&deployment, object("MachineSet", "n/workers-1", group));
        let managed = object("ManagedCluster", "other", json!({}));
        let mut all = vec![owned_by(&managed, object("Provider", "elsewhere/azure", json!({}))), managed];
        for name in workers {
            let waiting = json!({"phase": "Provisioning", "conditions": conditions(&[("Ready False Waiting", 10)])});
            let (worker, vm) = match *name {
                "d" => (machine(name, waiting), refused(name, "VMRunning", 10)),
                _ => (joined(name), running(name, 0)),
            };
            all.extend([owned_by(&set, worker), vm]);
        }
        all.extend([cluster, deployment, set]);
        (at, all)
    };
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &[state(0, &["a", "b", "c"]), state(10, &["a", "b", "c", "d"])])?;
    reader(&database, &[])
}

fn drawn(at: i64) -> Result<Vec<String>> {
    let reply = GATEWAY.get_with("/api/v1/fleetclusters/cloud/tree", &[("format", "table"), ("asOf", &minute(at))])?;
    Ok(reply.success()?.body.lines().map(|line| line.trim_end().to_owned()).collect())
}

#[test]
fn the_table_folds_what_is_alike_and_shows_what_is_wrong() -> Result<()> {
    insta::assert_snapshot!(drawn(15)?.join("\n"));
    assert!(drawn(5)?.iter().all(|line| !line.contains("Machine/d") && !line.contains("3/4")));
    Ok(())
}

#[test]
fn every_format_has_each_member_once_under_its_owner() -> Result<()> {
    fn flat(branches: &Value) -> Vec<Value> {
        items(branches).iter().flat_map(|branch| [vec![branch.clone()], flat(&branch["children"])].concat()).collect()
    }
    let nested = GATEWAY.get("/api/v1/fleetclusters/n/cloud/tree")?.success()?.json()?;
    let members = pick(&flat(&nested["items"]).into(), "depth kind name");
    let mut expected = vec![
        json!([0, "Cluster", "cloud"]),
        json!([1, "MachineDeployment", "workers"]),
        json!([2, "MachineSet", "workers-1"]),
    ];
    expected.extend(
        ["a", "b", "c", "d"].iter().flat_map(|name| [json!([3, "Machine", name]), json!([4, "AzureMachine", name])]),
    );
    assert_eq!(items(&members), expected);

    let query =
        r#"{ tree: fleetClusterTree(name: "cloud") { depth kind object { metadata { name } } problems { rule } } }"#;
    let tree = GATEWAY.query(query, json!({}))?["tree"].take();
    assert_eq!(pick(&tree, "depth kind object.metadata.name"), members);
    assert_eq!(tree[10]["problems"], json!([{"rule": "vm-failed"}]));
    assert_eq!(GATEWAY.get("/api/v1/fleetclusters/cloud/tree?format=csv")?.body.lines().count(), expected.len() + 1);
    Ok(())
}

#[test]
fn members_that_own_each_other_are_all_shown() -> Result<()> {
    let (one, other) = (machine("one", json!({})), machine("other", json!({})));
    let circle = vec![owned_by(&one, other.clone()), owned_by(&other, one), with(joined("c"), "spec.clusterName", "x")];
    let database = POSTGRES.new_database()?;
    record_in(&database, "dump", &[(0, circle)])?;
    let tree =
        reader(&database, &[])?.query(r#"{ tree: fleetClusterTree(name: "cloud") { depth name } }"#, json!({}))?;
    assert_eq!(pick(&tree["tree"], "depth name"), json!([[0, "one"], [1, "other"]]));
    Ok(())
}

#[test]
fn children_are_the_reverse_of_owners() -> Result<()> {
    let children = |fetch: &str| {
        let data = GATEWAY.query(&format!("{{ it: {fetch} {{ children {{ metadata {{ name }} }} }} }}"), json!({}))?;
        anyhow::Ok(items(&data["it"]["children"]).iter().filter_map(|it| it["metadata"]["name"].as_str()).join(" "))
    };
    assert_eq!(children(r#"machineSet(namespace: "n", name: "workers-1")"#)?, "a b c d");
    assert_eq!(children(&format!(r#"machineSet(namespace: "n", name: "workers-1", asOf: "{}")"#, minute(5)))?, "a b c");
    assert_eq!(children(r#"azureMachine(namespace: "n", name: "a")"#)?, "");
    assert_eq!(children(r#"managedCluster(name: "other")"#)?, "azure");
    let rest = GATEWAY.get("/api/v1/namespaces/n/clusters/cloud/children")?.success()?.json()?;
    assert_eq!(pick(&rest["items"], "kind"), json!([["MachineDeployment"]]));
    Ok(())
}
