//! One file for each report: its row struct (see `reports::row`), the inputs that it reads, and its `run`.

mod automation_runs;
mod blocked_hosts;
mod cluster_installs;
mod compliance_summary;
mod free_hosts;
mod host_columns;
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
    &compliance_summary::REPORT,
];
