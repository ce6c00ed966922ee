//! The stages of a host's installation, and which of them each role passes.

use Stage::*;

/// There is no `Failed`, which the installer reports but the service never stores.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Starting,
    Installing,
    WritingImage,
    CopyingRegistry,
    WaitingForControlPlane,
    WaitingForBootkube,
    WaitingForController,
    Rebooting,
    WaitingForIgnition,
    Configuring,
    Joined,
    Done,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Bootstrap,
    Master,
    Worker,
    SingleNode,
    /// A worker that is added to a cluster that already runs.
    Day2Worker,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Starting => "Starting installation",
            Installing => "Installing",
            WritingImage => "Writing image to disk",
            CopyingRegistry => "Copying registry data to disk",
            WaitingForControlPlane => "Waiting for control plane",
            WaitingForBootkube => "Waiting for bootkube",
            WaitingForController => "Waiting for controller",
            Rebooting => "Rebooting",
            WaitingForIgnition => "Waiting for ignition",
            Configuring => "Configuring",
            Joined => "Joined",
            Done => "Done",
        }
    }
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Bootstrap | Self::Master | Self::SingleNode => "master",
            Self::Worker | Self::Day2Worker => "worker",
        }
    }

    pub fn is_bootstrap(self) -> bool {
        matches!(self, Self::Bootstrap | Self::SingleNode)
    }

    /// Its `progressStages`. See `FindMatchingStages` in openshift/assisted-service, internal/host/common.go.
    pub fn stages(self) -> Vec<Stage> {
        let middle: &[Stage] = match self {
            Self::Bootstrap => &[
                WritingImage,
                CopyingRegistry,
                WaitingForControlPlane,
                WaitingForBootkube,
                WaitingForController,
                Rebooting,
                Configuring,
            ],
            Self::Master => &[WritingImage, CopyingRegistry, Rebooting, Configuring],
            Self::Worker | Self::Day2Worker => {
                &[WritingImage, WaitingForControlPlane, Rebooting, WaitingForIgnition, Configuring]
            }
            Self::SingleNode => &[WaitingForBootkube, WritingImage, CopyingRegistry, Rebooting],
        };
        [&[Starting, Installing], middle, &[Joined, Done]].concat()
    }

    /// Whether a host passes over a stage that its list has.
    pub fn skips(self, stage: Stage) -> bool {
        match stage {
            // No discovery image of this fleet carries a registry.
            CopyingRegistry => true,
            WaitingForControlPlane | WaitingForIgnition | Configuring => self == Self::Day2Worker,
            _ => false,
        }
    }

    /// See `UpdateInstallProgress` in openshift/assisted-service, internal/host/host.go.
    pub fn percentage(self, stage: Stage) -> usize {
        let stages = self.stages();
        let reached = stages.iter().position(|&listed| listed == stage).map_or(0, |index| index + 1);
        100 * reached / stages.len()
    }
}
