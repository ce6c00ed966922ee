//! Works out the coverage of what has been read.

use std::collections::BTreeSet;

use sqlx::FromRow;

use super::coverage::{Coverage, Gap, Read, Stale, TimeRange};
use super::reader::Reader;
use super::view::View;
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::Permission;
use crate::store::registry::KindStatus;
use crate::store::{SourceId, sql};
use crate::time::Time;

#[derive(FromRow)]
struct ClosedGap {
    source_id: SourceId,
    resource: String,
    since: Option<Time>,
    until: Time,
}

impl Reader {
    pub async fn coverage(&self) -> Result<Coverage> {
        let (reads, mut coverage) = {
            let footprint = self.footprint();
            (Vec::from_iter(footprint.reads.iter().cloned()), footprint.noted.clone())
        };
        if reads.iter().any(|read| read.range.is_some()) {
            // If one part of the reply has failed, the others still owe their gaps. A later snapshot has those too.
            self.recover().await?;
            coverage.gaps.extend(self.gaps_of(&reads).await?);
        }
        coverage.gaps.sort();
        coverage.gaps.dedup();
        coverage.stale = self.stale_among(&reads).await?;
        Ok(coverage)
    }

    pub fn warn(&self, warning: String) {
        self.footprint().noted.warnings.push(warning);
    }

    pub fn kinds_read(&self) -> BTreeSet<KindId> {
        self.footprint().reads.iter().map(|read| read.kind).collect()
    }

    async fn stale_among(&self, reads: &[Read]) -> Result<Vec<Stale>> {
        let mut stale = BTreeSet::new();
        for read in reads {
            let kind = self.catalog().kind(read.kind);
            for source in read.sources.iter() {
                let Some(status) = self.registry().source(source).and_then(|source| source.kind(kind)) else {
                    continue;
                };
                // The objects that are set aside may be in any namespace.
                let is_incomplete =
                    status.set_aside > 0 && self.viewer().permission(source, kind).await? == Permission::ClusterWide;
                if status.state.is_behind() || is_incomplete {
                    stale.insert(Stale {
                        source: source.clone(),
                        kind: kind.name().into(),
                        state: status.state,
                        confirmed_at: status.confirmed_at,
                        set_aside_count: if is_incomplete { Some(status.set_aside) } else { None },
                    });
                }
            }
        }
        Ok(Vec::from_iter(stale))
    }

    /// The gaps that those of the reads touch that are of the past.
    async fn gaps_of(&self, reads: &[Read]) -> Result<Vec<Gap>> {
        let Some(earliest) = reads.iter().filter_map(|read| read.range).map(|range| range.first).min() else {
            return Ok(Vec::new());
        };
        let resources = reads.iter().map(|read| self.catalog().kind(read.kind).resource.name());
        let closed: Vec<ClosedGap> = self.fetch(sql::closed_gaps(resources, earliest)?).await?;
        let mut gaps = BTreeSet::new();
        for read in reads {
            let Some(range) = read.range else { continue };
            let kind = self.catalog().kind(read.kind);
            let resource = kind.resource.name();
            for source in read.sources.iter().filter_map(|name| self.registry().source(name)) {
                let gap = |since, until| Gap { source: source.name.clone(), kind: kind.name().into(), since, until };
                let own = closed.iter().filter(|gap| gap.source_id == source.id && gap.resource == resource);
                let own = own.map(|closed| gap(closed.since, Some(closed.until)));
                let open = starts_of_open_gaps(source.kind(kind)).into_iter().map(|since| gap(since, None));
                gaps.extend(own.chain(open).filter(|gap| gap.touches(range)));
            }
        }
        Ok(Vec::from_iter(gaps))
    }
}

/// A start is None if the kind has never been observed.
fn starts_of_open_gaps(status: Option<&KindStatus>) -> Vec<Option<Time>> {
    let Some(status) = status else { return vec![None] };
    let mut starts = Vec::new();
    if status.state.is_behind() {
        starts.push(status.confirmed_at.map(Time::less_delivery));
    } else {
        // Nobody has observed what is still to come.
        starts.push(Some(Time::now()));
    }
    if status.set_aside > 0 {
        starts.push(status.set_aside_since.map(Time::less_delivery));
    }
    starts
}

impl View {
    /// The gaps that this view's reads have touched so far.
    pub async fn gaps(&self) -> Result<Vec<Gap>> {
        let is_own = |read: &&Read| read.sources == *self.sources() && read.range == self.range();
        let reads = Vec::from_iter(self.footprint().reads.iter().filter(is_own).cloned());
        self.gaps_of(&reads).await
    }

    /// The gaps of some kinds that touch a window. Either end may be left open.
    pub async fn gaps_between(&self, kinds: &[KindId], since: Option<Time>, until: Option<Time>) -> Result<Vec<Gap>> {
        let first = since.or(self.cutoffs().of_all).unwrap_or(Time::EARLIEST);
        let range = Some(TimeRange { first, last: until.map_or_else(Time::now, Time::just_before) });
        self.gaps_of(&Vec::from_iter(kinds.iter().map(|&kind| Read { kind, sources: self.sources().clone(), range })))
            .await
    }
}
