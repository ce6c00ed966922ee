//! All objects of a site.

use jiff::Timestamp;
use serde_json::Value;

use super::agent::agent;
use super::azure::{azure_cluster, azure_machine};
use super::cluster_install::cluster_install;
use super::deployment::cluster_deployment;
use super::hardware::Server;
use super::infra_env::infra_env;
use super::install::HOSTS;
use super::managed_cluster::{contacts, managed_cluster};
use super::site::Site;
use super::{Detail, Part, cluster_api, mapping};

impl Part for Site {
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value> {
        let mut objects =
            vec![cluster_deployment(self, now), managed_cluster(self, now), cluster_api::cluster(self, now)];
        if detail == Detail::Rich {
            objects.extend([cluster_install(self, now), infra_env(self), azure_cluster(self)]);
            objects.extend((0..HOSTS).map(|slot| Server::of(self, slot).bare_metal_host(self)));
        }
        let hosts = self.install.hosts.iter().chain([&self.spare]);
        objects.extend(hosts.enumerate().map(|(slot, host)| agent(self, slot, host, now, detail)));
        for vm in &self.vms {
            objects.extend([cluster_api::machine(self, vm, now), azure_machine(self, vm, now)]);
        }
        objects.extend(self.mapping.iter().map(|found| mapping::mapping(self, found)));
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        let of_vms = self.vms.iter().flat_map(|vm| vm.phases.moments());
        self.install.moments().chain(contacts(&self.install).moments()).chain(of_vms).collect()
    }
}
