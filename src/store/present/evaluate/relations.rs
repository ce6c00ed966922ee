//! Follows relations between current objects. `sql/relation.rs` does the same, step for step.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use super::Evaluation;
use crate::catalog::{Catalog, Hop, KindId, Relation, Route};
use crate::store::Row;
use crate::store::present::object::{Object, Scalar, key_of};
use crate::store::present::state::{KeyRange, link_value};
use crate::store::sql::Walk;

/// In the order of their keys.
pub(super) type Objects<'a> = Vec<&'a Arc<Object>>;

/// Memory has no deleted objects and no tracked lists, and follows no link by a selector or a uid.
pub(super) fn can_follow(relation: &Relation, catalog: &Catalog) -> bool {
    let is_plain = |holder: KindId, link: &str| {
        let kind = catalog.kind(holder);
        kind.has_complete_link(link) && !kind.has_tracked_link(link) && kind.uid_key(link).is_none()
    };
    let can_take = |hop: &Hop| match hop {
        Hop::Link(link) => is_plain(relation.from, link),
        Hop::Claim { link, .. } => is_plain(relation.target, link),
        Hop::Through(first, second) => {
            matches!((&first.route, &second.route), (Route::Forward(_), Route::Forward(_)))
                && can_follow(first, catalog)
                && can_follow(second, catalog)
        }
        Hop::Selector(_) => false,
    };
    !relation.includes_deleted
        && match &relation.route {
            Route::Forward(hops) => hops.iter().all(can_take),
            Route::Reverse(forward) => can_follow(forward, catalog),
        }
}

fn hops_of(relation: &Relation) -> &[Hop] {
    if let Route::Forward(hops) = &relation.route { hops } else { &[] }
}

/// The one that a single relation chooses: the newest.
fn preferred<'a>(candidates: Objects<'a>) -> Option<&'a Arc<Object>> {
    candidates.into_iter().min_by_key(|object| (Reverse(object.created_at), &object.key))
}

impl<'a> Evaluation<'a> {
    /// Each parent's objects under a relation.
    pub fn related(&self, relation: &Relation, parents: &[Row]) -> Option<Vec<Vec<Row>>> {
        let rows = |objects: Objects| {
            self.give(objects.len())?;
            Some(objects.into_iter().map(|object| object.row.clone()).collect())
        };
        self.under_each(relation, parents)?.map(|objects| rows(objects?)).collect()
    }

