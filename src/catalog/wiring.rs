//! Compiles the relation rules of all kinds into edges and links.

use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::definition::{CHILDREN, Definition, KindId};
use super::link::{Link, Role, open_key};
use super::relation::{Edge, Hop, Relation, Route, SelectorLinks};
use super::rules::{JoinRule, RelationRule, Reverse};

pub const OWNERS: &str = "owners";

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
        let declared = declared.collect_vec();
        for (from, name, rule) in (0..count).map(|from| (from, OWNERS, &owners)).chain(declared.iter().copied()) {
            let added = check(rule).and_then(|()| wiring.add(from, name, rule));
            added.map_err(|cause| format!("relation `{name}` of {}: {cause}", definitions[from].resource.name()))?;
        }
        // The common edges come last, as they take only the names that are free.
        wiring.add_children(&owners);
        for (from, name, rule) in declared {
            if let (None, Some(reverse)) = (&rule.target, &rule.reverse) {
                wiring.add_to_every_target(from, name, reverse);
            }
        }
        Ok(wiring)
    }

    fn add(&mut self, from: usize, name: &str, rule: &RelationRule) -> Result<(), String> {
        let definitions = self.definitions;
        let origin = &definitions[from];
        let link_name = |hop: usize| format!("{}.{name}.{hop}", origin.id);
        let role = if rule.many { Role::ToMany } else { Role::ToOne };
        let edge = |open, relations| Edge {
            description: rule.description.clone(),
            many: rule.many,
            open,
            common: false,
            relations,
        };
        let Some(target) = &rule.target else {
            self.links[from].push(Link::new(link_name(0), rule.by.clone(), None, role));
            let relations = definitions.iter().map(|to| by_open_link(origin, &link_name(0), to, rule.many));
            return self.insert(from, name, edge(true, relations.collect()));
        };
        // A relation appears once some source has shown what its target is.
        let Some(to) = definitions.iter().position(|definition| definition.is_called(target)) else { return Ok(()) };
        let mut hops = Vec::new();
        for (index, joins) in rule.by.chunk_by(|a, b| a.is_own() && b.is_own()).enumerate() {
            let own_link = |role| Link::new(link_name(index), joins.to_vec(), Some(&definitions[to].resource), role);
            hops.push(if let Some(join) = &joins[0].named_by {
                let claim = Link::new(link_name(index), vec![(**join).clone()], Some(&origin.resource), Role::Claim);
                self.links[to].push(claim);
                Hop::Claim { link: link_name(index), by_scope: join.scope.is_some() }
            } else if let Some([first, second]) = &joins[0].through {
                let first = self.single(origin.id, first)?;
                let second = self.single(first.target, second)?;
                if second.target != definitions[to].id {
                    return Err(format!("`through` does not lead to {target}"));
                }
                Hop::Through(first, second)
            } else if joins[0].selector.is_some() {
                self.links[from].push(own_link(Role::Selector));
                let labels = format!("{}.labels", link_name(index));
                self.links[to].push(Link::new(labels.clone(), joins.to_vec(), None, Role::Labels));
                let have_namespaces = origin.resource.namespaced && definitions[to].resource.namespaced;
                let in_namespace = have_namespaces && !joins[0].cross_namespace;
                Hop::Selector(SelectorLinks { selector: link_name(index), labels, in_namespace })
            } else {
                self.links[from].push(own_link(role));
                Hop::Link(link_name(index))
            });
        }
        let relation = forward(origin, &definitions[to], rule.many, hops);
        self.insert(from, name, edge(false, vec![relation.clone()]))?;
        match &rule.reverse {
            Some(reverse) => self.insert(to, &reverse.name, reverse_edge(relation, reverse)),
            None => Ok(()),
        }
    }

    /// Gives each kind the reverse of every other's `owners`.
    fn add_children(&mut self, owners: &RelationRule) {
        let definitions = self.definitions;
        let names_link = |child: &Definition| format!("{}.ownerNames", child.id);
        for (links, child) in self.links.iter_mut().zip(definitions).filter(|(_, child)| child.has_owner_names) {
            links.push(Link::new(names_link(child), owners.by.clone(), None, Role::OwnerNames));
        }
        for (index, owner) in definitions.iter().enumerate() {
            let children = definitions.iter().zip(&self.edges).filter(|(child, _)| !child.is_event());
            let relations = children.map(|(child, edges)| match owner.resource.namespaced {
                true => reversed(edges[OWNERS].relations[index].clone(), true, false),
                false => reversed(by_open_link(child, &names_link(child), owner, true), true, false),
            });
            let description = "The mirrored objects whose owner references name it.".into();
            let edge = Edge { description, many: true, open: true, common: true, relations: relations.collect() };
            self.insert_if_free(index, CHILDREN, edge);
        }
    }

    /// Gives each kind the reverse of an open relation.
    fn add_to_every_target(&mut self, from: usize, name: &str, reverse: &Reverse) {
        for (to, relation) in self.edges[from][name].relations.clone().into_iter().enumerate() {
            self.insert_if_free(to, &reverse.name, Edge { common: true, ..reverse_edge(relation, reverse) });
        }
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
        if name != OWNERS {
            definition.check_field_name(name)?;
        }
        if definition.derived.contains_key(name) || self.edges[kind].contains_key(name) {
            return Err(format!("{} already has a field `{name}`", definition.name()));
        }
        self.edges[kind].insert(name.into(), edge);
        Ok(())
    }

    fn insert_if_free(&mut self, kind: usize, name: &str, edge: Edge) {
        self.insert(kind, name, edge).ok();
    }
}

