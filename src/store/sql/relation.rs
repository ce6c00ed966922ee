//! Relations as SQL. They resolve by name when read, at the time of the object that has them.
//!
//! Lookups are fenced with `OFFSET 0` or `LIMIT`: the planner has no statistics on links, and would otherwise walk
//! a whole kind in order to save a sort.

use itertools::Itertools;

use super::{Builder, Clock, Rows, Scope, Vantage};
use crate::catalog::{Hop, KindId, Relation, Route};
use crate::error::ApiError;

impl Scope {
    /// Stands for rows that were read earlier. `alias` must have their `source`, `namespace`, `name` and `links`.
    pub fn anchor(alias: &str, kind: KindId, vantage: Vantage) -> Self {
        Self::new(alias.into(), kind, Clock::Ever, vantage)
    }

    fn address(&self) -> String {
        format!("({0}.namespace || '/' || {0}.name)", self.alias)
    }

    /// Puts the row first that a single relation chooses: a current one, else the last deleted, and the newest.
    fn preference(&self) -> String {
        let alias = &self.alias;
        let newest = format!("{alias}.created_at DESC NULLS LAST, {alias}.namespace, {alias}.name");
        match self.clock {
            Clock::At { deleted: Some(_), .. } => {
                format!("CASE WHEN {alias}.change = 3 THEN {alias}.id END DESC NULLS FIRST, {newest}")
            }
            _ => newest,
        }
    }
}

impl Vantage {
    fn clock(&self, deleted: Option<String>) -> Clock {
        self.time.clone().map_or(Clock::Live, |time| Clock::At { time, deleted })
    }
}

