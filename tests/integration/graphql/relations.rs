//! Each relation's rule and its reverse, as a field and as a filter.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::{Client, Gateway};
use serde_json::{Value, json};

use super::{names, serving};
use crate::stage::objects::{named, object};
use crate::stage::{POSTGRES, error_code, expect, import, items, reader};

const OLD: &str = "2026-01-01T00:00:00Z";
/// Later than `OLD`, though it sorts before it as text.
const NEW: &str = "2025-12-31T23:30:00-01:00";
const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";

static GATEWAY: LazyLock<Gateway> =
    LazyLock::new(|| serving([hosts(), machines(), policies()].concat()).expect("the gateway starts"));

fn bare(kind: &str, address: &str) -> Value {
    object(kind, address, json!({}))
}

fn owner(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": "of-an-earlier-life"})
}

fn bound(address: &str, cluster: Value) -> Value {
    object("Agent", address, json!({"spec": {"clusterDeploymentName": cluster}}))
}

fn hosts() -> Vec<Value> {
    let labels = json!({"infraenvs.agent-install.openshift.io": "env", "agent-install.openshift.io/bmh": "metal"});
    let booted =
        |address, at| object("Agent", address, json!({"metadata": {"labels": labels, "creationTimestamp": at}}));
    let installed_by = |address, kind| {
        let reference = json!({"group": "extensions.hive.openshift.io", "kind": kind, "name": "install"});
        object("ClusterDeployment", address, json!({"spec": {"clusterInstallRef": reference}}))
    };
    vec![
        bound("a/near", json!({"namespace": "a", "name": "edge"})),
        bound("b/far", json!({"namespace": "a", "name": "edge"})),
        bound("a/no-namespace", json!({"name": "edge"})),
        bound("a/dangling", json!({"namespace": "a", "name": "gone"})),
        booted("a/first-boot", OLD),
        booted("a/second-boot", NEW),
        booted("b/elsewhere", NEW),
        bare("InfraEnv", "a/env"),
        bare("BareMetalHost", "a/metal"),
        installed_by("a/edge", "AgentClusterInstall"),
        installed_by("a/image-based", "ImageClusterInstall"),
        installed_by("b/edge", "AgentClusterInstall"),
        bare("AgentClusterInstall", "a/install"),
        bare("ManagedCluster", "edge"),
        bare("ManagedCluster", "core"),
    ]
}

fn machines() -> Vec<Value> {
    let infrastructure =
        |kind, name| json!({"apiGroup": "infrastructure.cluster.x-k8s.io", "kind": kind, "name": name});
    let machine = |address, at, (kind, name), cluster: Option<&str>| {
        let spec = json!({"clusterName": cluster, "infrastructureRef": infrastructure(kind, name)});
        let metadata = json!({"creationTimestamp": at, "labels": {CLUSTER_NAME: "two"}});
        object("Machine", address, json!({"metadata": metadata, "spec": spec}))
    };
    let vm = |address, owners: &[Value], spec: Value| {
        let metadata = json!({"ownerReferences": owners, "labels": {CLUSTER_NAME: "two"}});
        object("AzureMachine", address, json!({"metadata": metadata, "spec": spec}))
    };
    let capi = |name| owner("cluster.x-k8s.io/v1alpha3", "Machine", name);
    let provider = |address, role, name, watched, at| {
        let metadata = json!({"creationTimestamp": at});
        object(
            "Provider",
            address,
            json!({"metadata": metadata, "type": role, "providerName": name, "watchedNamespace": watched}),
        )
    };
    vec![
        vm("a/owned", &[owner("v1", "Pod", "m-owner"), capi("m-owner")], json!({})),
        vm("a/claimed", &[owner("machine.openshift.io/v1beta1", "Machine", "m-owner")], json!({})),
        vm("a/orphan", &[capi("gone")], json!({"location": "brazilsouth"})),
        vm("b/alone", &[], json!({})),
        machine("a/m-owner", OLD, ("AzureMachine", "orphan"), Some("one")),
        machine("a/m-rival", NEW, ("AzureMachine", "owned"), Some("gone")),
        machine("a/m-1-old", OLD, ("AzureMachine", "claimed"), Some("two")),
        machine("a/m-2-new", NEW, ("AzureMachine", "claimed"), Some("one")),
        machine("a/m-docker", "2026-06-01T00:00:00Z", ("DockerMachine", "claimed"), None),
        object("Cluster", "a/one", json!({"spec": {"infrastructureRef": infrastructure("AzureCluster", "net")}})),
        object("Cluster", "a/two", json!({"spec": {"infrastructureRef": infrastructure("DockerCluster", "net")}})),
        object("AzureCluster", "a/net", json!({"spec": {"location": "westeurope"}})),
        provider("capz/everywhere", "InfrastructureProvider", "azure", "", OLD),
        provider("capz/only-b", "InfrastructureProvider", "azure", "b", NEW),
        provider("capz/aws", "InfrastructureProvider", "aws", "", NEW),
        provider("capz/bootstrap", "BootstrapProvider", "azure", "", NEW),
    ]
}

