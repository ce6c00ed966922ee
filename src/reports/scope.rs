//! What a report covers, with its defaults and its saved parameters filled in.

use async_graphql::SimpleObject;
use serde::Serialize;

use crate::query::{Moment, Window, WindowWords};
use crate::time::Time;

/// What a report covers, with its defaults and its saved parameters filled in.
#[derive(Serialize, SimpleObject)]
pub struct ReportScope {
    /// The start of its window. Null for a report of the state at one time.
    pub since: Option<Time>,
    /// The end of its window, which is not part of it, or the time of the state.
    pub until: Time,
    pub tz: Option<String>,
    pub step: Option<String>,
    /// The names of the columns that `by` added.
    pub by: Vec<String>,
}

impl ReportScope {
    pub fn of_window(window: Window, words: WindowWords) -> Self {
        let tz = words.tz.filter(|name| !name.is_empty()).map(String::from);
        Self { since: Some(window.since), until: window.until, tz, step: words.step.map(String::from), by: Vec::new() }
    }

    pub fn of_state(moment: Moment) -> Self {
        Self { since: None, until: moment.time().unwrap_or_else(Time::now), tz: None, step: None, by: Vec::new() }
    }
}
