//! The plan of one installation: the states of the cluster, its hosts, and what goes wrong.

use fastrand::Rng;
use jiff::Timestamp;

use super::host::{self, Host, Pace};
use super::stage::{Role, Stage};
use super::timeline::Timeline;
use super::validation::{ADVISORY, BLOCKING, IGNORED};
use super::{minutes, seconds};

/// Of a site, with its spare.
pub const HOSTS: usize = 10;

const MASTERS: usize = 3;
/// The site's last host is a spare, which takes part in no installation.
const PLANNED_HOSTS: usize = HOSTS - 1;
/// A cluster that grows gets the hosts from this slot on after it is installed.
const FIRST_LATE_SLOT: usize = 7;
/// The host in this slot fails an advisory validation.
const ADVISED_SLOT: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Scenario {
    /// A host fails a validation that the AgentClusterInstall says to ignore.
    IgnoresValidation,
    Blocked,
    /// Two workers are added on day 2.
    Grows,
    /// One host makes the cluster, and the others stay unbound. Some hours later the hub loses touch with it.
    SingleNode,
    Stalls,
    /// The bootstrap host writes its image slowly, and keeps reporting.
    Slow,
    Fails,
    /// The cluster was installed elsewhere, and all of its hosts here are day-2 workers.
    Adopted,
    Plain,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Insufficient,
    Ready,
    Preparing,
    Installing,
    Finalizing,
    Installed,
    AddingHosts,
    Error,
}

#[derive(Clone, PartialEq)]
pub struct Install {
    pub scenario: Scenario,
    pub release: &'static str,
    pub states: Timeline<State>,
    pub hosts: Vec<Host>,
}

impl Scenario {
    /// Any nine successive `serial`s give all of them.
    pub fn of(serial: usize) -> Self {
        match serial % 9 {
            0 => Self::IgnoresValidation,
            1 => Self::Blocked,
            2 => Self::Grows,
            3 => Self::SingleNode,
            4 => Self::Stalls,
            5 => Self::Slow,
            6 => Self::Fails,
            7 => Self::Adopted,
            _ => Self::Plain,
        }
    }

    /// The host in `slot`, as it registers.
    fn host(self, slot: usize, created: Timestamp) -> Host {
        let (role, state) = match (self, slot) {
            (Self::Adopted, _) => (Role::Day2Worker, host::State::Discovering),
            (Self::SingleNode, 0) => (Role::SingleNode, host::State::Discovering),
            (Self::SingleNode, _) | (Self::Grows, FIRST_LATE_SLOT..) => (Role::Day2Worker, host::State::Unbound),
            (_, 0) => (Role::Bootstrap, host::State::Discovering),
            (_, 1..MASTERS) => (Role::Master, host::State::Discovering),
            _ => (Role::Worker, host::State::Discovering),
        };
        Host::new(role, created, state)
    }
}

impl Install {
    pub fn new(serial: usize, created: Timestamp, rng: &mut Rng) -> Self {
        let scenario = Scenario::of(serial);
        // A cluster that is installed already is registered as one that takes more hosts. See `createNewDay2Cluster`
        // in openshift/assisted-service, internal/controller/controllers/clusterdeployments_controller.go.
        let first_state = if scenario == Scenario::Adopted { State::AddingHosts } else { State::Insufficient };
        let mut install = Self {
            scenario,
            release: ["4.19.14", "4.20.6", "4.20.8"][rng.usize(..3)],
            states: Timeline::starting(created, first_state),
            hosts: (0..PLANNED_HOSTS).map(|slot| scenario.host(slot, created)).collect(),
        };
        install.hosts[ADVISED_SLOT].faults.push(ADVISORY[serial % ADVISORY.len()]);
        if scenario == Scenario::IgnoresValidation {
            install.hosts[MASTERS].faults.push(IGNORED);
        }
        install.plan(created + seconds(rng.i64(120..240)), rng);
        install
    }

    pub fn created(&self) -> Timestamp {
        self.states.start()
    }

    /// When the cluster began to run, if it has by `now`.
    pub fn installed(&self, now: Timestamp) -> Option<Timestamp> {
        if self.scenario == Scenario::Adopted {
            return Some(self.created());
        }
        self.states.reached(State::Installed, now)
    }

    /// When the hub loses touch with the cluster, if it ever does.
    pub fn lost(&self) -> Option<Timestamp> {
        if self.scenario != Scenario::SingleNode {
            return None;
        }
        Some(self.installed(Timestamp::MAX)? + minutes(120))
    }

