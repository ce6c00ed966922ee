//! Links: the names of related objects, which a row stores so that a join opens no document.

use itertools::Itertools;
use serde_json::Value;

use super::definition::{Resource, group_of};
use super::path::Path;
use super::rules::JoinRule;
use super::selector;

/// The addresses (`NAMESPACE/NAME`) that an object names for one relation.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub name: String,
    joins: Vec<JoinRule>,
    /// None for an open relation, whose addresses are kept under `NAME:GROUP/KIND`.
    target: Option<Target>,
    role: Role,
}

/// What a link is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// The holder's own relation to one object.
    ToOne,
    /// The holder's own relation to many.
    ToMany,
    /// A `namedBy` rule of the objects that the holder names.
    Claim,
    /// It has a label selector in the place of addresses.
    Selector,
    /// It has the holder's labels, for another kind's selectors to find.
    Labels,
    /// The holder's owners without a namespace, by which a cluster-scoped owner finds its children.
    OwnerNames,
}

#[derive(Clone, Debug, PartialEq)]
struct Target {
    group: String,
    kind: String,
    namespaced: bool,
}

impl Link {
    pub(super) fn new(name: String, joins: Vec<JoinRule>, target: Option<&Resource>, role: Role) -> Self {
        let target =
            target.map(|to| Target { group: to.group.clone(), kind: to.kind.clone(), namespaced: to.namespaced });
        Self { name, joins, target, role }
    }

    /// Whether it is stored as a tracked list, and not with each revision.
    pub fn is_tracked(&self) -> bool {
        self.role == Role::ToMany && self.target.is_some()
    }

    pub(super) fn stays_in_namespace(&self) -> bool {
        self.joins.iter().all(JoinRule::stays_in_namespace)
    }

    /// For a link by uid, the key of `KIND/UID`.
    pub fn uid_key(&self) -> Option<String> {
        self.joins.iter().any(|join| join.by_uid).then(|| format!("{}:uid", self.name))
    }

    /// What a row stores for it, each under its key.
    pub(super) fn values(&self, object: &Value) -> Vec<(String, Value)> {
        match (self.role, &self.joins[0].selector) {
            (Role::Labels, _) => return selector::terms(object).map(|term| (self.name.clone(), term)).collect(),
            (Role::Selector, Some(path)) => {
                return path.first(object).map(|found| selector::stored(&self.name, &found)).unwrap_or_default();
            }
            _ => {}
        }
        let mut values = self.addresses(object).map(|(key, address)| (key, address.into())).collect_vec();
        if !values.is_empty() {
            values.extend(self.uid_key().zip(self.uid(object)));
        }
        values
    }

    /// Each key and address from the first join rule that finds any in `object`.
    pub(super) fn addresses(&self, object: &Value) -> impl Iterator<Item = (String, String)> {
        let found = self.joins.iter().map(|join| self.follow(join, object)).find(|found| !found.is_empty());
        found.into_iter().flatten().unique().take(if self.role == Role::ToOne { 1 } else { usize::MAX })
    }

    fn uid(&self, object: &Value) -> Option<Value> {
        let reference = self.joins[0].reference.as_ref()?.first(object)?;
        let uid = reference["uid"].as_str().filter(|uid| !uid.is_empty())?;
        // The kubelet puts its node's name in the place of the uid.
        if reference["kind"] == "Node" && reference["name"] == uid {
            return None;
        }
        Some(format!("{}/{uid}", reference["kind"].as_str()?).into())
    }

    /// The key and address of each object that `object` names by one join rule.
    fn follow(&self, join: &JoinRule, object: &Value) -> Vec<(String, String)> {
        if !join.when.iter().all(|(path, wanted)| path.first(object).as_deref() == Some(wanted)) {
            return Vec::new();
        }
        let own_namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        let text =
            |path: &Path| path.first(object).and_then(|value| value.as_str().map(String::from)).unwrap_or_default();
        if let Some(scope) = &join.scope {
            return vec![(self.name.clone(), format!("{}/", text(scope)))];
        }
        let namespaces = join.namespace.as_ref().map(|path| (path.fans_out(), path.all(object)));
        // Paths into a list go together item by item.
        let namespace_at = |index: usize| match &namespaces {
            Some((fans_out, found)) => {
                found.get(if *fans_out { index } else { 0 }).and_then(|value| value.as_str()).unwrap_or_default()
            }
            None => own_namespace,
        };
        let values =
            [&join.name, &join.qualified_name, &join.reference].into_iter().flatten().flat_map(|path| path.all(object));
        let named = values.enumerate().filter_map(|(index, value)| {
            let (key, namespace, name) = if join.reference.is_some() {
                let namespace = match value["namespace"].as_str().unwrap_or_default() {
                    _ if self.role == Role::OwnerNames => "",
                    // An Event about a cluster-scoped object is in some namespace all the same.
                    given if join.by_uid || (join.cross_namespace && !given.is_empty()) => given,
                    _ => own_namespace,
                };
                (self.key_for(&value)?, namespace, value["name"].as_str()?)
            } else if join.qualified_name.is_some() {
                let (namespace, name) = value.as_str()?.split_once('.')?;
                (self.name.clone(), namespace, name)
            } else {
                (self.name.clone(), namespace_at(index), value.as_str()?)
            };
            if name.is_empty() { None } else { Some((key, self.address(namespace, name))) }
        });
        named.collect()
    }

    /// The key for a reference, unless it is to another kind than the target.
    fn key_for(&self, reference: &Value) -> Option<String> {
        let kind = reference["kind"].as_str()?;
        let group = reference["apiVersion"]
            .as_str()
            .map(group_of)
            .or(reference["apiGroup"].as_str())
            .or(reference["group"].as_str());
        match &self.target {
            Some(target) => {
                let is_target = kind == target.kind && group.is_none_or(|group| group == target.group);
                if is_target { Some(self.name.clone()) } else { None }
            }
            None => Some(open_key(&self.name, group.unwrap_or_default(), kind)),
        }
    }

    fn address(&self, namespace: &str, name: &str) -> String {
        let namespace = if self.target.as_ref().is_none_or(|target| target.namespaced) { namespace } else { "" };
        // No object has a slash in its name, so such a reference dangles.
        if namespace.contains('/') || name.contains('/') { "-/".into() } else { format!("{namespace}/{name}") }
    }
}

pub fn open_key(link: &str, group: &str, kind: &str) -> String {
    format!("{link}:{group}/{kind}")
}
