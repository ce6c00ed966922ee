//! Root policies, and their replicas in each cluster's namespace.

use std::ops::Range;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::automation::{Automation, Mode};
use super::event::{Event, LIFETIME, Type};
use super::object::{Identity, POLICY};
use super::site::site_name;
use super::standing::Standing;
use super::{Detail, Part, days, minutes};

/// A replica keeps so many of its latest verdicts.
const HISTORY: usize = 10;

pub const PLACEMENT_NAME: &str = "all-sites";
/// The PolicySet that has all of a namespace's policies.
pub const SET_NAME: &str = "site-baseline";

struct Rule {
    name: &'static str,
    /// The ConfigMap that it wants.
    config_map: &'static str,
    severity: &'static str,
    automation: Option<Mode>,
    /// This and the next two are lists, separated by commas.
    standards: &'static str,
    categories: &'static str,
    controls: &'static str,
}

const RULES: [Rule; 4] = [
    Rule {
        name: "certificate-expiry",
        config_map: "trusted-certificates",
        severity: "high",
        automation: Some(Mode::EveryEvent),
        standards: "NIST SP 800-53",
        categories: "SC System and Communications Protection",
        controls: "SC-17 Public Key Infrastructure Certificates",
    },
    Rule {
        name: "etcd-encryption",
        config_map: "encryption-settings",
        severity: "critical",
        automation: Some(Mode::Once),
        standards: "NIST SP 800-53, PCI DSS",
        categories: "SC System and Communications Protection, CM Configuration Management",
        controls: "SC-28 Protection of Information at Rest, CM-6 Configuration Settings",
    },
    Rule {
        name: "time-servers",
        config_map: "chrony-servers",
        severity: "medium",
        automation: Some(Mode::Once),
        standards: "NIST SP 800-53",
        categories: "AU Audit and Accountability",
        controls: "AU-8 Time Stamps",
    },
    Rule {
        name: "log-forwarding",
        config_map: "log-destinations",
        severity: "low",
        automation: None,
        standards: "NIST SP 800-53,ISO 27001",
        categories: "AU Audit and Accountability",
        controls: "AU-4 Audit Log Storage Capacity,AU-9 Protection of Audit Information",
    },
];

#[derive(Clone, PartialEq)]
pub struct Policy {
    rule: usize,
    pub namespace: String,
    pub created: Timestamp,
    pub standings: Vec<Standing>,
    pub automation: Option<Automation>,
}

impl Policy {
    /// The policies of one group of sites. The first two start out violated, and their automations have fired.
    pub fn all(group: usize, sites: Range<usize>, now: Timestamp, rng: &mut Rng) -> Vec<Self> {
        let created = now - days(55);
        let standing = |number| Standing { cluster: site_name(number), is_violated: false, changes: vec![created] };
        let policy = |rule: usize| Self {
            rule,
            namespace: policy_namespace(group),
            created,
            standings: sites.clone().map(standing).collect(),
            automation: RULES[rule].automation.map(Automation::new),
        };
        let mut policies: Vec<Self> = (0..RULES.len()).map(policy).collect();
        for policy in &mut policies[..2] {
            let mut time = now - days(2);
            for first in (0..sites.len()).step_by(20) {
                time += minutes(rng.i64(10..240));
                policy.flip(rng.usize(first..sites.len().min(first + 20)), time, rng);
            }
        }
        policies
    }

    /// Turns one cluster's verdict around, and lets the automation react.
    pub fn flip(&mut self, index: usize, now: Timestamp, rng: &mut Rng) {
        let standing = &mut self.standings[index];
        standing.is_violated = !standing.is_violated;
        standing.changes.insert(0, now);
        let with_events = standing.changes.partition_point(|&time| now < time + LIFETIME);
        standing.changes.truncate(HISTORY.max(with_events));
        if let Some(automation) = &mut self.automation {
            automation.notice(standing, now, rng);
        }
    }

    pub fn violators(&self) -> Vec<usize> {
        (0..self.standings.len()).filter(|&index| self.standings[index].is_violated).collect()
    }

    fn identity(&self) -> Identity {
        POLICY.named(&self.namespace, RULES[self.rule].name, self.created)
    }

    fn replica_identity(&self, standing: &Standing) -> Identity {
        POLICY.named(&standing.cluster, &format!("{}.{}", self.namespace, RULES[self.rule].name), self.created)
    }

    /// A replica has those of its root. See `buildReplicatedPolicy` in
    /// open-cluster-management-io/governance-policy-propagator, controllers/propagator/replication.go.
    fn annotations(&self) -> Value {
        let Rule { standards, categories, controls, .. } = RULES[self.rule];
        json!({
            "policy.open-cluster-management.io/standards": standards,
            "policy.open-cluster-management.io/categories": categories,
            "policy.open-cluster-management.io/controls": controls,
        })
    }

