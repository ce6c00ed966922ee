//! Relations as SQL. They resolve by name when read, at the time of the object that has them.
//!
//! Lookups stand behind a barrier or a `LIMIT`: the planner has no statistics on links, and would otherwise walk a
//! whole kind in order to save a sort.

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, ToSql, text};
use super::scope::{Layout, Rows, Scope, Validity, is_deletion, same};
use super::select::{Condition, Select};
use super::value::coalesce;
use crate::catalog::{Hop, KindId, Relation, Route};
use crate::error::ApiError;

/// What a link must name for its object to be found.
#[derive(Clone, Copy)]
pub enum Naming {
    Object,
    /// The object's namespace, or all namespaces.
    Namespace,
}

impl Naming {
    pub fn of_claim(by_scope: bool) -> Self {
        if by_scope { Self::Namespace } else { Self::Object }
    }
}

/// Keeps the row that a single relation chooses: a current one, else the last deleted, and the newest.
fn preferred(select: Select, scope: &Scope) -> Select {
    let row = &scope.row;
    let mut order = vec![sql!("{row}.created_at DESC NULLS LAST, {row}.namespace, {row}.name", row)];
    if scope.validity.includes_deleted() {
        order.insert(
            0,
            sql!("CASE WHEN {is_deleted} THEN {row}.id END DESC NULLS FIRST", is_deleted = is_deletion(row), row),
        );
    }
    select.order_by(Sql::list(order)).limit(1_usize)
}

