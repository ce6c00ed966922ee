//! Kinds as data: their fields, relations and indexed paths. Nothing here does I/O.

mod builtin;
mod definition;
mod draft;
mod index;
mod kubernetes;
mod link;
mod member_of;
mod membership;
mod names;
mod neighbours;
mod openapi;
mod operand;
mod path;
mod problems;
mod relation;
mod rules;
mod selector;
mod shape;
mod tracked;
mod wiring;

use indexmap::IndexMap;

pub use builtin::{METADATA, RULES as BUILTIN_RULES};
pub use definition::{
    Definition, EVENTS, HAS_PROBLEM, KindId, Offer, PrinterColumn, Provenance, Resource, Slot, group_of, version_rank,
};
pub use draft::Draft;
pub use index::Index;
pub use kubernetes::KubernetesKind;
pub use link::{Link, open_key};
pub use member_of::{ClusterKind, ClusterName, MEMBER_OF, MEMBER_OF_NAME};
pub use membership::Membership;
pub use names::{Roots, plural_guesses, pluralise};
pub use openapi::summary;
pub use operand::{Attribute, COMMON_OPERANDS, Operand, Origin};
pub use path::{Comparison, ItemTest, Path, Step, split_list};
pub use problems::{FirstOf, ProblemCase, ProblemRule};
pub use relation::{Edge, Hop, Relation, Route, SelectorLinks};
pub use rules::KindRules;
pub use selector::needed_key;
pub use shape::{Field, Object, Shape, Type};
pub use tracked::{COMPLIANCE, Item, ROOT_POLICY_LABEL};
pub use wiring::OWNERS;

use crate::error::{ApiError, Result};

#[derive(Debug, Default)]
pub struct Catalog {
    /// In the order of their ids, which count from 1.
    kinds: Vec<Kind>,
    /// Grows whenever the rules change what a stored row holds beside its document.
    pub index_version: i32,
    /// Tells one stored catalog from another. It is 0 for one that was not read from a database.
    pub version: i64,
}

#[derive(Debug)]
pub struct Kind {
    pub definition: Definition,
    pub edges: IndexMap<String, Edge>,
    pub links: Vec<Link>,
    /// None if its objects belong to no cluster by themselves.
    pub membership: Option<Membership>,
}

impl std::ops::Deref for Kind {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}

impl Catalog {
    pub fn new(definitions: Vec<Definition>, index_version: i32) -> Result<Self, String> {
        let wiring::Wiring { edges, links, .. } = wiring::Wiring::of(&definitions)?;
        let kinds = itertools::izip!(definitions, edges, links).map(|(definition, edges, links)| Kind {
            definition,
            edges,
            links,
            membership: None,
        });
        let mut catalog = Self { kinds: kinds.collect(), index_version, version: 0 };
        for index in 0..catalog.kinds.len() {
            let kind = &catalog.kinds[index];
            let membership = Membership::of(kind, &catalog);
            catalog.kinds[index].membership =
                membership.map_err(|cause| format!("memberOf of {}: {cause}", kind.name()))?;
        }
        for kind in catalog.kinds() {
            for name in kind.derived.keys() {
                kind.operand(name, &catalog).map_err(|error| format!("derived field of {}: {error}", kind.name()))?;
            }
        }
        Ok(catalog)
    }

    /// The catalog that this release starts from.
    pub fn builtin() -> Self {
        let empty = Self::default();
        let mut draft = Draft::new(&empty, &[]);
        draft.add_builtin();
        draft.finish().expect("the built-in rules are sound")
    }

    pub fn kinds(&self) -> impl Iterator<Item = &Kind> + Clone {
        self.kinds.iter()
    }

    /// The kind with an id that this catalog, or an older one, gave out.
    pub fn kind(&self, id: KindId) -> &Kind {
        &self.kinds[id as usize - 1]
    }

    /// The kind with an id from a caller.
    pub fn get(&self, id: KindId) -> Option<&Kind> {
        self.kinds().find(|kind| kind.id == id)
    }

    /// The kind of this GraphQL name or `PLURAL.GROUP`, or else the preferred one that Kubernetes calls so.
    pub fn named(&self, name: &str) -> Result<&Kind> {
        let found = self.kinds().find(|kind| kind.is_called(name));
        let found = found.or_else(|| self.preferred(|resource| resource.kind == name));
        found.ok_or_else(|| ApiError::unknown("kind", name, self.kinds().map(|kind| kind.name())))
    }

    /// The kind that kubectl would take `name` for. `PLURAL.GROUP` always leads to its kind.
    pub fn by_plural(&self, name: &str) -> Option<&Kind> {
        self.preferred(|resource| resource.name() == name || resource.plural == name)
            .or_else(|| self.preferred(|resource| resource.singular == name))
            .or_else(|| self.preferred(|resource| resource.short_names.iter().any(|short| short == name)))
    }

    /// Of the kinds that share a name: the core group's, then Kubernetes' others, as in kubectl. Then a built-in
    /// one, so that adding a kind moves none of those, and then the first group in the alphabet.
    fn preferred(&self, matches: impl Fn(&Resource) -> bool) -> Option<&Kind> {
        self.kinds().filter(|kind| matches(&kind.resource)).min_by_key(|kind| {
            let group = &kind.resource.group;
            (!group.is_empty(), !kubernetes::has_group(group), !kind.resource.is_core(), kind.provenance, group)
        })
    }

    /// The kind that `name` is any of the names of.
    pub fn by_any_name(&self, name: &str) -> Result<&Kind> {
        self.named(name).or_else(|unknown| self.by_plural(&name.to_lowercase()).ok_or(unknown))
    }

    pub fn events(&self) -> Option<&Kind> {
        self.kinds().find(|kind| kind.is_event())
    }

    pub fn by_group_and_kind(&self, group: &str, kind: &str) -> Option<&Kind> {
        self.kinds().find(|known| known.resource.group == group && known.resource.kind == kind)
    }
}
