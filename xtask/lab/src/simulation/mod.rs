//! Moves a fleet through time, as its controllers and operators would. It does no I/O and reads no clock.
//!
//! Work that has begun follows its plan, with its own timestamps, however far a step goes. New events come a few to a
//! step, so short steps make a lively fleet. Whatever is created replaces something, or is an Event that expires,
//! so the fleet does not grow.

mod events;

use std::collections::HashMap;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::Value;

use crate::fleet::incident::Incident;
use crate::fleet::placement::Placement;
use crate::fleet::site::VMS;
use crate::fleet::{Detail, Fleet, Part, days, whole_seconds};

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// An object that is new or has changed, whole.
    Upsert(Value),
    /// An object that is gone, in its last state.
    Delete(Value),
}

pub struct Simulation {
    fleet: Fleet,
    rng: Rng,
    /// How many installations have been planned, which also says whose turn is next.
    installs: usize,
    last_step: Timestamp,
    last_rollout: Timestamp,
    last_upgrade: Timestamp,
}

impl Simulation {
    /// Starts from the fleet that [`Fleet::new`] gives for these arguments.
    pub fn new(seed: u64, sites: usize, detail: Detail, start: Timestamp) -> Self {
        let fleet = Fleet::new(seed, sites, detail, start);
        let (last_step, last_rollout, last_upgrade) = (fleet.now, fleet.now, fleet.now - days(3));
        Self { fleet, rng: Rng::with_seed(!seed), installs: sites, last_step, last_rollout, last_upgrade }
    }

    /// The fleet as it is after the last step.
    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    /// Moves on to `now`, and returns the changes in an order that they can be applied in. Time moves in whole
    /// seconds, and never back.
    pub fn step(&mut self, now: Timestamp) -> Vec<Change> {
        self.advance(now, Self::let_events_happen)
    }

    /// A step in which a quarter of the sites begin to be installed again, which takes most of them 45 minutes.
    pub fn step_with_rollout(&mut self, now: Timestamp) -> Vec<Change> {
        self.advance(now, |simulation| {
            simulation.let_events_happen();
            simulation.roll_out();
        })
    }

    /// Moves on to `now` by the plans alone. Nothing new begins, and later steps go as they would have without it.
    pub fn follow_plans(&mut self, now: Timestamp) -> Vec<Change> {
        self.advance(now, |_| {})
    }

    /// Plans that somebody scales up the first site's MachineDeployment at `edited`, a time still to come, and that
    /// Azure refuses the new VM. Returns the times at which to look at the fleet to see each part of that.
    pub fn plan_incident(&mut self, edited: Timestamp) -> [Timestamp; 5] {
        let incident = Incident::new(whole_seconds(edited), VMS);
        let moments = incident.moments();
        if let Some(site) = self.fleet.sites.first_mut() {
            site.incident = Some(incident);
        }
        moments
    }

    /// When the last rollout began.
    pub fn last_rollout(&self) -> Timestamp {
        self.last_rollout
    }

    fn advance(&mut self, now: Timestamp, act: fn(&mut Self)) -> Vec<Change> {
        let now = whole_seconds(now);
        if now <= self.fleet.now || self.fleet.sites.is_empty() {
            return Vec::new();
        }
        let before = self.fleet.clone();
        self.fleet.now = now;
        act(self);

        let mut changes = self.changes(&before.providers, &self.fleet.providers, before.now);
        changes.extend(self.changes(&before.sites, &self.fleet.sites, before.now));
        changes.extend(self.changes(&before.policies, &self.fleet.policies, before.now));
        let (placed, placing) = (Placement::all(&before.policies), Placement::all(&self.fleet.policies));
        changes.extend(self.changes(&placed, &placing, before.now));
        changes
    }

    fn changes<P: Part>(&self, before: &[P], after: &[P], then: Timestamp) -> Vec<Change> {
        let Fleet { now, detail, .. } = self.fleet;
        let has_moved = |part: &P| part.moments().into_iter().any(|moment| then < moment && moment <= now);
        (before.iter().zip(after))
            .filter(|(old, new)| old != new || has_moved(new))
            .flat_map(|(old, new)| difference(old.objects(then, detail), new.objects(now, detail)))
            .collect()
    }
}

/// Deletions come first, to free the names, and take the owned before their owners.
fn difference(old: Vec<Value>, new: Vec<Value>) -> Vec<Change> {
    let uid = |object: &Value| object["metadata"]["uid"].to_string();
    let places: HashMap<String, usize> = new.iter().enumerate().map(|(place, object)| (uid(object), place)).collect();
    let mut new: Vec<Option<Value>> = new.into_iter().map(Some).collect();
    let mut changes = Vec::new();
    for object in old.into_iter().rev() {
        match places.get(&uid(&object)) {
            Some(&place) => drop(new[place].take_if(|new| *new == object)),
            None => changes.push(Change::Delete(object)),
        }
    }
    changes.extend(new.into_iter().flatten().map(Change::Upsert));
    changes
}