fn policies() -> Vec<Value> {
    let group = "policy.open-cluster-management.io";
    let replica = |address, root, cluster| {
        let labels = json!({format!("{group}/root-policy"): root, format!("{group}/cluster-name"): cluster});
        object("Policy", address, json!({"metadata": {"labels": labels}}))
    };
    let job = |address, owners: &[Value]| {
        let labels = json!({format!("{group}/policyautomation-name"): "page"});
        object("AnsibleJob", address, json!({"metadata": {"labels": labels, "ownerReferences": owners}}))
    };
    let placed = ["edge", "core", "gone", "edge"].map(|name| json!({"clustername": name}));
    let events = json!({"clustersWithEvent": {"edge": {}, "gone": {}}});
    vec![
        object("Policy", "a/tls.v1", json!({"status": {"status": placed}})),
        replica("edge/a.tls.v1", "a.tls.v1", "edge"),
        replica("gone/a.lost", "a.lost", "gone"),
        object("PolicyAutomation", "a/ticket", json!({"spec": {"policyRef": "tls.v1"}, "status": events})),
        bare("PolicyAutomation", "a/page"),
        object("PolicyAutomation", "b/stray", json!({"spec": {"policyRef": "tls.v1"}})),
        job("a/by-owner", &[owner(&format!("{group}/v1beta1"), "PolicyAutomation", "ticket")]),
        job("a/by-label", &[]),
    ]
}

/// Every `FROM>TO` of a relation, which is written `list.field`, with `*` after a connection.
fn pairs(client: &Client, relation: &str) -> Result<Vec<(String, String)>> {
    let (list, field) = relation.trim_end_matches('*').split_once('.').expect("list.field");
    let (is_many, name) = (relation.ends_with('*'), "metadata { namespace name }");
    let (selection, filter) = match is_many {
        true => (format!("totalCount nodes {{ {name} }}"), "some: {_exists: true}"),
        false => (name.into(), "_exists: true"),
    };
    let query = format!(
        "{{ all: {list} {{ nodes {{ {name} to: {field} {{ {selection} }} }} }}
            filtered: {list}(where: {{{field}: {{{filter}}}}}) {{ nodes {{ {name} }} }} }}"
    );
    let data = client.query(&query, json!({}))?;
    let address =
        |node: &Value| ["namespace", "name"].iter().filter_map(|key| node["metadata"][key].as_str()).join("/");
    let mut pairs = Vec::new();
    for node in items(&data["all"]["nodes"]) {
        let targets = if is_many { items(&node["to"]["nodes"]) } else { std::slice::from_ref(&node["to"]) };
        assert!(!is_many || node["to"]["totalCount"] == targets.len(), "{relation}: {node}");
        pairs.extend(targets.iter().filter(|to| !to.is_null()).map(|to| (address(node), address(to))));
    }
    let filtered = items(&data["filtered"]["nodes"]).iter().map(address).collect_vec();
    assert_eq!(filtered, pairs.iter().map(|(from, _)| from.clone()).dedup().collect_vec(), "filtered by {relation}");
    Ok(pairs)
}

fn written(pairs: Vec<(String, String)>) -> String {
    pairs.iter().sorted().map(|(from, to)| format!("{from}>{to}")).join(" ")
}

pub fn check_both_ways(client: &Client, [forward, reverse]: [&str; 2], expected: &str) -> Result<()> {
    assert_eq!(written(pairs(client, forward)?), expected, "{forward}");
    let inverse = pairs(client, reverse)?.into_iter().map(|(to, from)| (from, to));
    assert_eq!(written(inverse.collect()), expected, "{reverse}");
    Ok(())
}

#[test]
fn each_relation_follows_its_rule_and_its_reverse_is_the_inverse() -> Result<()> {
    for (forward, reverse, expected) in [
        ("agents.cluster", "clusterDeployments.agents*", "a/near>a/edge b/far>a/edge"),
        ("agents.infraEnv", "infraEnvs.agents*", "a/first-boot>a/env a/second-boot>a/env"),
        ("clusterDeployments.install", "agentClusterInstalls.cluster", "a/edge>a/install"),
        ("clusterDeployments.managedCluster", "managedClusters.clusterDeployments*", "a/edge>edge b/edge>edge"),
        ("azureMachines.machine", "machines.azureMachine", "a/claimed>a/m-2-new a/owned>a/m-owner"),
        ("azureMachines.cluster", "clusters.azureMachines*", "a/claimed>a/one a/orphan>a/two a/owned>a/one"),
        ("machines.cluster", "clusters.machines*", "a/m-1-old>a/two a/m-2-new>a/one a/m-docker>a/two a/m-owner>a/one"),
        ("clusters.azureCluster", "azureClusters.cluster", "a/one>a/net"),
        ("policyAutomations.policy", "policies.automations*", "a/ticket>a/tls.v1"),
        ("policyAutomations.eventClusters*", "managedClusters.triggeredAutomations*", "a/ticket>edge"),
        ("ansibleJobs.automation", "policyAutomations.jobs*", "a/by-label>a/page a/by-owner>a/ticket"),
        ("policies.root", "policies.replicas*", "edge/a.tls.v1>a/tls.v1"),
        ("policies.managedClusters*", "managedClusters.rootPolicies*", "a/tls.v1>core a/tls.v1>edge"),
        ("policies.managedCluster", "managedClusters.replicatedPolicies*", "edge/a.tls.v1>edge"),
    ] {
        check_both_ways(&GATEWAY, [forward, reverse], expected)?;
    }
    Ok(())
}

