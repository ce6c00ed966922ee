//! Answers plans from a state, exactly as `store::sql` would from the database.
//!
//! A method gives None for a plan that it cannot answer, which SQL then does. It reads no document: a filter on one
//! is asked of PostgreSQL, and each object remembers the verdict.

mod changes;
mod field;
mod groups;
mod pages;
mod predicate;
mod problems;
mod relations;
mod scan;

use std::cell::{Cell, RefCell};
use std::sync::Arc;

pub use changes::{ChangeMatcher, LoggedChange};

use super::object::Object;
use super::state::State;
use crate::catalog::KindId;
use crate::query::{Filter, NamespaceGrant, Permission};
use crate::store::sql::Context;
use crate::time::Time;

/// How much work an evaluation may do.
#[derive(Clone, Copy)]
pub struct Effort {
    /// Each object that is looked at is a step, and so is each test of it.
    pub steps: usize,
    /// How many verdicts it asks for at a time.
    pub verdicts: usize,
    /// How many rows or groups it may give.
    pub results: usize,
}

pub enum Outcome<T> {
    Done(T),
    Unsupported,
    OutOfSteps,
    Lacks(Vec<Lacking>),
}

/// A filter that only documents can answer.
pub struct Question {
    pub kind: KindId,
    pub filter: Filter,
    pub fingerprint: u64,
}

pub struct Lacking {
    pub question: Arc<Question>,
    object: Arc<Object>,
}

impl Lacking {
    pub fn revision(&self) -> i64 {
        self.object.row.id
    }

    pub fn settle(&self, passes: bool) {
        if self.object.verdicts.get(self.question.fingerprint).is_none() {
            self.object.verdicts.remember(self.question.fingerprint, passes);
        }
    }
}

pub struct Evaluation<'a> {
    state: &'a State,
    /// A problem is open if its deadline is not later. All parts of a reply go by one time.
    now: Time,
    context: &'a Context<'a>,
    effort: Effort,
    /// At 0 every loop ends early, and the result is of no use.
    steps_left: Cell<usize>,
    results_left: Cell<usize>,
    lacking: RefCell<Vec<Lacking>>,
}

impl<'a> Evaluation<'a> {
    pub fn run<T>(
        state: &'a State,
        now: Time,
        context: &'a Context<'a>,
        effort: Effort,
        work: impl FnOnce(&Self) -> Option<T>,
    ) -> Outcome<T> {
        let (steps_left, results_left) = (Cell::new(effort.steps), Cell::new(effort.results));
        let evaluation = Self { state, now, context, effort, steps_left, results_left, lacking: RefCell::default() };
        let (result, lacking) = (work(&evaluation), evaluation.lacking.take());
        match result {
            _ if evaluation.steps_left.get() == 0 && lacking.len() < effort.verdicts => Outcome::OutOfSteps,
            None => Outcome::Unsupported,
            Some(_) if !lacking.is_empty() => Outcome::Lacks(lacking),
            Some(result) => Outcome::Done(result),
        }
    }

    /// Whether the work may go on.
    fn step(&self) -> bool {
        self.steps_left.set(self.steps_left.get().saturating_sub(1));
        self.steps_left.get() > 0
    }

    /// None once there are more results than a reply may have. SQL then words the refusal.
    fn give(&self, results: usize) -> Option<()> {
        self.results_left.set(self.results_left.get().checked_sub(results)?);
        Some(())
    }

    fn verdict(&self, question: &Arc<Question>, object: &Arc<Object>) -> bool {
        object.verdicts.get(question.fingerprint).unwrap_or_else(|| {
            let mut lacking = self.lacking.borrow_mut();
            lacking.push(Lacking { question: question.clone(), object: object.clone() });
            if lacking.len() >= self.effort.verdicts {
                self.steps_left.set(0);
            }
            false
        })
    }

    fn reads_source(&self, source: &str) -> bool {
        self.source_place(source).is_some()
    }

    fn source_place(&self, source: &str) -> Option<usize> {
        self.context.visibility.sources.binary_search_by(|known| known.as_str().cmp(source)).ok()
    }

    /// None if the viewer may see nothing of the kind there.
    fn permission(&self, kind: KindId, source: &str) -> Option<&'a Permission> {
        let Some(permissions) = &self.context.visibility.permissions else { return Some(&Permission::ClusterWide) };
        permissions.get(&kind)?.get(self.source_place(source)?)
    }

    fn sees(&self, object: &Object) -> bool {
        let row = &object.row;
        self.context.visibility.permissions.is_none()
            || self.sees_current(row.kind, (&row.source, &row.namespace), object.created_at.unwrap_or(row.observed_at))
    }

    /// An imported object may be from an earlier namespace of the same name.
    fn sees_current(&self, kind: KindId, (source, namespace): (&String, &str), created_at: Time) -> bool {
        match self.permission(kind, source) {
            None => false,
            Some(Permission::ClusterWide) => true,
            Some(Permission::Namespaces(grants)) => grant_for(grants, namespace).is_some_and(|grant| {
                created_at >= grant.created_at || !self.context.visibility.imported.contains(source)
            }),
        }
    }
}

fn grant_for<'g>(grants: &'g [NamespaceGrant], namespace: &str) -> Option<&'g NamespaceGrant> {
    grants.binary_search_by(|grant| grant.name.as_str().cmp(namespace)).ok().map(|place| &grants[place])
}
