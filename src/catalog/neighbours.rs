//! Fits the rules of `neighbours.yaml` around what a user has declared, or an earlier release has published.
//!
//! A relation whose name is taken is left out, as is each way through it. One whose reverse's name is taken has
//! no reverse.

use std::collections::HashSet;

use super::builtin::NEIGHBOURS;
use super::definition::Definition;
use super::rules::{KindRules, RelationRule};

/// Fields by their kind's `PLURAL.GROUP` and their name.
struct TakenNames(HashSet<(String, String)>);

impl TakenNames {
    fn of(definitions: &[Definition], configured: &[KindRules]) -> Self {
        let mut taken = HashSet::new();
        for definition in definitions {
            let resource = definition.resource.name();
            let own = configured.iter().filter(|rules| definition.is_called(&rules.resource));
            let derived = definition.derived.keys().chain(own.clone().flat_map(|rules| rules.derived.keys()));
            let fields = definition.body.fields.iter().map(|field| &field.name).chain(derived);
            taken.extend(fields.map(|name| (resource.clone(), name.clone())));

            let published = definition.relations.iter().filter(|(name, rule)| !is_built_in(&resource, name, rule));
            for (name, rule) in published.chain(own.flat_map(|rules| &rules.relations)) {
                taken.insert((resource.clone(), name.clone()));
                let target = rule.target.as_ref().and_then(|target| definitions.iter().find(|to| to.is_called(target)));
                if let (Some(target), Some(reverse)) = (target, &rule.reverse) {
                    taken.insert((target.resource.name(), reverse.name.clone()));
                }
            }
        }
        Self(taken)
    }

    fn has(&self, resource: &str, name: &str) -> bool {
        self.0.contains(&(resource.into(), name.into()))
    }
}

fn is_built_in(resource: &str, name: &str, published: &RelationRule) -> bool {
    let mut rules = NEIGHBOURS.iter().filter(|rules| rules.resource == resource);
    rules.any(|rules| rules.relations.get(name).is_some_and(|rule| rule.can_replace(published)))
}

pub(super) fn fitted(definitions: &[Definition], configured: &[KindRules]) -> Vec<KindRules> {
    let (taken, mut all) = (TakenNames::of(definitions, configured), NEIGHBOURS.clone());
    // By name alone. Leaving out a way too many only makes a relation fall back to its next.
    let mut left_out = HashSet::new();
    for rules in &mut all {
        let (free, lost) = rules.relations.drain(..).partition(|(name, _)| !taken.has(&rules.resource, name));
        rules.relations = free;
        for (name, rule) in lost {
            left_out.insert(name);
            left_out.extend(rule.reverse.map(|reverse| reverse.name));
        }
        for rule in rules.relations.values_mut() {
            let target = rule.target.clone().unwrap_or_default();
            let reverse = rule.reverse.take_if(|reverse| taken.has(&target, &reverse.name));
            left_out.extend(reverse.map(|reverse| reverse.name));
        }
    }
    for rules in &mut all {
        for rule in rules.relations.values_mut() {
            rule.by.retain(|join| join.through.iter().flatten().all(|name| !left_out.contains(name)));
        }
        if let Some(kind) = definitions.iter().find(|kind| kind.is_called(&rules.resource)) {
            rules.fallbacks.retain(|path, _| path.keys().is_some_and(|keys| kind.body.field_at(&keys).is_some()));
        }
        if let Some(member_of) = &mut rules.member_of {
            member_of.through.retain(|name| !left_out.contains(name));
        }
    }
    all
}