    pub(super) fn under_each(
        &self,
        relation: &Relation,
        parents: &[Row],
    ) -> Option<impl Iterator<Item = Option<Objects<'a>>>> {
        let under = |parent: &Row| {
            let object = self.state.objects.get(&parent.id)?;
            let is_stand_in = object.row.name != parent.name;
            Some(if is_stand_in { Vec::new() } else { self.follow(relation, object) })
        };
        can_follow(relation, self.context.catalog).then(|| parents.iter().map(under))
    }

    /// The current object of a kind with this source, namespace and name.
    pub fn find(&self, kind: KindId, identity: [&str; 3]) -> Option<Row> {
        let object = self.state.table(kind).by_key.get(&key_of(&identity))?;
        (self.step() && self.reads_source(identity[0]) && self.sees(object)).then(|| object.row.clone())
    }

    pub(super) fn follow(&self, relation: &Relation, parent: &Object) -> Objects<'a> {
        match (&relation.route, relation.sole_link()) {
            (_, Some(link)) if relation.many => self.named_by(parent, link, relation.target),
            (Route::Forward(_), _) => {
                let address = self.target_address(relation, parent);
                Vec::from_iter(address.and_then(|address| self.at_address(relation.target, parent, &address)))
            }
            (Route::Reverse(forward), _) => {
                let mut found = self.pointing_at(parent, forward);
                if !forward.many && forward.sole_link().is_none() {
                    let own = parent.address();
                    found.retain(|object| self.target_address(forward, object).is_some_and(|target| target == own));
                }
                if relation.many { found } else { Vec::from_iter(preferred(found)) }
            }
        }
    }

    /// The `NAMESPACE/NAME` that a single relation's first successful hop gives.
    fn target_address<'o>(&self, relation: &Relation, from: &'o Object) -> Option<Cow<'o, str>>
    where
        'a: 'o,
    {
        hops_of(relation).iter().find_map(|hop| match hop {
            Hop::Link(link) => from.addresses(link).next().map(Cow::Borrowed),
            Hop::Claim { link, by_scope } => {
                let named =
                    if *by_scope { vec!["/".into(), format!("{}/", from.row.namespace)] } else { vec![from.address()] };
                let claimants = named.iter().flat_map(|address| self.naming(relation.target, link, from, address));
                preferred(claimants.collect()).map(|best| best.address().into())
            }
            Hop::Through(first, second) => self.target_address(second, self.follow(first, from).first()?),
            Hop::Selector(_) => None,
        })
    }

    /// Every object that some hop of `forward` might lead from to `target`, whether or not an earlier hop decides.
    fn pointing_at(&self, target: &Object, forward: &Relation) -> Objects<'a> {
        let by_hop = |hop: &Hop| match hop {
            Hop::Link(link) => self.naming(forward.from, link, target, &target.address()),
            Hop::Claim { link, by_scope: false } => self.named_by(target, link, forward.from),
            Hop::Claim { link, by_scope: true } => {
                let is_watched = |object: &&Arc<Object>| {
                    let mut namespaces = target.addresses(link).filter_map(|address| address.strip_suffix('/'));
                    namespaces.any(|namespace| namespace.is_empty() || namespace == object.row.namespace)
                };
                let by_key = &self.state.table(forward.from).by_key;
                let all = by_key.run(&Scalar::Null, KeyRange::under(&[&target.row.source]), Walk::Forward);
                self.visible(all.map(|(_, object)| object)).filter(is_watched).collect()
            }
            Hop::Through(first, second) => self
                .pointing_at(target, second)
                .into_iter()
                .flat_map(|middle| self.pointing_at(middle, first))
                .collect(),
            Hop::Selector(_) => Vec::new(),
        };
        if let [hop @ Hop::Link(_)] = hops_of(forward) {
            return by_hop(hop);
        }
        let mut found: Objects = hops_of(forward).iter().flat_map(by_hop).collect();
        found.sort_by_key(|object| &object.key);
        found.dedup_by_key(|object| object.row.id);
        found
    }

    /// The objects of a kind that `holder`'s link names.
    fn named_by(&self, holder: &Object, link: &str, kind: KindId) -> Objects<'a> {
        let mut found: Objects = holder.addresses(link).filter_map(|to| self.at_address(kind, holder, to)).collect();
        found.sort_by_key(|object| &object.key);
        found
    }

    /// The objects of a kind, in the source of `beside`, whose link has an address.
    fn naming(&self, kind: KindId, link: &str, beside: &Object, address: &str) -> Objects<'a> {
        let in_source = KeyRange::under(&[&beside.row.source]);
        let found = self.state.table(kind).by_link.run(&link_value(link, address), in_source, Walk::Forward);
        let has_link = |object: &&Arc<Object>| object.addresses(link).any(|own| own == address);
        self.visible(found.map(|(_, object)| object)).filter(has_link).collect()
    }

    fn at_address(&self, kind: KindId, beside: &Object, address: &str) -> Option<&'a Arc<Object>> {
        let (namespace, name) = address.split_once('/')?;
        let namespace = if self.context.catalog.kind(kind).resource.namespaced { namespace } else { "" };
        let found = self.state.table(kind).by_key.get(&key_of(&[&beside.row.source, namespace, name]));
        self.visible(found.into_iter()).next()
    }

    pub(super) fn visible(
        &self,
        objects: impl Iterator<Item = &'a Arc<Object>>,
    ) -> impl Iterator<Item = &'a Arc<Object>> {
        objects.take_while(|_| self.step()).filter(|object| self.sees(object))
    }
}
