//! The objects that belong to a cluster.
//!
//! One that names its cluster has that among its links, so one lookup finds those of all kinds. The others are found
//! from there, by the relations that their kind's `memberOf` goes through.

use super::context::Context;
use super::fragment::{Alias, Expr, Sql, Statement, ToSql, bind, bind_each, text, texts};
use super::relation::{for_each, has_link, names_by_uid, revisions_with};
use super::scope::{Rows, Scope, Validity, is_no_deletion, same};
use super::select::{Condition, Select};
use super::value::coalesce;
use crate::catalog::{ClusterKind, ClusterName, Kind, KindId, MEMBER_OF, MEMBER_OF_NAME, Membership, open_key};
use crate::error::Result;
use crate::query::{ChangeType, ClusterKey, ClusterWords, Member, Moment, Reach, Span};
use crate::time::Time;

impl Context<'_> {
    /// The cluster of the scope's object, as a `ClusterName` is written, or null.
    pub(super) fn cluster_of(&self, scope: &Scope, membership: &Membership) -> Expr {
        let of_related = membership.through.iter().map(|(relation, further)| {
            let related = self.related(relation, scope);
            Expr(related.select(sql!("min({cluster})", cluster = self.cluster_of(&related.scope, further))).to_sql())
        });
        coalesce([self.first_address(scope, MEMBER_OF)].into_iter().chain(of_related))
    }

    /// Each `source` and `cluster` of a name, whether it `is_named` in the span, and whether it `exists` then.
    pub fn namesakes(&self, kinds: &[KindId], words: ClusterWords, span: Span) -> Result<Statement> {
        let is_namesake = match words.namespace {
            None => has_link(&text(MEMBER_OF_NAME), &text(words.name)),
            // The cluster in the namespace of its own name has the first claim to the ManagedCluster.
            Some(namespace) => names_one_of([namespace, words.name].into_iter().flat_map(|namespace| {
                let (source, namespace, name) = (String::new(), namespace.into(), words.name.into());
                ClusterKey { source, namespace, name, is_managed: true }.names()
            })),
        };
        let rows = self.naming_a_cluster(kinds, is_namesake);
        let row = &rows.scope.row;
        let anchors = ClusterKind::ALL.map(|kind| self.catalog.named(kind.name()).map(|kind| kind.id));
        let columns = sql!(
            "{row}.source, {links} -> {key} ->> 0 AS cluster, bool_or({is_then}) AS is_named, \
             bool_or({is_then} AND {row}.kind IN ({anchors})) AS exists",
            row,
            links = row.shared("links"),
            key = text(MEMBER_OF),
            is_then = overlaps(row, span).and(is_no_deletion(row)),
            anchors = Sql::list(anchors.into_iter().collect::<Result<Vec<_>>>()?),
        );
        Ok(Statement::new(&rows.select(columns).group_by(sql!("1, 2")))?.with_generic_plan())
    }

    /// The members of some kinds that name the cluster themselves. An object's first and last cluster count for all
    /// time before and after it, as an Event may be recorded then.
    pub fn own_members(&self, kinds: &[KindId], cluster: &ClusterKey, span: Span) -> Result<Statement> {
        let rows = self.naming_a_cluster(kinds, names_one_of(cluster.names()));
        let row = rows.scope.row.clone();
        let since = expr!(
            "CASE WHEN {row}.change = {added} THEN {earliest} ELSE {row}.valid_from END",
            row,
            added = ChangeType::Added,
            earliest = bind(Time::EARLIEST)
        );
        let times = rows.and(overlaps(&row, span)).select(member_times(&row, &since, &expr!("{row}.valid_to", row)));
        as_members(times)
    }

    /// Those of a kind that belong to it through `found`, which must have the members that their relations lead to.
    pub fn related_members(
        &self,
        kind: &Kind,
        cluster: &ClusterKey,
        found: &[Member],
        span: Span,
    ) -> Result<Statement> {
        let (first, last) = (bind(span.first), bind(span.last));
        let window = Validity::During(first.clone(), last.clone());
        let Some(membership) = &kind.membership else { unreachable!("only a kind with a membership has members") };
        let holders = membership.through.iter().map(|(relation, _)| {
            let members = Vec::from_iter(found.iter().filter(|member| member.kind == relation.target).cloned());
            let is_then = condition!("valid_from <= {last} AND valid_to > {first}", first, last);
            // Revisions that share their values have the same links.
            let targets = Select::new("DISTINCT ON (namespace, name, shared) *")
                .from(sql!("{revisions} revisions", revisions = revisions_of(&members, is_then)));
            let target = Scope::new(relation.target, window.clone());
            for_each(targets, &target, self.holders(&target, relation, &window))
        });
        let candidates = Select::new("DISTINCT ON (id) *").from(sql!("{all} holders", all = Select::union(holders)));
        let rows = self.rows(kind.id, window.clone()).among(candidates);
        let names_none = condition!("{own} IS NULL", own = self.first_address(&rows.scope, MEMBER_OF));
        let segments = self.cut(rows.and(names_none), &Reach::of_membership(membership), &first, &last);
        let scope = &segments.rows.scope;
        let belongs = condition!(
            "{cluster} = ANY ({names})",
            cluster = self.cluster_of(scope, membership),
            names = texts(cluster.names().iter().map(ClusterName::to_string))
        );
        as_members(segments.select(member_times(&scope.row, &expr!("s.since"), &expr!("s.until"))).filter(belongs))
    }

    /// The rows of the objects that were members at a moment.
    pub fn member_rows(&self, kinds: &[KindId], members: &[Member], moment: Moment) -> Result<Statement> {
        let rows = self.rows_of_any(kinds, Validity::at_root(moment, false));
        let (scope, time) = (rows.scope.clone(), bind(Span::at(moment).first));
        let is_member = same(&["kind", "source", "namespace", "name", "uid"], &scope.row, &Alias::named("m"));
        let own = rows.and(is_member).select(scope.row_columns()).behind_barrier();
        let all = Select::new("found.*").from(member_table(members)).lateral(own, "found");
        Ok(Statement::new(&all.filter(condition!("m.since <= {time} AND m.until > {time}", time)))?.with_generic_plan())
    }

    /// The revisions of Events that were recorded while their objects were members. An Event's expiry is left out.
    pub(super) fn events_about(&self, members: &[Member]) -> Option<Select> {
        let events = self.catalog.events()?;
        let (link, uid_key) = events.links.iter().find_map(|link| Some((&link.name, link.uid_key()?)))?;
        let resource = |member: &Member| &self.catalog.kind(member.kind).resource;
        let table = sql!(
            "unnest({arrays}) m (source, uid, key, address, since, until)",
            arrays = hidden([
                bind_each(members, |member| member.object.source.clone()),
                bind_each(members, |member| format!("{}/{}", resource(member).kind, member.object.uid)),
                bind_each(members, |member| open_key(link, &resource(member).group, &resource(member).kind)),
                bind_each(members, |member| format!("{}/{}", member.object.namespace, member.object.name)),
                bind_each(members, |member| member.since),
                bind_each(members, |member| member.until),
            ])
        );
        let uid_key = self.link_name(events.id, &uid_key);
        let is_about = names_by_uid(&uid_key, &expr!("m.uid"), &expr!("m.key"), &expr!("m.address"));
        let is_then = condition!("e.source = m.source AND e.valid_from BETWEEN m.since AND m.until");
        let about = Select::new("DISTINCT ON (e.id) e.*").from(table).lateral(revisions_with(is_about), "e");
        Some(about.filter(is_then.and(is_no_deletion(&Alias::named("e")))))
    }

    fn naming_a_cluster(&self, kinds: &[KindId], has_link: Condition) -> Rows {
        let rows = self.rows_of_any(kinds, Validity::Ever).among(revisions_with(has_link));
        match kinds.iter().find(|kind| !self.catalog.kind(**kind).has_complete_link(MEMBER_OF)) {
            Some(kind) => rows.and(Condition::Other(self.link_name(*kind, MEMBER_OF).to_sql())),
            None => rows,
        }
    }
}

