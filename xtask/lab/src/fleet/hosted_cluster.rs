//! A healthy HyperShift cluster with one worker.
//!
//! The Cluster, Machine and ClusterDeployment that HyperShift would add are left out. So the worker is the site's
//! spare host, whose Agent has no cluster to be bound to.

use serde_json::{Value, json};

use super::condition::Condition;
use super::condition::Status::True;
use super::deployment::DOMAIN;
use super::hardware::Server;
use super::install::HOSTS;
use super::object::{AGENT_MACHINE, HOSTED_CLUSTER, Identity, NODE_POOL};
use super::site::Site;

const NAMESPACE: &str = "clusters";
const RELEASE: &str = "4.20.8";

pub fn objects(site: &Site) -> [Value; 3] {
    let cluster = HOSTED_CLUSTER.named(NAMESPACE, &format!("{}-hosted", site.name), site.opened);
    let pool = NODE_POOL.named(NAMESPACE, &format!("{}-workers", cluster.name), site.opened);
    [hosted_cluster(site, &cluster), node_pool(site, &pool, &cluster), agent_machine(site, &pool, &cluster)]
}

fn hosted_cluster(site: &Site, cluster: &Identity) -> Value {
    let available = Condition::new("Available", (True, "AsExpected"), "The control plane answers");
    cluster.complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {
            "infraID": cluster.name,
            "release": {"image": release_image()},
            "dns": {"baseDomain": DOMAIN},
            "platform": {"type": "Agent", "agent": {"agentNamespace": site.host_namespace()}},
        },
        "status": {
            "version": {"history": [{"state": "Completed", "version": RELEASE, "startedTime": site.opened}]},
            "conditions": [available.since(site.opened)],
        },
    }))
}

/// See `reconcile` in openshift/hypershift, hypershift-operator/controllers/nodepool/nodepool_controller.go.
fn node_pool(site: &Site, pool: &Identity, cluster: &Identity) -> Value {
    let ready = Condition::new("Ready", (True, "AsExpected"), "Every node is ready");
    pool.complete(json!({
        "metadata": {"labels": site.labels(), "ownerReferences": cluster.as_owner()},
        "spec": {
            "clusterName": cluster.name,
            "replicas": 1,
            "release": {"image": release_image()},
            "platform": {"type": "Agent"},
        },
        "status": {"replicas": 1, "version": RELEASE, "conditions": [ready.since(site.opened)]},
    }))
}

/// It is in the namespace of the control plane: see `HostedControlPlaneNamespace` in openshift/hypershift,
/// hypershift-operator/controllers/manifests/manifests.go. For its status, see `updateStatus` in
/// openshift/cluster-api-provider-agent, controllers/agentmachine_controller.go.
fn agent_machine(site: &Site, pool: &Identity, cluster: &Identity) -> Value {
    let agent = Server::of(site, HOSTS - 1).id;
    let conditions = ["Ready", "AgentReserved", "Installed"]
        .map(|name| json!({"type": name, "status": "True", "lastTransitionTime": site.opened}));
    let namespace = format!("{NAMESPACE}-{}", cluster.name);
    AGENT_MACHINE.named(&namespace, &format!("{}-0", pool.name), site.opened).complete(json!({
        "metadata": {
            "labels": {"cluster.x-k8s.io/cluster-name": cluster.name},
            "annotations": {"hypershift.openshift.io/nodePool": format!("{NAMESPACE}/{}", pool.name)},
        },
        "spec": {"providerID": format!("agent://{agent}")},
        "status": {
            "ready": true,
            "agentRef": {"namespace": site.host_namespace(), "name": agent},
            "conditions": conditions,
        },
    }))
}

fn release_image() -> String {
    format!("registry.example.com/ocp-release:{RELEASE}-multi")
}
