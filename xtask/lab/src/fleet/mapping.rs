//! OperatorResourceMappings, which here say that a Cluster's topology sets the version of its Machines.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::names::{cluster_name, wanted_version};
use super::object::{CLUSTER, MACHINE, MAPPING, rng_of};
use super::site::{Health, Mapping, Site};

const OWNER_PATH: &str = ".spec.topology.version";
const OWNED_PATH: &str = ".spec.version";

pub fn mapping(site: &Site, mapping: &Mapping, now: Timestamp) -> Value {
    let owner_name =
        if mapping.health == Health::OwnerMissing { format!("{}-old", site.name) } else { cluster_name(site) };
    let owner =
        json!({"apiVersion": CLUSTER.api_version(), "kind": CLUSTER.name, "namespace": site.name, "name": owner_name});
    let mut status = if mapping.health == Health::OwnerMissing {
        json!({"state": "error", "reason": "OwnerError", "message": format!("There is no Cluster called {owner_name}")})
    } else {
        json!({"state": "ok", "owner": owner, "ownerValues": owner_values(site, mapping, now)})
    };
    // Every pass sets it, whether or not anything changed. See `setORMStatus` in turbonomic/orm, registry/orm.go.
    status["lastTransitionTime"] = json!(mapping.checked);
    let owned = json!({
        "apiVersion": MACHINE.api_version(),
        "kind": MACHINE.name,
        "matchLabels": {"cluster.x-k8s.io/cluster-name": cluster_name(site)},
        "path": OWNED_PATH,
    });
    MAPPING.named(&site.name, "machine-versions", site.opened).complete(json!({
        "metadata": {"labels": site.labels()},
        "spec": {"owner": owner, "mappings": {"patterns": [{"ownerPath": OWNER_PATH, "owned": owned}]}},
        "status": status,
    }))
}

fn owner_values(site: &Site, mapping: &Mapping, now: Timestamp) -> Vec<Value> {
    let entries = site.vms_at(now).into_iter().map(|vm| {
        let owned = json!({
            "apiVersion": MACHINE.api_version(),
            "kind": MACHINE.name,
            "namespace": site.name,
            "name": vm.name(site),
            "path": OWNED_PATH,
        });
        if mapping.health == Health::EntryFails && vm.slot == 0 {
            let message = "The controller may not read this Machine";
            json!({"ownerPath": OWNER_PATH, "owned": owned, "reason": "OwnedResourceError", "message": message})
        } else {
            json!({"ownerPath": OWNER_PATH, "owned": owned, "value": {"version": wanted_version(site)}})
        }
    });
    // `setORMStatus` walks Go maps, so each pass gives them in another order.
    let mut entries: Vec<Value> = entries.collect();
    rng_of(&mapping.checked.to_string()).shuffle(&mut entries);
    entries
}
