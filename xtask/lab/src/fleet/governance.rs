//! Root policies, and their replicas in each cluster's namespace.

use std::ops::Range;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::automation::{Automation, Mode};
use super::object::{Identity, POLICY};
use super::site::site_name;
use super::{Detail, Part, days, minutes};

/// A replica keeps so many of its latest verdicts.
const HISTORY: usize = 10;

/// A policy's name, the ConfigMap that it wants, its severity, and the mode of its automation.
const RULES: [(&str, &str, &str, Option<Mode>); 4] = [
    ("certificate-expiry", "trusted-certificates", "high", Some(Mode::EveryEvent)),
    ("etcd-encryption", "encryption-settings", "critical", Some(Mode::Once)),
    ("time-servers", "chrony-servers", "medium", Some(Mode::Once)),
    ("log-forwarding", "log-destinations", "low", None),
];

#[derive(Clone, PartialEq)]
pub struct Policy {
    rule: usize,
    namespace: String,
    created: Timestamp,
    pub standings: Vec<Standing>,
    pub automation: Option<Automation>,
}

/// How one cluster stands with a policy.
#[derive(Clone, PartialEq)]
pub struct Standing {
    pub cluster: String,
    pub is_violated: bool,
    /// When the verdict changed, newest first.
    changes: Vec<Timestamp>,
}

impl Policy {
    /// The policies of one group of sites. The first two start out violated, and their automations have fired.
    pub fn all(group: usize, sites: Range<usize>, now: Timestamp, rng: &mut Rng) -> Vec<Self> {
        let created = now - days(55);
        let standing = |number| Standing { cluster: site_name(number), is_violated: false, changes: vec![created] };
        let policy = |rule: usize| Self {
            rule,
            namespace: if group == 0 { "policies".into() } else { format!("policies-{}", group + 1) },
            created,
            standings: sites.clone().map(standing).collect(),
            automation: RULES[rule].3.map(Automation::new),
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
        standing.changes.truncate(HISTORY);
        if let Some(automation) = &mut self.automation {
            automation.notice(standing, now, rng);
        }
    }

    pub fn violators(&self) -> Vec<usize> {
        (0..self.standings.len()).filter(|&index| self.standings[index].is_violated).collect()
    }

    fn identity(&self) -> Identity {
        POLICY.named(&self.namespace, RULES[self.rule].0, self.created)
    }

    fn spec(&self) -> Value {
        let (name, config_map, severity, _) = RULES[self.rule];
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

    fn root(&self) -> Value {
        let clusters = self.standings.iter().map(|Standing { cluster, is_violated, .. }| {
            json!({"clustername": cluster, "clusternamespace": cluster, "compliant": verdict(*is_violated)})
        });
        self.identity().complete(json!({
            "metadata": {"labels": {"severity": RULES[self.rule].2}},
            "spec": self.spec(),
            "status": {
                "compliant": verdict(!self.violators().is_empty()),
                "placement": [{"placement": "all-sites", "placementBinding": RULES[self.rule].0}],
                "status": clusters.collect::<Value>(),
            },
        }))
    }

    fn replica(&self, standing: &Standing) -> Value {
        let (rule, config_map, ..) = RULES[self.rule];
        let name = format!("{}.{rule}", self.namespace);
        let history = standing.changes.iter().enumerate().map(|(age, time)| {
            let was_violated = standing.is_violated == (age % 2 == 0);
            let finding = if was_violated { "is missing" } else { "is as it should be" };
            let message = format!("{}; the ConfigMap {config_map} {finding}", verdict(was_violated));
            json!({"eventName": format!("{name}.{:x}", time.as_second()), "lastTimestamp": time, "message": message})
        });
        let compliant = verdict(standing.is_violated);
        POLICY.named(&standing.cluster, &name, self.created).complete(json!({
            "metadata": {"labels": {
                "policy.open-cluster-management.io/root-policy": name,
                "policy.open-cluster-management.io/cluster-name": standing.cluster,
                "policy.open-cluster-management.io/cluster-namespace": standing.cluster,
            }},
            "spec": self.spec(),
            "status": {
                "compliant": compliant,
                "details": [
                    {"compliant": compliant, "templateMeta": {"name": rule}, "history": history.collect::<Value>()},
                ],
            },
        }))
    }
}

impl Part for Policy {
    fn objects(&self, now: Timestamp, detail: Detail) -> Vec<Value> {
        let mut objects = vec![self.root()];
        if detail == Detail::Rich {
            objects.extend(self.standings.iter().map(|standing| self.replica(standing)));
        }
        objects.extend(self.automation.iter().flat_map(|automation| automation.objects(&self.identity(), now, detail)));
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        self.automation.iter().flat_map(Automation::moments).collect()
    }
}

fn verdict(is_violated: bool) -> &'static str {
    if is_violated { "NonCompliant" } else { "Compliant" }
}
