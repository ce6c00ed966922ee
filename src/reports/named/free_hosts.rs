use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::query::Identity;
use crate::reports::context::Context;
use crate::reports::disks::Storage;
use crate::reports::inputs::{first_given, inputs, items};
use crate::reports::row::{ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};

pub static REPORT: Report = Report {
    name: "free-hosts",
    description: "Which free hosts fit a hardware need? Hosts that are ready and not bound to a cluster. Specify the \
                  hardware with a field selector.",
    kind: "Agent",
    scope: Scope::State,
    columns: columns_of::<FreeHostRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FreeHostRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The name that was asked for, or else the host's own.
    hostname: Stored<String>,
    /// The InfraEnv whose image it booted.
    infra_env: Stored<String>,
    /// Whether an operator has approved the host.
    approved: bool,
    /// Its processors' architecture.
    architecture: Stored<String>,
    /// Its logical processors.
    cpu_count: Stored<i64>,
    /// Its physical memory.
    memory_bytes: Stored<i64>,
    /// The number of its disks. A LUN counts once, however many paths lead to it.
    disk_count: Option<usize>,
    /// Their capacity together.
    disk_bytes: Option<i64>,
    /// The number of its GPUs.
    gpu_count: Option<usize>,
    /// Who made it.
    manufacturer: Stored<String>,
    /// Its product name.
    model: Stored<String>,
}

inputs! {
    struct Host {
        requested_hostname: "spec.hostname",
        own_hostname: "status.inventory.hostname",
        infra_env: "metadata.labels['infraenvs.agent-install.openshift.io']",
        approved: "spec.approved",
        architecture: "status.inventory.cpu.architecture",
        cpu_count: "status.inventory.cpu.count",
        memory_bytes: "status.inventory.memory.physicalBytes",
        disks: "status.inventory.disks",
        gpus: "status.inventory.gpus",
        vendor: "status.inventory.systemVendor",
    }
}

fn row(object: &Identity, host: Host) -> FreeHostRow {
    let storage = Storage::of(&host.disks);
    // An inventory leaves out an empty list, so a host that lists its CPUs and no GPUs has none.
    let has_inventory = !host.cpu_count.is_null() || !host.gpus.is_null();
    FreeHostRow {
        object: ObjectColumns::of(object),
        hostname: first_given([&host.requested_hostname, &host.own_hostname]).into(),
        infra_env: host.infra_env.into(),
        approved: host.approved == true,
        architecture: host.architecture.into(),
        cpu_count: host.cpu_count.into(),
        memory_bytes: host.memory_bytes.into(),
        disk_count: storage.as_ref().map(|storage| storage.count),
        disk_bytes: storage.as_ref().map(|storage| storage.bytes),
        gpu_count: if has_inventory { Some(items(&host.gpus).len()) } else { None },
        manufacturer: host.vendor["manufacturer"].clone().into(),
        model: host.vendor["productName"].clone().into(),
    }
}

/// A filter for the objects that have a condition of this type and status.
fn has_condition(type_name: &str, status: &str) -> Value {
    json!({"status": {"conditions": {"some": {"type": {"eq": type_name}, "status": {"eq": status}}}}})
}

async fn run(context: Context<'_>) -> Result<()> {
    let unfit =
        [has_condition("Connected", "False"), has_condition("Validated", "False"), has_condition("Installed", "True")];
    let filter = json!({
        "_not": {"spec": {"clusterDeploymentName": {"name": {"exists": true, "ne": ""}}}},
        "_or": [
            {"status": {"debugInfo": {"state": {"eq": "known-unbound"}}}},
            // Old releases of the installer do not write the state.
            {"status": {"debugInfo": {"state": {"exists": false}}, "inventory": {"_exists": true}}, "_not": {"_or": unfit}},
        ],
    });
    context.row_per_object(filter, row).await
}
