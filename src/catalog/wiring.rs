//! Compiles the relation rules of all kinds into edges and links.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::definition::{Definition, KindId};
use super::link::{Link, Role, open_key};
use super::relation::{Edge, Hop, Relation, Route};
use super::rules::{JoinRule, RelationRule};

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
        let declared = declared.sorted_by_key(|(_, _, rule)| rule.by.iter().any(|join| join.through.is_some()));
        for (from, name, rule) in (0..count).map(|from| (from, "owners", &owners)).chain(declared) {
            let added = wiring.add(from, name, rule);
            added.map_err(|cause| format!("relation `{name}` of {}: {cause}", definitions[from].resource.name()))?;
        }
        Ok(wiring)
    }

    fn add(&mut self, from: usize, name: &str, rule: &RelationRule) -> Result<(), String> {
        let definitions = self.definitions;
        let origin = &definitions[from];
        let link_name = |hop: usize| format!("{}.{name}.{hop}", origin.id);
        let role = if rule.many { Role::ToMany } else { Role::ToOne };
        let edge = |open, relations| Edge { description: rule.description.clone(), many: rule.many, open, relations };
        let forward = |target: &Definition, hops| {
            Arc::new(Relation { from: origin.id, target: target.id, many: rule.many, route: Route::Forward(hops) })
        };
        if rule.by.is_empty() || !rule.by.iter().all(|join| join.is_well_formed() && join.scope.is_none()) {
            return Err(
                "each entry of `by` needs one of `name`, `qualifiedName`, `reference`, `namedBy` and `through`".into(),
            );
        } else if rule.many && !rule.by.iter().all(JoinRule::is_own) {
            return Err("`many` cannot be combined with `namedBy` or `through`".into());
        }
        let Some(target) = &rule.target else {
            if rule.reverse.is_some() || rule.by.iter().any(|join| join.reference.is_none()) {
                return Err("without a `target`, it takes only `reference`s and has no `reverse`".into());
            }
            self.links[from].push(Link::new(link_name(0), rule.by.clone(), None, role));
            let key = |to: &Definition| open_key(&link_name(0), &to.resource.group, &to.resource.kind);
            let relations = definitions.iter().map(|to| forward(to, vec![Hop::Link(key(to))]));
            return self.insert(from, name, edge(true, relations.collect()));
        };
        // A relation appears once some source has shown what its target is.
        let Some(to) = definitions.iter().position(|definition| definition.is_called(target)) else { return Ok(()) };
        let mut hops = Vec::new();
        for (index, joins) in rule.by.chunk_by(|a, b| a.is_own() && b.is_own()).enumerate() {
            hops.push(if let Some(join) = &joins[0].named_by {
                self.links[to].push(Link::new(
                    link_name(index),
                    vec![(**join).clone()],
                    Some(&origin.resource),
                    Role::Claim,
                ));
                Hop::Claim { link: link_name(index), by_scope: join.scope.is_some() }
            } else if let Some([first, second]) = &joins[0].through {
                let first = self.single(origin.id, first)?;
                let second = self.single(first.target, second)?;
                if second.target != definitions[to].id {
                    return Err(format!("`through` does not lead to {target}"));
                }
                Hop::Through(first, second)
            } else {
                self.links[from].push(Link::new(
                    link_name(index),
                    joins.to_vec(),
                    Some(&definitions[to].resource),
                    role,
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
