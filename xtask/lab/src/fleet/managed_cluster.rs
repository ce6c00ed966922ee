//! A site's ManagedCluster, which is created anew with each installation.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::condition::Status::{True, Unknown};
use super::condition::{Condition, Dated, replay};
use super::deployment::api_url;
use super::install::Install;
use super::minutes;
use super::names::managed_cluster_identity;
use super::site::Site;
use super::timeline::Timeline;

/// How long the hub waits for a lease to be renewed.
const GRACE: SignedDuration = minutes(5);
const AVAILABLE: &str = "ManagedClusterConditionAvailable";

#[derive(Clone, Copy, PartialEq)]
pub enum Contact {
    Expected,
    /// The grace period has passed, and the cluster has not joined yet.
    Overdue,
    Available,
    Lost,
}

pub fn contacts(install: &Install) -> Timeline<Contact> {
    let mut contacts = Timeline::starting(install.created(), Contact::Expected);
    let overdue = install.created() + GRACE;
    let joined = install.installed(Timestamp::MAX).map(|installed| installed + minutes(1));
    if joined.is_none_or(|joined| overdue < joined) {
        contacts.push(overdue, Contact::Overdue);
    }
    if let Some(joined) = joined {
        contacts.push(joined, Contact::Available);
    }
    if let Some(lost) = install.lost() {
        contacts.push(lost, Contact::Lost);
    }
    contacts
}

pub fn managed_cluster(site: &Site, now: Timestamp) -> Value {
    let (install, contacts) = (&site.install, contacts(&site.install));
    let joined = contacts.reached(Contact::Available, now);
    let mut labels = site.labels();
    labels["name"] = site.name.as_str().into();
    labels["vendor"] = "OpenShift".into();
    labels["openshiftVersion"] = json!(joined.map(|_| install.release));
    // A cluster is tainted while its availability is unknown or not stated. See `sync` in
    // open-cluster-management-io/ocm, pkg/registration/hub/taint/controller.go.
    let tainted = if joined.is_some() { contacts.reached(Contact::Lost, now) } else { Some(install.created()) };
    let taints = tainted.map(|since| {
        json!([{"key": "cluster.open-cluster-management.io/unreachable", "effect": "NoSelect", "timeAdded": since}])
    });
    let kubernetes = if install.release.starts_with("4.19") { "v1.32.8" } else { "v1.33.5" };
    managed_cluster_identity(site).complete(json!({
        "metadata": {"labels": labels},
        "spec": {
            "hubAcceptsClient": true,
            "leaseDurationSeconds": 60,
            "managedClusterClientConfigs": joined.map(|_| json!([{"url": api_url(site)}])),
            "taints": taints,
        },
        "status": {
            "conditions": replay(contacts.until(now), conditions).iter().map(Dated::to_json).collect::<Value>(),
            "version": joined.map(|_| json!({"kubernetes": kubernetes})),
        },
    }))
}

/// A lease that runs out makes the availability unknown, not false, even if the cluster has never joined. See `sync`
/// in open-cluster-management-io/ocm, pkg/registration/hub/lease/controller.go.
fn conditions(contact: Contact) -> Vec<Condition> {
    let accepted = Condition::new("HubAcceptedManagedCluster", (True, "HubClusterAdminAccepted"), "The hub accepts it");
    let joined = Condition::new("ManagedClusterJoined", (True, "ManagedClusterJoined"), "It has joined the hub");
    let available = Condition::new(AVAILABLE, (True, "ManagedClusterAvailable"), "It answers");
    let silent = Condition::new(AVAILABLE, (Unknown, "ManagedClusterLeaseUpdateStopped"), "Its lease has run out");
    match contact {
        Contact::Expected => vec![accepted],
        Contact::Overdue => vec![accepted, silent],
        Contact::Available => vec![accepted, available, joined],
        Contact::Lost => vec![accepted, silent, joined],
    }
}
