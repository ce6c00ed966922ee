use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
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
    // Nothing has happened in the last hour, so there are no Events.
    assert_eq!(kinds, KINDS.iter().map(|kind| kind.name).filter(|&name| name != "Event").collect());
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
    let scale_set_label = "/metadata/labels/azuremachinepool.infrastructure.cluster.x-k8s.io~1machine-pool";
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
        ("Cluster", "/spec/controlPlaneRef/name", own, "KubeadmControlPlane"),
        ("Machine", "/metadata/labels/cluster.x-k8s.io~1control-plane-name", own, "KubeadmControlPlane"),
        ("Machine", "/metadata/labels/cluster.x-k8s.io~1deployment-name", own, "MachineDeployment"),
        ("Machine", "/metadata/labels/cluster.x-k8s.io~1set-name", own, "MachineSet"),
        ("MachineSet", "/metadata/labels/cluster.x-k8s.io~1deployment-name", own, "MachineDeployment"),
        ("MachineSet", "/spec/clusterName", own, "Cluster"),
        ("MachineDeployment", "/spec/clusterName", own, "Cluster"),
        ("MachinePool", "/spec/clusterName", own, "Cluster"),
        ("MachinePool", "/spec/template/spec/infrastructureRef/name", own, "AzureMachinePool"),
        ("AzureMachinePoolMachine", "/metadata/labels/cluster.x-k8s.io~1pool-name", own, "MachinePool"),
        ("AzureMachinePoolMachine", scale_set_label, own, "AzureMachinePool"),
        ("ClusterInstance", "/status/clusterDeploymentRef/name", own, "ClusterDeployment"),
        ("ClusterGroupUpgrade", "/spec/clusters/0", none, "ManagedCluster"),
        ("ClusterGroupUpgrade", "/status/clusters/0/name", none, "ManagedCluster"),
        (
            "ClusterGroupUpgrade",
            "/status/managedPoliciesForUpgrade/3/name",
            "/status/managedPoliciesForUpgrade/3/namespace",
            "Policy",
        ),
        ("Policy", "/status/placement/0/placement", own, "Placement"),
        ("Policy", "/status/placement/0/placementBinding", own, "PlacementBinding"),
        ("Policy", "/status/placement/1/placementBinding", own, "PlacementBinding"),
        ("Policy", "/status/placement/1/policySet", own, "PolicySet"),
        ("PolicySet", "/spec/policies/3", own, "Policy"),
        ("PlacementBinding", "/placementRef/name", own, "Placement"),
        ("NodePool", "/spec/clusterName", own, "HostedCluster"),
        ("AgentMachine", "/status/agentRef/name", "/status/agentRef/namespace", "Agent"),
    ] {
        let references: Vec<Value> = (fleet.iter().filter(|object| object["kind"] == kind))
            .filter_map(|object| Some(json!([target, object.pointer(namespace), object.pointer(name)?])))
            .collect();
        assert!(!references.is_empty(), "no {kind} has {name}");
        assert_eq!(references.iter().find(|reference| !names.contains(reference)), None);
    }
    for binding in &fleet {
        for subject in items(&binding["subjects"]) {
            assert!(names.contains(&json!([subject["kind"], binding["metadata"]["namespace"], subject["name"]])));
        }
    }
}

#[test]
fn selectors_match_as_many_objects_as_they_should() {
    let fleet = objects(1, 3, Detail::Rich);
    for (kind, selector, target, count) in [
        ("InfraEnv", "nmStateConfigLabelSelector", "NMStateConfig", 1),
        ("MachineDeployment", "selector", "MachineSet", 1),
        ("MachineSet", "selector", "Machine", 4),
    ] {
        for object in fleet.iter().filter(|object| object["kind"] == kind) {
            let labels = object["spec"][selector]["matchLabels"].as_object().unwrap();
            let matches = |other: &&Value| {
                other["kind"] == target
                    && other["metadata"]["namespace"] == object["metadata"]["namespace"]
                    && labels.iter().all(|(key, value)| other["metadata"]["labels"][key] == *value)
            };
            assert_eq!(fleet.iter().filter(matches).count(), count, "{kind}");
        }
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn time(value: &Value) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// Null if the object has no such condition.
pub fn condition<'a>(object: &'a Value, name: &str) -> &'a Value {
    items(&object["status"]["conditions"]).iter().find(|it| it["type"] == name).unwrap_or(&Value::Null)
}

