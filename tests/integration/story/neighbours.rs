//! The neighbouring kinds: their relations, their clusters, and the VMs of scale sets.

use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use lab::Gateway;
use serde_json::{Value, json};

use super::owned_by;
use crate::graphql::relations::check_both_ways;
use crate::history::series::{deployment, pick, with};
use crate::stage::objects::object;
use crate::stage::{dated, items, reader};

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| {
    let objects = [machines(), scale_set(), sites(), hosted(), governance()].concat();
    dated(&[("-1h", objects)]).and_then(|database| reader(&database, &[])).expect("the gateway starts")
});

fn spec(kind: &str, address: &str, spec: Value) -> Value {
    object(kind, address, json!({"spec": spec}))
}

fn labelled(kind: &str, address: &str, labels: Value) -> Value {
    object(kind, address, json!({"metadata": {"labels": labels}}))
}

fn reference(group: &str, kind: &str, name: &str) -> Value {
    json!({"apiGroup": group, "kind": kind, "name": name})
}

fn in_cloud(kind: &str, address: &str) -> Value {
    spec(kind, address, json!({"clusterName": "cloud"}))
}

fn machines() -> Vec<Value> {
    let plane = spec("KubeadmControlPlane", "n/plane", json!({}));
    let workers = in_cloud("MachineDeployment", "n/workers");
    let set = owned_by(&workers, in_cloud("MachineSet", "n/set"));
    let plane_reference = reference("controlplane.cluster.x-k8s.io", "KubeadmControlPlane", "plane");
    vec![
        spec("Cluster", "n/cloud", json!({"controlPlaneRef": plane_reference})),
        owned_by(&plane, in_cloud("Machine", "n/master")),
        owned_by(&set, in_cloud("Machine", "n/worker")),
        labelled("Machine", "n/orphan", json!({"cluster.x-k8s.io/deployment-name": "workers"})),
        plane,
        workers,
        set,
    ]
}

fn scale_set() -> Vec<Value> {
    let infrastructure = reference("infrastructure.cluster.x-k8s.io", "AzureMachinePool", "scale");
    let pool = with(in_cloud("MachinePool", "n/pool"), "spec.template.spec.infrastructureRef", infrastructure);
    let (scale, machine) =
        (spec("AzureMachinePool", "n/scale", json!({})), owned_by(&pool, in_cloud("Machine", "n/pooled")));
    let vm = |address, status| object("AzureMachinePoolMachine", address, json!({"status": status}));
    let running =
        vm("n/scale-0", json!({"provisioningState": "Succeeded", "ready": true, "nodeRef": {"name": "node"}}));
    let label = json!({"azuremachinepool.infrastructure.cluster.x-k8s.io/machine-pool": "scale"});
    vec![
        owned_by(&machine, with(running, "metadata.labels", label)),
        owned_by(&scale, vm("n/scale-1", json!({"provisioningState": "Failed"}))),
        pool,
        scale,
        machine,
    ]
}

fn sites() -> Vec<Value> {
    let selecting = |address, selector| spec("InfraEnv", address, json!({"nmStateConfigLabelSelector": selector}));
    let requiring = |address, key, operator, values: &[&str]| {
        selecting(address, json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]}))
    };
    let own = selecting("hosts/labels", json!({"matchLabels": {"site": "edge", "rack": "1"}}));
    let timed_out =
        json!({"clusters": [{"name": "edge", "state": "timedout"}, {"name": "guest", "state": "complete"}]});
    let policies =
        json!({"managedPoliciesForUpgrade": [{"namespace": "p", "name": "tls"}, {"namespace": "q", "name": "ntp"}]});
    vec![
        deployment("edge/edge", "a"),
        object("ManagedCluster", "edge", json!({})),
        object("ClusterInstance", "edge/site", json!({"status": {"clusterDeploymentRef": {"name": "edge"}}})),
        with(own, "spec.clusterRef", json!({"namespace": "edge", "name": "edge"})),
        requiring("hosts/in", "rack", "In", &["2", "3"]),
        requiring("hosts/not-in", "rack", "NotIn", &["1"]),
        requiring("hosts/exists", "site", "Exists", &[]),
        requiring("hosts/lacks", "site", "DoesNotExist", &[]),
        selecting("hosts/empty", json!({})),
        labelled("NMStateConfig", "net/one", json!({"site": "edge", "rack": "1"})),
        labelled("NMStateConfig", "net/two", json!({"site": "edge", "rack": "2"})),
        labelled("NMStateConfig", "net/bare", json!({})),
        labelled("BareMetalHost", "hosts/metal", json!({"infraenvs.agent-install.openshift.io": "labels"})),
        with(spec("ClusterGroupUpgrade", "ztp/named", json!({"clusters": ["edge"]})), "status", policies),
        object("ClusterGroupUpgrade", "ztp/selected", json!({"status": timed_out})),
    ]
}

fn hosted() -> Vec<Value> {
    let machine = labelled("Machine", "clusters-guest/node", json!({}));
    let claim = json!({"status": {"agentRef": {"namespace": "hosts", "name": "host"}}});
    vec![
        spec("HostedCluster", "clusters/guest", json!({})),
        object("ManagedCluster", "guest", json!({})),
        spec("NodePool", "clusters/nodes", json!({"clusterName": "guest"})),
        owned_by(&machine, object("AgentMachine", "clusters-guest/claim", claim)),
        spec("Agent", "hosts/host", json!({})),
        machine,
    ]
}

