//! The plan of one host: its states, and the progress that it reports.

use fastrand::Rng;
use jiff::{SignedDuration, Timestamp};

use super::stage::{Role, Stage};
use super::timeline::Timeline;
use super::validation::Fault;
use super::{minutes, seconds};

/// How long the first write of a day-2 host's `Joined` or `Done` stands: here, until the controller's next poll.
const CORRECTION_DELAY: SignedDuration = minutes(1);
/// What the service allows for `Configuring`.
const CONFIGURING_TIMEOUT: SignedDuration = minutes(60);

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unbound,
    Binding,
    Discovering,
    Insufficient,
    Known,
    Preparing,
    /// It has been told to install, and has reported no stage yet.
    Installing,
    InProgress,
    /// It is in progress, and has been silent for longer than its stage allows.
    Overdue,
    Installed,
    Added,
    Failed,
    /// Its cluster has failed.
    Aborted,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Progress {
    /// The stage in the Agent's status.
    pub shown: Stage,
    /// The stage in the service's database, which the other fields describe.
    pub recorded: Stage,
    pub started: Timestamp,
    pub updated: Timestamp,
    pub percent_written: Option<u8>,
}

/// How fast a host writes its image.
#[derive(Clone, Copy)]
pub enum Pace {
    Usual,
    /// An hour, which is twice the stage's timeout.
    Slow,
}

#[derive(Clone, PartialEq)]
pub struct Host {
    /// The role that it has once it is bound.
    pub role: Role,
    pub states: Timeline<State>,
    progress: Option<Timeline<Progress>>,
    /// The validations that it keeps failing.
    pub faults: Vec<Fault>,
    /// How often it has measured its network again, which is noise.
    pub measurements: usize,
}

impl Progress {
    fn entering(stage: Stage, time: Timestamp) -> Self {
        Self { shown: stage, recorded: stage, started: time, updated: time, percent_written: None }
    }
}

impl Host {
    pub fn new(role: Role, created: Timestamp, state: State) -> Self {
        Self { role, states: Timeline::starting(created, state), progress: None, faults: Vec::new(), measurements: 0 }
    }

    pub fn is_bound(&self, now: Timestamp) -> bool {
        self.states.at(now) != State::Unbound
    }

    /// Whether it waits in the discovery image, where its agent keeps measuring.
    pub fn is_idle(&self, now: Timestamp) -> bool {
        matches!(self.states.at(now), State::Unbound | State::Insufficient | State::Known)
    }

    pub fn progress(&self, now: Timestamp) -> Option<Progress> {
        self.progress.as_ref().filter(|progress| progress.start() <= now).map(|progress| progress.at(now))
    }

    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        self.states.moments().chain(self.progress.iter().flat_map(Timeline::moments))
    }

    /// Plans an installation that succeeds.
    pub fn install(&mut self, ordered: Timestamp, pace: Pace, rng: &mut Rng) {
        let mut time = ordered + seconds(rng.i64(5..90));
        self.states.push(ordered, State::Installing);
        self.states.push(time, State::InProgress);
        let mut progress = Timeline::starting(time, Progress::entering(Stage::Starting, time));
        for stage in self.role.stages().into_iter().skip(1).filter(|&stage| !self.role.skips(stage)) {
            time += self.finish(&mut progress, pace, rng);
            if self.role == Role::Day2Worker && matches!(stage, Stage::Joined | Stage::Done) {
                // The controller sets these two stages itself, and copies the times from the record that it read
                // before. See `UpdateDay2InstallPogress` and `updateStatus` in openshift/assisted-service,
                // internal/controller/controllers/agent_controller.go.
                progress.push(time, Progress { shown: stage, ..progress.last().value });
                progress.push(time + CORRECTION_DELAY, Progress::entering(stage, time));
            } else {
                progress.push(time, Progress::entering(stage, time));
            }
        }
        let outcome = if self.role == Role::Day2Worker { State::Added } else { State::Installed };
        self.states.push(progress.last().since, outcome);
        self.progress = Some(progress);
    }

    /// Plans the messages of the last stage in `progress`, and returns how long that stage takes.
    fn finish(&self, progress: &mut Timeline<Progress>, pace: Pace, rng: &mut Rng) -> SignedDuration {
        let current = progress.last().value;
        match current.recorded {
            Stage::WritingImage => {
                let (step, interval) = match pace {
                    Pace::Usual => (25, seconds(rng.i64(60..120))),
                    Pace::Slow => (5, minutes(3)),
                };
                // A new message within a stage moves only its update time, from which timeouts count. See
                // `UpdateInstallProgress` in openshift/assisted-service, internal/host/host.go.
                let mut updated = current.started;
                for percent in (step..100).step_by(step.into()) {
                    updated += interval;
                    progress.push(updated, Progress { updated, percent_written: Some(percent), ..current });
                }
                (updated + interval).duration_since(current.started)
            }
            // More than the 40 minutes of other hosts, and less than the 80 of a single node. See
            // `HasInstallationInProgressTimedOut` in openshift/assisted-service, internal/host/transition.go.
            Stage::Rebooting if self.role == Role::SingleNode => minutes(rng.i64(42..55)),
            Stage::WaitingForControlPlane => seconds(rng.i64(240..480)),
            Stage::Rebooting | Stage::WaitingForBootkube => seconds(rng.i64(210..390)),
            _ => seconds(rng.i64(150..240)),
        }
    }

    /// When it is to enter `stage`.
    pub fn start_of(&self, stage: Stage) -> Option<Timestamp> {
        let plan = self.progress.as_ref()?.until(Timestamp::MAX);
        plan.iter().find(|entry| entry.value.recorded == stage).map(|entry| entry.value.started)
    }

    /// Ends its plan in an error. Its progress stays as it was: see `UpdateInstallProgress` in
    /// openshift/assisted-service, internal/host/host.go.
    pub fn end_in(&mut self, error: State, time: Timestamp) {
        self.cut(time);
        self.states.push(time, error);
    }

    /// Falls silent for good in `Configuring`. This hub has soft timeouts, so the host stays in progress; without them
    /// it would go to `error`. See `NewHostStateMachine` in openshift/assisted-service, internal/host/statemachine.go.
    pub fn stall(&mut self) {
        let Some(start) = self.start_of(Stage::Configuring) else { return };
        self.cut(start);
        self.states.push(start + CONFIGURING_TIMEOUT, State::Overdue);
    }

    fn cut(&mut self, end: Timestamp) {
        self.states.cut(end);
        if let Some(progress) = &mut self.progress {
            progress.cut(end);
        }
    }
}
