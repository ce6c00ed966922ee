//! The plan of one installation: when each host reaches each stage, and what goes wrong.

use fastrand::Rng;
use jiff::Timestamp;

use super::site::SPARE;
use super::validation::FAULTS;
use super::{minutes, seconds};

const MASTERS: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Install {
    pub created: Timestamp,
    /// When every host has passed its validations.
    pub validated: Timestamp,
    pub release: &'static str,
    pub hosts: Vec<Host>,
}

#[derive(Clone, PartialEq)]
pub struct Host {
    pub slot: usize,
    /// The validation that it keeps failing.
    pub fault: Option<&'static str>,
    /// The stages that it will reach, with their starts. There are none while any host has a fault.
    pub stages: Vec<Stage>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Stage {
    pub name: &'static str,
    pub start: Timestamp,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Waiting,
    Installing,
    Failed(Timestamp),
    Completed(Timestamp),
}

impl Install {
    /// Of any nine successive `serial`s, one is blocked, one stalls and one fails.
    pub fn new(serial: usize, created: Timestamp, rng: &mut Rng) -> Self {
        let validated = created + seconds(rng.i64(120..240));
        let mut hosts: Vec<Host> = (0..SPARE).map(|slot| Host::new(slot, validated, rng)).collect();
        let unlucky = rng.usize(MASTERS..SPARE);
        match serial % 9 {
            1 => {
                hosts.iter_mut().for_each(|host| host.stages.clear());
                hosts[unlucky].fault = rng.choice(FAULTS).map(|(id, _)| id);
            }
            // Never at `Waiting for ignition`, where a whole day is allowed.
            4 => hosts[unlucky].stages.truncate(rng.usize(3..=5)),
            6 => {
                let stages = &mut hosts[unlucky].stages;
                stages.truncate(4);
                stages[3].name = "Failed";
            }
            _ => {}
        }
        Self { created, validated, release: ["4.19.14", "4.20.6", "4.20.8"][rng.usize(..3)], hosts }
    }

    pub fn is_blocked(&self) -> bool {
        self.hosts.iter().any(|host| host.fault.is_some())
    }

    /// When the first host began, if one has.
    pub fn started(&self, now: Timestamp) -> Option<Timestamp> {
        self.stages().map(|stage| stage.start).min().filter(|&start| start <= now)
    }

    pub fn progress(&self, now: Timestamp) -> Progress {
        if let Some(failure) = self.stages().find(|stage| stage.name == "Failed" && stage.start <= now) {
            return Progress::Failed(failure.start);
        }
        match self.completion() {
            Some(end) if end <= now => Progress::Completed(end),
            _ if self.started(now).is_some() => Progress::Installing,
            _ => Progress::Waiting,
        }
    }

    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        self.stages().map(|stage| stage.start).chain([self.validated]).chain(self.completion())
    }

    /// The cluster's operators settle a little after the last host is done.
    fn completion(&self) -> Option<Timestamp> {
        let done = |host: &Host| host.stages.last().filter(|stage| stage.name == "Done").map(|stage| stage.start);
        let last = self.hosts.iter().try_fold(self.created, |latest, host| Some(latest.max(done(host)?)))?;
        Some(last + minutes(2))
    }

    fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.hosts.iter().flat_map(|host| &host.stages)
    }
}

impl Host {
    fn new(slot: usize, validated: Timestamp, rng: &mut Rng) -> Self {
        let mut host = Self { slot, fault: None, stages: Vec::new() };
        let mut start = validated + seconds(rng.i64(60..150));
        for name in host.route() {
            host.stages.push(Stage { name, start });
            start += seconds(match name {
                "Writing image to disk" | "Waiting for control plane" => rng.i64(240..480),
                "Rebooting" | "Waiting for bootkube" => rng.i64(210..390),
                _ => rng.i64(150..240),
            });
        }
        host
    }

    pub fn role(&self) -> &'static str {
        if self.slot < MASTERS { "master" } else { "worker" }
    }

    pub fn is_bootstrap(&self) -> bool {
        self.slot == 0
    }

    /// The stages of its role, in order.
    pub fn route(&self) -> Vec<&'static str> {
        let middle: &[&str] = match self.slot {
            0 => &["Waiting for control plane", "Waiting for bootkube", "Waiting for controller", "Rebooting"],
            1..MASTERS => &["Rebooting"],
            _ => &["Waiting for control plane", "Rebooting", "Waiting for ignition"],
        };
        [&["Starting installation", "Installing", "Writing image to disk"], middle, &["Configuring", "Joined", "Done"]]
            .concat()
    }

    pub fn stage(&self, now: Timestamp) -> Option<Stage> {
        self.stages.iter().rev().find(|stage| stage.start <= now).copied()
    }

    pub fn percentage(&self, now: Timestamp) -> usize {
        100 * self.stages.iter().filter(|stage| stage.start <= now).count() / self.route().len()
    }
}
