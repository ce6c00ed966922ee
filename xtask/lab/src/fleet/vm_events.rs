//! The Events that Cluster API and its Azure provider record about a site's VMs.

use jiff::Timestamp;

use super::azure::ready_condition;
use super::event::{Event, Type};
use super::names::{azure_machine_identity, machine_deployment_identity, machine_identity, machine_set_identity};
use super::site::Site;
use super::timeline::Entry;
use super::vm::{Phase, Vm};

/// Those that have expired and those that are still to come are among them.
pub(super) fn events(site: &Site) -> Vec<Event> {
    let mut events = Vec::new();
    if let Some(incident) = &site.incident {
        events.push(scaled_up(site, incident.vm.created()));
    }
    for vm in site.vms_at(Timestamp::MAX).into_iter().chain(&site.replaced_vms) {
        if vm.slot > 0 {
            events.push(created(site, vm));
        }
        events.extend(vm.phases.reached(Phase::Node, Timestamp::MAX).map(|time| joined(site, vm, time)));
        events.extend(failed(site, vm));
    }
    events
}

/// See kubernetes-sigs/cluster-api, core/reconcilers/machinedeployment/machinedeployment_controller.go.
fn scaled_up(site: &Site, time: Timestamp) -> Event {
    let (set, replicas) = (machine_set_identity(site), site.wanted_workers(time));
    Event {
        about: machine_deployment_identity(site),
        time,
        r#type: Type::Normal,
        component: "machinedeployment-controller",
        reason: "SuccessfulScale",
        message: format!("The MachineSet {} now has {replicas} replicas", set.name),
    }
}

/// See kubernetes-sigs/cluster-api, core/reconcilers/machineset/machineset_controller.go.
fn created(site: &Site, vm: &Vm) -> Event {
    Event {
        about: machine_set_identity(site),
        time: vm.created(),
        r#type: Type::Normal,
        component: "machineset-controller",
        reason: "SuccessfulCreate",
        message: format!("The Machine {} was created", vm.name(site)),
    }
}

/// Its message is the Node's name. See kubernetes-sigs/cluster-api,
/// core/reconcilers/machine/machine_controller_noderef.go.
fn joined(site: &Site, vm: &Vm, time: Timestamp) -> Event {
    Event {
        about: machine_identity(site, vm),
        time,
        r#type: Type::Normal,
        component: "machine-controller",
        reason: "SuccessfulSetNodeRef",
        message: vm.name(site),
    }
}

/// The real controller repeats it at each retry. See `reconcileNormal` in kubernetes-sigs/cluster-api-provider-azure,
/// controllers/azuremachine_controller.go.
fn failed(site: &Site, vm: &Vm) -> Option<Event> {
    let Entry { since, value: phase } = vm.phases.last();
    let reason = match phase {
        Phase::Refused(_) | Phase::Invalid | Phase::BootstrapFailed => "ReconcileError",
        Phase::Vanished => "VMDeleted",
        Phase::Creating | Phase::Bootstrapping | Phase::Ready | Phase::Node => return None,
    };
    Some(Event {
        about: azure_machine_identity(site, vm),
        time: since,
        r#type: Type::Warning,
        component: "azuremachine-reconciler",
        reason,
        message: ready_condition(phase).message.into(),
    })
}
