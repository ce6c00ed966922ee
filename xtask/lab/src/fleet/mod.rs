//! A made-up fleet with all built-in kinds, at today's versions of their CRDs.
//!
//! The model holds plans: when each host reaches each stage, and what goes wrong. Objects are rendered from it for a
//! given time, so the same seed and time always give the same objects. They have the shapes that the real controllers
//! write, and comments name the upstream code that each shape follows.

mod agent;
pub(crate) mod automation;
mod azure;
mod cluster_api;
mod cluster_install;
mod cluster_instance;
mod condition;
mod deployment;
mod disks;
pub(crate) mod event;
pub(crate) mod governance;
mod group_upgrade;
mod hardware;
mod host;
mod hosted_cluster;
pub(crate) mod incident;
mod infra_env;
pub(crate) mod install;
mod machine_groups;
mod machine_pool;
mod managed_cluster;
mod managers;
mod mapping;
mod names;
mod object;
pub(crate) mod placement;
pub(crate) mod provider;
pub(crate) mod site;
mod site_objects;
mod stage;
pub(crate) mod standing;
mod timeline;
mod validation;
pub(crate) mod vm;
mod vm_events;

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use self::governance::Policy;
pub use self::managers::Managers;
pub use self::object::{KINDS, Kind, uid_of};
use self::placement::Placement;
use self::provider::Provider;
use self::site::Site;
use self::vm::Fate;

/// So many sites share a set of root policies, which would otherwise outgrow what etcd stores.
const SITES_PER_POLICY: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// 23 objects a site: ten Agents, five AzureMachines and their Machines, a ClusterDeployment, a ManagedCluster
    /// and a Cluster. Besides those, a few Providers, root Policies, PolicyAutomations and mappings.
    Lean,
    /// Adds the rest of [`KINDS`], with the Events of the last hour, and replicated Policies.
    /// Agents also repeat their inventory and validations in annotations, as real ones do, which doubles their size.
    Rich,
}

#[derive(Clone)]
pub struct Fleet {
    pub(crate) detail: Detail,
    pub(crate) now: Timestamp,
    pub(crate) providers: Vec<Provider>,
    pub(crate) sites: Vec<Site>,
    pub(crate) policies: Vec<Policy>,
}

/// A piece of the model that renders its own objects.
pub(crate) trait Part: PartialEq {
    /// Owners come before what they own.
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value>;

    /// The times at which its objects change by plan.
    fn moments(&self) -> Vec<Timestamp>;
}

impl Fleet {
    /// A fleet that has been running for some weeks by `now`. From nine sites on, it has every sort of trouble.
    pub fn new(seed: u64, sites: usize, detail: Detail, now: Timestamp) -> Self {
        let (mut rng, now) = (Rng::with_seed(seed), whole_seconds(now));
        let groups = (0..sites).step_by(SITES_PER_POLICY).map(|first| first..sites.min(first + SITES_PER_POLICY));
        Self {
            detail,
            now,
            providers: Provider::all(now - days(90)),
            sites: (0..sites).map(|number| Site::new(number, now, &mut rng)).collect(),
            policies: groups.enumerate().flat_map(|(group, sites)| Policy::all(group, sites, now, &mut rng)).collect(),
        }
    }

    /// Every object, rendered a site at a time, so that a large fleet need not fit in memory.
    pub fn objects(&self) -> impl Iterator<Item = Value> {
        let placements: Vec<Value> = self.render(&Placement::all(&self.policies)).collect();
        self.render(&self.providers)
            .chain(self.render(&self.sites))
            .chain(self.render(&self.policies))
            .chain(placements)
    }

    /// Whether the plan of any VM ends in a failure that is still to come.
    pub fn has_failure_ahead(&self) -> bool {
        let mut vms = self.sites.iter().flat_map(|site| &site.vms);
        vms.any(|vm| vm.fate != Fate::Joins && self.now < vm.settled())
    }

    fn render(&self, parts: &[impl Part]) -> impl Iterator<Item = Value> {
        parts.iter().flat_map(|part| part.objects(self.now, self.detail))
    }
}

/// Kubernetes keeps no fractions.
pub(crate) fn whole_seconds(time: Timestamp) -> Timestamp {
    time - SignedDuration::from_nanos(time.subsec_nanosecond().into())
}

pub(crate) const fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}

pub(crate) const fn minutes(count: i64) -> SignedDuration {
    SignedDuration::from_mins(count)
}

pub(crate) const fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}
