//! What a report reads with: objects as they were at the window's end, and their histories up to then.

use std::collections::HashMap;

use itertools::Itertools;
use serde_json::{Value, json};

use super::Line;
use super::fleet::every_problem;
use crate::catalog::{Catalog, Operand};
use crate::error::{ApiError, Result};
use crate::query::{Criteria, Filter, Moment, Open, ProblemSelection, Selection, Window};
use crate::store::{FleetProblem, Identity, Reader, Row, Segment};
use crate::time::Time;

/// `clusterctl move` marks the copies that it is about to delete with this.
pub const MOVED: &str = "metadata.annotations['clusterctl.cluster.x-k8s.io/delete-for-move']";

pub struct Context<'a> {
    pub reader: &'a mut Reader,
    pub catalog: &'a Catalog,
    /// The caller's choice of the report's main kind.
    pub selection: Selection,
    pub by: Vec<Operand>,
    pub window: Window,
    /// The window's end, at which a report of a state is read.
    pub moment: Moment,
    /// The caller's `clusterSelector`, for a report with a row for each ManagedCluster.
    pub cluster_filter: Filter,
}

/// An object with the values at a report's paths, and at the caller's `by`.
pub struct Found<const N: usize> {
    pub object: Row,
    pub values: [Value; N],
    pub key: Vec<Value>,
}

/// A time for which an object kept those values.
pub struct Stretch<const N: usize> {
    pub segment: Segment,
    pub values: [Value; N],
    pub key: Vec<Value>,
}

fn split<const N: usize>(values: Vec<Value>) -> ([Value; N], Vec<Value>) {
    let mut values = values.into_iter();
    (std::array::from_fn(|_| values.next().unwrap_or_default()), values.collect())
}

pub fn time(value: &Value) -> Option<Time> {
    Time::from_rfc3339(value.as_str()?)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The condition of a type in a list of them, or null.
pub fn condition<'a>(conditions: &'a Value, type_name: &str) -> &'a Value {
    items(conditions).iter().find(|condition| condition["type"] == type_name).unwrap_or(&Value::Null)
}

pub fn first_given<'a>(values: impl IntoIterator<Item = &'a Value>) -> &'a Value {
    values.into_iter().find(|value| !value.is_null() && **value != "").unwrap_or(&Value::Null)
}

/// A filter for a list of conditions that has one of this type and status.
pub fn has_condition(type_name: &str, status: &str) -> Value {
    json!({"status": {"conditions": {"some": {"type": {"eq": type_name}, "status": {"eq": status}}}}})
}

impl Context<'_> {
    /// The same read for another kind, with no selectors and no `by`.
    pub fn about(&mut self, kind: &str) -> Result<Context<'_>> {
        let selection =
            Selection { namespace: self.selection.namespace.clone(), ..Selection::all(self.catalog.named(kind)?.id) };
        let (catalog, window, moment) = (self.catalog, self.window, self.moment);
        Ok(Context {
            reader: self.reader,
            catalog,
            selection,
            by: Vec::new(),
            window,
            moment,
            cluster_filter: Filter::default(),
        })
    }

    /// The problems of some rules that were open at a time, by their object.
    pub async fn problems(&mut self, rules: &[&str], open: Open) -> Result<HashMap<Identity, Vec<FleetProblem>>> {
        let rules = rules.iter().map(|rule| rule.to_string()).collect();
        let mut problems = every_problem(self.reader, &ProblemSelection { open, rules, ..Default::default() }).await?;
        problems.retain(|problem| problem.place.kind == self.selection.kind);
        problems.sort_by_key(|problem| problem.place.opened_at);
        Ok(problems.into_iter().into_group_map_by(|problem| problem.place.object.clone()))
    }

    /// Those that are open at the window's end.
    pub async fn open_problems(&mut self, rules: &[&str]) -> Result<HashMap<Identity, Vec<FleetProblem>>> {
        self.problems(rules, Open::At(self.moment)).await
    }

    pub fn with_deleted(&mut self) -> &mut Self {
        self.selection.include_deleted = true;
        self
    }

    /// The caller's selection, less the objects that fail a `where`.
    pub fn selection_with(&self, filter: &Value) -> Result<Selection> {
        let criteria = Criteria { where_clause: Some(filter), ..Criteria::default() };
        Ok(self
            .selection
            .and(Selection::matching(self.catalog.kind(self.selection.kind), criteria, self.catalog)?.filter))
    }

    fn operands(&self, paths: &[&str]) -> Result<Vec<Operand>> {
        let kind = self.catalog.kind(self.selection.kind);
        paths.iter().map(|path| kind.operand(path, self.catalog)).chain(self.by.iter().cloned().map(Ok)).collect()
    }

    /// Hands over the objects that match the caller's selectors and `filter`, which is a `where`.
    pub async fn each<const N: usize>(
        &mut self,
        filter: Value,
        paths: [&str; N],
        mut take: impl FnMut(Found<N>) + Send,
    ) -> Result<()> {
        let selection = self.selection_with(&filter)?;
        let (operands, export) = (self.operands(&paths)?, self.reader.export(&selection, None, None).await?);
        loop {
            let rows = self.reader.next_batch(&export).await?;
            if rows.is_empty() {
                return Ok(());
            }
            for (values, object) in self.reader.values(&rows, &operands).await?.into_iter().zip(rows) {
                let (values, key) = split(values);
                take(Found { object, values, key });
            }
        }
    }

    /// A row for each matching object.
    pub async fn lines<const N: usize>(
        &mut self,
        filter: Value,
        paths: [&str; N],
        cells: impl Fn(&Identity, [Value; N]) -> Value + Send + Sync,
    ) -> Result<Vec<Line>> {
        let (mut lines, limit) = (Vec::new(), self.reader.limits().reply_objects);
        self.each(filter, paths, |Found { object, values, key }| {
            if lines.len() <= limit {
                lines.push(Line::about(&object, key, cells(&object, values)));
            }
        })
        .await?;
        if lines.len() > limit {
            Err(ApiError::limit(format!("a report has at most {limit} rows; narrow it with a selector")))
        } else {
            Ok(lines)
        }
    }

    /// Hands over each object's stretches in order of time, from `since` to the window's end. Those in which it does
    /// not match the caller's selectors come too, marked so.
    pub async fn lives<const N: usize>(
        &mut self,
        since: Time,
        paths: [&str; N],
        mut take: impl FnMut(&[Stretch<N>]) + Send,
    ) -> Result<()> {
        let (operands, mut life) = (self.operands(&paths)?, Vec::<Stretch<N>>::new());
        let each = |mut segment: Segment| {
            let (values, key) = split(std::mem::take(&mut segment.values));
            match life.last_mut() {
                Some(last) if !segment.is_of_same_object(&last.segment) => take(&std::mem::take(&mut life)),
                // Most revisions change nothing that a report reads.
                Some(last)
                    if segment.continues(&last.segment)
                        && (&last.values, &last.key, last.segment.matches) == (&values, &key, segment.matches) =>
                {
                    last.segment.until = segment.until;
                    return Ok(());
                }
                _ => {}
            }
            life.push(Stretch { segment, values, key });
            Ok(())
        };
        self.reader.segments(&self.selection, &operands, (since, self.window.until.just_before()), each).await?;
        if !life.is_empty() {
            take(&life);
        }
        Ok(())
    }
}
