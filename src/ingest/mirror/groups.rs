//! Mirrors every kind of the wanted API groups, as the kinds come.

use std::collections::HashSet;
use std::sync::Arc;

use tokio::task::JoinSet;

use super::Mirrors;
use super::kind::{CRD_POLL, KindMirror};
use crate::store::Lease;

/// Ends only when the lease does. A kind that goes again keeps its mirror, which records its objects as deleted.
pub(super) async fn mirror_groups(mirrors: Arc<Mirrors>, index: usize, lease: Lease) {
    let (mut kinds, mut running) = (JoinSet::new(), HashSet::<_>::from_iter(mirrors.wanted.resources.iter().cloned()));
    loop {
        let mut new = resources(&mirrors, index, &lease).await;
        new.retain(|resource| !running.contains(resource));
        if !new.is_empty() && mirrors.store.sources.expect(&lease.source, &new).await.is_ok() {
            for resource in new.into_iter().filter(|resource| running.insert(resource.clone())) {
                kinds.spawn(KindMirror::new(mirrors.clone(), index, lease.clone(), resource).run());
            }
        }
        tokio::select! {
            () = tokio::time::sleep(CRD_POLL) => {}
            Some(_) = kinds.join_next() => return,
        }
    }
}

/// Those that the source has now, and those that it had, which may have gone while nobody looked.
async fn resources(mirrors: &Mirrors, index: usize, lease: &Lease) -> Vec<String> {
    let groups = &mirrors.wanted.groups;
    // A source that fails here fails its kinds too, which then report it.
    let mut all = mirrors.sources[index].cluster.resources_in(|group| groups.has(group)).await.unwrap_or_default();
    let registry = mirrors.store.primary.registry();
    let stored = registry.source(&lease.source.name).into_iter().flat_map(|source| &source.kinds);
    all.extend(stored.map(|status| status.resource.clone()).filter(|resource| groups.has_resource(resource)));
    all
}
