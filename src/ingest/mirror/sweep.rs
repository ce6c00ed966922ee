//! Deletes the stored objects that a complete list lacks.

use std::collections::HashSet;

use super::batch::Batch;
use super::writer::KindWriter;
use crate::catalog::KindId;
use crate::cluster::Cluster;
use crate::ingest::intake::address_hash;
use crate::store::{Event, Progress, Timing, WriteResult};

/// Why stored objects are neither swept nor kept up to date. Setting them aside marks every answer with a gap.
pub const OUTSIDE_NAMESPACES: &str = "they are outside --namespace, and no longer updated";

/// The names that a list has passed, and those that the watch beside it has written since, which are newer.
#[derive(Default)]
pub(super) struct Seen {
    pub listed: HashSet<u64>,
    pub watched: HashSet<u64>,
}

/// Records as deleted what a complete list has not seen. Returns how many that was.
pub(super) async fn sweep(
    writer: &KindWriter,
    cluster: &Cluster,
    kind: KindId,
    seen: &Seen,
    timing: Timing,
) -> WriteResult<u64> {
    let catalog = writer.store.primary.registry().catalog.clone();
    let (mut after, mut swept) = (Default::default(), 0);
    loop {
        let addresses = writer.store.mirror.addresses(&writer.lease, catalog.kind(kind), &after).await?;
        let Some(last) = addresses.last().cloned() else { return Ok(swept) };
        after = last;
        let (addresses, outside): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|(namespace, _)| cluster.covers(namespace));
        if !outside.is_empty() {
            let set_aside = outside.iter().map(|(namespace, _)| (format!("{namespace}/*"), OUTSIDE_NAMESPACES.into()));
            writer
                .commit(Batch { set_aside: set_aside.collect(), ..Batch::default() }, Progress::Unchanged, None)
                .await?;
        }
        let is_seen = |hash| seen.listed.contains(&hash) || seen.watched.contains(&hash);
        let missing = addresses.into_iter().filter(|(namespace, name)| !is_seen(address_hash(namespace, name)));
        let events: Vec<_> =
            missing.map(|(namespace, name)| Event::Missing { namespace, name, after_gap: true }).collect();
        for events in events.chunks(100) {
            let batch =
                Batch { kind: Some((catalog.clone(), kind)), events: events.to_vec(), timing, ..Batch::default() };
            swept += writer.commit(batch, Progress::Unchanged, None).await?.deleted;
        }
    }
}
