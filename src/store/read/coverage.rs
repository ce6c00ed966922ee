//! What a reply must admit: the kinds it read that are behind their source, and the gaps that it touches.

use std::collections::BTreeSet;

use serde::Serialize;
use sqlx::Row as _;

use super::{ChangeFilter, Reader, Row, Span};
use crate::catalog::KindId;
use crate::error::Result;
use crate::query::{Moment, Permission, Selection};
use crate::store::{Parents, SyncState};
use crate::time::Time;

#[derive(Debug, Default, Serialize)]
pub struct Coverage {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<Gap>,
    /// The cut-off, if changes before it would have been part of the reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cutoff: Option<Time>,
    /// Parts of the request that are valid, and can hardly be what was meant.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl Coverage {
    pub fn is_empty(&self) -> bool {
        self.stale.is_empty() && self.gaps.is_empty() && self.cutoff.is_none() && self.warnings.is_empty()
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stale {
    pub source: String,
    pub kind: String,
    pub state: &'static str,
    pub confirmed_at: Option<Time>,
    /// Objects that could not be stored, and so are missing or out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside_count: Option<i64>,
}

/// A time for which changes may have been missed. An end that is None is open.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub source: String,
    pub kind: String,
    pub since: Option<Time>,
    pub until: Option<Time>,
}

impl Gap {
    pub(super) fn touches(&self, (first, last): (Time, Time)) -> bool {
        self.since.is_none_or(|since| since < last) && self.until.is_none_or(|until| until > first)
    }
}

impl Reader {
    pub async fn coverage(&mut self) -> Result<Coverage> {
        if self.unsettled && self.consulted.iter().any(|(.., span)| span.is_some()) {
            // The other parts of the reply still owe their gaps, and a later snapshot has those too.
            let (snapshot, _) =
                self.endpoint.unless_down(self.endpoint.fresh_snapshot(self.limits.query_time())).await?;
            (self.snapshot, self.unsettled) = (Some(snapshot), false);
        }
        let mut gaps = self.gaps(false).await?;
        gaps.extend(self.noted.gaps.iter().cloned());
        gaps.sort();
        gaps.dedup();
        let mut stale = BTreeSet::new();
        for (kind, sources, _) in &self.consulted {
            let kind = self.registry.catalog.kind(*kind);
            for source in sources.iter().filter_map(|name| self.registry.source(name)) {
                let Some(status) = source.kind(kind) else { continue };
                let incomplete = status.set_aside > 0
                    && self.viewer.permission(&source.name, kind).await? == Permission::ClusterWide;
                if status.state.is_behind() || incomplete {
                    let (source, kind, state) = (source.name.clone(), kind.name().into(), status.state.as_str());
                    stale.insert(Stale {
                        source,
                        kind,
                        state,
                        confirmed_at: status.confirmed_at,
                        set_aside_count: incomplete.then_some(status.set_aside),
                    });
                }
            }
        }
        let Coverage { cutoff, warnings, .. } = &self.noted;
        Ok(Coverage { stale: stale.into_iter().collect(), gaps, cutoff: *cutoff, warnings: warnings.clone() })
    }

    pub fn warn(&mut self, warning: String) {
        self.noted.warnings.push(warning);
    }

    /// Has the reply list the gaps that a page of the feed touches, and say if pruning has shortened it.
    pub async fn note_feed(&mut self, wanted: &ChangeFilter, after: Option<&str>) -> Result<()> {
        let mut resumes_at = None;
        if let Some(cursor) = after {
            let mut builder = self.builder();
            let position = builder.bind(self.position_of(cursor)?);
            let statement = builder
                .finish(format!("SELECT earliest FROM log WHERE position >= {position} ORDER BY position LIMIT 1"))?;
            resumes_at = self.fetch(statement).await?.first().map(|row| row.try_get("earliest")).transpose()?;
        } else if wanted.since.is_none() && self.head.floor > 0 {
            self.noted.cutoff = self.head.cutoff;
        }
        let gaps = self.gaps_between(&wanted.kinds, wanted.since.max(resumes_at), wanted.until).await?;
        self.note_gaps(gaps, wanted);
        Ok(())
    }

