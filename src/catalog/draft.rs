//! Changes to the catalog. It only grows: what was published keeps its name and type.

use super::definition::{Backfill, Definition, KindId, Offer, Provenance, Slot};
use super::member_of::MEMBER_OF;
use super::names::Names;
use super::operand::Origin;
use super::path::Path;
use super::rules::KindRules;
use super::shape::Type;
use super::{Catalog, builtin, neighbours};

/// A catalog that is being extended.
pub struct Draft<'a> {
    base: &'a Catalog,
    configured: &'a [KindRules],
    definitions: Vec<Definition>,
    names: Names,
}

/// Whether some rules' paths must fit their kind. One that a user added may have been published with other types.
#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Must,
    May,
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
        let offers: Vec<_> =
            builtin::offers().map(|(offer, rules)| (self.find_or_add_builtin(&offer, rules), offer, rules)).collect();
        for (index, offer, rules) in offers {
            self.add_fields(index, offer);
            self.definitions[index].builtin_problems.clone_from(&rules.problems);
        }
    }

    fn find_or_add_builtin(&mut self, offer: &Offer, rules: &KindRules) -> usize {
        if let Some(index) = self.find(offer) {
            let known = &mut self.definitions[index];
            known.takes_any_path |= known.body.fields.is_empty();
            return index;
        }
        let added = self.base.kinds().map(|kind| &kind.resource).filter(|resource| !resource.is_core());
        let rivals: Vec<_> = added.filter(|resource| resource.shares_a_name_with(&offer.resource)).collect();
        // Requests name a kind by what Kubernetes calls it too, so a rival keeps that name.
        let mut name = rules.name.as_deref().filter(|name| rivals.iter().all(|rival| rival.kind != *name));
        if !offer.resource.is_core() {
            let mut own = self.configured.iter().filter(|own| own.resource == rules.resource);
            name = own.find_map(|own| own.name.as_deref()).or(name);
        }
        let index = self.push(offer, name);
        self.definitions[index].provenance =
            if rivals.is_empty() { Provenance::BuiltIn } else { Provenance::Latecomer };
        index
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
        self.definitions.iter_mut().for_each(|definition| definition.has_owner_names = true);
        let neighbours = neighbours::fitted(&self.definitions, self.configured);
        let mut ruled = Vec::new();
        for (all, fit) in [(&builtin::CORE[..], Fit::Must), (&neighbours, Fit::May), (self.configured, Fit::Must)] {
            for rules in all {
                let index = self.definitions.iter().position(|known| known.is_called(&rules.resource));
                ruled.extend(index.map(|index| (index, rules, fit)));
            }
        }
        for &(index, rules, _) in &ruled {
            apply(&mut self.definitions[index], rules).map_err(|cause| format!("{}: {cause}", rules.resource))?;
        }
        let typed = Catalog::new(self.definitions.clone(), 0)?;
        for (index, rules, fit) in ruled {
            let definition = &mut self.definitions[index];
            let fitted = add_slots(definition, rules, &typed).and_then(|()| check_paths(definition, rules, &typed));
            if fit == Fit::Must || definition.provenance != Provenance::Added {
                fitted.map_err(|cause| format!("{}: {cause}", rules.resource))?;
            }
        }
        let mut index_version = self.base.index_version;
        for (old, (new, definition)) in self.base.kinds().zip(typed.kinds().zip(&mut self.definitions)) {
            let new_links = new.links.iter().filter(|link| !old.links.contains(link)).map(|link| link.name.as_str());
            let new_links: Vec<_> = new_links.chain((old.member_of != new.member_of).then_some(MEMBER_OF)).collect();
            let has_same_values = old.slots.len() == definition.slots.len() && old.search == definition.search;
            if has_same_values && old.links == new.links && new_links.is_empty() {
                continue;
            }
            index_version = self.base.index_version + 1;
            let whole = Backfill { index_version, complete_slots: old.slots.len(), incomplete_links: Vec::new() };
            let backfill = definition.backfill.get_or_insert(whole);
            backfill.index_version = index_version;
            backfill.incomplete_links.extend(new_links.into_iter().map(String::from));
        }
        Catalog::new(self.definitions, index_version)
    }

    fn find(&self, offer: &Offer) -> Option<usize> {
        self.definitions.iter().position(|known| known.resource.name() == offer.resource.name())
    }

    fn find_or_add(&mut self, offer: &Offer) -> usize {
        let mut rules = self.configured.iter().filter(|rules| rules.resource == offer.resource.name());
        self.find(offer).unwrap_or_else(|| self.push(offer, rules.find_map(|rules| rules.name.as_deref())))
    }

    fn push(&mut self, offer: &Offer, name: Option<&str>) -> usize {
        let index = self.definitions.len();
        self.definitions.push(Definition::new(index as KindId + 1, offer, name, &mut self.names));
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
        if definition.relations.insert(name.clone(), rule.clone()).is_some_and(|old| !rule.can_replace(&old)) {
            return Err(format!(
                "relation `{name}` is published, so its `target`, `many` and `reverse` cannot change; give the new one another name"
            ));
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
    if let Some(state) = &rules.state {
        definition.state.clone_from(state);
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

/// Refuses a misspelt path, which would only ever find nothing.
fn check_paths(definition: &Definition, rules: &KindRules, typed: &Catalog) -> Result<(), String> {
    let of_membership = rules.member_of.iter().flat_map(|rule| rule.paths()).map(|path| ("memberOf", path));
    let of_state = rules.state.iter().flat_map(|rule| rule.own_paths()).map(|path| ("state", path));
    for (key, path) in of_membership.chain(of_state) {
        let operand = typed.kind(definition.id).operand_at(path, typed).map_err(|error| error.within(key).message)?;
        if stored_paths(&operand.origin).is_none_or(|paths| paths.is_empty()) {
            return Err(format!("{key}: `{path}` is no part of the object itself"));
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
