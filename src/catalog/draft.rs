//! Changes to the catalog. It only grows: what was published keeps its name and type.

use super::definition::{Backfill, Definition, KindId, Offer, Slot};
use super::names::Names;
use super::operand::Origin;
use super::path::Path;
use super::rules::KindRules;
use super::shape::Type;
use super::{Catalog, builtin};

/// A catalog that is being extended.
pub struct Draft<'a> {
    base: &'a Catalog,
    configured: &'a [KindRules],
    definitions: Vec<Definition>,
    names: Names,
}

impl<'a> Draft<'a> {
    pub fn new(base: &'a Catalog, configured: &'a [KindRules]) -> Self {
        let definitions: Vec<_> = base.kinds().map(|kind| kind.definition.clone()).collect();
        let mut names = Names::of_gateway();
        for definition in &definitions {
            names.take_kind(&definition.body, &definition.roots);
        }
        Self { base, configured, names, definitions }
    }

    /// Adds what this release knows of the built-in kinds.
    pub fn add_builtin(&mut self) {
        // Every kind claims its name before any field's type can take it.
        let offers: Vec<_> = builtin::offers().map(|offer| (self.find_or_add(&offer), offer)).collect();
        for ((index, offer), rules) in offers.into_iter().zip(builtin::RULES.iter()) {
            self.add_fields(index, offer);
            self.definitions[index].builtin_problems.clone_from(&rules.problems);
        }
    }

    /// Takes out the problem rules that earlier config files gave.
    pub fn forget_configured_problems(&mut self) {
        self.definitions.iter_mut().for_each(|definition| definition.configured_problems.clear());
    }

    /// Adds the config file's problem rules. Only a start does so, or replicas with different files would undo each
    /// other's rules whenever one of them looks at a CRD.
    pub fn add_configured_problems(&mut self) {
        (0..self.definitions.len()).for_each(|index| self.add_problems(index));
    }

    fn add_problems(&mut self, index: usize) {
        let definition = &mut self.definitions[index];
        for rules in self.configured {
            if definition.is_called(&rules.resource) {
                definition.configured_problems.extend(rules.problems.clone());
            }
        }
    }

    /// Adds a kind as a source presents it, or takes its scope and the fields that the catalog lacks of it.
    pub fn add(&mut self, offer: Offer) {
        let index = self.find_or_add(&offer);
        let known = &mut self.definitions[index].resource;
        known.namespaced = offer.resource.namespaced;
        known.columns.clone_from(&offer.resource.columns);
        let short_names = offer.resource.short_names.iter().filter(|name| !known.short_names.contains(name)).cloned();
        known.short_names.extend(short_names.collect::<Vec<_>>());
        self.add_fields(index, offer);
    }

    /// Applies the rules, and marks for backfill each kind whose stored rows they outdate.
    pub fn finish(mut self) -> Result<Catalog, String> {
        // A relation whose target never came was never published, so the rules may correct or drop it.
        for (old, definition) in self.base.kinds().zip(&mut self.definitions) {
            definition.relations.retain(|name, _| old.edges.contains_key(name));
        }
        let rules: Vec<_> = builtin::RULES.iter().chain(self.configured).collect();
        let position = |definitions: &[Definition], rules: &KindRules| {
            definitions.iter().position(|known| known.is_called(&rules.resource))
        };
        for rules in &rules {
            if let Some(index) = position(&self.definitions, rules) {
                apply(&mut self.definitions[index], rules).map_err(|cause| format!("{}: {cause}", rules.resource))?;
            }
        }
        let typed = Catalog::new(self.definitions.clone(), 0)?;
        for rules in &rules {
            if let Some(index) = position(&self.definitions, rules) {
                add_slots(&mut self.definitions[index], rules, &typed)
                    .map_err(|cause| format!("{}: {cause}", rules.resource))?;
            }
        }
        let mut index_version = self.base.index_version;
        for (old, (new, definition)) in self.base.kinds().zip(typed.kinds().zip(&mut self.definitions)) {
            if old.slots.len() == definition.slots.len() && old.search == definition.search && old.links == new.links {
                continue;
            }
            index_version = self.base.index_version + 1;
            let whole = Backfill { index_version, complete_slots: old.slots.len(), incomplete_links: Vec::new() };
            let backfill = definition.backfill.get_or_insert(whole);
            backfill.index_version = index_version;
            backfill
                .incomplete_links
                .extend(new.links.iter().filter(|link| !old.links.contains(link)).map(|link| link.name.clone()));
        }
        Catalog::new(self.definitions, index_version)
    }

