//! PolicyAutomations, and the AnsibleJobs that they start.

use std::collections::{BTreeMap, VecDeque};

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::object::{ANSIBLE_JOB, AUTOMATION, Identity, name_suffix};
use super::standing::Standing;
use super::{Detail, seconds};

/// An automation's older jobs are deleted, as their time to live would have it.
const KEPT_JOBS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Once,
    EveryEvent,
    Disabled,
}

#[derive(Clone, PartialEq)]
pub struct Automation {
    pub mode: Mode,
    /// When it fired for each cluster that is still in violation.
    events: BTreeMap<String, Timestamp>,
    jobs: VecDeque<Job>,
}

#[derive(Clone, PartialEq)]
struct Job {
    suffix: String,
    cluster: String,
    started: Timestamp,
    finished: Timestamp,
    fails: bool,
}

impl Mode {
    fn name(self) -> &'static str {
        match self {
            Self::Once => "once",
            Self::EveryEvent => "everyEvent",
            Self::Disabled => "disabled",
        }
    }
}

impl Automation {
    pub fn new(mode: Mode) -> Self {
        Self { mode, events: BTreeMap::new(), jobs: VecDeque::new() }
    }

    /// Reacts to a cluster's new verdict.
    pub fn notice(&mut self, standing: &Standing, now: Timestamp, rng: &mut Rng) {
        if !standing.is_violated || self.mode == Mode::Disabled {
            self.events.remove(&standing.cluster);
            return;
        }
        self.jobs.push_front(Job {
            suffix: format!("{}-{}", self.mode.name().to_lowercase(), name_suffix(rng)),
            cluster: standing.cluster.clone(),
            started: now,
            finished: now + seconds(rng.i64(15..90)),
            fails: rng.usize(..5) == 0,
        });
        self.jobs.truncate(KEPT_JOBS);
        if self.mode == Mode::Once {
            self.mode = Mode::Disabled;
        } else {
            self.events.insert(standing.cluster.clone(), now);
        }
    }

    pub fn last_run(&self) -> Option<Timestamp> {
        self.jobs.front().map(|job| job.started)
    }

    pub fn moments(&self) -> impl Iterator<Item = Timestamp> {
        self.jobs.iter().map(|job| job.finished)
    }

    pub(super) fn objects(&self, policy: &Identity, now: Timestamp, detail: Detail) -> Vec<Value> {
        let identity = AUTOMATION.named(&policy.namespace, &format!("mend-{}", policy.name), policy.created);
        let events = self
            .events
            .iter()
            .map(|(cluster, time)| (cluster, json!({"automationStartTime": time, "eventTime": time})));
        let mut objects = vec![identity.complete(json!({
            "metadata": {"ownerReferences": policy.as_owner()},
            "spec": {
                "policyRef": policy.name,
                "mode": self.mode.name(),
                "eventHook": "noncompliant",
                "automationDef": {
                    "type": "AnsibleJob",
                    "name": identity.name,
                    "secret": "tower-access",
                    "extra_vars": variables(),
                },
            },
            "status": {"clustersWithEvent": (!self.events.is_empty()).then(|| events.collect::<Value>())},
        }))];
        if detail == Detail::Rich {
            objects.extend(self.jobs.iter().map(|job| job.object(&identity, policy, now)));
        }
        objects
    }
}

impl Job {
    fn object(&self, automation: &Identity, policy: &Identity, now: Timestamp) -> Value {
        let mut variables = variables();
        variables["target_clusters"] = json!([self.cluster]);
        variables["policy_name"] = json!(policy.name);
        variables["policy_namespace"] = json!(policy.namespace);
        let result = if now < self.finished {
            json!({"status": "running", "started": self.started})
        } else {
            json!({
                "status": if self.fails { "failed" } else { "successful" },
                "failed": self.fails,
                "changed": !self.fails,
                "started": self.started,
                "finished": self.finished,
                "elapsed": format!("{}.0", self.finished.duration_since(self.started).as_secs()),
            })
        };
        let name = format!("{}-{}", automation.name, self.suffix);
        ANSIBLE_JOB.named(&automation.namespace, &name, self.started).complete(json!({
            "metadata": {
                "labels": {"policy.open-cluster-management.io/policyautomation-name": automation.name},
                "ownerReferences": automation.as_owner(),
            },
            "spec": {
                "job_template_name": automation.name,
                "tower_auth_secret": "tower-access",
                "job_ttl": 86_400,
                "extra_vars": variables,
            },
            "status": {"ansibleJobResult": result},
        }))
    }
}

fn variables() -> Value {
    json!({"ticket_queue": "edge-operations", "ticket_api_token": "made-up-token"})
}
