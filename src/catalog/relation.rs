//! Relations, compiled from rules into links (names that a row stores) and routes (how a query follows them).

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value};

use super::Catalog;
use super::definition::{Definition, KindId, Resource, group_of};
use super::path::Path;
use super::rules::{JoinRule, RelationRule};

/// A field that leads to other objects.
#[derive(Clone, Debug)]
pub struct Edge {
    pub description: String,
    pub many: bool,
    /// Whether the target may be of any kind. There is then one relation for each.
    pub open: bool,
    pub relations: Vec<Arc<Relation>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Relation {
    pub from: KindId,
    pub target: KindId,
    pub many: bool,
    pub route: Route,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Route {
    /// The first hop that names a target decides.
    Forward(Vec<Hop>),
    Reverse(Arc<Relation>),
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Hop {
    /// The object's link of this name.
    Link(String),
    /// The newest target whose link of this name has the object, or with `by_scope` its namespace.
    Claim {
        link: String,
        by_scope: bool,
    },
    Through(Arc<Relation>, Arc<Relation>),
}

impl Relation {
    /// Adds every kind that following the relation reads.
    pub fn kinds(&self, kinds: &mut BTreeSet<KindId>) {
        kinds.extend([self.from, self.target]);
        match &self.route {
            Route::Reverse(forward) => forward.kinds(kinds),
            Route::Forward(hops) => {
                for hop in hops {
                    if let Hop::Through(first, second) = hop {
                        first.kinds(kinds);
                        second.kinds(kinds);
                    }
                }
            }
        }
    }

    /// The link of the object's own that is asked first, if there is one.
    pub fn first_link(&self) -> Option<&str> {
        let Route::Forward(hops) = &self.route else { return None };
        if let Some(Hop::Link(link)) = hops.first() { Some(link) } else { None }
    }

    /// The link that alone decides the relation, if one does.
    pub fn sole_link(&self) -> Option<&str> {
        self.first_link().filter(|_| matches!(&self.route, Route::Forward(hops) if hops.len() == 1))
    }
}

impl Catalog {
    /// Whether following a relation reads only objects in the namespace that it starts from.
    pub fn stays_in_namespace(&self, relation: &Relation) -> bool {
        let is_local = |holder: KindId, name: &str| {
            let link = self.kind(holder).links.iter().find(|link| link.name == name);
            link.is_some_and(|link| link.ways.iter().all(JoinRule::stays_in_namespace))
        };
        let hops = match &relation.route {
            Route::Forward(hops) => hops,
            Route::Reverse(forward) => return self.stays_in_namespace(forward),
        };
        let is_namespaced = [relation.from, relation.target].iter().all(|kind| self.kind(*kind).resource.namespaced);
        is_namespaced
            && hops.iter().all(|hop| match hop {
                Hop::Link(link) => is_local(relation.from, link),
                Hop::Claim { link, .. } => is_local(relation.target, link),
                Hop::Through(first, second) => self.stays_in_namespace(first) && self.stays_in_namespace(second),
            })
    }
}

/// The addresses (`NAMESPACE/NAME`) that an object names for one relation.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub name: String,
    ways: Vec<JoinRule>,
    /// None for an open relation, whose addresses are kept under `NAME:GROUP/KIND`.
    target: Option<Target>,
    many: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Target {
    group: String,
    kind: String,
    namespaced: bool,
}

impl Link {
    fn new(name: String, ways: Vec<JoinRule>, target: Option<&Resource>, many: bool) -> Self {
        let target =
            target.map(|to| Target { group: to.group.clone(), kind: to.kind.clone(), namespaced: to.namespaced });
        Self { name, ways, target, many }
    }

    pub fn write(&self, object: &Value, links: &mut Map<String, Value>) {
        let found = self.ways.iter().map(|way| self.follow(way, object)).find(|found| !found.is_empty());
        for (key, address) in found.into_iter().flatten().unique().take(if self.many { usize::MAX } else { 1 }) {
            if let Value::Array(addresses) = links.entry(key).or_insert(Value::Array(Vec::new())) {
                addresses.push(address.into());
            }
        }
    }

    /// The key and address of each object that `object` names in one way.
    fn follow(&self, way: &JoinRule, object: &Value) -> Vec<(String, String)> {
        if !way.when.iter().all(|(path, wanted)| path.first(object).as_deref() == Some(wanted)) {
            return Vec::new();
        }
        let own_namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        let text =
            |path: &Path| path.first(object).and_then(|value| value.as_str().map(String::from)).unwrap_or_default();
        if let Some(scope) = &way.scope {
            return vec![(self.name.clone(), format!("{}/", text(scope)))];
        }
        let namespace = way.namespace.as_ref().map_or_else(|| own_namespace.into(), text);
        let values =
            [&way.name, &way.qualified_name, &way.reference].into_iter().flatten().flat_map(|path| path.all(object));
        let named = values.filter_map(|value| {
            let (key, namespace, name) = if way.reference.is_some() {
                let given = value["namespace"].as_str().filter(|given| way.cross_namespace && !given.is_empty());
                (self.key_for(&value)?, given.unwrap_or(own_namespace), value["name"].as_str()?)
            } else if way.qualified_name.is_some() {
                let (namespace, name) = value.as_str()?.split_once('.')?;
                (self.name.clone(), namespace, name)
            } else {
                (self.name.clone(), namespace.as_str(), value.as_str()?)
            };
            (!name.is_empty()).then(|| (key, self.address(namespace, name)))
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
                (kind == target.kind && group.is_none_or(|group| group == target.group)).then(|| self.name.clone())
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

fn open_key(link: &str, group: &str, kind: &str) -> String {
    format!("{link}:{group}/{kind}")
}

/// Each kind's edges and links, in the order of `definitions`.
pub(super) struct Wiring<'a> {
    definitions: &'a [Definition],
    pub edges: Vec<IndexMap<String, Edge>>,
    pub links: Vec<Vec<Link>>,
}

impl<'a> Wiring<'a> {
    pub fn of(definitions: &'a [Definition]) -> Result<Self, String> {
        let count = definitions.len();
        let mut wiring = Self { definitions, edges: vec![IndexMap::new(); count], links: vec![Vec::new(); count] };
        let owners = RelationRule {
            description: "The mirrored objects that its owner references name.".into(),
            target: None,
            many: true,
            by: vec![JoinRule { reference: "metadata.ownerReferences[*]".parse().ok(), ..JoinRule::default() }],
            reverse: None,
        };
        let declared = definitions.iter().enumerate().flat_map(|(from, definition)| {
            definition.relations.iter().map(move |(name, rule)| (from, name.as_str(), rule))
        });
        // A `through` follows other relations, so those come first.
        let declared = declared.sorted_by_key(|(_, _, rule)| rule.by.iter().any(|way| way.through.is_some()));
        for (from, name, rule) in (0..count).map(|from| (from, "owners", &owners)).chain(declared) {
            let added = wiring.add(from, name, rule);
            added.map_err(|cause| format!("relation `{name}` of {}: {cause}", definitions[from].resource.name()))?;
        }
        Ok(wiring)
    }

    fn add(&mut self, from: usize, name: &str, rule: &RelationRule) -> Result<(), String> {
        let definitions = self.definitions;
        let origin = &definitions[from];
        let link_name = |way: usize| format!("{}.{name}.{way}", origin.id);
        let edge = |open, relations| Edge { description: rule.description.clone(), many: rule.many, open, relations };
        let forward = |target: &Definition, hops| {
            Arc::new(Relation { from: origin.id, target: target.id, many: rule.many, route: Route::Forward(hops) })
        };
        if rule.by.is_empty() || !rule.by.iter().all(|way| way.is_well_formed() && way.scope.is_none()) {
            return Err(
                "each entry of `by` needs one of `name`, `qualifiedName`, `reference`, `namedBy` and `through`".into(),
            );
        } else if rule.many && !rule.by.iter().all(JoinRule::is_own) {
            return Err("`many` cannot be combined with `namedBy` or `through`".into());
        }
        let Some(target) = &rule.target else {
            if rule.reverse.is_some() || rule.by.iter().any(|way| way.reference.is_none()) {
                return Err("without a `target`, it takes only `reference`s and has no `reverse`".into());
            }
            self.links[from].push(Link::new(link_name(0), rule.by.clone(), None, rule.many));
            let key = |to: &Definition| open_key(&link_name(0), &to.resource.group, &to.resource.kind);
            let relations = definitions.iter().map(|to| forward(to, vec![Hop::Link(key(to))]));
            return self.insert(from, name, edge(true, relations.collect()));
        };
        // A relation appears once some source has shown what its target is.
        let Some(to) = definitions.iter().position(|definition| definition.is_called(target)) else { return Ok(()) };
        let mut hops = Vec::new();
        for (index, ways) in rule.by.chunk_by(|a, b| a.is_own() && b.is_own()).enumerate() {
            hops.push(if let Some(way) = &ways[0].named_by {
                self.links[to].push(Link::new(link_name(index), vec![(**way).clone()], Some(&origin.resource), true));
                Hop::Claim { link: link_name(index), by_scope: way.scope.is_some() }
            } else if let Some([first, second]) = &ways[0].through {
                let first = self.single(origin.id, first)?;
                let second = self.single(first.target, second)?;
                if second.target != definitions[to].id {
                    return Err(format!("`through` does not lead to {target}"));
                }
                Hop::Through(first, second)
            } else {
                self.links[from].push(Link::new(
                    link_name(index),
                    ways.to_vec(),
                    Some(&definitions[to].resource),
                    rule.many,
                ));
                Hop::Link(link_name(index))
            });
        }
        let relation = forward(&definitions[to], hops);
        self.insert(from, name, edge(false, vec![relation.clone()]))?;
        let Some(reverse) = &rule.reverse else { return Ok(()) };
        let many = !reverse.single;
        let relations = vec![Arc::new(Relation {
            from: relation.target,
            target: origin.id,
            many,
            route: Route::Reverse(relation),
        })];
        self.insert(to, &reverse.name, Edge { description: reverse.description.clone(), many, open: false, relations })
    }

    fn single(&self, kind: KindId, name: &str) -> Result<Arc<Relation>, String> {
        let index = self.definitions.iter().position(|definition| definition.id == kind);
        let edge = index.and_then(|index| self.edges[index].get(name)).filter(|edge| !edge.many && !edge.open);
        let relation =
            edge.map(|edge| edge.relations[0].clone()).filter(|relation| matches!(relation.route, Route::Forward(_)));
        relation.ok_or_else(|| format!("`through` needs single, forward relations, and `{name}` is none"))
    }

    fn insert(&mut self, kind: usize, name: &str, edge: Edge) -> Result<(), String> {
        let definition = &self.definitions[kind];
        if name != "owners" {
            definition.check_field_name(name)?;
        }
        if definition.derived.contains_key(name) || self.edges[kind].insert(name.into(), edge).is_some() {
            Err(format!("{} already has a field `{name}`", definition.name()))
        } else {
            Ok(())
        }
    }
}