/// A condition's status, reason and severity, as far as it has them.
fn verdict(object: &Value, name: &str) -> String {
    let parts = ["status", "reason", "severity"].map(|field| condition(object, name)[field].as_str());
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The objects of one kind at one site, in the smallest fleet that has every shape.
fn at_site(site: &str, kind: &str) -> Vec<Value> {
    let is_wanted = |object: &Value| object["kind"] == kind && object["metadata"]["labels"]["site"] == site;
    objects(1, 9, Detail::Rich).into_iter().filter(is_wanted).collect()
}

fn state(object: &Value) -> &str {
    object["status"]["debugInfo"]["state"].as_str().unwrap()
}

fn age(value: &Value) -> SignedDuration {
    start().duration_since(time(value))
}

fn failed_validations(agent: &Value) -> Vec<&str> {
    let results = agent["status"]["validationsInfo"].as_object().unwrap().values().flat_map(items);
    results.filter(|result| result["status"] == "failure").filter_map(|result| result["id"].as_str()).collect()
}

#[test]
fn a_failed_master_keeps_its_stage_and_takes_its_cluster_with_it() {
    let agents = at_site("ghent-1", "Agent");
    assert!(agents[..9].iter().all(|agent| state(agent) == "error"));
    assert!(agents.iter().all(|agent| agent["status"]["progress"]["currentStage"] != "Failed"));
    let is_culprit = |agent: &&Value| agent["status"]["debugInfo"]["stateInfo"].to_string().contains("I/O errors");
    let culprit = agents.iter().find(is_culprit).unwrap();
    assert_eq!(culprit["status"]["role"], "master");
    assert_eq!(culprit["status"]["progress"]["currentStage"], "Writing image to disk");
    assert_eq!(verdict(culprit, "Installed"), "False InstallationFailed");

    let install = &at_site("ghent-1", "AgentClusterInstall")[0];
    assert_eq!(verdict(install, "Failed"), "True InstallationFailed");
    assert_eq!(verdict(install, "Completed"), "False InstallationFailed");
    let deployment = &at_site("ghent-1", "ClusterDeployment")[0];
    assert_eq!(verdict(deployment, "ProvisionFailed"), "True InstallationFailed");
    assert_eq!(verdict(deployment, "ProvisionStopped"), "True InstallAttemptsLimitReached");
}

#[test]
fn a_slow_host_keeps_reporting_and_a_stuck_one_does_not() {
    let (slow, stuck) = (&at_site("perth-1", "Agent")[0], &at_site("recife-1", "Agent")[0]);
    assert_eq!([state(slow), state(stuck)], ["installing-in-progress"; 2]);
    let progress = &slow["status"]["progress"];
    assert_eq!(progress["currentStage"], "Writing image to disk");
    assert!(age(&progress["stageStartTime"]) > SignedDuration::from_mins(30));
    assert!(age(&progress["stageUpdateTime"]) <= SignedDuration::from_mins(3));
    assert!(age(&stuck["status"]["progress"]["stageUpdateTime"]) > SignedDuration::from_mins(60));
}

#[test]
fn a_single_node_is_its_own_bootstrap_host() {
    let agents = at_site("tallinn-1", "Agent");
    assert_eq!(agents[0]["status"]["bootstrap"], true);
    let stages = items(&agents[0]["status"]["progress"]["progressStages"]);
    assert_eq!(stages[2..4], ["Waiting for bootkube", "Writing image to disk"]);
    assert!(!stages.contains(&json!("Waiting for control plane")));
    assert!(agents[1..].iter().all(|agent| state(agent) == "known-unbound"));
}

#[test]
fn only_some_failed_validations_block() {
    let blocked = &at_site("denver-1", "Agent")[4];
    assert_eq!(verdict(blocked, "Validated"), "False ValidationsFailing");
    assert_eq!(failed_validations(blocked).len(), 2);

    let fleet = objects(1, 9, Detail::Lean);
    let passing = fleet.iter().filter(|it| it["kind"] == "Agent" && condition(it, "Validated")["status"] == "True");
    let ignored = "sufficient-packet-loss-requirement-for-role";
    assert_eq!(
        passing.flat_map(failed_validations).collect::<HashSet<_>>(),
        ["ntp-synced", "mtu-valid", "release-domain-name-resolved-correctly", ignored].into()
    );
    let annotations = &at_site("lisbon-1", "AgentClusterInstall")[0]["metadata"]["annotations"];
    assert_eq!(annotations["agent-install.openshift.io/ignored-host-validations"], ignored);
}

#[test]
fn an_adopted_cluster_is_complete_at_once_and_ends_like_an_installed_one() {
    let (deployment, install) =
        (&at_site("halifax-1", "ClusterDeployment")[0], &at_site("halifax-1", "AgentClusterInstall")[0]);
    let created = &deployment["metadata"]["creationTimestamp"];
    assert_eq!(deployment["spec"]["installed"], true);
    assert_eq!(&deployment["status"]["installedTimestamp"], created);
    assert_eq!(deployment["status"]["installStartedTimestamp"], Value::Null);
    assert_eq!(verdict(install, "Completed"), "True InstallationCompleted");
    assert_eq!(&condition(install, "Completed")["lastTransitionTime"], created);
    assert_eq!([state(install), state(&at_site("lisbon-1", "AgentClusterInstall")[0])], ["adding-hosts"; 2]);
}

#[test]
fn day_2_hosts_end_in_a_state_of_their_own() {
    let agents = at_site("osaka-1", "Agent");
    assert_eq!([state(&agents[6]), state(&agents[7])], ["installed", "added-to-existing-cluster"]);
    assert_eq!(agents[7]["status"]["kind"], "AddToExistingClusterHost");
}

#[test]
fn an_inventory_lists_paths_multipath_devices_and_the_iso_drive() {
    let spare = &at_site("lisbon-1", "Agent")[9];
    let disks = items(&spare["status"]["inventory"]["disks"]);
    let types: Vec<&Value> = disks.iter().map(|disk| &disk["driveType"]).collect();
    assert_eq!(types, ["SSD", "SSD", "FC", "FC", "Multipath", "ODD"]);
    assert!(disks[2..5].iter().all(|disk| disk["wwn"] == disks[4]["wwn"]));
    assert_eq!(disks.iter().filter(|disk| disk["installationEligibility"]["eligible"] == true).count(), 3);
}

#[test]
fn annotations_repeat_an_agents_status() {
    let agent = &at_site("lisbon-1", "Agent")[0];
    let annotation =
        |name| agent["metadata"]["annotations"][format!("agent.agent-install.openshift.io/{name}")].as_str().unwrap();
    assert_eq!(["state", "role", "current-stage"].map(annotation), ["installed", "master", "Done"]);
    let parsed = |name| serde_json::from_str::<Value>(annotation(name)).unwrap();
    assert_eq!(parsed("validations-info"), agent["status"]["validationsInfo"]);
    assert_eq!(parsed("inventory")["bmc_address"], agent["status"]["inventory"]["bmcAddress"]);
}

#[test]
fn only_terminal_failures_of_vms_have_a_failure_reason() {
    for (site, slot, failed, vm_state, reason, phase) in [
        ("denver-1", 4, "VMRunning", None, None, "Provisioning"),
        ("osaka-1", 3, "BootstrapSucceeded", Some("Succeeded"), None, "Provisioning"),
        ("tallinn-1", 2, "VMRunning", Some("Deleted"), Some("UpdateError"), "Running"),
        ("recife-1", 1, "VMRunning", Some("Failed"), Some("CreateError"), "Provisioning"),
    ] {
        let (vm, machine) = (&at_site(site, "AzureMachine")[slot], &at_site(site, "Machine")[slot]);
        assert_eq!(verdict(vm, failed), "False Failed Error", "{site}");
        assert_eq!(vm["status"]["vmState"].as_str(), vm_state);
        assert_eq!(vm["status"]["failureReason"].as_str(), reason);
        assert_eq!(vm["status"]["ready"], false);
        assert_eq!(machine["status"]["phase"], phase);
        assert_eq!(machine["status"]["deprecated"]["v1beta1"]["failureReason"].as_str(), reason);
        assert_eq!(verdict(machine, "InfrastructureReady"), "False Failed");
    }
}

#[test]
fn a_group_of_machines_follows_its_vms() {
    for (site, ready, expected) in [("lisbon-1", 4, "True Ready"), ("denver-1", 3, "False NotReady")] {
        for kind in ["MachineDeployment", "MachineSet"] {
            let group = &at_site(site, kind)[0];
            assert_eq!([&group["status"]["replicas"], &group["status"]["readyReplicas"]], [4, ready]);
            assert_eq!(verdict(group, "MachinesReady"), expected);
        }
    }
}

#[test]
fn a_silent_cluster_has_an_unknown_availability_whether_or_not_it_joined() {
    for (site, joined) in [("tallinn-1", "True ManagedClusterJoined"), ("denver-1", "")] {
        let cluster = &at_site(site, "ManagedCluster")[0];
        assert_eq!(verdict(cluster, "ManagedClusterConditionAvailable"), "Unknown ManagedClusterLeaseUpdateStopped");
        assert_eq!(verdict(cluster, "ManagedClusterJoined"), joined);
        assert_eq!(cluster["spec"]["taints"][0]["key"], "cluster.open-cluster-management.io/unreachable");
    }
}

#[test]
fn policies_name_their_standards_and_replicas_explain_violations() {
    let policies: Vec<Value> = objects(1, 9, Detail::Rich).into_iter().filter(|it| it["kind"] == "Policy").collect();
    for name in ["standards", "categories", "controls"] {
        let key = format!("policy.open-cluster-management.io/{name}");
        let lists: Vec<&str> =
            policies.iter().map(|it| it["metadata"]["annotations"][&key].as_str().unwrap()).collect();
        assert!(lists.iter().any(|list| list.contains(',')), "no policy has several {name}");
    }
    let mut details = policies.iter().map(|policy| &policy["status"]["details"][0]);
    let history = items(&details.find(|detail| detail["compliant"] == "NonCompliant").unwrap()["history"]);
    assert!(history[0]["message"].as_str().unwrap().starts_with("NonCompliant; violation"));
    assert!(time(&history[0]["lastTimestamp"]) > time(&history[1]["lastTimestamp"]));
}
