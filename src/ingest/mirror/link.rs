//! Finds out when the link to a source stalls. To a watch that looks like a quiet time, and what it then reads like news.

use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::cluster::{Cluster, Receipt};

const PROBE_PAUSE: Duration = Duration::from_secs(2);
/// A probe that takes longer has met a stall. What the stall held back arrives within this time of its end.
const PROMPT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Link(Mutex<Probes>);

#[derive(Default)]
struct Probes {
    unanswered_since: Option<Instant>,
    /// When the last slow one was sent and answered.
    last_slow: Option<(Instant, Instant)>,
}

impl Link {
    fn probes(&self) -> MutexGuard<'_, Probes> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub async fn keep_probing(&self, cluster: &Cluster) -> ! {
        loop {
            self.probes().unanswered_since = None;
            tokio::time::sleep(PROBE_PAUSE).await;
            let sent = Instant::now();
            self.probes().unanswered_since = Some(sent);
            // Any answer will do, and a source that fails is the watches' to report.
            cluster.version().await.ok();
            if sent.elapsed() > PROMPT {
                self.probes().last_slow = Some((sent, Instant::now()));
            }
        }
    }

    /// The earliest time at which the source may have sent what a watch has received.
    pub fn sent_after(&self, receipt: Receipt) -> Instant {
        let Probes { unanswered_since, last_slow } = *self.probes();
        let ongoing = unanswered_since.filter(|sent| sent.elapsed() > PROMPT);
        let just_ended = last_slow.filter(|(_, answered)| receipt.arrived < *answered + PROMPT).map(|(sent, _)| sent);
        // The stall began at some time after the probe before.
        let stalled = ongoing.into_iter().chain(just_ended).filter_map(|sent| sent.checked_sub(PROBE_PAUSE));
        stalled.fold(receipt.sent_after, Instant::min)
    }
}
