//! The plan of one Azure VM: the phases that it passes, and what goes wrong.

use fastrand::Rng;
use jiff::Timestamp;

use super::object::name_suffix;
use super::timeline::Timeline;
use super::{minutes, seconds};

/// A size, and the seconds that it takes at least to come up.
const SIZES: [(&str, i64); 4] =
    [("Standard_D4s_v5", 100), ("Standard_D8s_v5", 130), ("Standard_E16s_v5", 190), ("Standard_NC8as_T4_v3", 330)];
/// It has one vCPU, and the provider asks for two.
const TOO_SMALL: &str = "Standard_DS1_v2";

pub const OUT_OF_CORES: &str = "OperationNotAllowed: the subscription has used up its cores in this region";
const REFUSALS: [&str; 4] = [
    "ZonalAllocationFailed: the zone has no room for a VM of this size",
    OUT_OF_CORES,
    "SkuNotAvailable: this size is not offered in the zone",
    "RequestDisallowedByPolicy: a policy of the subscription forbids this size",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Joins,
    /// It runs, but its bootstrap fails.
    NeverJoins,
    /// Azure refuses to create it.
    Refused,
    /// The provider rejects its spec without asking Azure.
    Invalid,
    /// It becomes a node, and is then deleted behind the provider's back.
    Vanishes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Creating,
    Bootstrapping,
    /// Its bootstrap has succeeded, and its Node has not been found yet.
    Ready,
    Node,
    BootstrapFailed,
    /// With Azure's answer.
    Refused(&'static str),
    Invalid,
    Vanished,
}

#[derive(Clone, PartialEq)]
pub struct Vm {
    pub slot: usize,
    pub fate: Fate,
    pub size: &'static str,
    pub phases: Timeline<Phase>,
    pub suffix: String,
}

impl Fate {
    pub const TROUBLES: [Self; 4] = [Self::Refused, Self::NeverJoins, Self::Vanishes, Self::Invalid];
}

impl Vm {
    pub fn new(slot: usize, created: Timestamp, fate: Fate, rng: &mut Rng) -> Self {
        let (size, least) = SIZES[if slot == 0 { 0 } else { rng.usize(..SIZES.len()) }];
        let running = created + seconds(least + rng.i64(0..150));
        let bootstrapped = running + seconds(rng.i64(60..200));
        let first_phase = if fate == Fate::Invalid { Phase::Invalid } else { Phase::Creating };
        let mut phases = Timeline::starting(created, first_phase);
        match fate {
            Fate::Invalid => {}
            Fate::Refused => {
                phases.push(created + seconds(rng.i64(10..60)), Phase::Refused(REFUSALS[rng.usize(..REFUSALS.len())]));
            }
            Fate::NeverJoins => {
                phases.push(running, Phase::Bootstrapping);
                phases.push(running + minutes(5), Phase::BootstrapFailed);
            }
            Fate::Joins | Fate::Vanishes => {
                phases.push(running, Phase::Bootstrapping);
                phases.push(bootstrapped, Phase::Ready);
                phases.push(bootstrapped + seconds(rng.i64(10..40)), Phase::Node);
            }
        }
        if fate == Fate::Vanishes {
            phases.push(bootstrapped + minutes(rng.i64(10..20)), Phase::Vanished);
        }
        let size = if fate == Fate::Invalid { TOO_SMALL } else { size };
        Self { slot, fate, size, phases, suffix: name_suffix(rng) }
    }

    pub fn created(&self) -> Timestamp {
        self.phases.start()
    }

    /// When it reaches its last phase.
    pub fn settled(&self) -> Timestamp {
        self.phases.last().since
    }

    pub fn zone(&self) -> String {
        (self.slot % 3 + 1).to_string()
    }
}
