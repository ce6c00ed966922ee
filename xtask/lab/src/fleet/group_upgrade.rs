//! The ClusterGroupUpgrade that applies the policies to a site's cluster once that is installed.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::Status::{False, True};
use super::condition::{Condition, Dated, replay};
use super::governance::{policy_names, policy_namespace};
use super::install::Install;
use super::managed_cluster::{Contact, contacts};
use super::names::managed_cluster_identity;
use super::object::GROUP_UPGRADE;
use super::site::Site;
use super::timeline::Timeline;
use super::{SITES_PER_POLICY, minutes};

#[derive(Clone, Copy, PartialEq)]
pub enum Progress {
    Applying,
    Completed,
}

/// There is none for a cluster that never becomes available.
pub fn progress(install: &Install) -> Option<Timeline<Progress>> {
    let available = contacts(install).reached(Contact::Available, Timestamp::MAX)?;
    let mut progress = Timeline::starting(available, Progress::Applying);
    progress.push(available + minutes(6), Progress::Completed);
    Some(progress)
}

/// See `newClusterGroupUpgrade` in openshift-kni/cluster-group-upgrades-operator,
/// controllers/managedclusterForCGU_controller.go.
pub fn group_upgrade(site: &Site, now: Timestamp) -> Option<Value> {
    let progress = progress(&site.install).filter(|progress| progress.start() <= now)?;
    let completed = progress.reached(Progress::Completed, now);
    let namespace = policy_namespace(site.number / SITES_PER_POLICY);
    Some(GROUP_UPGRADE.named("ztp-install", &site.name, progress.start()).complete(json!({
        "metadata": {"ownerReferences": managed_cluster_identity(site).as_controller()},
        "spec": {
            "enable": true,
            "clusters": [site.name],
            "managedPolicies": policy_names(),
            "remediationStrategy": {"maxConcurrency": 1, "timeout": 240},
        },
        "status": {
            "managedPoliciesForUpgrade": policy_names().map(|name| json!({"name": name, "namespace": namespace})),
            "clusters": completed.map(|_| json!([{"name": site.name, "state": "complete"}])),
            "status": {"startedAt": progress.start(), "completedAt": completed},
            "conditions": replay(progress.until(now), conditions).iter().map(Dated::to_json).collect::<Value>(),
        },
    })))
}

fn conditions(progress: Progress) -> Vec<Condition> {
    match progress {
        Progress::Applying => vec![Condition::new("Progressing", (True, "InProgress"), "Policies are being applied")],
        Progress::Completed => vec![
            Condition::new("Progressing", (False, "Completed"), "No policy is left to apply"),
            Condition::new("Succeeded", (True, "Completed"), "The cluster complies with every policy"),
        ],
    }
}