fn names_one_of(names: impl IntoIterator<Item = ClusterName>) -> Condition {
    let key = text(MEMBER_OF);
    Condition::any(names.into_iter().map(|name| has_link(&key, &text(&name.to_string()))))
}

/// A revision that ends at the span's start counts, for the change that ended it.
fn overlaps(row: &Alias, span: Span) -> Condition {
    let (first, last) = (bind(span.first), bind(span.last));
    condition!("{row}.valid_from <= {last} AND {row}.valid_to >= {first}", row, first, last)
}

fn member_times(row: &Alias, since: &Expr, until: &Expr) -> Sql {
    sql!(
        "{row}.kind, {row}.source, {row}.namespace, {row}.name, {row}.uid, tstzrange({since}, {until}, '[]') AS time",
        row,
        since,
        until
    )
}

/// Joins each object's times that touch, and gives the columns of a `Member`.
fn as_members(times: Select) -> Result<Statement> {
    let identity = sql!("kind, source, namespace, name, uid");
    let joined = Select::new(sql!("{identity}, unnest(range_agg(time)) AS time", identity))
        .from(sql!("{times} times", times))
        .group_by(identity.clone());
    let columns = sql!("{identity}, lower(time) AS since, upper(time) AS until", identity);
    Ok(Statement::new(&Select::new(columns).from(sql!("{joined} joined", joined)))?.with_generic_plan())
}

/// The members as the table `m`.
pub(super) fn member_table(members: &[Member]) -> Sql {
    let arrays = hidden([
        bind_each(members, |member| member.kind),
        bind_each(members, |member| member.object.source.clone()),
        bind_each(members, |member| member.object.namespace.clone()),
        bind_each(members, |member| member.object.name.clone()),
        bind_each(members, |member| member.object.uid.clone()),
        bind_each(members, |member| member.since),
        bind_each(members, |member| member.until),
    ]);
    sql!("unnest({arrays}) m (kind, source, namespace, name, uid, since, until)", arrays)
}

/// Those of the members' revisions that pass a condition, which may read `m`.
pub(super) fn revisions_of(members: &[Member], condition: Condition) -> Select {
    let is_own =
        condition!("kind = m.kind AND source = m.source AND namespace = m.namespace AND name = m.name AND uid = m.uid");
    let own = Select::all_from("revision").filter(is_own.and(condition)).behind_barrier();
    Select::new("own.*").from(member_table(members)).lateral(own, "own")
}

/// Hiding the arrays' length lets the server keep one plan.
fn hidden(arrays: impl IntoIterator<Item = Expr>) -> Sql {
    Sql::list(arrays.into_iter().map(Select::new))
}
