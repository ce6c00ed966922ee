//! The sources, with the state of their kinds and what the viewer may do with each.

use async_graphql::SimpleObject;
use futures_util::future::try_join_all;
use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use super::parents::Parents;
use super::reader::Reader;
use super::view::View;
use crate::catalog::{Kind, Resource};
use crate::error::Result;
use crate::query::{Moment, Permission, Selection, Viewer};
use crate::store::registry::{self, KindStatus, Registry, SourceStatus, SyncState};
use crate::time::Time;

/// A Kubernetes API server, or a series of imports.
#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "Source")]
pub struct SourceInfo {
    pub name: String,
    pub imported: bool,
    pub kinds: Vec<KindInfo>,
}

#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[graphql(name = "KindStatus")]
pub struct KindInfo {
    pub kind: String,
    pub state: SyncState,
    /// The API version that is mirrored.
    pub version: Option<String>,
    /// The current objects that the caller may see.
    pub object_count: i64,
    /// When the mirror last knew that it was complete.
    pub confirmed_at: Option<Time>,
    /// What is wrong, if anything is.
    pub error: Option<String>,
    /// Objects that could not be stored.
    pub set_aside_count: i64,
}

/// What the caller may do with one kind in one source.
#[derive(Serialize, SimpleObject, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct KindRights {
    pub source: String,
    pub kind: String,
    /// Whether the caller may list it, in at least one namespace.
    pub can_list: bool,
    /// Whether the caller may also watch all that they may list. A subscription sends nothing about the rest.
    pub can_watch: bool,
}

/// Counting costs a statement for each kind.
#[derive(Clone, Copy, PartialEq)]
pub enum Counts {
    Wanted,
    Unwanted,
}

impl Counts {
    pub fn wanted_if(is_wanted: bool) -> Self {
        if is_wanted { Self::Wanted } else { Self::Unwanted }
    }
}

impl Reader {
    /// Each source that the viewer knows of. Without counts, each `object_count` is 0.
    pub async fn source_infos(&self, counts: Counts) -> Result<Vec<SourceInfo>> {
        // Its field cannot be null, so it must not fail for an earlier one that has cost the snapshot.
        self.recover().await?;
        // The registry at hand may be a second old in what changes without a new generation, such as `confirmedAt`.
        let registry = self.on_connection(async |connection| Registry::load(connection, self.registry()).await).await?;
        let earlier_reads = self.footprint().reads.clone();
        let mut sources = Vec::new();
        for source in &registry.sources {
            if !self.viewer().knows_of(&source.name) {
                continue;
            }
            let (view, mut kinds) = (self.at(Some(&source.name), Moment::Now)?, Vec::new());
            for kind in registry.catalog.kinds() {
                if let Some(status) = source.kind(kind) {
                    kinds.push(view.kind_info(source, kind, status, counts).await?);
                }
            }
            let unknown = source.kinds.iter().filter(|status| registry.catalog.named(&status.resource).is_err());
            kinds.extend(unknown.map(|status| KindInfo::of(&status.resource, status)));
            sources.push(SourceInfo { name: source.name.clone(), imported: source.imported, kinds });
        }
        // The list says itself which kinds are behind.
        self.footprint().reads = earlier_reads;
        Ok(sources)
    }

    /// The viewer's rights to each kind that a source has.
    pub async fn viewer_rights(&self) -> Result<Vec<KindRights>> {
        let (viewer, registry) = (self.viewer(), self.registry());
        let mut rights = Vec::new();
        for source in registry.sources.iter().filter(|source| viewer.knows_of(&source.name)) {
            let is_there = |kind: &&Kind| source.kind(kind).is_some_and(|it| it.state != SyncState::NotInstalled);
            let reviews = registry.catalog.kinds().filter(is_there).map(|kind| KindRights::of(viewer, source, kind));
            rights.extend(try_join_all(reviews.collect_vec()).await?);
        }
        Ok(rights)
    }

    /// The resources as a source presents them.
    pub async fn served(&self, source: &SourceStatus) -> Result<Vec<Resource>> {
        self.on_connection(async |connection| registry::served(connection, source.id).await).await
    }
}

impl View {
    async fn kind_info(
        &self,
        source: &SourceStatus,
        kind: &Kind,
        status: &KindStatus,
        counts: Counts,
    ) -> Result<KindInfo> {
        let mut info = KindInfo::of(kind.name(), status);
        if status.state == SyncState::NotInstalled {
            return Ok(info);
        }
        if counts == Counts::Wanted {
            info.object_count = self.count(Parents::Root, &Selection::all(kind.id)).await?;
        }
        // The objects that are set aside may be in any namespace.
        if let Some(example) = &status.set_aside_example
            && self.viewer().permission(&source.name, kind).await? == Permission::ClusterWide
        {
            info.set_aside_count = status.set_aside;
            info.error.get_or_insert_with(|| format!("{} set aside, such as {example}", status.set_aside));
        }
        Ok(info)
    }
}

impl KindInfo {
    fn of(kind: &str, status: &KindStatus) -> Self {
        Self {
            kind: kind.into(),
            state: status.state,
            version: status.version.clone(),
            object_count: 0,
            confirmed_at: status.confirmed_at,
            error: status.error.clone(),
            set_aside_count: 0,
        }
    }
}

impl KindRights {
    async fn of(viewer: &Viewer, source: &SourceStatus, kind: &Kind) -> Result<Self> {
        let listed = viewer.permission(&source.name, kind).await?;
        let can_list = listed != Permission::nothing();
        let can_watch = can_list && viewer.watching().permission(&source.name, kind).await?.includes(&listed);
        Ok(Self { source: source.name.clone(), kind: kind.name().into(), can_list, can_watch })
    }
}
