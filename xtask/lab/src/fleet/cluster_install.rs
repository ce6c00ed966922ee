//! A site's AgentClusterInstall. The upstream functions named here are in openshift/assisted-service,
//! internal/controller/controllers/clusterdeployments_controller.go.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::Status::{False, True};
use super::condition::{Condition, Dated, replay};
use super::host::Host;
use super::install::{Install, Scenario, State};
use super::names::deployment_identity;
use super::object::{CLUSTER_INSTALL, signed_url};
use super::site::Site;
use super::validation::IGNORED;

pub fn cluster_install(site: &Site, now: Timestamp) -> Value {
    let install = &site.install;
    let (state, info) = describe(install.states.at(now));
    let (masters, workers) = match install.scenario {
        Scenario::Adopted => (3, 0),
        _ => (count(install, "master"), count(install, "worker")),
    };
    // A single node has no virtual addresses, since there is no other node to move them to.
    let has_vips = install.scenario != Scenario::SingleNode;
    let mut metadata = json!({"labels": site.labels(), "ownerReferences": deployment_identity(site).as_owner()});
    if install.scenario == Scenario::IgnoresValidation {
        // See `updateIgnoredValidations`.
        metadata["annotations"] = json!({"agent-install.openshift.io/ignored-host-validations": IGNORED.id});
    }
    CLUSTER_INSTALL.named(&site.name, &site.name, install.created()).complete(json!({
        "metadata": metadata,
        "spec": {
            "clusterDeploymentRef": {"name": site.name},
            "imageSetRef": {"name": format!("openshift-{}", install.release)},
            "platformType": if has_vips { "BareMetal" } else { "None" },
            "apiVIPs": has_vips.then(|| [format!("{}.5", site.subnet())]),
            "ingressVIPs": has_vips.then(|| [format!("{}.6", site.subnet())]),
            "provisionRequirements": {"controlPlaneAgents": masters, "workerAgents": workers},
            "networking": {
                "networkType": "OVNKubernetes",
                "machineNetwork": [{"cidr": format!("{}.0/24", site.subnet())}],
            },
        },
        "status": {
            "conditions": replay(install.states.until(now), conditions).iter().map(Dated::to_json).collect::<Value>(),
            "progress": {"totalPercentage": percentage(install, now)},
            "debugInfo": {
                "state": state,
                "stateInfo": info,
                "eventsURL": signed_url(&format!("clusters/{}/events", site.name)),
            },
        },
    }))
}

/// `RequirementsMet`, `Completed`, `Failed` and `Stopped`, which Hive asks of every installer. `adding-hosts` counts as
/// completed, so an adopted cluster is that from the start. See `clusterRequirementsMet`, `clusterCompleted`,
/// `clusterFailed` and `clusterStopped`.
pub fn contract_conditions(state: State) -> [Condition; 4] {
    use State::*;
    let requirements = match state {
        Insufficient => (False, "ClusterNotReady"),
        Ready => (True, "ClusterIsReady"),
        Preparing | Installing | Finalizing | AddingHosts => (True, "ClusterAlreadyInstalling"),
        Installed | Error => (True, "ClusterInstallationStopped"),
    };
    let completed = match state {
        Insufficient | Ready => (False, "InstallationNotStarted"),
        Preparing | Installing | Finalizing => (False, "InstallationInProgress"),
        Installed | AddingHosts => (True, "InstallationCompleted"),
        Error => (False, "InstallationFailed"),
    };
    let (_, info) = describe(state);
    let (failed, failure) = match state {
        Error => ((True, "InstallationFailed"), info),
        _ => ((False, "InstallationNotFailed"), "Nothing has failed"),
    };
    let (stopped, ending) = match state {
        Error => ((True, "InstallationFailed"), info),
        Installed | AddingHosts => ((True, "InstallationCompleted"), info),
        _ => ((False, "InstallationNotStopped"), "The installation has not ended"),
    };
    [
        Condition::new("RequirementsMet", requirements, info),
        Condition::new("Completed", completed, info),
        Condition::new("Failed", failed, failure),
        Condition::new("Stopped", stopped, ending),
    ]
}

/// See `clusterValidated`.
fn conditions(state: State) -> Vec<Condition> {
    let validated = match state {
        State::Insufficient => Condition::new("Validated", (False, "ValidationsFailing"), describe(state).1),
        _ => Condition::new("Validated", (True, "ValidationsPassing"), "No validation blocks the cluster"),
    };
    let mut conditions = vec![Condition::new("SpecSynced", (True, "SyncOK"), "The spec is applied"), validated];
    conditions.extend(contract_conditions(state));
    conditions
}

/// The state's name and its explanation.
fn describe(state: State) -> (&'static str, &'static str) {
    match state {
        State::Insufficient => ("insufficient", "Not every host is ready"),
        State::Ready => ("ready", "Every host is ready"),
        State::Preparing => ("preparing-for-installation", "The hosts are about to start"),
        State::Installing => ("installing", "The hosts are installing"),
        State::Finalizing => ("finalizing", "The cluster's operators are starting"),
        State::Installed => ("installed", "The cluster runs"),
        State::AddingHosts => ("adding-hosts", "The cluster runs, and takes more hosts"),
        State::Error => ("error", "A control plane host failed to install"),
    }
}

fn count(install: &Install, role: &str) -> usize {
    install.founders().filter(|host| host.role.name() == role).count()
}

fn percentage(install: &Install, now: Timestamp) -> usize {
    let of_host = |host: &Host| host.progress(now).map_or(0, |progress| host.role.percentage(progress.recorded));
    install.founders().map(of_host).sum::<usize>() / install.founders().count().max(1)
}
