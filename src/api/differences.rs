//! The net difference between two times, for both APIs.

use itertools::Itertools;

use super::Gateway;
use crate::error::{ApiError, Result};
use crate::ingest::{FieldChange, diff};
use crate::query::{ChangeCriteria, DifferenceFilter, Moment};
use crate::store::{Certainty, Comparison, Difference, Reader};

/// Candidates that are read at a time once a first batch has not been enough. Each read sorts all that changed.
const LARGE_BATCH: usize = 5000;

/// The arguments of `diff`, as the caller wrote them.
pub struct DifferenceRequest<'a> {
    pub from: &'a str,
    pub to: Option<&'a str>,
    pub source: Option<&'a str>,
    /// Only its kinds, cluster and namespace count.
    pub criteria: ChangeCriteria<'a>,
}

pub struct DifferencePage {
    pub differences: Vec<Difference>,
    pub has_next: bool,
}

impl Gateway {
    pub(super) async fn comparison(&self, reader: &Reader, request: DifferenceRequest<'_>) -> Result<Comparison> {
        let catalog = reader.catalog();
        let mut wanted = DifferenceFilter::new(request.from, request.to, &request.criteria, catalog)?;
        let mut view = reader.at(request.source, Moment::At(wanted.from))?;
        if let Some(text) = request.criteria.cluster.filter(|text| !text.is_empty()) {
            let cluster = view.cluster(text, wanted.span()).await?;
            view = view.within(&cluster.source);
            if let [only] = wanted.kinds[..]
                && catalog.kind(only).membership.is_none()
            {
                let name = catalog.kind(only).name();
                return Err(ApiError::bad_request(format!("a {name} is no member of a cluster; leave out `cluster`")));
            }
            wanted.kinds.retain(|kind| catalog.kind(*kind).membership.is_some() && view.may_have(*kind));
            wanted.cluster = Some(cluster);
        }
        let has_noisy_slots = wanted.kinds.iter().any(|kind| self.intake.noise.reaches_slots(catalog.kind(*kind)));
        view.comparison(wanted, !has_noisy_slots).await
    }

    /// So many of the objects that differ, from after a cursor.
    pub(super) async fn differences(
        &self,
        of: &Comparison,
        after: Option<&str>,
        size: usize,
    ) -> Result<DifferencePage> {
        let (mut differences, mut after) = (Vec::new(), after.map(String::from));
        let mut batch = size + size / 2 + 10;
        loop {
            let candidates = of.candidates(Certainty::Any, after.as_deref(), batch).await?;
            let is_last = candidates.len() < batch;
            after = candidates.last().map(Difference::cursor);
            differences.extend(self.without_changed_back(of, candidates).await?);
            if is_last || differences.len() > size {
                let has_next = differences.len() > size;
                differences.truncate(size);
                return Ok(DifferencePage { differences, has_next });
            }
            batch = batch.max(LARGE_BATCH);
        }
    }

    pub(super) async fn count_differences(&self, of: &Comparison) -> Result<i64> {
        let (mut count, mut after) = (of.count_certain().await?, None);
        loop {
            let doubtful = of.candidates(Certainty::OnlyDoubtful, after.as_deref(), LARGE_BATCH).await?;
            let is_last = doubtful.len() < LARGE_BATCH;
            after = doubtful.last().map(Difference::cursor);
            count += self.without_changed_back(of, doubtful).await?.len() as i64;
            if is_last {
                return Ok(count);
            }
        }
    }

    /// A spec that changes and changes back still leaves a higher generation, so that alone is no difference.
    async fn without_changed_back(&self, of: &Comparison, candidates: Vec<Difference>) -> Result<Vec<Difference>> {
        let mut differs = candidates.iter().map(|candidate| candidate.is_certain).collect_vec();
        let doubtful = differs.iter().positions(|is_certain| !is_certain).collect_vec();
        let sides = doubtful.iter().map(|place| candidates[*place].sides()).collect_vec();
        of.view
            .compare(&sides, |index, before, after| {
                let kind = of.view.catalog().kind(sides[index].after.kind);
                let fields = diff(kind, &self.intake.noise, before, after);
                differs[doubtful[index]] = !fields.iter().all(FieldChange::is_generation);
                Ok(())
            })
            .await?;
        Ok(candidates.into_iter().zip(differs).filter(|(_, differs)| *differs).map(|(it, _)| it).collect())
    }
}
