//! All objects of a site.

use jiff::Timestamp;
use serde_json::Value;

use super::agent::agent;
use super::azure::{azure_cluster, azure_machine};
use super::cluster_install::cluster_install;
use super::cluster_instance::cluster_instance;
use super::deployment::cluster_deployment;
use super::event::Event;
use super::group_upgrade::{group_upgrade, progress};
use super::hardware::Server;
use super::incident::Incident;
use super::infra_env::{infra_env, nm_state_config};
use super::install::HOSTS;
use super::machine_groups::{control_plane, machine_deployment, machine_set};
use super::managed_cluster::{contacts, managed_cluster};
use super::site::Site;
use super::{Detail, Part, cluster_api, hosted_cluster, machine_pool, mapping, vm_events};

impl Part for Site {
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value> {
        let mut objects =
            vec![cluster_deployment(self, now), managed_cluster(self, now), cluster_api::cluster(self, now, detail)];
        if detail == Detail::Rich {
            objects.extend([cluster_install(self, now), infra_env(self), azure_cluster(self)]);
            objects.extend((0..HOSTS).map(|slot| Server::of(self, slot).bare_metal_host(self)));
            objects.extend(neighbours(self, now));
        }
        let hosts = self.install.hosts.iter().chain([&self.spare]);
        objects.extend(hosts.enumerate().map(|(slot, host)| agent(self, slot, host, now, detail)));
        for vm in self.vms_at(now) {
            objects.extend([cluster_api::machine(self, vm, now, detail), azure_machine(self, vm, now)]);
        }
        objects.extend(self.mapping.iter().map(|found| mapping::mapping(self, found, now)));
        if detail == Detail::Rich {
            objects.extend(vm_events::events(self).iter().filter(|event| event.exists(now)).map(Event::object));
        }
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        let mut moments: Vec<Timestamp> = self.install.moments().collect();
        moments.extend(contacts(&self.install).moments());
        moments.extend(progress(&self.install).iter().flat_map(|progress| progress.moments()));
        moments.extend(self.vms.iter().flat_map(|vm| vm.phases.moments()));
        moments.extend(self.incident.iter().flat_map(Incident::moments));
        moments.extend(vm_events::events(self).iter().flat_map(Event::moments));
        moments
    }
}

/// What orders and groups the site's clusters, hosts and VMs.
fn neighbours(site: &Site, now: Timestamp) -> Vec<Value> {
    let mut objects = vec![cluster_instance(site, now), nm_state_config(site)];
    objects.extend(group_upgrade(site, now));
    objects.extend([control_plane(site, now), machine_deployment(site, now), machine_set(site, now)]);
    if site.has_machine_pool() {
        objects.extend(machine_pool::objects(site));
    }
    if site.has_hosted_cluster() {
        objects.extend(hosted_cluster::objects(site));
    }
    objects
}