    fn find_or_add(&mut self, offer: &Offer) -> usize {
        let resource = offer.resource.name();
        if let Some(index) = self.definitions.iter().position(|known| known.resource.name() == resource) {
            return index;
        }
        let mut rules = builtin::RULES.iter().chain(self.configured).filter(|rules| rules.resource == resource);
        let chosen = rules.find_map(|rules| rules.name.as_deref());
        let index = self.definitions.len();
        self.definitions.push(Definition::new(index as KindId + 1, offer, chosen, &mut self.names));
        self.add_problems(index);
        index
    }

    fn add_fields(&mut self, index: usize, offer: Offer) {
        let definition = &self.definitions[index];
        let own = self.configured.iter().filter(|rules| definition.is_called(&rules.resource));
        let mut reserved = definition.reserved(&self.definitions);
        reserved.extend(own.flat_map(|rules| rules.relations.keys().cloned()));
        let reserved: Vec<_> = reserved.iter().map(String::as_str).collect();
        self.names.extend(&mut self.definitions[index].body, offer.body, &reserved);
    }
}

fn apply(definition: &mut Definition, rules: &KindRules) -> Result<(), String> {
    for (name, rule) in &rules.relations {
        if let Some(old) = definition.relations.insert(name.clone(), rule.clone()) {
            let same_reverse = old.reverse.is_none_or(|old| {
                rule.reverse.as_ref().is_some_and(|new| (&old.name, old.single) == (&new.name, new.single))
            });
            if (old.target, old.many) != (rule.target.clone(), rule.many) || !same_reverse {
                return Err(format!(
                    "relation `{name}` is published, so its `target`, `many` and `reverse` cannot change; give the new one another name"
                ));
            }
        }
    }
    for (name, derived) in &rules.derived {
        definition.check_field_name(name)?;
        definition.derived.insert(name.clone(), derived.clone());
    }
    for (path, fallbacks) in &rules.fallbacks {
        let Some(field) = path.keys().and_then(|keys| definition.body.descend(&keys)) else {
            return Err(format!("there is no field `{path}` to give fallbacks"));
        };
        field.fallbacks.clone_from(fallbacks);
    }
    if definition.mappings.is_none() {
        definition.mappings.clone_from(&rules.mappings);
    }
    if rules.member_of.is_some() {
        definition.member_of.clone_from(&rules.member_of);
    }
    definition.list_keys.extend(rules.list_keys.clone());
    let search: Vec<_> = rules.search.iter().filter(|path| !definition.search.contains(path)).cloned().collect();
    definition.search.extend(search);
    Ok(())
}

fn add_slots(definition: &mut Definition, rules: &KindRules, typed: &Catalog) -> Result<(), String> {
    let none = Vec::new();
    let plain = rules.indexed.iter().map(|path| (path, false, &none));
    let sorted = rules.sorted.iter().map(|path| (path, true, &none));
    let lists = rules.indexed_items.iter().map(|(path, members)| (path, false, members));
    for (path, sorted, members) in plain.chain(sorted).chain(lists) {
        let operand = typed.kind(definition.id).operand_at(path, typed).map_err(|error| error.message)?;
        let paths = match stored_paths(&operand.origin) {
            Some(paths) if !operand.many => paths,
            _ => return Err(format!("`{path}` cannot be indexed: it must be one value of the object itself")),
        };
        if !members.is_empty() && operand.value_type != Type::List {
            return Err(format!("`{path}` is no list, so it has no items to index"));
        }
        for path in paths {
            let slot = Slot { path: path.clone(), value_type: operand.value_type, members: members.clone(), sorted };
            match definition.slots.iter_mut().find(|known| Slot { sorted, ..(*known).clone() } == slot) {
                Some(known) => known.sorted |= sorted,
                None => definition.slots.push(slot),
            }
        }
    }
    Ok(())
}

fn stored_paths(origin: &Origin) -> Option<Vec<&Path>> {
    match origin {
        Origin::Stored(path) => Some(vec![path]),
        Origin::First(origins) => Some(origins.iter().map(stored_paths).collect::<Option<Vec<_>>>()?.concat()),
        Origin::Attribute(_) => Some(Vec::new()),
        Origin::Related(..) | Origin::Absent(_) => None,
    }
}
