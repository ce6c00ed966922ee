//! Which objects a request compares between two times.

use super::changes::{ChangeCriteria, ChangeFilter};
use super::clusters::ClusterKey;
use super::plan::{Moment, Span};
use crate::catalog::{Catalog, KindId};
use crate::error::{ApiError, Result};
use crate::time::Time;

#[derive(Clone, Debug)]
pub struct DifferenceFilter {
    pub from: Time,
    pub to: Moment,
    pub kinds: Vec<KindId>,
    /// An object counts if it belonged to the cluster at either time.
    pub cluster: Option<ClusterKey>,
    pub namespace: Option<String>,
}

impl DifferenceFilter {
    /// With no cluster yet. Events come and go by the hour, so they count only if `kinds` names them.
    pub fn new(from: &str, to: Option<&str>, criteria: &ChangeCriteria, catalog: &Catalog) -> Result<Self> {
        let now = Time::now();
        let from = Time::parse(from, now).map_err(|error| error.within("from"))?;
        let to = to.map(|to| Time::parse(to, now)).transpose().map_err(|error| error.within("to"))?;
        if from > to.unwrap_or(now) {
            let to = to.map_or("now".into(), |to| to.to_string());
            return Err(ApiError::bad_request(format!("`from` ({from}) must not come after `to` ({to})")));
        }
        let ChangeFilter { owed_kinds: kinds, namespace, .. } = ChangeFilter::new(criteria, catalog)?;
        Ok(Self { from, to: to.map_or(Moment::Now, Moment::At), kinds, cluster: None, namespace })
    }

    pub fn span(&self) -> Span {
        Span { first: self.from, ..Span::at(self.to) }
    }
}
