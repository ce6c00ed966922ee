//! A pool of healthy workers in an Azure scale set. The Machines that Cluster API would add for them are left out.

use serde_json::{Value, json};

use super::names::{KUBERNETES, cluster_identity, cluster_labels, cluster_name, resource_group_id};
use super::object::{AZURE_MACHINE_POOL, AZURE_POOL_MACHINE, Identity, MACHINE_POOL};
use super::site::Site;

const INSTANCES: usize = 2;

pub fn objects(site: &Site) -> Vec<Value> {
    let name = format!("{}-mp-0", cluster_name(site));
    let pool = MACHINE_POOL.named(&site.name, &name, site.opened);
    let scale_set = AZURE_MACHINE_POOL.named(&site.name, &name, site.opened);
    let mut objects = vec![machine_pool(site, &pool), azure_machine_pool(site, &scale_set, &pool)];
    objects.extend((0..INSTANCES).map(|number| instance(site, &scale_set, number)));
    objects
}

/// It copies the provider ids from its AzureMachinePool. See `reconcileInfrastructure` in kubernetes-sigs/cluster-api,
/// core/reconcilers/machinepool/machinepool_controller_phases.go.
fn machine_pool(site: &Site, pool: &Identity) -> Value {
    let kind = AZURE_MACHINE_POOL;
    pool.complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": cluster_identity(site).as_owner()},
        "spec": {
            "clusterName": cluster_name(site),
            "replicas": INSTANCES,
            "providerIDList": instance_ids(site, pool),
            "template": {
                "spec": {
                    "version": KUBERNETES,
                    "infrastructureRef": {"apiGroup": kind.group, "kind": kind.name, "name": pool.name},
                },
            },
        },
        "status": {
            "phase": "Running",
            "initialization": {"bootstrapDataSecretCreated": true, "infrastructureProvisioned": true},
            "replicas": INSTANCES,
            "readyReplicas": INSTANCES,
            "availableReplicas": INSTANCES,
            "upToDateReplicas": INSTANCES,
        },
    }))
}

fn azure_machine_pool(site: &Site, scale_set: &Identity, pool: &Identity) -> Value {
    scale_set.complete(json!({
        "metadata": {"labels": cluster_labels(site), "ownerReferences": pool.as_controller()},
        "spec": {
            "location": site.azure_location(),
            "providerID": scale_set_id(site, scale_set),
            "providerIDList": instance_ids(site, scale_set),
            "template": {"vmSize": "Standard_D4s_v5"},
        },
        "status": {
            "ready": true,
            "replicas": INSTANCES,
            "provisioningState": "Succeeded",
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": site.opened}],
        },
    }))
}

/// See `createMachine` in kubernetes-sigs/cluster-api-provider-azure, azure/scope/machinepool.go.
fn instance(site: &Site, scale_set: &Identity, number: usize) -> Value {
    let mut labels = cluster_labels(site);
    labels["cluster.x-k8s.io/pool-name"] = scale_set.name.as_str().into();
    labels["azuremachinepool.infrastructure.cluster.x-k8s.io/machine-pool"] = scale_set.name.as_str().into();
    AZURE_POOL_MACHINE.named(&site.name, &format!("{}-{number}", scale_set.name), site.opened).complete(json!({
        "metadata": {"labels": labels, "ownerReferences": scale_set.as_owner()},
        "spec": {"instanceID": number.to_string(), "providerID": instance_ids(site, scale_set)[number]},
        "status": {
            "ready": true,
            "provisioningState": "Succeeded",
            "latestModelApplied": true,
            "version": KUBERNETES,
            "nodeRef": {"kind": "Node", "name": format!("{}{number:06}", scale_set.name)},
            "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": site.opened}],
        },
    }))
}

fn scale_set_id(site: &Site, pool: &Identity) -> String {
    format!("{}/providers/Microsoft.Compute/virtualMachineScaleSets/{}", resource_group_id(site), pool.name)
}

fn instance_ids(site: &Site, pool: &Identity) -> Vec<String> {
    (0..INSTANCES).map(|number| format!("{}/virtualMachines/{number}", scale_set_id(site, pool))).collect()
}
