use serde_json::{Value, json};

use super::{HOSTNAME, NAME, NAMESPACE, SOURCE};
use crate::error::Result;
use crate::reports::context::{Context, first_given, has_condition, items};
use crate::reports::disks::Storage;
use crate::reports::{Line, Report};
use crate::store::Identity;

pub static REPORT: Report = Report {
    name: "free-hosts",
    description: "Which free hosts fit a hardware need? Hosts that are bound to no cluster and ready to be. \
                  State the need as a field selector.",
    kind: "Agent",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        HOSTNAME,
        ("infraEnv", "String", "The InfraEnv whose image it booted."),
        ("approved", "Boolean", "Whether an operator has approved the host."),
        ("architecture", "String", "Its processors' architecture."),
        ("cpuCount", "Int64", "Its logical processors."),
        ("memoryBytes", "Int64", "Its physical memory."),
        ("diskCount", "Int", "The number of its disks. A LUN counts once, however many paths lead to it."),
        ("diskBytes", "Int64", "Their capacity together."),
        ("gpuCount", "Int", "The number of its GPUs."),
        ("manufacturer", "String", "Who made it."),
        ("model", "String", "Its product name."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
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
    let paths = [
        "spec.hostname",
        "status.inventory.hostname",
        "metadata.labels['infraenvs.agent-install.openshift.io']",
        "spec.approved",
        "status.inventory.cpu.architecture",
        "status.inventory.cpu.count",
        "status.inventory.memory.physicalBytes",
        "status.inventory.disks",
        "status.inventory.gpus",
        "status.inventory.systemVendor",
    ];
    let cells =
        |_: &Identity,
         [asked, own, infra_env, approved, architecture, cores, memory, disks, gpus, vendor]: [Value; 10]| {
            let storage = Storage::of(&disks);
            json!({
                "hostname": first_given([&asked, &own]),
                "infraEnv": infra_env,
                "approved": approved == true,
                "architecture": architecture,
                "cpuCount": cores,
                "memoryBytes": memory,
                "diskCount": storage.as_ref().map(|storage| storage.count),
                "diskBytes": storage.as_ref().map(|storage| storage.bytes),
                // An inventory leaves out an empty list.
            "gpuCount": if cores.is_null() && gpus.is_null() { None } else { Some(items(&gpus).len()) },
                "manufacturer": vendor["manufacturer"],
                "model": vendor["productName"],
            })
        };
    context.lines(filter, paths, cells).await
}