    /// The hosts that the cluster is first installed on.
    pub fn founders(&self) -> impl Iterator<Item = &Host> {
        self.hosts.iter().filter(|host| host.role != Role::Day2Worker)
    }

    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        self.states.moments().chain(self.hosts.iter().flat_map(Host::moments))
    }

    /// `validated` is when the first results of the hosts' validations are in.
    fn plan(&mut self, validated: Timestamp, rng: &mut Rng) {
        match self.scenario {
            Scenario::Blocked => self.block(validated, rng),
            Scenario::Adopted => self.hosts.iter_mut().for_each(|host| add_on_day_2(host, validated, rng)),
            Scenario::Stalls => {
                self.begin(validated, rng);
                self.hosts[0].stall();
            }
            Scenario::Fails => {
                self.begin(validated, rng);
                self.fail(rng);
            }
            Scenario::Grows => {
                self.begin(validated, rng);
                self.complete();
                self.grow(rng);
            }
            Scenario::IgnoresValidation | Scenario::SingleNode | Scenario::Slow | Scenario::Plain => {
                self.begin(validated, rng);
                self.complete();
            }
        }
    }

    /// The host that blocks has an advisory failure too, so its failures alone do not say which one is the cause.
    fn block(&mut self, validated: Timestamp, rng: &mut Rng) {
        self.hosts[ADVISED_SLOT].faults.push(BLOCKING[rng.usize(..BLOCKING.len())]);
        for (slot, host) in self.hosts.iter_mut().enumerate() {
            let state = if slot == ADVISED_SLOT { host::State::Insufficient } else { host::State::Known };
            host.states.push(validated, state);
        }
    }

    fn begin(&mut self, validated: Timestamp, rng: &mut Rng) {
        let (preparing, ordered) = (validated + seconds(10), validated + seconds(60));
        self.states.push(validated, State::Ready);
        self.states.push(preparing, State::Preparing);
        self.states.push(ordered, State::Installing);
        for host in self.hosts.iter_mut().filter(|host| host.role != Role::Day2Worker) {
            let is_slow = self.scenario == Scenario::Slow && host.role == Role::Bootstrap;
            host.states.push(validated, host::State::Known);
            host.states.push(preparing, host::State::Preparing);
            host.install(ordered, if is_slow { Pace::Slow } else { Pace::Usual }, rng);
        }
    }

    /// An installed cluster soon takes more hosts, as an adopted one does. See `TransformClusterToDay2` in
    /// openshift/assisted-service, internal/controller/controllers/clusterdeployments_controller.go.
    fn complete(&mut self) {
        let Some(last_done) = self.founders().map(|host| host.states.last().since).max() else { return };
        self.states.push(last_done, State::Finalizing);
        self.states.push(last_done + seconds(120), State::Installed);
        self.states.push(last_done + seconds(125), State::AddingHosts);
    }

    /// A master fails, since a cluster carries on while two workers are left: see `HasEnoughMastersAndWorkers` in
    /// openshift/assisted-service, internal/common/common.go. The cluster's error then ends all its other hosts: see
    /// `NewHostStateMachine` in internal/host/statemachine.go.
    fn fail(&mut self, rng: &mut Rng) {
        let culprit = rng.usize(1..MASTERS);
        let Some(writing) = self.hosts[culprit].start_of(Stage::WritingImage) else { return };
        let failed = writing + seconds(rng.i64(130..230));
        self.states.push(failed + seconds(5), State::Error);
        for (slot, host) in self.hosts.iter_mut().enumerate() {
            if slot == culprit {
                host.end_in(host::State::Failed, failed);
            } else {
                host.end_in(host::State::Aborted, failed + seconds(10));
            }
        }
    }

    fn grow(&mut self, rng: &mut Rng) {
        let bound = self.states.last().since + minutes(3);
        for host in &mut self.hosts[FIRST_LATE_SLOT..] {
            host.states.push(bound, host::State::Binding);
            add_on_day_2(host, bound + seconds(rng.i64(60..120)), rng);
        }
    }
}

/// See `installDay2Hosts` in openshift/assisted-service,
/// internal/controller/controllers/clusterdeployments_controller.go.
fn add_on_day_2(host: &mut Host, validated: Timestamp, rng: &mut Rng) {
    host.states.push(validated, host::State::Known);
    host.install(validated + seconds(10), Pace::Usual, rng);
}