impl Context<'_> {
    /// The objects that `parent` has under a relation: at most one, unless the relation is to many.
    pub(super) fn related(&self, relation: &Relation, parent: &Scope) -> Rows {
        let validity = match relation {
            Relation { includes_deleted: true, .. } => parent.join_time.validity_with_deleted(),
            Relation { many: true, .. } => parent.join_time.validity(None),
            Relation { many: false, .. } => parent.join_time.validity_of_one(),
        };
        self.related_among(relation, parent, validity)
    }

    /// The same with deleted objects, if the relation is to many.
    pub(super) fn related_or_deleted(&self, relation: &Relation, parent: &Scope) -> Rows {
        if !relation.many {
            return self.related(relation, parent);
        }
        self.related_among(relation, parent, parent.join_time.validity(Some(Condition::True)))
    }

    fn related_among(&self, relation: &Relation, parent: &Scope, validity: Validity) -> Rows {
        let scope = Scope { stops_early: parent.stops_early, ..Scope::new(relation.target, validity.clone()) };
        let row = &scope.row;
        let choose = |select: Select| if relation.many { select.behind_barrier() } else { preferred(select, &scope) };
        let select = match (&relation.route, relation.sole_link()) {
            (_, Some(link)) if relation.many => self.named_by(parent, link, relation.target, &validity),
            // A name has one current object, so this is a plain join, which the planner may turn round or hash.
            (_, Some(link)) if matches!(validity, Validity::Live) => {
                let is_target = self.located(&scope, parent, &self.first_address(parent, link));
                return Rows::of_table(scope.clone(), is_target.and(self.has_named_uid(&scope, parent, link)));
            }
            (Route::Forward(hops), None) if let [Hop::Selector(links)] = hops.as_slice() => {
                self.selected_by(parent, links, relation.target, &validity).behind_barrier()
            }
            (Route::Forward(hops), link) => {
                let targets = self
                    .at_address(&scope, parent, self.target_address(relation, hops, parent))
                    .filter(link.map(|link| self.has_named_uid(&scope, parent, link)).unwrap_or_default());
                if validity.has_unique_names() && !relation.many { targets.limit(1_usize) } else { choose(targets) }
            }
            (Route::Reverse(forward), _) => {
                let candidates = self.pointing_at(parent, forward, &validity);
                let leads_here = match (&forward.route, forward.sole_link()) {
                    (Route::Forward(hops), None) if !forward.many => {
                        condition!(
                            "{target} = {own}",
                            target = self.target_address(forward, hops, &scope),
                            own = parent.address()
                        )
                    }
                    _ => Condition::True,
                };
                choose(Select::all_from(sql!("{candidates} {row}", candidates, row)).filter(leads_here))
            }
        };
        Rows::of_select(scope, select)
    }

    /// The object of a kind whose `source`, `namespace` and `name` are those of the row `address`.
    pub(super) fn addressed(&self, kind: KindId, address: &Scope) -> Rows {
        let scope = Scope::new(kind, address.join_time.validity_of_one());
        let has_address = self.admitted(&scope).and(same(&["source", "namespace", "name"], &scope.row, &address.row));
        if scope.validity.has_unique_names() {
            return Rows::of_table(scope, has_address);
        }
        let chosen = preferred(Select::all_from(scope.table()).filter(has_address), &scope);
        Rows::of_select(scope, chosen)
    }

    /// The `NAMESPACE/NAME` that a single relation's first successful hop gives, or null.
    fn target_address(&self, relation: &Relation, hops: &[Hop], from: &Scope) -> Expr {
        coalesce(hops.iter().map(|hop| match hop {
            Hop::Link(link) => self.first_address(from, link),
            Hop::Claim { link, by_scope } => {
                let validity = from.join_time.validity_of_one();
                let claimants = self.naming(from, link, Naming::of_claim(*by_scope), relation.target, &validity);
                let best = Scope::new(relation.target, validity);
                let addresses =
                    Select::new(best.address()).from(sql!("{claimants} {best}", claimants, best = best.row));
                Expr(preferred(addresses, &best).to_sql())
            }
            Hop::Through(first, second) => {
                let Route::Forward(hops) = &second.route else { return expr!("NULL") };
                let middle = self.related(first, from);
                Expr(middle.select(self.target_address(second, hops, &middle.scope)).to_sql())
            }
            Hop::Selector(_) => unreachable!("a selector leads to many"),
        }))
    }

    /// Every object that some hop of `forward` might lead from to `target`, whether or not an earlier hop decides.
    pub(super) fn pointing_at(&self, target: &Scope, forward: &Relation, validity: &Validity) -> Select {
        let Route::Forward(hops) = &forward.route else { unreachable!("a reverse relation has no reverse") };
        let by_each_hop = Select::union(hops.iter().map(|hop| match hop {
            Hop::Link(link) => self.naming(target, link, Naming::Object, forward.from, validity),
            Hop::Selector(links) => self.selecting(target, links, forward.from, validity),
            Hop::Claim { link, by_scope: false } => self.named_by(target, link, forward.from, validity),
            Hop::Claim { link, by_scope: true } => {
                let scope = Scope::new(forward.from, validity.clone());
                let namespaces = self.addresses(target, link);
                Select::all_from(scope.table())
                    .filter(self.admitted(&scope).and(same(&["source"], &scope.row, &target.row)))
                    .filter(condition!(
                        "{namespaces} ?| ARRAY['/', {row}.namespace || '/']",
                        namespaces,
                        row = scope.row
                    ))
            }
            Hop::Through(first, second) => {
                let middle = Scope::new(first.target, validity.clone());
                let middles = self.pointing_at(target, second, validity);
                for_each(middles, &middle, self.pointing_at(&middle, first, validity))
            }
        }));
        if hops.len() == 1 {
            by_each_hop
        } else {
            Select::new("DISTINCT ON (id) *").from(sql!("{by_each_hop} hops", by_each_hop))
        }
    }

    /// The objects of a kind that `holder`'s link names.
    pub(super) fn named_by(&self, holder: &Scope, link: &str, kind: KindId, validity: &Validity) -> Select {
        let (scope, named) = (Scope::new(kind, validity.clone()), Alias::new("a"));
        let is_named = self.located(&scope, holder, &expr!("{named}.value", named));
        let addresses = if self.catalog.kind(holder.kind).has_tracked_link(link) {
            self.tracked_addresses(holder, &self.link_name(holder.kind, link), validity).to_sql()
        } else {
            sql!("jsonb_array_elements_text({addresses})", addresses = self.addresses(holder, link))
        };
        Select::new(sql!("{row}.*", row = scope.row))
            .from(sql!("{addresses} {named}", addresses, named))
            .lateral(Select::all_from(scope.table()).filter(is_named).behind_barrier(), &scope.row)
    }

    /// Those of them that the link names first, which are all that a single relation can lead to.
    pub(super) fn first_named_by(&self, holder: &Scope, link: &str, kind: KindId, validity: &Validity) -> Select {
        self.at_address(&Scope::new(kind, validity.clone()), holder, self.first_address(holder, link)).behind_barrier()
    }

    /// The scope's rows at an address that is worked out once, in the source of `beside`.
    fn at_address(&self, scope: &Scope, beside: &Scope, address: Expr) -> Select {
        let (address, named) = (Select::new(sql!("{address} AS address", address)).behind_barrier(), Alias::new("a"));
        // As a plain join on a table without statistics, the planner would walk the whole kind for each address.
        let is_there = self.located(scope, beside, &expr!("{named}.address", named));
        Select::new(sql!("{row}.*", row = scope.row))
            .from(sql!("{address} {named}", address, named))
            .lateral(Select::all_from(scope.table()).filter(is_there).behind_barrier(), &scope.row)
    }

    /// The objects of a kind whose link names `named`.
    pub(super) fn naming(
        &self,
        named: &Scope,
        link: &str,
        naming: Naming,
        kind: KindId,
        validity: &Validity,
    ) -> Select {
        let (scope, name) = (Scope::new(kind, validity.clone()), self.link_name(kind, link));
        if self.catalog.kind(kind).has_tracked_link(link) {
            return self.tracking(&scope, &name, named);
        }
        let has_link = match (naming, self.catalog.kind(kind).uid_key(link)) {
            (Naming::Object, None) => has_link(&name, &named.address()),
            (Naming::Object, Some(uid_key)) => {
                // A table of parents has no uids.
                let uid = expr!("(SELECT uid FROM revision WHERE id = {row}.id)", row = named.row);
                names_by_uid(&text(&uid_key), &self.typed_uid(named.kind, &uid), &name, &named.address())
            }
            (Naming::Namespace, _) => {
                let namespace = expr!("({row}.namespace || '/')", row = named.row);
                has_link(&name, &expr!("'/'::text")).or(has_link(&name, &namespace))
            }
        };
        self.linked(&scope, has_link, &named.row)
    }

    /// The scope's rows whose `links` pass a condition, in the source of `beside`.
    pub(super) fn linked(&self, scope: &Scope, has_link: Condition, beside: &Alias) -> Select {
        let holders = if scope.layout == Layout::Shared {
            revisions_with(has_link)
        } else {
            Select::all_from("live").filter(has_link).behind_barrier()
        };
        let is_wanted = self.admitted(scope).and(same(&["source"], &scope.row, beside));
        Select::all_from(sql!("{holders} {row}", holders, row = scope.row)).filter(is_wanted)
    }

    /// That the scope's row has the uid that `holder`'s link names, if that names any.
    fn has_named_uid(&self, scope: &Scope, holder: &Scope, link: &str) -> Condition {
        let Some(uid_key) = self.catalog.kind(holder.kind).uid_key(link) else { return Condition::True };
        let uid = self.typed_uid(scope.kind, &expr!("{row}.uid", row = scope.row));
        condition!("coalesce({named} = {uid}, true)", named = self.first_address(holder, &uid_key), uid)
    }

    /// `KIND/UID`, as a link by uid has it.
    fn typed_uid(&self, kind: KindId, uid: &Expr) -> Expr {
        expr!("({kind} || '/' || {uid})", kind = text(&self.catalog.kind(kind).resource.kind), uid)
    }

    /// That the scope's row has this address, in the source of `beside`.
    fn located(&self, scope: &Scope, beside: &Scope, address: &Expr) -> Condition {
        let part = |part: usize| expr!("split_part({address}, '/', {part}) COLLATE \"C\"", address, part);
        let namespace = if self.catalog.kind(scope.kind).resource.namespaced { part(1) } else { expr!("''") };
        Condition::all([
            self.admitted(scope),
            same(&["source"], &scope.row, &beside.row),
            condition!(
                "{row}.namespace = {namespace} AND {row}.name = {name}",
                row = scope.row,
                namespace,
                name = part(2)
            ),
        ])
    }

    /// A jsonb array of the addresses that the row's link has.
    pub(super) fn addresses(&self, holder: &Scope, link: &str) -> Expr {
        expr!("({links} -> {link})", links = holder.links(), link = self.link_name(holder.kind, link))
    }

    pub(super) fn first_address(&self, holder: &Scope, link: &str) -> Expr {
        expr!("({addresses} ->> 0)", addresses = self.addresses(holder, link))
    }

    pub(super) fn link_name(&self, holder: KindId, link: &str) -> Expr {
        let kind = self.catalog.kind(holder);
        if kind.has_complete_link(link) || self.takes_incomplete_links {
            return text(link);
        }
        let reason = format!("a new relation of {} is still being indexed; try again shortly", kind.name());
        Expr(Sql::refusal(ApiError::unavailable(reason)))
    }
}

/// That the column `links` has a value under a key.
pub fn has_link(key: &Expr, value: &Expr) -> Condition {
    condition!("links @> jsonb_build_object({key}, jsonb_build_array({value}))", key, value)
}

/// That it names an object by its uid or, if it has no uid, by its address.
pub fn names_by_uid(uid_key: &Expr, uid: &Expr, key: &Expr, address: &Expr) -> Condition {
    has_link(uid_key, uid).or(has_link(key, address).and(condition!("NOT links ? {uid_key}", uid_key)))
}

/// The revisions, of any kind, whose `links` pass a condition.
pub fn revisions_with(has_link: Condition) -> Select {
    let shared = Select::new("id").from("shared_values").filter(has_link).behind_barrier();
    let revisions = Select::all_from("revision").filter(condition!("shared = naming.id")).behind_barrier();
    Select::new("sharing.*").from(sql!("{shared} naming", shared)).lateral(revisions, "sharing")
}

/// What `inner` finds for each row of `outer`, which it knows as `scope`.
pub fn for_each(outer: Select, scope: &Scope, inner: Select) -> Select {
    Select::new("found.*").from(sql!("{outer} {row}", outer, row = scope.row)).lateral(inner, "found")
}
