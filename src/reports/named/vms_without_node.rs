use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::error::Result;
use crate::query::Identity;
use crate::reports::context::Context;
use crate::reports::inputs::{condition, first_given, inputs, time};
use crate::reports::row::{ObjectColumns, Stored, columns_of};
use crate::reports::{Report, Scope};

use crate::time::Time;

pub static REPORT: Report = Report {
    name: "vms-without-node",
    description: "Which VMs are running but have no node? VMs that never joined their cluster, or whose node was \
                  deleted. VMs that are still booting are omitted.",
    kind: "AzureMachine",
    scope: Scope::State,
    columns: columns_of::<VmWithoutNodeRow>,
    chart: None,
    run: |context| Box::pin(run(context)),
};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VmWithoutNodeRow {
    #[serde(flatten)]
    object: ObjectColumns,
    /// The Cluster that the VM belongs to.
    cluster: Stored<String>,
    /// Its Machine.
    machine: Stored<String>,
    /// Its Machine's phase.
    phase: Stored<String>,
    /// Whether the provider calls the VM ready.
    ready: bool,
    /// The status of its bootstrap condition.
    bootstrap_status: Stored<String>,
    /// Azure's name for its size.
    vm_size: Stored<String>,
    /// Its Azure region.
    location: Stored<String>,
    /// When the AzureMachine was created.
    created_at: Option<Time>,
    /// What is missing, in words.
    message: String,
}

inputs! {
    struct Vm {
        cluster: "cluster.metadata.name",
        machine: "machine.metadata.name",
        machine_phase: "machine.status.phase",
        ready: "status.ready",
        conditions: "status.conditions",
        size: "spec.vmSize",
        location: "location",
        created: "metadata.creationTimestamp",
    }
}

fn what_is_missing(vm: &Vm, bootstrap: &Value) -> String {
    if bootstrap["status"] == "False"
        && let Some(why) = first_given([&bootstrap["message"], &bootstrap["reason"]]).as_str()
    {
        format!("bootstrapping has not succeeded: {why}")
    } else if vm.machine.is_null() {
        "the VM has no Machine".into()
    } else if vm.ready != true {
        "the VM runs but is not ready".into()
    } else {
        "its Machine has no node".into()
    }
}

fn row(object: &Identity, vm: Vm) -> VmWithoutNodeRow {
    // Old releases misspell the condition's type.
    let bootstrap =
        first_given(["BootstrapSucceeded", "BoostrapSucceeded"].map(|name| condition(&vm.conditions, name)));
    let message = what_is_missing(&vm, bootstrap);
    VmWithoutNodeRow {
        object: ObjectColumns::of(object),
        cluster: vm.cluster.into(),
        machine: vm.machine.into(),
        phase: vm.machine_phase.into(),
        ready: vm.ready == true,
        bootstrap_status: bootstrap["status"].clone().into(),
        vm_size: vm.size.into(),
        location: vm.location.into(),
        created_at: time(&vm.created),
        message,
    }
}

async fn run(context: Context<'_>) -> Result<()> {
    let has_no_node = json!({"_not": {"machine": {"status": {"nodeRef": {"name": {"exists": true}}}}}});
    // A VM whose bootstrap has failed counts as failed, and is still an answer to this report's question.
    let failed_to_join =
        json!({"hasProblem": "vm-failed", "status": {"vmState": {"eq": "Succeeded"}}, "_and": [has_no_node]});
    let filter = json!({"_or": [{"hasProblem": "vm-without-node"}, failed_to_join]});
    context.row_per_object(filter, row).await
}
