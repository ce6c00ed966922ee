use serde_json::{Value, json};

use super::{NAME, NAMESPACE, SOURCE, VM_CLUSTER, VM_LOCATION, VM_MACHINE, VM_SIZE};
use crate::error::Result;
use crate::reports::context::{Context, condition, first_given, time};
use crate::reports::{Line, Report};
use crate::store::Identity;

pub static REPORT: Report = Report {
    name: "vms-without-node",
    description: "Which VMs run but never became nodes? Those with the error vm-without-node, and those that run but \
                  failed before they joined. One that is still booting is neither.",
    kind: "AzureMachine",
    columns: &[
        SOURCE,
        NAMESPACE,
        NAME,
        VM_CLUSTER,
        VM_MACHINE,
        ("phase", "String", "Its Machine's phase."),
        ("ready", "Boolean", "Whether the provider calls the VM ready."),
        ("bootstrapStatus", "String", "The status of its bootstrap condition."),
        VM_SIZE,
        VM_LOCATION,
        ("createdAt", "DateTime", "When the AzureMachine was created."),
        ("message", "String", "What is missing, in words."),
    ],
    chart: None,
    run: |context| Box::pin(run(context)),
};

async fn run(mut context: Context<'_>) -> Result<Vec<Line>> {
    let has_no_node = json!({"_not": {"machine": {"status": {"nodeRef": {"name": {"exists": true}}}}}});
    // A VM whose bootstrap has failed counts as failed, and is still an answer to this report's question.
    let failed_to_join =
        json!({"hasProblem": "vm-failed", "status": {"vmState": {"eq": "Succeeded"}}, "_and": [has_no_node]});
    let filter = json!({"_or": [{"hasProblem": "vm-without-node"}, failed_to_join]});
    let paths = [
        "cluster.metadata.name",
        "machine.metadata.name",
        "machine.status.phase",
        "status.ready",
        "status.conditions",
        "spec.vmSize",
        "location",
        "metadata.creationTimestamp",
    ];
    let cells = |_: &Identity, [cluster, machine, phase, ready, conditions, size, location, created]: [Value; 8]| {
        // Old releases misspell the condition's type.
        let bootstrap =
            first_given(["BootstrapSucceeded", "BoostrapSucceeded"].map(|name| condition(&conditions, name)));
        let reason = match (&machine, first_given([&bootstrap["message"], &bootstrap["reason"]]).as_str()) {
            (_, Some(why)) if bootstrap["status"] == "False" => format!("bootstrapping has not succeeded: {why}"),
            (Value::Null, _) => "the VM has no Machine".into(),
            _ if ready != true => "the VM runs but is not ready".into(),
            _ => "its Machine has no node".into(),
        };
        json!({
            "cluster": cluster, "machine": machine, "phase": phase, "ready": ready == true, "bootstrapStatus": bootstrap["status"],
            "vmSize": size, "location": location, "createdAt": time(&created), "message": reason,
        })
    };
    context.lines(filter, paths, cells).await
}
