//! REST, on imported objects.

mod documents;
mod fields;
mod formats;
mod routes;

use std::sync::LazyLock;

use lab::Gateway;
use serde_json::{Value, json};

use crate::stage::objects::object;
use crate::stage::{dated, reader};

/// More than a page holds, and more than an export reads at a time.
const PROVIDERS: usize = 2100;

static GATEWAY: LazyLock<Gateway> = LazyLock::new(|| {
    let provider = |index| object("Provider", &format!("many/p{index:04}"), json!({"version": "v1"}));
    let objects = [
        host("a/one", "master", 8, "=SUM(A1)"),
        host("a/two", "worker", 64, "a,\"b\"\n\u{1b}[2J"),
        host("b/three", "worker", -1, "no"),
        object("ClusterDeployment", "a/edge", json!({})),
        object("ManagedCluster", "edge", json!({})),
        object("PolicyAutomation", "a/ticket", json!({})),
    ];
    let database = dated(&[("-1h", objects.into_iter().chain((0..PROVIDERS).map(provider)).collect())]);
    reader(&database.expect("the objects load"), &[]).expect("the gateway starts")
});

fn host(address: &str, role: &str, cores: i64, hostname: &str) -> Value {
    let spec = json!({"hostname": hostname, "clusterDeploymentName": {"namespace": "a", "name": "edge"}});
    let status = json!({"role": role, "inventory": {"cpu": {"count": cores, "flags": [role, "vmx"]}}});
    object("Agent", address, json!({"metadata": {"labels": {"role": role}}, "spec": spec, "status": status}))
}
