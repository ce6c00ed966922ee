//! Tests the latest changes against a stream's filter, so that no stream needs a statement of its own.

use std::sync::Arc;

use super::predicate::Predicate;
use super::{Effort, Evaluation, Outcome, grant_for};
use crate::catalog::{Catalog, Slot};
use crate::query::{ChangeFilter, ChangeOrder, ChangeType, Moment, Permission, Reach};
use crate::store::present::object::Object;
use crate::store::present::state::State;
use crate::store::sql::{Context, Visibility};
use crate::store::{Change, Row};
use crate::time::Time;

pub struct LoggedChange {
    pub position: i64,
    pub(in crate::store::present) change_type: ChangeType,
    pub(in crate::store::present) after_gap: bool,
    pub(in crate::store::present) manager: Option<String>,
    pub(in crate::store::present) after: Arc<Object>,
    pub(in crate::store::present) before: Option<Arc<Object>>,
}

impl LoggedChange {
    pub fn object(&self) -> &Row {
        &self.after.row
    }
}

/// A filter of changes that reads nothing but their narrow rows.
pub struct ChangeMatcher {
    catalog: Arc<Catalog>,
    wanted: ChangeFilter,
    labels: Predicate,
    filter: Predicate,
}

impl ChangeMatcher {
    /// None if the filter needs documents, other objects or a cluster's members.
    pub fn new(wanted: &ChangeFilter, catalog: &Arc<Catalog>) -> Option<Self> {
        let reach = Reach::of(&wanted.filter, []);
        let is_plain =
            wanted.cluster.is_none() && wanted.since.or(wanted.until).is_none() && wanted.order == ChangeOrder::Oldest;
        if !is_plain || !reach.relations.is_empty() || reach.reads_problems() {
            return None;
        }
        let kind = *wanted.kinds.first()?;
        let (labels, filter) = alone(&context(catalog), |evaluation| {
            Some((evaluation.compile(kind, &wanted.labels)?, evaluation.compile(kind, &wanted.filter)?))
        })?;
        // A label that is one kind's slot may not be another's.
        let has_own_slots = wanted.kinds.len() > 1 && catalog.kind(kind).slots.iter().any(is_label);
        let is_narrow = labels.is_narrow() && filter.is_narrow() && !has_own_slots;
        is_narrow.then(|| Self { catalog: catalog.clone(), wanted: wanted.clone(), labels, filter })
    }

    /// Whether the change is one for a viewer who may see everything.
    pub fn matches(&self, change: &LoggedChange) -> bool {
        alone(&context(&self.catalog), |evaluation| Some(self.seen_as(evaluation, change)?.is_some())).unwrap_or(true)
    }

    /// Those of some changes that a context's viewer gets. None if that takes SQL to tell.
    pub(in crate::store) fn among<'c>(
        &self,
        changes: impl Iterator<Item = &'c LoggedChange>,
        context: &Context,
    ) -> Option<Vec<Change>> {
        alone(context, |evaluation| {
            let mut found = Vec::new();
            for change in changes.filter(|change| evaluation.reads_source(&change.object().source)) {
                let Some(change_type) = self.seen_as(evaluation, change)? else { continue };
                let object = change.object().seen_at(Moment::At(change.object().observed_at));
                let is_modified = [change_type, change.change_type] == [ChangeType::Modified; 2];
                let before = change.before.as_ref().filter(|_| is_modified);
                let before = before.map(|before| object.sibling(before.row.id, before.row.hash));
                let LoggedChange { position, after_gap, .. } = *change;
                found.push(Change {
                    position,
                    change_type,
                    after_gap,
                    manager: change.manager.clone(),
                    object,
                    before,
                });
            }
            Some(found)
        })
    }

    /// An object that enters the filter is added, and one that leaves it is deleted.
    fn seen_as(&self, evaluation: &Evaluation, change: &LoggedChange) -> Option<Option<ChangeType>> {
        let (wanted, LoggedChange { after, before, .. }) = (&self.wanted, change);
        let is = |given: &Option<String>, own: &String| given.as_ref().is_none_or(|given| given == own);
        let is_wanted = wanted.kinds.contains(&after.row.kind)
            && is(&wanted.namespace, &after.row.namespace)
            && is(&wanted.name, &after.row.name)
            && (wanted.manager.is_none() || wanted.manager == change.manager)
            && before.iter().chain([after]).any(|object| evaluation.holds(&self.labels, object));
        if !is_wanted || !evaluation.sees_revision(after)? {
            return Some(None);
        } else if wanted.filter.is_empty() {
            return Some(Some(change.change_type));
        }
        let passes = change.change_type != ChangeType::Deleted && evaluation.holds(&self.filter, after);
        let passed = match before {
            Some(before) => evaluation.holds(&self.filter, before) && evaluation.sees_revision(before)?,
            None => false,
        };
        Some(match (passed, passes) {
            (true, true) => Some(ChangeType::Modified),
            (false, true) => Some(ChangeType::Added),
            (true, false) => Some(ChangeType::Deleted),
            (false, false) => None,
        })
    }
}

impl Evaluation<'_> {
    /// None for one that is older than its namespace, which SQL shows if its object is still there.
    fn sees_revision(&self, revision: &Object) -> Option<bool> {
        let row = &revision.row;
        let grants = match self.permission(row.kind, &row.source) {
            Some(Permission::Namespaces(grants)) => grants,
            other => return Some(other.is_some()),
        };
        let Some(grant) = grant_for(grants, &row.namespace) else { return Some(false) };
        (revision.created_at.unwrap_or(row.observed_at) >= grant.created_at).then_some(true)
    }
}

fn is_label(slot: &Slot) -> bool {
    slot.path.keys().is_some_and(|keys| keys.starts_with(&["metadata", "labels"]))
}

fn context(catalog: &Catalog) -> Context<'_> {
    let visibility = Visibility::default();
    Context { catalog, visibility, cutoffs: None, has_indexed_noise: false, takes_incomplete_links: false }
}

/// Evaluates with no other objects at hand.
fn alone<T>(context: &Context, work: impl FnOnce(&Evaluation) -> Option<T>) -> Option<T> {
    static NOTHING: std::sync::LazyLock<State> = std::sync::LazyLock::new(State::default);
    let effort = Effort { steps: usize::MAX, verdicts: 1, results: usize::MAX };
    if let Outcome::Done(result) = Evaluation::run(&NOTHING, Time::LATEST, context, effort, work) {
        Some(result)
    } else {
        None
    }
}
