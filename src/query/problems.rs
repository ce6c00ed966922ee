//! Which problems a request wants.

use std::collections::BTreeSet;

use super::plan::{Moment, Window};
use super::rulebook::Rulebook;
use crate::catalog::{ClusterKind, KindId};
use crate::error::{ApiError, Result, excerpt};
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
    /// The one in a namespace, and the ManagedCluster of its name if that is the same cluster.
    InNamespace {
        namespace: String,
        name: String,
        is_managed: bool,
    },
}

/// An entry of `fleetClusters`, as an object names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClusterName {
    pub kind: ClusterKind,
    /// Empty for a ManagedCluster.
    pub namespace: String,
    pub name: String,
}

impl Open {
    /// Without `since`, a window starts at `earliest`. `asOf` ends one that has no `until`.
    pub fn parse(as_of: Option<&str>, since: Option<&str>, until: Option<&str>, earliest: Time) -> Result<Self> {
        let moment = Moment::parse(as_of)?;
        if since.is_none() && until.is_none() {
            return Ok(Self::At(moment));
        }
        let window = Window::parse(since, until, |_| earliest)?;
        match (moment, until) {
            (Moment::Now, None) => Ok(Self::During(window, moment)),
            (Moment::Now, Some(_)) => Ok(Self::During(window, Moment::At(window.until.just_before()))),
            (Moment::At(end), None) => Ok(Self::During(Window::new(window.since, Time(end.0 + 1))?, moment)),
            (Moment::At(_), Some(_)) => Err(ApiError::bad_request("give `asOf` or `until`, not both")),
        }
    }

    pub fn moment(self) -> Moment {
        match self {
            Self::At(moment) | Self::During(_, moment) => moment,
        }
    }
}

impl Clusters {
    /// Reads `NAME` or `NAMESPACE/NAME`.
    pub fn parse(text: Option<&str>) -> Result<Self> {
        let Some(text) = text.filter(|text| !text.is_empty()) else { return Ok(Self::AnyOrNone) };
        match text.split_once('/') {
            None => Ok(Self::Named(vec![text.into()])),
            Some((namespace, name)) if !namespace.is_empty() && !name.is_empty() && !name.contains('/') => {
                Ok(Self::InNamespace { namespace: namespace.into(), name: name.into(), is_managed: true })
            }
            Some(_) => {
                Err(ApiError::bad_request(format!("cluster: `{}` is not NAME or NAMESPACE/NAME", excerpt(text))))
            }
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