    /// The same for the histories of some objects, all of one kind.
    pub async fn note_histories(&mut self, objects: &[Row], wanted: &ChangeFilter) -> Result<()> {
        let Some(kind) = objects.first().map(|object| object.kind) else { return Ok(()) };
        let latest = objects.iter().map(|object| object.moment.time()).collect::<Option<Vec<_>>>();
        let until = wanted.until.into_iter().chain(latest.and_then(|times| times.into_iter().max())).min();
        let mut gaps = self.gaps_between(&[kind], wanted.since, until).await?;
        gaps.retain(|gap| objects.iter().any(|object| object.source == gap.source));
        self.note_gaps(gaps, wanted);
        if let (Some(cutoff), None) = (self.head.cutoff, wanted.since) {
            // Pruning keeps the revision that an object had at the cut-off.
            let mut builder = self.builder();
            let text = format!(
                "SELECT FROM unnest({}, {}, {}) p (source, namespace, name) WHERE EXISTS (
                     SELECT FROM revision r WHERE (r.kind, r.source, r.namespace, r.name) = ({kind}, p.source, p.namespace, p.name)
                     AND r.valid_from < {} OFFSET 0) LIMIT 1",
                builder.texts(objects.iter().map(|object| &object.source)),
                builder.texts(objects.iter().map(|object| &object.namespace)),
                builder.texts(objects.iter().map(|object| &object.name)),
                builder.bind(cutoff)
            );
            let statement = builder.finish(text)?;
            if !self.fetch(statement).await?.is_empty() {
                self.noted.cutoff = Some(cutoff);
            }
        }
        Ok(())
    }

    /// Changes without `since` start where the record does, so the time before that is no gap in them.
    fn note_gaps(&mut self, gaps: Vec<Gap>, wanted: &ChangeFilter) {
        self.noted.gaps.extend(gaps.into_iter().filter(|gap| wanted.since.is_some() || gap.since.is_some()));
    }

    /// The gaps that the reads of the past have touched: all of them, or those under the present focus.
    pub async fn gaps(&mut self, in_focus: bool) -> Result<Vec<Gap>> {
        let reads = self
            .consulted
            .iter()
            .filter(|(_, sources, span)| !in_focus || (sources, *span) == (&self.visibility.sources, self.span));
        let reads: Vec<_> =
            reads.filter_map(|(kind, sources, span)| Some((*kind, sources.clone(), (*span)?))).collect();
        self.gaps_of(reads).await
    }