fn check(rule: &RelationRule) -> Result<(), String> {
    let any = |test: fn(&JoinRule) -> bool| rule.by.iter().any(test);
    let fault = if rule.by.is_empty() || any(|join| !join.is_well_formed() || join.scope.is_some()) {
        "each entry of `by` needs one of `name`, `qualifiedName`, `reference`, `selector`, `namedBy` and `through`"
    } else if rule.many && any(|join| !join.is_own()) {
        "`many` cannot be combined with `namedBy` or `through`"
    } else if rule.target.is_none() && any(|join| join.reference.is_none()) {
        "without a `target`, it takes only `reference`s"
    } else if rule.by.len() > 1 && any(JoinRule::stands_alone) {
        "a `selector`, or a way with `byUid`, must be the only entry of `by`"
    } else if !rule.many && any(|join| join.selector.is_some()) {
        "a `selector` needs `many: true`"
    } else if any(|join| join.by_uid) && (rule.many || any(|join| join.reference.is_none())) {
        "`byUid` needs a `reference`, and cannot be combined with `many`"
    } else if rule.reverse.as_ref().is_some_and(|reverse| reverse.single && reverse.include_deleted) {
        "a `single` reverse cannot have `includeDeleted`"
    } else {
        return Ok(());
    };
    Err(fault.into())
}

fn forward(from: &Definition, to: &Definition, many: bool, hops: Vec<Hop>) -> Arc<Relation> {
    Arc::new(Relation { from: from.id, target: to.id, many, includes_deleted: false, route: Route::Forward(hops) })
}

fn by_open_link(from: &Definition, link: &str, to: &Definition, many: bool) -> Arc<Relation> {
    forward(from, to, many, vec![Hop::Link(open_key(link, &to.resource.group, &to.resource.kind))])
}

fn reversed(forward: Arc<Relation>, many: bool, includes_deleted: bool) -> Arc<Relation> {
    let (from, target) = (forward.target, forward.from);
    Arc::new(Relation { from, target, many, includes_deleted, route: Route::Reverse(forward) })
}

fn reverse_edge(forward: Arc<Relation>, reverse: &Reverse) -> Edge {
    let many = !reverse.single;
    let relations = vec![reversed(forward, many, reverse.include_deleted)];
    Edge { description: reverse.description.clone(), many, open: false, common: false, relations }
}
