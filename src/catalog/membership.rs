//! The relations through which a kind's objects belong to a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::member_of::MemberOf;
use super::relation::{Relation, Route};
use super::{Catalog, Kind, KindId};

/// The most relations that may lie between an object and one that names their cluster.
const MAX_DEPTH: usize = 4;

/// A kind's `memberOf`, with its relations looked up.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    pub rule: MemberOf,
    /// Each relation, with its target's membership.
    pub through: Vec<(Arc<Relation>, Membership)>,
}

impl Membership {
    /// None if the kind's objects belong to no cluster.
    pub(super) fn of(kind: &Kind, catalog: &Catalog) -> Result<Option<Self>, String> {
        Self::at_depth(kind, catalog, 0)
    }

    fn at_depth(kind: &Kind, catalog: &Catalog, depth: usize) -> Result<Option<Self>, String> {
        let Some(rule) = &kind.member_of else { return Ok(None) };
        if rule.kind.is_some() == rule.name.0.is_empty() {
            return Err("`kind` and `name` go together".into());
        } else if depth > MAX_DEPTH {
            return Err(format!("`through` leads in a circle, or through more than {MAX_DEPTH} relations"));
        }
        let mut through = Vec::new();
        for name in &rule.through {
            let relation = match kind.edges.get(name) {
                Some(edge) if !edge.open && !is_long_list(&edge.relations[0], catalog) => &edge.relations[0],
                // Its target may be a kind that no source has shown yet.
                None if kind.relations.contains_key(name) => continue,
                _ => return Err(format!("`through` needs a single relation or a reverse one, and `{name}` is none")),
            };
            let further = Self::at_depth(catalog.kind(relation.target), catalog, depth + 1)?;
            through.extend(further.map(|further| (relation.clone(), further)));
        }
        Ok(Some(Self { rule: rule.clone(), through }))
    }

    /// The most relations that it is read through, one after the other.
    pub fn depth(&self) -> usize {
        self.through.iter().map(|(_, further)| further.depth() + 1).max().unwrap_or_default()
    }

    /// Adds the kinds that it reads besides its own.
    pub fn kinds(&self, kinds: &mut BTreeSet<KindId>) {
        for (relation, further) in &self.through {
            relation.kinds(kinds);
            further.kinds(kinds);
        }
    }
}

fn is_long_list(relation: &Relation, catalog: &Catalog) -> bool {
    match &relation.route {
        Route::Reverse(forward) => is_long_list(forward, catalog),
        Route::Forward(_) => {
            relation.first_link().is_some_and(|link| catalog.kind(relation.from).has_tracked_link(link))
        }
    }
}
