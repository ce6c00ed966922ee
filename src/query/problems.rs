//! Which problems a request wants.

use std::collections::BTreeSet;

use super::clusters::ClusterKey;
use super::plan::{Moment, Span};
use super::rulebook::Rulebook;
use super::window::Window;
use crate::catalog::KindId;
use crate::error::{ApiError, Result};
use crate::time::Time;

#[derive(Clone, Debug, Default)]
pub struct ProblemSelection {
    pub open: Open,
    /// All rules if it is empty.
    pub rules: Vec<String>,
    pub clusters: Clusters,
}

/// When a problem must have been open.
#[derive(Clone, Copy, Debug)]
pub enum Open {
    At(Moment),
    /// At some time in a window. The moment is its end.
    During(Window, Moment),
}

impl Default for Open {
    fn default() -> Self {
        Self::At(Moment::Now)
    }
}

#[derive(Clone, Debug, Default)]
pub enum Clusters {
    #[default]
    AnyOrNone,
    Named(Vec<String>),
    One(ClusterKey),
}

impl Open {
    /// Without `since`, a window starts at `earliest`. `asOf` ends one that has no `until`.
    pub fn parse(as_of: Option<&str>, since: Option<&str>, until: Option<&str>, earliest: Time) -> Result<Self> {
        let moment = Moment::parse(as_of)?;
        if since.is_none() && until.is_none() {
            return Ok(Self::At(moment));
        }
        let window = Window::parse(since, until, earliest)?;
        match (moment, until) {
            (Moment::Now, None) => Ok(Self::During(window, moment)),
            (Moment::Now, Some(_)) => Ok(Self::During(window, Moment::At(window.until.just_before()))),
            (Moment::At(end), None) => Ok(Self::During(Window::new(window.since, Time(end.0 + 1))?, moment)),
            (Moment::At(_), Some(_)) => Err(ApiError::bad_request("give `asOf` or `until`, not both")),
        }
    }

    pub fn span(self) -> Span {
        match self {
            Self::At(moment) => Span::at(moment),
            Self::During(window, _) => Span { first: window.since, last: window.until.just_before() },
        }
    }

    pub fn moment(self) -> Moment {
        match self {
            Self::At(moment) | Self::During(_, moment) => moment,
        }
    }
}

impl ProblemSelection {
    /// The kinds that have one of the wanted rules.
    pub fn kinds(&self, rulebook: &Rulebook) -> BTreeSet<KindId> {
        let is_wanted = |name: &String| self.rules.is_empty() || self.rules.contains(name);
        let kinds = rulebook.kinds().iter().filter(|kind| kind.rules.iter().any(|rule| is_wanted(&rule.name)));
        kinds.map(|problems| problems.kind).collect()
    }
}
