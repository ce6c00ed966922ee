//! What puts a namespace's root policies on clusters: a Placement, a PolicySet of all of them, and the bindings.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::condition::{Condition, Status};
use super::governance::{PLACEMENT_NAME, Policy, SET_NAME, policy_names, verdict};
use super::object::{Kind, PLACEMENT, PLACEMENT_BINDING, POLICY, POLICY_SET};
use super::{Detail, Part};

#[derive(PartialEq)]
pub struct Placement {
    namespace: String,
    created: Timestamp,
    clusters: Vec<String>,
    is_violated: bool,
}

impl Placement {
    /// One for each namespace. It follows from the policies, and has no plan of its own.
    pub fn all(policies: &[Policy]) -> Vec<Self> {
        let placement = |group: &[Policy]| Self {
            namespace: group[0].namespace.clone(),
            created: group[0].created,
            clusters: group[0].standings.iter().map(|standing| standing.cluster.clone()).collect(),
            is_violated: group.iter().any(|policy| !policy.violators().is_empty()),
        };
        policies.chunk_by(|first, second| first.namespace == second.namespace).map(placement).collect()
    }

    /// Without the toleration, a cluster that is out of reach would lose its policies.
    fn placement(&self) -> Value {
        let selector = json!({"matchExpressions": [{"key": "name", "operator": "In", "values": self.clusters}]});
        let satisfied = Condition::new("PlacementSatisfied", (Status::True, "AllDecisionsScheduled"), "All are placed");
        PLACEMENT.named(&self.namespace, PLACEMENT_NAME, self.created).complete(json!({
            "spec": {
                "predicates": [{"requiredClusterSelector": {"labelSelector": selector}}],
                "tolerations": [{"key": "cluster.open-cluster-management.io/unreachable", "operator": "Exists"}],
            },
            "status": {"numberOfSelectedClusters": self.clusters.len(), "conditions": [satisfied.since(self.created)]},
        }))
    }

    /// See `processPolicySet` in open-cluster-management-io/governance-policy-propagator,
    /// controllers/policyset/policyset_controller.go.
    fn policy_set(&self) -> Value {
        POLICY_SET.named(&self.namespace, SET_NAME, self.created).complete(json!({
            "spec": {"description": "What every site must comply with", "policies": policy_names()},
            "status": {
                "compliant": verdict(self.is_violated),
                "placement": [{"placement": PLACEMENT_NAME, "placementBinding": SET_NAME}],
            },
        }))
    }

    /// It has the name of what it binds, and no spec.
    fn binding(&self, kind: Kind, name: &str) -> Value {
        PLACEMENT_BINDING.named(&self.namespace, name, self.created).complete(json!({
            "placementRef": {"apiGroup": PLACEMENT.group, "kind": PLACEMENT.name, "name": PLACEMENT_NAME},
            "subjects": [{"apiGroup": kind.group, "kind": kind.name, "name": name}],
        }))
    }
}

impl Part for Placement {
    fn objects(&self, _now: Timestamp, detail: Detail) -> Vec<Value> {
        if detail == Detail::Lean {
            return Vec::new();
        }
        let mut objects = vec![self.placement(), self.policy_set(), self.binding(POLICY_SET, SET_NAME)];
        objects.extend(policy_names().map(|name| self.binding(POLICY, name)));
        objects
    }

    fn moments(&self) -> Vec<Timestamp> {
        Vec::new()
    }
}
