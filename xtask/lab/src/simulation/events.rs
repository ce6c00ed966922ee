//! What can befall the fleet in a step.

use jiff::Timestamp;

use super::Simulation;
use crate::fleet::automation::Mode;
use crate::fleet::days;
use crate::fleet::install::Install;
use crate::fleet::site::Health;
use crate::fleet::vm::{Fate, Vm};

impl Simulation {
    pub(super) fn let_events_happen(&mut self) {
        let then = std::mem::replace(&mut self.last_step, self.fleet.now);
        for _ in 0..self.fleet.sites.len().div_ceil(25) {
            if self.rng.f32() < 0.4 {
                self.replace_vm(then);
            }
            if self.rng.f32() < 0.5 {
                self.drift_policy();
            }
            self.make_noise();
        }
        if self.rng.f32() < 0.1 {
            self.disturb_mapping();
        }
        self.rearm_automations();
        self.upgrade_providers();
    }

    /// Installs the sites whose turn it is afresh, which also ends whatever trouble they had.
    pub(super) fn roll_out(&mut self) {
        let (sites, now) = (&mut self.fleet.sites, self.fleet.now);
        for _ in 0..sites.len().div_ceil(4) {
            let turn = self.installs % sites.len();
            sites[turn].install = Install::new(self.installs, now, &mut self.rng);
            self.installs += 1;
        }
        self.last_rollout = now;
    }

    /// Replaces the oldest broken worker, but for one of each fate that nobody gets round to; or else a sound one.
    /// `then` is the time of the step before.
    fn replace_vm(&mut self, then: Timestamp) {
        let (now, most_coming_up) = (self.fleet.now, self.fleet.sites.len().div_ceil(3));
        // Only a VM that had settled by the last step, so that its outcome has been seen.
        let workers = self.fleet.sites.iter().flat_map(|site| site.vms[1..].iter().map(|vm| (site.number, vm)));
        let (mut settled, coming_up): (Vec<_>, Vec<_>) = workers.partition(|(_, vm)| vm.settled() <= then);
        if coming_up.len() >= most_coming_up {
            return;
        }
        settled.sort_by_key(|(_, vm)| vm.created());
        let with_fate = |fate| (0..settled.len()).filter(|&index| settled[index].1.fate == fate).collect::<Vec<_>>();
        let broken = Fate::TROUBLES.map(with_fate).into_iter().find(|found| found.len() > 1);
        let Some(index) = broken.map(|found| found[0]).or_else(|| self.rng.choice(with_fate(Fate::Joins))) else {
            return;
        };
        let fate = match self.rng.usize(..20) {
            0 | 1 => Fate::Refused,
            2 | 3 => Fate::NeverJoins,
            4 => Fate::Vanishes,
            5 => Fate::Invalid,
            _ => Fate::Joins,
        };
        let (site, old) = settled[index];
        let new = Vm::new(old.slot, now, fate, &mut self.rng);
        self.fleet.sites[site].replace_vm(new);
    }

    /// A cluster breaks a policy or mends it. About one in six is in violation at most.
    fn drift_policy(&mut self) {
        let Some(policy) = self.rng.choice(&mut self.fleet.policies) else { return };
        let (violators, clusters) = (policy.violators(), policy.standings.len());
        let must_mend = violators.len() >= clusters.div_ceil(6) || self.rng.usize(..3) == 0;
        let index = self.rng.choice(violators).filter(|_| must_mend).unwrap_or_else(|| self.rng.usize(..clusters));
        policy.flip(index, self.fleet.now, &mut self.rng);
    }

    /// Some days after a `once` automation has fired, an operator arms it again if its policy is clean.
    fn rearm_automations(&mut self) {
        let long_ago = self.fleet.now - days(4);
        let clean = self.fleet.policies.iter_mut().filter(|policy| policy.violators().is_empty());
        for automation in clean.filter_map(|policy| policy.automation.as_mut()) {
            if automation.mode == Mode::Disabled && automation.last_run().is_some_and(|run| run < long_ago) {
                automation.mode = Mode::Once;
            }
        }
    }

    /// One mapping is mended while another takes its trouble, so that each sort stays on show.
    fn disturb_mapping(&mut self) {
        let mut healths: Vec<&mut Health> =
            self.fleet.sites.iter_mut().filter_map(|site| Some(&mut site.mapping.as_mut()?.health)).collect();
        self.rng.shuffle(&mut healths);
        if let [first, second, ..] = &mut healths[..] {
            std::mem::swap(*first, *second);
        }
    }

    /// Every six days or so: the core providers, which are released together, or the one for Azure.
    fn upgrade_providers(&mut self) {
        if self.fleet.now < self.last_upgrade + days(6) {
            return;
        }
        let Some((azure, core)) = self.fleet.providers.split_last_mut() else { return };
        if core.iter().all(|provider| provider.patch > azure.patch) {
            azure.patch += 1;
        } else {
            core.iter_mut().for_each(|provider| provider.patch += 1);
        }
        self.last_upgrade = self.fleet.now;
    }

    /// Controllers touch their timestamps and idle hosts measure again, and nothing else changes.
    fn make_noise(&mut self) {
        let Some(site) = self.rng.choice(&mut self.fleet.sites) else { return };
        site.probed = self.fleet.now;
        for host in site.install.hosts.iter_mut().chain([&mut site.spare]) {
            if host.is_idle(self.fleet.now) {
                host.measurements += 1;
            }
        }
        if let Some(mapping) = &mut site.mapping {
            mapping.checked = self.fleet.now;
        }
    }
}
