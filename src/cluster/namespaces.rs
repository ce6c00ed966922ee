//! Lists and watches a resource in some namespaces only, as if that were one list and one watch.
//!
//! Each namespace has its own watch, and those do not keep in step. So the version to resume from is one for each
//! namespace, joined by commas. A single version stands for them all.

use std::sync::Arc;
use std::time::Instant;

use futures_util::StreamExt;
use futures_util::stream::{poll_fn, select_all};

use super::discovery::Served;
use super::streams::{ListPage, Queue, Signal, WatchEvent};
use super::watch_progress::Receipt;
use super::{Cluster, ClusterError};

/// The highest of the versions to resume from, if the server's are numbers.
pub fn newest_version(versions: &str) -> Option<u128> {
    versions.split(',').filter_map(|version| version.parse().ok()).max()
}

fn version_for(index: usize, versions: &str) -> &str {
    versions.split(',').nth(index).unwrap_or(versions)
}

impl Cluster {
    /// Whether objects in this namespace are mirrored. It is empty for those that have none.
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || namespace.is_empty() || self.namespaces.iter().any(|own| own == namespace)
    }

    /// Changes whenever a checkpoint no longer holds: with the CRD, or with the namespaces.
    pub fn checkpoint_stamp(&self, served: &Served) -> String {
        std::iter::once(&served.stamp).chain(&self.namespaces).cloned().collect::<Vec<_>>().join(" ")
    }

    /// The resource's path in each mirrored namespace, or its one path for all.
    pub(super) fn paths(&self, served: &Served) -> Vec<String> {
        if self.namespaces.is_empty() || !served.offer.resource.namespaced {
            return vec![served.path(None)];
        }
        self.namespaces.iter().map(|namespace| served.path(Some(namespace))).collect()
    }

    /// Lists the mirrored objects as they are, or as they were `at` the versions that a watch has reached.
    pub fn list_mirrored(
        self: &Arc<Self>,
        served: &Served,
        mut at: Option<String>,
    ) -> Queue<Result<ListPage, ClusterError>> {
        let (cluster, paths) = (self.clone(), self.paths(served));
        if let [path] = &paths[..] {
            return self.list(path.clone(), None, at);
        }
        Queue::filled_by(1, |sender| async move {
            for (index, path) in paths.iter().enumerate() {
                let wanted = at.as_deref().map(|at| version_for(index, at).to_owned());
                let mut pages = cluster.list(path.clone(), None, wanted.clone());
                while let Some(mut page) = pages.items.recv().await {
                    if let Ok(page) = &mut page {
                        page.is_last &= index + 1 == paths.len();
                        // The other namespaces are listed at the first one's version.
                        let all = at.get_or_insert_with(|| page.version.clone());
                        if wanted.as_ref() == Some(&page.version) {
                            page.version.clone_from(all);
                        }
                    }
                    let has_failed = page.is_err();
                    if sender.send(page).await.is_err() || has_failed {
                        return;
                    }
                }
            }
        })
    }

    /// Watches the mirrored objects. The last signal is `Ended` or `Failed`.
    pub fn watch_mirrored(self: &Arc<Self>, served: &Served, versions: &str) -> Queue<(Receipt, Signal)> {
        let paths = self.paths(served);
        if let [path] = &paths[..] {
            return self.watch(path, versions);
        }
        let mut versions: Vec<_> = (0..paths.len()).map(|index| version_for(index, versions).to_owned()).collect();
        let watches = paths.iter().zip(&versions).enumerate().map(|(index, (path, version))| {
            let mut watch = self.watch(path, version);
            poll_fn(move |context| watch.poll_next(context)).map(move |item| (index, item))
        });
        let mut signals = select_all(watches);
        Queue::filled_by(128, |sender| async move {
            let (mut complete_until, mut open): (Vec<Option<Instant>>, _) = (vec![None; paths.len()], paths.len());
            while let Some((index, (receipt, mut signal))) = signals.next().await {
                complete_until[index] = receipt.complete_until;
                match &mut signal {
                    Signal::Event(WatchEvent { resume_from: reached, .. }) | Signal::Bookmark(reached) => {
                        if !reached.is_empty() {
                            versions[index] = std::mem::take(reached);
                            *reached = versions.join(",");
                        }
                    }
                    Signal::Ended if open > 1 => (open, signal) = (open - 1, Signal::Quiet),
                    Signal::Ended | Signal::Quiet | Signal::Failed(_) => {}
                }
                let is_last = matches!(signal, Signal::Ended | Signal::Failed(_));
                let receipt = Receipt { complete_until: complete_until.iter().copied().min().flatten(), ..receipt };
                if sender.send((receipt, signal)).await.is_err() || is_last {
                    return;
                }
            }
        })
    }
}
