//! The objects of a kind during a window, for both APIs' timelines and time in state.

use super::scope::ReportScope;
use super::stays::{StateDuration, time_in_state};
use crate::catalog::Kind;
use crate::error::Result;
use crate::query::{Aggregate, Grouping, Moment, Selection, Window, WindowWords};
use crate::store::{Reader, Timeline, View};
use crate::time::Time;

pub struct OverTime<'a> {
    pub view: View,
    pub by: Grouping,
    selection: Selection,
    words: WindowWords<'a>,
    window: Window,
}

impl<'a> OverTime<'a> {
    pub fn new(
        reader: &Reader,
        source: Option<&str>,
        selection: Selection,
        by: &[&str],
        words: WindowWords<'a>,
    ) -> Result<Self> {
        let window = words.window(None)?;
        let by = Grouping::new(reader.catalog().kind(selection.kind), by, reader.catalog())?;
        Ok(Self { view: reader.during(source, window, Moment::Now)?, by, selection, words, window })
    }

    pub fn kind(&self) -> &Kind {
        self.view.catalog().kind(self.selection.kind)
    }

    pub fn scope(&self) -> ReportScope {
        ReportScope::of_window(self.window, self.words)
    }

    pub fn steps(&self) -> Result<Vec<Time>> {
        self.words.steps(self.window, self.view.limits())
    }

    pub async fn timeline(&self, aggregates: &[Aggregate]) -> Result<Timeline> {
        self.view.timeline(&self.selection, &self.by.operands, aggregates, &self.steps()?).await
    }

    pub async fn time_in_state(&self, path: &str) -> Result<Vec<StateDuration>> {
        let state = self.kind().single_operand(path, self.view.catalog())?;
        let periods = self.words.periods(self.window, self.view.limits())?;
        time_in_state(&self.view, &self.selection, state, &self.by, &periods).await
    }
}
