//! A site: ten hosts that make a bare-metal cluster, and five Azure VMs that make a Cluster API one.

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::azure::{Fate, Vm};
use super::install::Install;
use super::mapping::{Health, Mapping};
use super::{Detail, Part, agent, azure, cluster_api, days, deployment, hardware, mapping, minutes, seconds};

pub const HOSTS: usize = 10;
/// The last host stays unbound.
pub const SPARE: usize = HOSTS - 1;
const VMS: usize = 5;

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
    pub vms: Vec<Vm>,
    pub mapping: Option<Mapping>,
    /// When Hive last looked at the cluster, which is noise.
    pub probed: Timestamp,
}

/// Also the name of its namespace and of its ManagedCluster.
pub fn site_name(number: usize) -> String {
    format!("{}-{}", PLACES[number % PLACES.len()].0, number / PLACES.len() + 1)
}

impl Site {
    pub fn new(number: usize, now: Timestamp, rng: &mut Rng) -> Self {
        let opened = now - days(60) - minutes(rng.i64(0..40_000));
        let install_age = if number % 9 == 8 { seconds(rng.i64(60..2400)) } else { minutes(rng.i64(600..40_000)) };
        let vms = (0..VMS).map(|slot| {
            let fate = match (number * VMS + slot) % 31 {
                9 => Fate::Fails,
                13 => Fate::NeverJoins,
                _ => Fate::Joins,
            };
            Vm::new(slot, now - minutes(rng.i64(60..60_000)), fate, rng)
        });
        let vms = vms.collect();
        let health = [Health::Sound, Health::Drifted, Health::Sound, Health::EntryFails, Health::OwnerMissing];
        Self {
            number,
            name: site_name(number),
            opened,
            install: Install::new(number, now - install_age, rng),
            vms,
            mapping: health.get(number).map(|&health| Mapping { health, checked: now }),
            probed: now,
        }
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

impl Part for Site {
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value> {
        let mut objects = vec![
            deployment::cluster_deployment(self, now),
            deployment::managed_cluster(self, now),
            cluster_api::cluster(self, now),
        ];
        if detail == Detail::Rich {
            objects.extend([
                deployment::cluster_install(self, now),
                agent::infra_env(self),
                azure::azure_cluster(self),
            ]);
            objects.extend((0..HOSTS).map(|slot| hardware::Server::of(self, slot).bare_metal_host(self)));
        }
        objects.extend((0..HOSTS).map(|slot| agent::agent(self, slot, now)));
        for vm in &self.vms {
            objects.extend([cluster_api::machine(self, vm, now), azure::azure_machine(self, vm, now)]);
        }
        objects.extend(self.mapping.iter().map(|found| mapping::mapping(self, found)));
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        self.install.moments().chain(self.vms.iter().flat_map(Vm::moments)).collect()
    }
}
