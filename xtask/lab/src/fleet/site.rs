//! A site: ten hosts that make a bare-metal cluster, and five Azure VMs that make a Cluster API one.

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::event::LIFETIME;
use super::host::{self, Host};
use super::incident::Incident;
use super::install::{Install, Scenario};
use super::stage::Role;
use super::vm::{Fate, Vm};
use super::{days, minutes, seconds};

pub const VMS: usize = 5;

/// A city, its region and the nearest Azure location.
const PLACES: [(&str, &str, &str); 12] = [
    ("lisbon", "emea", "westeurope"),
    ("denver", "amer", "westus2"),
    ("osaka", "apac", "japaneast"),
    ("tallinn", "emea", "northeurope"),
    ("recife", "amer", "brazilsouth"),
    ("perth", "apac", "australiaeast"),
    ("ghent", "emea", "westeurope"),
    ("halifax", "amer", "eastus"),
    ("busan", "apac", "japaneast"),
    ("bergen", "emea", "northeurope"),
    ("austin", "amer", "eastus"),
    ("pune", "apac", "centralindia"),
];

#[derive(Clone, PartialEq)]
pub struct Site {
    pub number: usize,
    pub name: String,
    pub opened: Timestamp,
    pub install: Install,
    /// The last host, which stays unbound.
    pub spare: Host,
    /// The first is the control plane.
    pub vms: Vec<Vm>,
    /// Those that were replaced lately, whose Events may still exist.
    pub replaced_vms: Vec<Vm>,
    pub incident: Option<Incident>,
    pub mapping: Option<Mapping>,
    /// When Hive last looked at the cluster and Metal3 at the hosts, which is noise.
    pub probed: Timestamp,
}

#[derive(Clone, PartialEq)]
pub struct Mapping {
    pub health: Health,
    /// The controller's last pass, which is noise.
    pub checked: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Health {
    Sound,
    /// The owner's value is not that of the owned objects.
    Drifted,
    /// One entry has an error, while the state stays `ok`.
    EntryFails,
    OwnerMissing,
}

/// Also the name of its namespace and of its ManagedCluster.
pub fn site_name(number: usize) -> String {
    format!("{}-{}", PLACES[number % PLACES.len()].0, number / PLACES.len() + 1)
}

/// Of every 47 workers, one has each sort of trouble. The control plane has none.
fn first_fate(site: usize, slot: usize) -> Fate {
    if slot == 0 {
        return Fate::Joins;
    }
    match (site * (VMS - 1) + slot) % 47 {
        8 => Fate::Refused,
        11 => Fate::NeverJoins,
        14 => Fate::Vanishes,
        17 => Fate::Invalid,
        _ => Fate::Joins,
    }
}

impl Site {
    pub fn new(number: usize, now: Timestamp, rng: &mut Rng) -> Self {
        let opened = now - days(60) - minutes(rng.i64(0..40_000));
        let install_age = match Scenario::of(number) {
            Scenario::Plain => seconds(rng.i64(60..2400)),
            // The slow host is still writing, and has been for longer than the stage's timeout.
            Scenario::Slow => minutes(rng.i64(50..65)),
            _ => minutes(rng.i64(600..40_000)),
        };
        let vm = |slot| Vm::new(slot, now - minutes(rng.i64(60..60_000)), first_fate(number, slot), rng);
        let vms = (0..VMS).map(vm).collect();
        let health = [Health::Sound, Health::Drifted, Health::Sound, Health::EntryFails, Health::OwnerMissing];
        Self {
            number,
            name: site_name(number),
            opened,
            install: Install::new(number, now - install_age, rng),
            spare: Host::new(Role::Day2Worker, opened, host::State::Unbound),
            vms,
            replaced_vms: Vec::new(),
            incident: None,
            mapping: health.get(number).map(|&health| Mapping { health, checked: now }),
            probed: now,
        }
    }

    /// The VMs that exist at `now`, with that of its incident.
    pub fn vms_at(&self, now: Timestamp) -> Vec<&Vm> {
        let added = self.incident.iter().map(|incident| &incident.vm).filter(|vm| vm.created() <= now);
        self.vms.iter().chain(added).collect()
    }

    pub fn workers(&self, now: Timestamp) -> Vec<&Vm> {
        self.vms_at(now).split_off(1)
    }

    /// What its MachineDeployment asks for.
    pub fn wanted_workers(&self, now: Timestamp) -> usize {
        let is_edited = self.incident.as_ref().is_some_and(|incident| incident.edited <= now);
        if is_edited { VMS } else { VMS - 1 }
    }

    /// Puts `vm` in the place of the one in its slot.
    pub fn replace_vm(&mut self, vm: Vm) {
        let (slot, now) = (vm.slot, vm.created());
        self.replaced_vms.push(std::mem::replace(&mut self.vms[slot], vm));
        self.replaced_vms.retain(|old| now < old.settled() + LIFETIME);
    }

    pub fn has_machine_pool(&self) -> bool {
        self.number.is_multiple_of(4)
    }

    pub fn has_hosted_cluster(&self) -> bool {
        self.number % 6 == 2
    }

    pub fn region(&self) -> &'static str {
        PLACES[self.number % PLACES.len()].1
    }

    pub fn azure_location(&self) -> &'static str {
        PLACES[self.number % PLACES.len()].2
    }

    pub fn labels(&self) -> Value {
        let environment = if self.number % 5 == 4 { "staging" } else { "production" };
        json!({"site": self.name, "region": self.region(), "environment": environment})
    }

    /// Some sites keep their hosts apart from their cluster, so that the reference crosses namespaces.
    pub fn host_namespace(&self) -> String {
        if self.number % 4 == 2 { format!("{}-hosts", self.name) } else { self.name.clone() }
    }

    /// The first three octets of its network.
    pub fn subnet(&self) -> String {
        format!("10.{}.{}", self.number / 256 % 256, self.number % 256)
    }
}
