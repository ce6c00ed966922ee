//! What every statement depends on besides its plan: the catalog, the sources, and what the viewer may see.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::fragment::{Alias, Sql, bind, bind_each, text, texts};
use super::scope::{Rows, Scope, Validity, is_no_deletion, same};
use super::select::{Condition, Select};
use crate::catalog::{Catalog, KindId};
use crate::query::{NamespaceGrant, Permission};
use crate::store::SourceId;
use crate::store::cutoffs::Cutoffs;
use crate::time::Time;

pub struct Context<'a> {
    pub catalog: &'a Catalog,
    pub visibility: Visibility<'a>,
    /// None for a statement that reads whatever is stored.
    pub cutoffs: Option<&'a Cutoffs>,
    /// Whether noise has made some current row's indexed values differ from its revision's.
    pub has_indexed_noise: bool,
    /// Whether a relation may be followed while its links are being backfilled.
    pub takes_incomplete_links: bool,
}

/// Which sources a statement reads, and what its viewer may see of them.
#[derive(Default)]
pub struct Visibility<'a> {
    /// In the order of their names.
    pub sources: &'a [String],
    pub source_ids: &'a [SourceId],
    /// Whether those are all that there are.
    pub is_every_source: bool,
    /// Those of them that are imported.
    pub imported: &'a [String],
    /// For each kind, the permission in each source. None for an unrestricted viewer. A kind that is missing is hidden.
    pub permissions: Option<HashMap<KindId, Vec<Permission>>>,
}

impl<'a> Context<'a> {
    /// Everything in one source. The write path cannot wait for a backfill, and works out again after it whatever it
    /// has concluded meanwhile.
    pub fn for_writer(catalog: &'a Catalog, source: &'a String) -> Self {
        let visibility = Visibility { sources: std::slice::from_ref(source), ..Visibility::default() };
        Self { catalog, visibility, cutoffs: None, has_indexed_noise: false, takes_incomplete_links: true }
    }

    pub(super) fn cutoff_of(&self, kind: KindId) -> Option<Time> {
        self.cutoffs?.of(kind)
    }

    /// Every row of a kind that is valid, and that the viewer may see.
    pub(super) fn rows(&self, kind: KindId, validity: Validity) -> Rows {
        let scope = Scope::new(kind, validity);
        let condition = self.admitted(&scope).and(self.in_sources(&scope.row));
        Rows::of_table(scope, condition)
    }

    /// The same for several kinds. The scope has the first, so no more than the columns that all share can be read.
    pub(super) fn rows_of_any(&self, kinds: &[KindId], validity: Validity) -> Rows {
        let scope = Scope::new(kinds.first().copied().unwrap_or(1), validity);
        let mut by_permissions = IndexMap::<_, Vec<KindId>>::new();
        for &kind in kinds {
            let permissions = self.visibility.permissions.as_ref().map(|permissions| permissions.get(&kind));
            by_permissions.entry(permissions).or_default().push(kind);
        }
        let is_visible = by_permissions.into_values().map(|kinds| {
            let is_of_kind = condition!("{row}.kind IN ({kinds})", row = scope.row, kinds = Sql::list(&kinds));
            is_of_kind.and(self.visible(&Scope { kind: kinds[0], ..scope.clone() }))
        });
        let condition = Condition::all([Condition::any(is_visible), self.valid(&scope), self.in_sources(&scope.row)]);
        Rows::of_table(scope, condition)
    }

    /// That the row is of the scope's kind and time, and visible. Every table alias gets this.
    pub(super) fn admitted(&self, scope: &Scope) -> Condition {
        let is_of_kind = condition!("{row}.kind = {kind}", row = scope.row, kind = scope.kind);
        Condition::all([is_of_kind, self.valid(scope), self.visible(scope)])
    }

    fn valid(&self, scope: &Scope) -> Condition {
        let row = &scope.row;
        let overlaps =
            |first, last| condition!("{row}.valid_from <= {last} AND {row}.valid_to > {first}", row, first, last);
        match &scope.validity {
            Validity::Live | Validity::Ever => Condition::True,
            Validity::During(first, last) => overlaps(first, last).and(is_no_deletion(row)),
            Validity::At { time, or_deleted: None } => overlaps(time, time).and(is_no_deletion(row)),
            Validity::At { time, or_deleted: Some(or_deleted) } => {
                // Older deletions are about to be pruned, if they have not been yet.
                let cutoff = self.cutoff_of(scope.kind);
                let is_kept =
                    cutoff.map(|cutoff| condition!("{row}.valid_from >= {cutoff}", row, cutoff = bind(cutoff)));
                overlaps(time, time).and(is_no_deletion(row).or(or_deleted.clone().and(is_kept.unwrap_or_default())))
            }
        }
    }

    /// Relations need not ask this, as they stay inside a source.
    fn in_sources(&self, row: &Alias) -> Condition {
        if let [only] = self.visibility.sources {
            return condition!("{row}.source = {only}", row, only = text(only));
        }
        // With every source named too, the name index serves a lookup by namespace.
        let is_among = condition!("{row}.source = ANY ({sources})", row, sources = texts(self.visibility.sources));
        if self.visibility.is_every_source { is_among } else { is_among.with_custom_plan() }
    }

    pub(super) fn visible(&self, scope: &Scope) -> Condition {
        let Some(permissions) = &self.visibility.permissions else { return Condition::True };
        let Some(permissions) = permissions.get(&scope.kind) else { return Condition::False };
        if permissions.iter().all(|permission| *permission == Permission::ClusterWide) {
            return Condition::True;
        }
        Condition::any(self.visibility.sources.iter().zip(permissions).map(|(source, permission)| {
            let is_of_source = condition!("{row}.source = {source}", row = scope.row, source = text(source));
            match permission {
                Permission::ClusterWide => is_of_source,
                Permission::Namespaces(grants) if grants.is_empty() => Condition::False,
                Permission::Namespaces(grants) => is_of_source.and(self.granted(scope, source, grants)),
            }
        }))
    }

    /// That the row is in one of the namespaces, and not in an earlier namespace of the same name.
    fn granted(&self, scope: &Scope, source: &String, grants: &[NamespaceGrant]) -> Condition {
        let (row, names) = (&scope.row, texts(grants.iter().map(|grant| &grant.name)));
        let is_in_namespace = condition!("{row}.namespace = ANY ({names})", row, names);
        let is_imported = self.visibility.imported.contains(source);
        if !is_imported && matches!(scope.validity, Validity::Live) {
            return is_in_namespace;
        }
        let is_newer = condition!(
            "coalesce({row}.created_at, {row}.valid_from) >= ({created})[array_position({names}, {row}.namespace)]",
            row,
            names,
            created = bind_each(grants, |grant| grant.created_at),
        );
        if is_imported {
            return is_in_namespace.and(is_newer);
        }
        // An object that is still there is in the namespace as it is now, whatever its dates say.
        let is_same_object = same(&["kind", "source", "namespace", "name", "uid"], &Alias::named("l"), row);
        is_in_namespace
            .and(is_newer.or(Select::new("").from("live l").filter(is_same_object).behind_barrier().exists()))
    }
}