    /// The gaps of some kinds, in the sources in focus, that touch a window. Either end may be left open.
    pub async fn gaps_between(
        &mut self,
        kinds: &[KindId],
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<Vec<Gap>> {
        let span =
            (since.or(self.head.cutoff).unwrap_or(Time::EARLIEST), until.map_or_else(Time::now, Time::just_before));
        self.gaps_of(kinds.iter().map(|kind| (*kind, self.visibility.sources.clone(), span)).collect()).await
    }

    async fn gaps_of(&mut self, reads: Vec<(KindId, Vec<String>, Span)>) -> Result<Vec<Gap>> {
        let Some(earliest) = reads.iter().map(|(.., span)| span.0).min() else { return Ok(Vec::new()) };
        let registry = self.registry.clone();
        let mut builder = self.builder();
        let resources = builder.texts(reads.iter().map(|(kind, ..)| registry.catalog.kind(*kind).resource.name()));
        let text = format!(
            "SELECT source_id, resource, since, until FROM gap WHERE until > {} AND resource = ANY ({resources})",
            builder.bind(earliest)
        );
        let statement = builder.finish(text)?;
        let closed = self.fetch(statement).await?;
        let closed = closed.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?)));
        let closed = closed.collect::<Result<Vec<(i32, &str, Option<Time>, Option<Time>)>>>()?;
        let (mut gaps, now) = (BTreeSet::new(), Time::now());
        for (kind, sources, span) in reads {
            let kind = registry.catalog.kind(kind);
            let resource = kind.resource.name();
            for source in sources.iter().filter_map(|name| registry.source(name)) {
                let open = match source.kind(kind) {
                    None => (None, None),
                    Some(status) if status.state.is_behind() => (status.confirmed_at.map(Time::less_delivery), None),
                    // Nobody has observed what is still to come.
                    Some(_) => (Some(now), None),
                };
                let set_aside = source.kind(kind).filter(|status| status.set_aside > 0);
                let set_aside = set_aside.map(|status| (status.set_aside_since.map(Time::less_delivery), None));
                let own =
                    closed.iter().filter(|gap| (gap.0, gap.1) == (source.id, &resource)).map(|gap| (gap.2, gap.3));
                let all = own.chain([open]).chain(set_aside).map(|(since, until)| Gap {
                    source: source.name.clone(),
                    kind: kind.name().into(),
                    since,
                    until,
                });
                gaps.extend(all.filter(|gap| gap.touches(span)));
            }
        }
        Ok(gaps.into_iter().collect())
    }

    /// Whether any source in focus was observed at some time in a span, for a kind that has just been read.
    pub(super) async fn has_observed(&mut self, kind: KindId, (first, last): (Time, Time)) -> Result<bool> {
        let gaps = self.gaps(true).await?;
        let name = self.registry.catalog.kind(kind).name();
        let covers = |gap: &&Gap| {
            gap.kind == name
                && gap.since.is_none_or(|since| since < first)
                && gap.until.is_none_or(|until| until > last)
        };
        Ok(self.visibility.sources.iter().any(|source| gaps.iter().filter(covers).all(|gap| gap.source != *source)))
    }

    /// Each source that the viewer knows of, with the state of its kinds, in the form that both APIs give.
    pub async fn source_report(&mut self, with_counts: bool) -> Result<Vec<serde_json::Value>> {
        // The registry at hand may be a second old in what changes without a new generation, such as `confirmedAt`.
        self.unsettled = true;
        let known = self.registry.clone();
        let registry = super::Registry::load(&mut self.snapshot().transaction, &known).await?;
        self.unsettled = false;
        let consulted = self.consulted.clone();
        let mut sources = Vec::new();
        for source in &registry.sources {
            if !self.viewer.knows_of(&source.name) {
                continue;
            }
            self.focus(Some(&source.name), Moment::Now)?;
            let mut kinds = Vec::new();
            let known = registry.catalog.kinds().filter_map(|kind| Some((Some(kind), source.kind(kind)?)));
            let unknown = source.kinds.iter().filter(|status| registry.catalog.named(&status.resource).is_err());
            for (kind, status) in known.chain(unknown.map(|status| (None, status))).collect::<Vec<_>>() {
                let (mut count, mut whole) = (0, false);
                if let Some(kind) = kind.filter(|_| status.state != SyncState::NotInstalled) {
                    count = if with_counts { self.count(Parents::Root, &Selection::all(kind.id)).await? } else { 0 };
                    whole = status.set_aside > 0 && self.permission(kind.id).await? == Permission::ClusterWide;
                }
                let set_aside = status.set_aside_example.as_ref().filter(|_| whole);
                let set_aside = set_aside.map(|example| format!("{} set aside, such as {example}", status.set_aside));
                kinds.push(serde_json::json!({
                    "kind": kind.map_or(status.resource.as_str(), |kind| kind.name()),
                    "state": status.state.as_str(),
                    "version": status.version,
                    "objectCount": count,
                    "confirmedAt": status.confirmed_at,
                    "error": status.error.clone().or(set_aside),
                    "setAsideCount": if whole { status.set_aside } else { 0 },
                }));
            }
            sources.push(serde_json::json!({"name": source.name, "imported": source.imported, "kinds": kinds}));
        }
        // The report says itself which kinds are behind.
        self.consulted = consulted;
        Ok(sources)
    }
}
