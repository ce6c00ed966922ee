//! What a report reads with: objects as they were at the window's end, and their histories up to then.

use std::collections::HashMap;
use std::marker::PhantomData;

use async_fn_stream::TryStreamEmitter;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::fleet::every_problem;
use super::inputs::Inputs;
use super::row::EncodedRow;
use crate::catalog::{Catalog, Operand};
use crate::error::{ApiError, Result};
use crate::query::{
    Criteria, Filter, Grouping, Identity, Key, Moment, Open, Periods, ProblemSelection, Selection, Window,
};
use crate::store::{Export, FleetProblem, ListPart, Row, Segment, View};
use crate::time::Time;

pub struct Context<'a> {
    pub view: &'a View,
    pub catalog: &'a Catalog,
    /// The objects of the report's main kind that the caller's selectors match.
    pub selection: Selection,
    pub by: Grouping,
    pub window: Window,
    pub periods: Periods,
    /// The window's end, at which a report of a state is read.
    pub moment: Moment,
    /// The caller's `clusterSelector`, for a report with a row for each ManagedCluster.
    pub cluster_filter: Filter,
    pub output: &'a TryStreamEmitter<Vec<EncodedRow>, ApiError>,
}

/// An object as it was at the window's end.
pub struct ObjectState<I> {
    pub object: Row,
    pub inputs: I,
    /// Those that the caller's `by` gives it.
    pub keys: Vec<Key>,
}

pub struct Objects<'a, I> {
    view: &'a View,
    export: Export,
    operands: Vec<Operand>,
    by: &'a Grouping,
    inputs: PhantomData<fn() -> I>,
}

impl<I: Inputs> Objects<'_, I> {
    pub async fn next_batch(&self) -> Result<Option<Vec<ObjectState<I>>>> {
        let rows = self.export.next_batch().await?;
        if rows.is_empty() {
            return Ok(None);
        }
        let states = self.view.values(&rows, &self.operands).await?.into_iter().zip(rows).map(|(values, object)| {
            let (inputs, by) = I::split(values);
            Ok(ObjectState { object, inputs, keys: self.by.keys(by)? })
        });
        states.try_collect().map(Some)
    }
}

/// A part of an object's history in which its inputs and its keys did not change.
pub struct Interval<I> {
    pub segment: Segment,
    pub inputs: I,
    /// Those that the caller's `by` gives it.
    pub keys: Vec<Key>,
}

impl<I: Inputs> Interval<I> {
    pub fn lasts_past(&self, time: Time) -> bool {
        self.segment.until.is_none_or(|until| until > time)
    }

    /// Whether this directly follows `earlier`, and differs from it in nothing that the report reads.
    fn extends(&self, earlier: &Self) -> bool {
        self.segment.continues(&earlier.segment)
            && self.segment.matches == earlier.segment.matches
            && self.inputs == earlier.inputs
            && self.keys == earlier.keys
    }
}

impl Context<'_> {
    /// Adds rows to the report, and waits until more are asked for.
    pub async fn emit(&self, rows: Vec<EncodedRow>) {
        self.output.emit(rows).await;
    }

    /// The same read for another kind, with no selectors and no `by`.
    pub fn for_kind(&self, kind: &str) -> Result<Context<'_>> {
        let selection =
            Selection { namespace: self.selection.namespace.clone(), ..Selection::all(self.catalog.named(kind)?.id) };
        let (catalog, window, moment) = (self.catalog, self.window, self.moment);
        Ok(Context {
            view: self.view,
            catalog,
            selection,
            by: Grouping::default(),
            window,
            periods: self.periods.clone(),
            moment,
            cluster_filter: Filter::default(),
            output: self.output,
        })
    }

    /// The problems of some rules that were open at a time, by their object.
    pub async fn problems(&self, rules: &[&str], open: Open) -> Result<HashMap<Identity, Vec<FleetProblem>>> {
        let rules = rules.iter().map(|rule| rule.to_string()).collect();
        let mut problems =
            every_problem(self.view, &ProblemSelection { open, rules, ..Default::default() }, usize::MAX).await?;
        problems.retain(|problem| problem.place.kind == self.selection.kind);
        problems.sort_by_key(|problem| problem.place.opened_at);
        Ok(problems.into_iter().into_group_map_by(|problem| problem.place.object.clone()))
    }

    /// The problems of some rules that are open at the window's end.
    pub async fn open_problems(&self, rules: &[&str]) -> Result<HashMap<Identity, Vec<FleetProblem>>> {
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

    fn operands<I: Inputs>(&self) -> Result<Vec<Operand>> {
        I::operands(self.catalog.kind(self.selection.kind), &self.by.operands, self.catalog)
    }

    /// Starts to read the objects that match the caller's selectors and `filter`, which is a `where`.
    pub async fn objects<I: Inputs>(&self, filter: &Value) -> Result<Objects<'_, I>> {
        let export = self.view.export(&self.selection_with(filter)?, ListPart::default()).await?;
        Ok(Objects { view: self.view, export, operands: self.operands::<I>()?, by: &self.by, inputs: PhantomData })
    }

    /// Calls `visit` with each of those objects.
    pub async fn each_object<I: Inputs>(
        &self,
        filter: Value,
        mut visit: impl FnMut(ObjectState<I>) + Send,
    ) -> Result<()> {
        let objects = self.objects(&filter).await?;
        while let Some(batch) = objects.next_batch().await? {
            batch.into_iter().for_each(&mut visit);
        }
        Ok(())
    }

    /// Emits one row for each of those objects.
    pub async fn row_per_object<I: Inputs, R: Serialize + JsonSchema>(
        &self,
        filter: Value,
        make_row: impl Fn(&Identity, I) -> R + Send + Sync,
    ) -> Result<()> {
        let objects = self.objects(&filter).await?;
        while let Some(batch) = objects.next_batch().await? {
            let rows = |ObjectState { object, inputs, keys }| {
                EncodedRow::for_each_key(&make_row(&object, inputs), &keys, None)
            };
            self.emit(batch.into_iter().flat_map(rows).collect()).await;
        }
        Ok(())
    }

    /// Calls `visit` with each object's history from `since` to the window's end: at least one interval, oldest first.
    /// Intervals in which the object fails the caller's selectors are included, with `segment.matches` false.
    pub async fn each_history<I: Inputs>(
        &self,
        since: Time,
        mut visit: impl FnMut(&[Interval<I>]) + Send,
    ) -> Result<()> {
        let operands = self.operands::<I>()?;
        let mut history = Vec::<Interval<I>>::new();
        let add = |mut segment: Segment| {
            let (inputs, by) = I::split(std::mem::take(&mut segment.values));
            let next = Interval { segment, inputs, keys: self.by.keys(by)? };
            if history.last().is_some_and(|last| !next.segment.is_of_same_object(&last.segment)) {
                visit(&history);
                history.clear();
            }
            match history.last_mut() {
                // Most revisions change nothing that a report reads.
                Some(last) if next.extends(last) => last.segment.until = next.segment.until,
                _ => history.push(next),
            }
            Ok(())
        };
        self.view.segments(&self.selection, &operands, (since, self.window.until.just_before()), add).await?;
        if !history.is_empty() {
            visit(&history);
        }
        Ok(())
    }
}
