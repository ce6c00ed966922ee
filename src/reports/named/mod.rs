//! One file a report.

mod automation_runs;
mod blocked_hosts;
mod cluster_installs;
mod free_hosts;
mod install_stages;
mod kubernetes_versions;
mod machine_failures;
pub(super) mod orm_health;
mod policy_compliance;
mod provider_versions;
mod stuck_installs;
mod vm_provisioning;
mod vms_without_node;

use super::Report;

pub static ALL: &[&Report] = &[
    &blocked_hosts::REPORT,
    &free_hosts::REPORT,
    &stuck_installs::REPORT,
    &install_stages::REPORT,
    &cluster_installs::REPORT,
    &vms_without_node::REPORT,
    &vm_provisioning::REPORT,
    &machine_failures::REPORT,
    &provider_versions::REPORT,
    &kubernetes_versions::REPORT,
    &policy_compliance::REPORT,
    &automation_runs::REPORT,
    &orm_health::REPORT,
];

type Column = (&'static str, &'static str, &'static str);

const SOURCE: Column = ("source", "String", "The cluster or series of imports.");
const NAMESPACE: Column = ("namespace", "String", "The object's namespace.");
const NAME: Column = ("name", "String", "The object's name.");
const HOSTNAME: Column = ("hostname", "String", "The name that was asked for, or else the host's own.");
const HOST_CLUSTER: Column = ("cluster", "String", "The ClusterDeployment that the host is bound to.");
const HOST_CLUSTER_NAMESPACE: Column = ("clusterNamespace", "String", "That ClusterDeployment's namespace.");
const HOST_STATE: Column = ("state", "String", "The host's state in the installer.");
const VM_CLUSTER: Column = ("cluster", "String", "The Cluster that the VM belongs to.");
const VM_MACHINE: Column = ("machine", "String", "Its Machine.");
const VM_SIZE: Column = ("vmSize", "String", "Azure's name for its size.");
const VM_LOCATION: Column = ("location", "String", "Its Azure region.");
const P50: Column = ("p50Seconds", "Float", "The median.");
const P95: Column = ("p95Seconds", "Float", "The 95th percentile, by linear interpolation.");
const MAX: Column = ("maxSeconds", "Float", "The longest.");