impl Builder<'_> {
    /// The objects that `parent` has under a relation: at most one, unless the relation is to many.
    pub fn related(&mut self, relation: &Relation, parent: &Scope, include_deleted: bool) -> Rows {
        let deleted =
            if relation.many { include_deleted.then(|| "true".to_owned()) } else { parent.vantage.gone.clone() };
        let clock = parent.vantage.clock(deleted);
        let scope = self.scope(relation.target, clock.clone());
        let alias = &scope.alias;
        let choose = if relation.many { "OFFSET 0".into() } else { format!("ORDER BY {} LIMIT 1", scope.preference()) };
        let select = match (&relation.route, relation.sole_link()) {
            (_, Some(link)) if relation.many => self.named_by(parent, link, relation.target, &clock),
            // A name has one current object, so this is a plain join, which the planner may turn round or hash.
            (_, Some(link)) if matches!(clock, Clock::Live) => {
                let address = format!("({} ->> 0)", self.link(parent, link));
                return Rows { condition: self.located(&scope, parent, &address), from: scope.table(), scope };
            }
            (Route::Forward(hops), _) => {
                let (address, named) = (self.target_address(relation, hops, parent), self.alias('a'));
                let located = self.located(&scope, parent, &format!("{named}.address"));
                let choose = if clock.has_unique_names() && !relation.many { "LIMIT 1" } else { &choose };
                format!(
                    "SELECT {alias}.* FROM (SELECT {address} AS address OFFSET 0) {named}, {} WHERE {located} {choose}",
                    scope.table()
                )
            }
            (Route::Reverse(forward), _) => {
                let candidates = self.pointing_at(parent, forward, &clock);
                let confirmed = match (&forward.route, forward.sole_link()) {
                    (Route::Forward(hops), None) => {
                        format!("{} = {}", self.target_address(forward, hops, &scope), parent.address())
                    }
                    _ => "true".into(),
                };
                format!("SELECT * FROM ({candidates}) {alias} WHERE {confirmed} {choose}")
            }
        };
        Rows { from: format!("({select}) {alias}"), condition: "true".into(), scope }
    }

    /// The object of a kind whose `source`, `namespace` and `name` are the columns of `address`.
    pub fn addressed(&mut self, kind: KindId, address: &Scope) -> Rows {
        let scope = self.scope(kind, address.vantage.clock(address.vantage.gone.clone()));
        let (alias, admitted) = (&scope.alias, self.admitted(&scope));
        let same =
            ["source", "namespace", "name"].map(|column| format!("{alias}.{column} = {}.{column}", address.alias));
        let (from, condition) = (scope.table(), format!("{admitted} AND {}", same.join(" AND ")));
        if scope.clock.has_unique_names() {
            return Rows { from, condition, scope };
        }
        let from = format!("(SELECT * FROM {from} WHERE {condition} ORDER BY {} LIMIT 1) {alias}", scope.preference());
        Rows { from, condition: "true".into(), scope }
    }

    /// The `NAMESPACE/NAME` that a single relation's first successful hop gives, or null.
    fn target_address(&mut self, relation: &Relation, hops: &[Hop], from: &Scope) -> String {
        let mut addresses = hops.iter().map(|hop| match hop {
            Hop::Link(link) => format!("({} ->> 0)", self.link(from, link)),
            Hop::Claim { link, by_scope } => {
                let clock = from.vantage.clock(from.vantage.gone.clone());
                let claimants = self.naming(from, link, *by_scope, relation.target, &clock);
                let best = self.scope(relation.target, clock);
                format!(
                    "(SELECT {} FROM ({claimants}) {} ORDER BY {} LIMIT 1)",
                    best.address(),
                    best.alias,
                    best.preference()
                )
            }
            Hop::Through(first, second) => {
                let middle = self.related(first, from, false);
                let Route::Forward(hops) = &second.route else { return "NULL".into() };
                format!("({})", middle.select(&self.target_address(second, hops, &middle.scope)))
            }
        });
        format!("coalesce({})", addresses.join(", "))
    }

    /// Every object that some hop of `forward` might lead from to `target`, whether or not an earlier hop decides.
    pub(super) fn pointing_at(&mut self, target: &Scope, forward: &Relation, clock: &Clock) -> String {
        let Route::Forward(hops) = &forward.route else { return String::new() };
        let selects = hops.iter().map(|hop| match hop {
            Hop::Link(link) => self.naming(target, link, false, forward.from, clock),
            Hop::Claim { link, by_scope: false } => self.named_by(target, link, forward.from, clock),
            Hop::Claim { link, by_scope: true } => {
                let (scope, scopes) = (self.scope(forward.from, clock.clone()), self.link(target, link));
                let (alias, admitted) = (&scope.alias, self.admitted(&scope));
                let in_scope = format!("{scopes} ?| ARRAY['/', {alias}.namespace || '/']");
                format!(
                    "SELECT * FROM {} WHERE {admitted} AND {alias}.source = {}.source AND {in_scope}",
                    scope.table(),
                    target.alias
                )
            }
            Hop::Through(first, second) => {
                let middle = self.scope(first.target, clock.clone());
                let (middles, ends) =
                    (self.pointing_at(target, second, clock), self.pointing_at(&middle, first, clock));
                format!("SELECT ends.* FROM ({middles}) {}, LATERAL ({ends}) ends", middle.alias)
            }
        });
        match selects.collect::<Vec<_>>().as_slice() {
            [only] => only.clone(),
            several => format!("SELECT DISTINCT ON (id) * FROM (({})) hops", several.join(") UNION ALL (")),
        }
    }

    /// The objects of a kind that `holder`'s link names.
    pub(super) fn named_by(&mut self, holder: &Scope, link: &str, kind: KindId, clock: &Clock) -> String {
        let (scope, addresses, named) = (self.scope(kind, clock.clone()), self.link(holder, link), self.alias('a'));
        let located = self.located(&scope, holder, &format!("{named}.value"));
        let (table, alias) = (scope.table(), &scope.alias);
        format!(
            "SELECT {alias}.* FROM jsonb_array_elements_text({addresses}) {named}, LATERAL (SELECT * FROM {table} WHERE {located} OFFSET 0) {alias}"
        )
    }

    /// Those of them that the link names first, which are all that a single relation can lead to.
    pub(super) fn first_named_by(&mut self, holder: &Scope, link: &str, kind: KindId, clock: &Clock) -> String {
        let (scope, address) = (self.scope(kind, clock.clone()), format!("({} ->> 0)", self.link(holder, link)));
        format!("SELECT * FROM {} WHERE {} OFFSET 0", scope.table(), self.located(&scope, holder, &address))
    }

    /// The objects of a kind whose link names `named`, or with `by_scope` its namespace or all namespaces.
    pub(super) fn naming(&mut self, named: &Scope, link: &str, by_scope: bool, kind: KindId, clock: &Clock) -> String {
        let (scope, link) = (self.scope(kind, clock.clone()), self.link_name(kind, link));
        let alias = &scope.alias;
        let addresses = if by_scope {
            vec!["'/'::text".into(), format!("{}.namespace || '/'", named.alias)]
        } else {
            vec![named.address()]
        };
        let mut links = addresses
            .iter()
            .map(|address| format!("{alias}.links @> jsonb_build_object({link}, jsonb_build_array({address}))"));
        let (links, table, admitted) = (links.join(" OR "), scope.table(), self.admitted(&scope));
        format!(
            "SELECT * FROM (SELECT * FROM {table} WHERE {links} OFFSET 0) {alias} WHERE {admitted} AND {alias}.source = {}.source",
            named.alias
        )
    }

    /// That the scope's row has this address, in the source of `beside`.
    fn located(&mut self, scope: &Scope, beside: &Scope, address: &str) -> String {
        let (alias, admitted) = (&scope.alias, self.admitted(scope));
        let part = |part| format!("split_part({address}, '/', {part}) COLLATE \"C\"");
        let namespace = if self.catalog.kind(scope.kind).resource.namespaced { part(1) } else { "''".into() };
        format!(
            "{admitted} AND {alias}.source = {}.source AND {alias}.namespace = {namespace} AND {alias}.name = {}",
            beside.alias,
            part(2)
        )
    }

    /// A jsonb array of the addresses that the row's link has.
    pub(super) fn link(&mut self, holder: &Scope, link: &str) -> String {
        format!("({}.links -> {})", holder.alias, self.link_name(holder.kind, link))
    }

    fn link_name(&mut self, holder: KindId, link: &str) -> String {
        let kind = self.catalog.kind(holder);
        if !kind.has_complete_link(link) && !self.takes_incomplete_links {
            self.fail(ApiError::unavailable(format!(
                "a new relation of {} is still being indexed; try again shortly",
                kind.name()
            )));
        }
        self.text(link)
    }
}
