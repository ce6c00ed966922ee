//! Keeps each cluster paired with its source. A context or a source may have been renamed, and a gateway that does
//! not mirror would otherwise look for the source under a name that it no longer has, and show nothing.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::store::{Endpoint, Registry};

const POLL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(3);

/// The name and cluster uid of each source that knows its cluster.
fn identities(registry: &Registry) -> Vec<(String, String)> {
    registry.sources.iter().filter_map(|source| Some((source.name.clone(), source.cluster_uid.clone()?))).collect()
}

/// Returns whether every cluster could be asked which it is.
pub async fn recognise(clusters: &[Arc<Cluster>], registry: &Registry) -> bool {
    let uids = join_all(clusters.iter().map(|cluster| timeout(PATIENCE, cluster.uid()))).await;
    let known = identities(registry);
    for (cluster, uid) in clusters.iter().zip(&uids) {
        let Ok(Ok(Some(uid))) = uid else { continue };
        let mut names = known.iter().filter(|(_, known)| known == uid).map(|(name, _)| name);
        if names.clone().all(|name| *name != cluster.source())
            && let Some(name) = names.find(|name| clusters.iter().all(|other| other.source() != **name))
        {
            tracing::info!("the cluster given as `{}` is known as the source `{name}`", cluster.name);
            cluster.set_source(name);
        }
    }
    uids.iter().all(|uid| matches!(uid, Ok(Ok(_))))
}

/// Never ends.
pub(super) async fn follow(clusters: &[Arc<Cluster>], endpoint: &Endpoint) {
    let mut settled = Vec::new();
    loop {
        let registry = endpoint.registry();
        let known = identities(&registry);
        if known != settled && recognise(clusters, &registry).await {
            settled = known;
        }
        sleep(POLL).await;
    }
}
