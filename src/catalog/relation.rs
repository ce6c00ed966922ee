//! Relations between kinds, and the routes by which a query follows them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Catalog;
use super::definition::KindId;
use super::link::Link;

/// A field that leads to other objects.
#[derive(Clone, Debug)]
pub struct Edge {
    pub description: String,
    pub many: bool,
    /// Whether the target may be of any kind. There is then one relation for each.
    pub open: bool,
    /// Whether the gateway gives it to every kind that has no field of its name.
    pub common: bool,
    pub relations: Vec<Arc<Relation>>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Relation {
    pub from: KindId,
    pub target: KindId,
    pub many: bool,
    /// Whether it leads to deleted objects too.
    pub includes_deleted: bool,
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
    /// A `namedBy` rule: the newest target whose link of this name points at the object, or with `by_scope` at the
    /// object's namespace.
    Claim {
        link: String,
        by_scope: bool,
    },
    Through(Arc<Relation>, Arc<Relation>),
    Selector(SelectorLinks),
}

/// The two ends of a relation by label selector.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SelectorLinks {
    /// The holder's link with its selector.
    pub selector: String,
    /// The target's link with its labels.
    pub labels: String,
    pub in_namespace: bool,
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

    /// The link that the first hop follows, if the object itself holds it.
    pub fn first_link(&self) -> Option<&str> {
        let Route::Forward(hops) = &self.route else { return None };
        if let Some(Hop::Link(link)) = hops.first() { Some(link) } else { None }
    }

    /// The link that alone decides the relation, if one does.
    pub fn sole_link(&self) -> Option<&str> {
        match &self.route {
            Route::Forward(hops) if hops.len() == 1 => self.first_link(),
            _ => None,
        }
    }
}

impl Catalog {
    /// Whether following a relation reads only objects in the namespace that it starts from.
    pub fn stays_in_namespace(&self, relation: &Relation) -> bool {
        let is_local = |holder: KindId, name: &str| {
            let link = self.kind(holder).links.iter().find(|link| link.name == name);
            link.is_some_and(Link::stays_in_namespace)
        };
        let hops = match &relation.route {
            Route::Forward(hops) => hops,
            Route::Reverse(forward) => return self.stays_in_namespace(forward),
        };
        let is_namespaced = [relation.from, relation.target].iter().all(|kind| self.kind(*kind).resource.namespaced);
        is_namespaced
            && hops.iter().all(|hop| match hop {
                Hop::Link(link) => is_local(relation.from, link),
                Hop::Selector(links) => links.in_namespace,
                Hop::Claim { link, .. } => is_local(relation.target, link),
                Hop::Through(first, second) => self.stays_in_namespace(first) && self.stays_in_namespace(second),
            })
    }
}
