//! Some sources at some time, as one viewer may see them.
//!
//! A view's public methods take plans and give rows. Memory answers those that it can, and SQL the others.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::coverage::{Read, TimeRange};
use super::reader::Reader;
use crate::catalog::{KindId, Provenance};
use crate::error::{ApiError, Result};
use crate::query::{Moment, Reach, Selection, Viewer, Window};
use crate::store::SourceId;
use crate::store::registry::SourceStatus;
use crate::store::sql::{Context, Visibility};

#[derive(Clone)]
pub struct View {
    reader: Reader,
    sources: Arc<[String]>,
    source_ids: Arc<[SourceId]>,
    /// Those of them that are imported.
    imported: Arc<[String]>,
    moment: Moment,
    /// The times whose gaps a reply must list. None in the present.
    range: Option<TimeRange>,
}

impl std::ops::Deref for View {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Reader {
    /// One source at a moment. With no source, that is the live ones, or all if none is live.
    pub fn at(&self, source: Option<&str>, moment: Moment) -> Result<View> {
        let known = || self.known_sources();
        let sources: Vec<_> = match source.filter(|name| !name.is_empty()) {
            Some(name) => {
                let found = known().find(|source| source.name == name);
                vec![found.ok_or_else(|| ApiError::unknown("source", name, known().map(|source| &source.name)))?]
            }
            None if known().all(|source| source.imported) => known().collect(),
            None => known().filter(|source| !source.imported).collect(),
        };
        if let Some(time) = moment.time() {
            self.check_retained(time, [])?;
        }
        Ok(self.view(&sources, moment))
    }

    /// The same for a window, whose gaps the reply then lists. Lists are read at `moment`.
    pub fn during(&self, source: Option<&str>, window: Window, moment: Moment) -> Result<View> {
        self.check_retained(window.since, [])?;
        let range = TimeRange { first: window.since, last: window.until.just_before() };
        Ok(self.at(source, moment)?.covering(range))
    }

    /// The present of all sources, imported ones too.
    pub fn every_source(&self) -> View {
        self.view(&Vec::from_iter(self.known_sources()), Moment::Now)
    }

    /// The sources that exist for the viewer.
    pub(super) fn known_sources(&self) -> impl Iterator<Item = &SourceStatus> {
        self.registry().sources.iter().filter(|source| self.viewer().knows_of(&source.name))
    }

    fn view(&self, sources: &[&SourceStatus], moment: Moment) -> View {
        View {
            reader: self.clone(),
            sources: sources.iter().map(|source| source.name.clone()).collect(),
            source_ids: sources.iter().map(|source| source.id).collect(),
            imported: sources.iter().filter(|source| source.imported).map(|source| source.name.clone()).collect(),
            moment,
            range: moment.time().map(TimeRange::instant),
        }
    }
}

impl View {
    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// The same sources at another moment.
    pub fn at_moment(&self, moment: Moment) -> Result<Self> {
        moment.time().map_or(Ok(()), |time| self.check_retained(time, []))?;
        Ok(Self { moment, range: moment.time().map(TimeRange::instant), ..self.clone() })
    }

    /// The same moment in one of its sources.
    pub fn within(&self, source: &str) -> Self {
        let own = self.registry().source(source).filter(|_| self.sources.iter().any(|name| name == source));
        Self { range: self.range, ..self.view(own.as_slice(), self.moment) }
    }

    /// False if none of its sources has ever mirrored or imported the kind.
    pub fn may_have(&self, kind: KindId) -> bool {
        let kind = self.catalog().kind(kind);
        self.sources.iter().filter_map(|name| self.registry().source(name)).any(|source| source.kind(kind).is_some())
    }

    /// Whether it is a neighbouring kind that they have never had. Few imports have all of those, so a request about
    /// many kinds names no gap for one.
    pub fn does_without(&self, kind: KindId) -> bool {
        let definition = self.catalog().kind(kind);
        definition.provenance != Provenance::Added && !definition.resource.is_core() && !self.may_have(kind)
    }

    pub(super) fn sources(&self) -> &Arc<[String]> {
        &self.sources
    }

    pub(super) fn range(&self) -> Option<TimeRange> {
        self.range
    }

    pub(super) fn covering(&self, range: TimeRange) -> Self {
        Self { range: Some(range), ..self.clone() }
    }

    /// What it takes to write a statement that reads some kinds, and whatever `reach` leads to.
    ///
    /// It asks what the viewer may see of those kinds, and notes
    /// them for the reply's coverage, so no read can go without either. Any other kind is hidden from the statement.
    /// A statement that only starts from other rows has no kinds of its own, and must check their times itself.
    pub(super) async fn sql(&self, kinds: impl IntoIterator<Item = KindId>, reach: &Reach) -> Result<Context<'_>> {
        let registry = self.registry();
        if reach.reads_problems() && registry.has_outdated_problems {
            return Err(ApiError::unavailable("new problem rules are being applied to history; try again shortly"));
        }
        let mut kinds = BTreeSet::from_iter(kinds);
        let (starts_from_other_rows, is_about_many) = (kinds.is_empty(), kinds.len() > 1);
        reach.kinds(&mut kinds);
        if let Some(range) = self.range.filter(|_| !starts_from_other_rows) {
            self.check_retained(range.first, kinds.iter().copied())?;
        }
        let range_of = |kind| self.range.filter(|_| !(is_about_many && self.does_without(kind)));
        let reads = kinds.iter().map(|&kind| Read { kind, sources: self.sources.clone(), range: range_of(kind) });
        self.footprint().reads.extend(reads);
        self.sql_in_passing(kinds).await
    }

    /// The same for a step on the way, whose kinds the reply does not show. They are left out of its coverage.
    pub(super) async fn sql_in_passing(&self, kinds: BTreeSet<KindId>) -> Result<Context<'_>> {
        let (registry, mut permissions) = (self.registry(), None);
        if let Viewer::Governed { .. } = self.viewer() {
            let by_kind = permissions.insert(HashMap::new());
            for kind in kinds {
                let kind = self.catalog().kind(kind);
                let asked = self.sources.iter().map(|source| self.rights().permission(self.viewer(), source, kind));
                by_kind.insert(kind.id, try_join_all(asked).await?);
            }
        }
        let is_every_source = self.sources.len() == registry.sources.len();
        Ok(Context {
            catalog: &registry.catalog,
            visibility: Visibility {
                sources: &self.sources,
                source_ids: &self.source_ids,
                is_every_source,
                imported: &self.imported,
                permissions,
            },
            cutoffs: Some(&registry.cutoffs),
            has_indexed_noise: registry.has_indexed_noise,
            takes_incomplete_links: false,
        })
    }

    /// The same for a selection at the root of a query. If it names one object, the right to `get` that counts too.
    pub(super) async fn sql_for(&self, selection: &Selection, reach: &Reach) -> Result<Context<'_>> {
        let mut context = self.sql([selection.kind], reach).await?;
        if let (Some(name), Some(permissions)) = (&selection.name, &mut context.visibility.permissions) {
            let (kind, namespace) =
                (self.catalog().kind(selection.kind), selection.namespace.as_deref().unwrap_or_default());
            let asked =
                self.sources.iter().map(|source| self.viewer().permission_for_object(source, kind, namespace, name));
            *permissions = HashMap::from([(selection.kind, try_join_all(asked).await?)]);
        }
        Ok(context)
    }
}