fn governance() -> Vec<Value> {
    let subject = |kind, name| reference("policy.open-cluster-management.io", kind, name);
    let binding = |address, placement, subjects: &[Value]| {
        object("PlacementBinding", address, json!({"placementRef": placement, "subjects": subjects}))
    };
    vec![
        binding(
            "p/new",
            reference("cluster.open-cluster-management.io", "Placement", "all"),
            &[subject("Policy", "tls"), subject("PolicySet", "ntp")],
        ),
        binding("p/old", reference("apps.open-cluster-management.io", "PlacementRule", "all"), &[]),
        spec("Placement", "p/all", json!({})),
        spec("PolicySet", "p/ntp", json!({"policies": ["ntp", "gone"]})),
        spec("Policy", "p/tls", json!({})),
        spec("Policy", "p/ntp", json!({})),
        spec("Policy", "q/ntp", json!({})),
    ]
}

#[test]
fn each_relation_follows_its_rule_and_its_reverse_is_the_inverse() -> Result<()> {
    let selected = "hosts/exists>net/one hosts/exists>net/two hosts/in>net/two hosts/labels>net/one \
                    hosts/lacks>net/bare hosts/not-in>net/bare hosts/not-in>net/two";
    for (forward, reverse, expected) in [
        ("machines.machineSet", "machineSets.machines*", "n/worker>n/set"),
        ("machines.machineDeployment", "machineDeployments.machines*", "n/orphan>n/workers n/worker>n/workers"),
        ("machines.machinePool", "machinePools.machines*", "n/pooled>n/pool"),
        ("machines.controlPlane", "kubeadmControlPlanes.machines*", "n/master>n/plane"),
        ("clusters.controlPlane", "kubeadmControlPlanes.cluster", "n/cloud>n/plane"),
        ("machineDeployments.cluster", "clusters.machineDeployments*", "n/workers>n/cloud"),
        ("machineSets.cluster", "clusters.machineSets*", "n/set>n/cloud"),
        ("machineSets.machineDeployment", "machineDeployments.machineSets*", "n/set>n/workers"),
        ("machinePools.cluster", "clusters.machinePools*", "n/pool>n/cloud"),
        ("azureMachinePools.machinePool", "machinePools.azureMachinePool", "n/scale>n/pool"),
        ("azureMachinePools.cluster", "clusters.azureMachinePools*", "n/scale>n/cloud"),
        (
            "azureMachinePoolMachines.azureMachinePool",
            "azureMachinePools.machines*",
            "n/scale-0>n/scale n/scale-1>n/scale",
        ),
        ("azureMachinePoolMachines.machine", "machines.azureMachinePoolMachine", "n/scale-0>n/pooled"),
        (
            "azureMachinePoolMachines.cluster",
            "clusters.azureMachinePoolMachines*",
            "n/scale-0>n/cloud n/scale-1>n/cloud",
        ),
        ("infraEnvs.cluster", "clusterDeployments.infraEnvs*", "hosts/labels>edge/edge"),
        ("infraEnvs.nmStateConfigs*", "nmStateConfigs.infraEnvs*", selected),
        ("bareMetalHosts.infraEnv", "infraEnvs.bareMetalHosts*", "hosts/metal>hosts/labels"),
        ("clusterInstances.cluster", "clusterDeployments.clusterInstance", "edge/site>edge/edge"),
        (
            "clusterGroupUpgrades.managedClusters*",
            "managedClusters.upgrades*",
            "ztp/named>edge ztp/selected>edge ztp/selected>guest",
        ),
        ("clusterGroupUpgrades.timedOutClusters*", "managedClusters.timedOutUpgrades*", "ztp/selected>edge"),
        ("clusterGroupUpgrades.policies*", "policies.upgrades*", "ztp/named>p/tls ztp/named>q/ntp"),
        ("hostedClusters.managedCluster", "managedClusters.hostedClusters*", "clusters/guest>guest"),
        ("nodePools.hostedCluster", "hostedClusters.nodePools*", "clusters/nodes>clusters/guest"),
        ("agentMachines.agent", "agents.agentMachine", "clusters-guest/claim>hosts/host"),
        ("agentMachines.machine", "machines.agentMachine", "clusters-guest/claim>clusters-guest/node"),
        ("placementBindings.placement", "placements.bindings*", "p/new>p/all"),
        ("placementBindings.policies*", "policies.bindings*", "p/new>p/tls"),
        ("placementBindings.policySets*", "policySets.bindings*", "p/new>p/ntp"),
        ("policySets.policies*", "policies.policySets*", "p/ntp>p/ntp"),
    ] {
        check_both_ways(&GATEWAY, [forward, reverse], expected)?;
    }
    Ok(())
}

#[test]
fn each_kind_belongs_to_its_cluster() -> Result<()> {
    for (cluster, expected) in [
        ("edge", "edge edge labels metal named one site"),
        ("guest", "guest guest nodes"),
        ("cloud", "cloud master plane pool pooled scale scale-0 scale-1 set worker workers"),
    ] {
        let data = GATEWAY
            .query("query($name: String!) { fleetClusterTree(name: $name) { name } }", json!({"name": cluster}))?;
        let names = items(&data["fleetClusterTree"]).iter().filter_map(|member| member["name"].as_str());
        assert_eq!(names.sorted().join(" "), expected);
    }
    Ok(())
}

#[test]
fn the_vms_of_a_scale_set_count_in_capacity_and_problems() -> Result<()> {
    let query = r#"{ fleetCluster(name: "cloud") { capacity { vmCount unknownCount } problems { rule kind name } } }"#;
    let cluster = GATEWAY.query(query, json!({}))?["fleetCluster"].take();
    assert_eq!(cluster["capacity"], json!({"vmCount": 2, "unknownCount": 2}));
    assert_eq!(
        pick(&cluster["problems"], "rule kind name"),
        json!([["vm-failed", "AzureMachinePoolMachine", "scale-1"]])
    );
    Ok(())
}