    fn spec(&self) -> Value {
        let Rule { name, config_map, severity, .. } = RULES[self.rule];
        let wanted = json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"namespace": "site-config", "name": config_map},
        });
        let template = json!({
            "apiVersion": POLICY.api_version(),
            "kind": "ConfigurationPolicy",
            "metadata": {"name": name},
            "spec": {
                "severity": severity,
                "object-templates": [{"complianceType": "musthave", "objectDefinition": wanted}],
            },
        });
        json!({"disabled": false, "remediationAction": "inform", "policy-templates": [{"objectDefinition": template}]})
    }

    fn root(&self, detail: Detail) -> Value {
        let mut placements = vec![json!({"placement": PLACEMENT_NAME, "placementBinding": RULES[self.rule].name})];
        if detail == Detail::Rich {
            placements.push(json!({"placement": PLACEMENT_NAME, "placementBinding": SET_NAME, "policySet": SET_NAME}));
        }
        let clusters = self.standings.iter().map(|Standing { cluster, is_violated, .. }| {
            json!({"clustername": cluster, "clusternamespace": cluster, "compliant": verdict(*is_violated)})
        });
        self.identity().complete(json!({
            "metadata": {"labels": {"severity": RULES[self.rule].severity}, "annotations": self.annotations()},
            "spec": self.spec(),
            "status": {
                "compliant": verdict(!self.violators().is_empty()),
                "placement": placements,
                "status": clusters.collect::<Value>(),
            },
        }))
    }

    /// Its history is newest first, and each message begins with the verdict. See `mergeDetails` and
    /// `parseComplianceFromMessage` in open-cluster-management-io/governance-policy-framework-addon,
    /// controllers/statussync/policy_status_sync.go.
    fn replica(&self, standing: &Standing) -> Value {
        let Rule { name: rule, config_map, severity, .. } = RULES[self.rule];
        let identity = self.replica_identity(standing);
        let name = &identity.name;
        let history = standing.changes.iter().take(HISTORY).enumerate().map(|(age, time)| {
            let message = if standing.was_violated(age) {
                format!("NonCompliant; violation - the ConfigMap {config_map} is missing from site-config")
            } else {
                format!("Compliant; notification - the ConfigMap {config_map} is as it should be")
            };
            let event = format!("{name}.{:x}", time.as_nanosecond());
            json!({"eventName": event, "lastTimestamp": time, "message": message})
        });
        let compliant = verdict(standing.is_violated);
        identity.complete(json!({
            "metadata": {
                "annotations": self.annotations(),
                "labels": {
                    "severity": severity,
                    "policy.open-cluster-management.io/root-policy": name,
                    "policy.open-cluster-management.io/cluster-name": standing.cluster,
                    "policy.open-cluster-management.io/cluster-namespace": standing.cluster,
                },
            },
            "spec": self.spec(),
            "status": {
                "compliant": compliant,
                "details": [
                    {"compliant": compliant, "templateMeta": {"name": rule}, "history": history.collect::<Value>()},
                ],
            },
        }))
    }

    /// The Events that a replica's history names stay on the managed cluster. The hub gets these, which are normal
    /// even for a violation: see `updateStatuses` in the same file as above.
    fn events(&self, standing: &Standing) -> Vec<Event> {
        let events = standing.changes.iter().enumerate().map(|(age, &time)| Event {
            about: self.replica_identity(standing),
            time,
            r#type: Type::Normal,
            component: "policy-status-sync",
            reason: "PolicyStatusSync",
            message: format!("The cluster {} is now {}", standing.cluster, verdict(standing.was_violated(age))),
        });
        let mut events: Vec<Event> = events.collect();
        // Of several verdicts in one second, only the last reaches the hub.
        events.dedup_by_key(|event| event.time);
        events
    }
}

impl Part for Policy {
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value> {
        let mut objects = vec![self.root(detail)];
        if detail == Detail::Rich {
            objects.extend(self.standings.iter().map(|standing| self.replica(standing)));
            let events = self.standings.iter().flat_map(|standing| self.events(standing));
            objects.extend(events.filter(|event| event.exists(now)).map(|event| event.object()));
        }
        objects.extend(self.automation.iter().flat_map(|automation| automation.objects(&self.identity(), now, detail)));
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        let expiries = self.standings.iter().flat_map(|standing| &standing.changes).map(|&time| time + LIFETIME);
        self.automation.iter().flat_map(Automation::moments).chain(expiries).collect()
    }
}

pub fn policy_names() -> [&'static str; RULES.len()] {
    RULES.map(|rule| rule.name)
}

/// Where the root policies of a group of sites are.
pub fn policy_namespace(group: usize) -> String {
    if group == 0 { "policies".into() } else { format!("policies-{}", group + 1) }
}

pub fn verdict(is_violated: bool) -> &'static str {
    if is_violated { "NonCompliant" } else { "Compliant" }
}
