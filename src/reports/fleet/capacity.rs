//! How large each cluster is.

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::{FleetPage, Members};
use crate::error::Result;
use crate::query::Selection;
use crate::reports::disks::Storage;
use crate::scalars::Int64;
use crate::store::{Parents, View};

/// Clusters whose hosts are read at a time.
const BATCH: usize = 200;
const HOST_PATHS: [&str; 3] =
    ["status.inventory.cpu.count", "status.inventory.memory.physicalBytes", "status.inventory.disks"];

/// Totals over a cluster's hosts, and its number of VMs.
#[derive(Default, Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "FleetCapacity")]
#[schemars(extend("additionalProperties" = {"type": "integer"}))]
pub struct Capacity {
    host_count: i64,
    /// AzureMachines, and the VMs of scale sets.
    vm_count: i64,
    cpu_count: Int64,
    memory_bytes: Int64,
    disk_bytes: Int64,
    /// The machines whose size the totals lack: VMs, and hosts with no inventory. 1 if none of its machines is mirrored.
    unknown_count: i64,
}

impl Capacity {
    fn add_host(&mut self, values: &[Value]) {
        self.host_count += 1;
        let (cores, memory) = (values[0].as_i64(), values[1].as_i64());
        if cores.is_none() || memory.is_none() {
            self.unknown_count += 1;
        }
        self.cpu_count += cores.unwrap_or_default();
        self.memory_bytes += memory.unwrap_or_default();
        self.disk_bytes += Storage::of(&values[2]).map_or(0, |storage| storage.bytes);
    }

    /// An AzureMachine names its size, and only Azure knows what that holds.
    fn add_vms(&mut self, count: i64) {
        self.vm_count = count;
        self.unknown_count += count;
        if self.host_count + self.vm_count == 0 {
            // An imported cluster runs on something, though nothing here says what.
            self.unknown_count = 1;
        }
    }
}

impl FleetPage {
    pub async fn capacities(&self, view: &View) -> Result<Vec<Capacity>> {
        let catalog = view.catalog();
        let (hosts, deployments) = self.list(Members::Hosts, catalog)?;
        let operands = HOST_PATHS.iter().map(|path| catalog.kind(hosts.target).operand(path, catalog));
        let operands = operands.collect::<Result<Vec<_>>>()?;
        let mut capacities = Vec::new();
        for deployments in deployments.chunks(BATCH) {
            let members = view.related(&hosts, deployments).await?;
            let mut values = view.values(&members.concat(), &operands).await?.into_iter();
            view.budget().forget_objects();
            for own in members {
                let mut capacity = Capacity::default();
                values.by_ref().take(own.len()).for_each(|values| capacity.add_host(&values));
                capacities.push(capacity);
            }
        }
        let (vms, clusters) = self.list(Members::Vms, catalog)?;
        let mut counts = view.counts(Parents::Under(&vms, &clusters), &Selection::all(vms.target)).await?;
        // A user's own relation may have taken the name.
        let of_scale_sets = catalog.kind(vms.from).edges.get("azureMachinePoolMachines").map(|edge| &edge.relations[0]);
        if let Some(vms) = of_scale_sets.filter(|vms| view.may_have(vms.target)) {
            let more = view.counts(Parents::Under(vms, &clusters), &Selection::all(vms.target)).await?;
            counts.iter_mut().zip(more).for_each(|(count, more)| *count += more);
        }
        capacities.iter_mut().zip(counts).for_each(|(capacity, count)| capacity.add_vms(count));
        Ok(capacities)
    }
}
