use std::collections::HashSet;

use jiff::Timestamp;
use lab::fleet::{Detail, Fleet, KINDS};
use serde_json::{Value, json};

pub fn start() -> Timestamp {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn objects(seed: u64, sites: usize, detail: Detail) -> Vec<Value> {
    Fleet::new(seed, sites, detail, start()).objects().collect()
}

#[test]
fn the_seed_decides_the_fleet() {
    assert!(objects(1, 2, Detail::Rich) == objects(1, 2, Detail::Rich));
    assert!(objects(1, 2, Detail::Rich) != objects(2, 2, Detail::Rich));
}

#[test]
fn a_lean_site_is_23_objects_with_agents_of_about_10_kb() {
    let fleet = objects(1, 9, Detail::Lean);
    assert_eq!(fleet.len() - objects(1, 8, Detail::Lean).len(), 23);
    let sizes: Vec<usize> = fleet.iter().filter(|it| it["kind"] == "Agent").map(|it| it.to_string().len()).collect();
    assert_eq!(sizes.len(), 90);
    let mean = sizes.iter().sum::<usize>() / sizes.len();
    assert!((9_000..11_500).contains(&mean), "the mean is {mean} bytes");
}

#[test]
fn a_rich_fleet_has_every_kind_and_its_owners_come_first() {
    let fleet = objects(1, 3, Detail::Rich);
    let kinds: HashSet<&str> = fleet.iter().filter_map(|object| object["kind"].as_str()).collect();
    assert_eq!(kinds, KINDS.iter().map(|kind| kind.name).collect());
    let mut uids = HashSet::new();
    for metadata in fleet.iter().map(|object| &object["metadata"]) {
        assert!(uids.insert(&metadata["uid"]), "{metadata} repeats a uid");
        for owner in metadata["ownerReferences"].as_array().into_iter().flatten() {
            assert!(uids.contains(&owner["uid"]), "{metadata} comes before its owner");
        }
    }
}

#[test]
fn references_by_name_have_their_targets() {
    let fleet = objects(1, 3, Detail::Rich);
    let names: HashSet<Value> =
        fleet.iter().map(|it| json!([it["kind"], it["metadata"]["namespace"], it["metadata"]["name"]])).collect();
    let (own, none) = ("/metadata/namespace", "/none");
    for (kind, name, namespace, target) in [
        ("Agent", "/spec/clusterDeploymentName/name", "/spec/clusterDeploymentName/namespace", "ClusterDeployment"),
        ("Agent", "/metadata/labels/infraenvs.agent-install.openshift.io", own, "InfraEnv"),
        ("Agent", "/metadata/labels/agent-install.openshift.io~1bmh", own, "BareMetalHost"),
        ("ClusterDeployment", "/spec/clusterInstallRef/name", own, "AgentClusterInstall"),
        ("ClusterDeployment", "/metadata/name", none, "ManagedCluster"),
        ("Machine", "/spec/infrastructureRef/name", own, "AzureMachine"),
        ("Machine", "/spec/clusterName", own, "Cluster"),
        ("Cluster", "/spec/infrastructureRef/name", own, "AzureCluster"),
        ("PolicyAutomation", "/spec/policyRef", own, "Policy"),
        ("Policy", "/status/status/0/clustername", none, "ManagedCluster"),
        ("Policy", "/metadata/labels/policy.open-cluster-management.io~1cluster-name", none, "ManagedCluster"),
        ("OperatorResourceMapping", "/status/owner/name", own, "Cluster"),
        ("OperatorResourceMapping", "/status/ownerValues/0/owned/name", own, "Machine"),
    ] {
        let references: Vec<Value> = (fleet.iter().filter(|object| object["kind"] == kind))
            .filter_map(|object| Some(json!([target, object.pointer(namespace), object.pointer(name)?])))
            .collect();
        assert!(!references.is_empty(), "no {kind} has {name}");
        assert_eq!(references.iter().find(|reference| !names.contains(reference)), None);
    }
}