#[test]
fn of_several_candidates_the_newest_wins() -> Result<()> {
    for (relation, expected) in [
        ("agents.bareMetalHost", "a/first-boot>a/metal a/second-boot>a/metal"),
        ("bareMetalHosts.agent", "a/metal>a/second-boot"),
        (
            "azureMachines.provider",
            "a/claimed>capz/everywhere a/orphan>capz/everywhere a/owned>capz/everywhere b/alone>capz/only-b",
        ),
    ] {
        assert_eq!(written(pairs(&GATEWAY, relation)?), expected, "{relation}");
    }
    // A filter sees the winner only.
    assert_eq!(names(&GATEWAY, r#"bareMetalHosts(where: {agent: {metadata: {name: {eq: "first-boot"}}}})"#)?, "");
    Ok(())
}

#[test]
fn derived_fields_are_read_filtered_sorted_and_grouped() -> Result<()> {
    for (list, expected) in [
        (r#"azureMachines(where: {location: {eq: "westeurope"}})"#, "claimed owned"),
        (r#"azureMachines(orderBy: {path: "location"})"#, "orphan claimed owned alone"),
        (r#"azureMachines(orderBy: {path: "machine.metadata.name", direction: DESC})"#, "owned claimed orphan alone"),
        ("policies(where: {isRoot: {eq: true}})", "tls.v1"),
        (r#"policies(orderBy: {path: "isRoot"})"#, "a.tls.v1 a.lost tls.v1"),
    ] {
        assert_eq!(names(&GATEWAY, list)?, expected, "{list}");
    }
    let query = r#"{ azureMachines(first: 1) { nodes { location } groups(by: "location") { key count } }
                     policies(first: 1) { nodes { isRoot } groups(by: "isRoot") { key count } } }"#;
    let group = |key: Value, count| json!({"key": [key], "count": count});
    let regions = [group(json!("westeurope"), 2), group(json!("brazilsouth"), 1), group(json!(null), 1)];
    let expected = json!({
        "azureMachines": {"nodes": [{"location": "westeurope"}], "groups": regions},
        "policies": {"nodes": [{"isRoot": true}], "groups": [group(json!(false), 2), group(json!(true), 1)]},
    });
    assert_eq!(GATEWAY.query(query, json!({}))?, expected);
    Ok(())
}

#[test]
fn owners_are_the_mirrored_ones() -> Result<()> {
    let data = GATEWAY.query(r#"{ azureMachines(namespace: "a") { nodes { owners { __typename } } } }"#, json!({}))?;
    let expected = json!([{"owners": []}, {"owners": []}, {"owners": [{"__typename": "Machine"}]}]);
    assert_eq!(data["azureMachines"]["nodes"], expected);
    Ok(())
}

#[test]
fn relations_and_names_stay_inside_a_source() -> Result<()> {
    let (database, agent) = (POSTGRES.new_database()?, bound("a/host", json!({"namespace": "a", "name": "edge"})));
    import(&database, "east", &[agent.clone(), bare("ClusterDeployment", "a/edge")], &[])?;
    import(&database, "west", &[agent], &[])?;
    let gateway = reader(&database, &[])?;
    let nodes = json!([{"source": "east", "cluster": named("edge")}, {"source": "west", "cluster": null}]);
    expect(
        &gateway,
        "{ agents { nodes { source cluster { metadata { name } } } } }",
        json!({"agents": {"nodes": nodes}}),
    )?;

    let fetch = r#"query($source: String) { agent(source: $source, namespace: "a", name: "host") { source } }"#;
    assert_eq!(gateway.query(fetch, json!({"source": "west"}))?, json!({"agent": {"source": "west"}}));
    assert_eq!(error_code(&gateway.graphql(fetch, json!({}))?), "AMBIGUOUS");
    assert_eq!(gateway.get("/api/v1/namespaces/a/agents/host")?.status, 409);
    Ok(())
}
