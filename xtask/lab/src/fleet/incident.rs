//! A failure whose cause can be traced: somebody raises the replicas of a MachineDeployment by hand, and Azure refuses
//! the new VM because the subscription has no cores left. Nobody mends it.

use jiff::Timestamp;

use super::event::LIFETIME;
use super::object::{name_suffix, rng_of};
use super::timeline::Timeline;
use super::vm::{Fate, OUT_OF_CORES, Phase, Vm};
use super::{minutes, seconds};

/// The field manager of the edit.
pub const EDITOR: &str = "kubectl-edit";

#[derive(Clone, PartialEq)]
pub struct Incident {
    pub edited: Timestamp,
    /// It is kept apart from the site's other VMs, so that it is never replaced.
    pub vm: Vm,
}

impl Incident {
    pub fn new(edited: Timestamp, slot: usize) -> Self {
        let mut phases = Timeline::starting(edited + seconds(2), Phase::Creating);
        phases.push(edited + seconds(45), Phase::Refused(OUT_OF_CORES));
        let suffix = name_suffix(&mut rng_of("incident"));
        Self { edited, vm: Vm { slot, fate: Fate::Refused, size: "Standard_E16s_v5", phases, suffix } }
    }

    /// A quiet time before it, the edit, the new Machine, the failure, and the end of the failure's Event.
    pub fn moments(&self) -> [Timestamp; 5] {
        [self.edited - minutes(30), self.edited, self.vm.created(), self.vm.settled(), self.vm.settled() + LIFETIME]
    }
}
