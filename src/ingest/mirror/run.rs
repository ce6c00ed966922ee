//! Steps one kind's mirror from state to state, and recovers from its errors.

use std::time::{Duration, Instant};

use http::StatusCode;

use super::batch::Batch;
use super::kind::{Complaint, KindMirror};
use super::state::{State, Stop};
use crate::cluster::ClusterError;
use crate::metrics::METRICS;
use crate::store::{Progress, SyncState};

/// After an outage of the source, which may have been an etcd restore, a kind is reconciled at most this often.
const RECONCILE_PAUSE: Duration = Duration::from_secs(300);

impl KindMirror {
    /// Ends only when the lease does.
    pub async fn run(mut self) {
        let mut state = State::Discover;
        loop {
            let stepped = match state {
                State::Discover => self.discover().await,
                State::Absent => self.absent().await,
                State::List(target, at) => self.list(target, at).await,
                State::Watch(target, version) => self.watch(target, version).await,
            };
            state = match stepped {
                Ok(next) => next,
                Err(stop) => match self.recover(stop).await {
                    Ok(()) => State::Discover,
                    Err(_) => return,
                },
            };
        }
    }

    async fn recover(&mut self, stop: Stop) -> Result<(), Stop> {
        let (cause, message) = match &stop {
            Stop::Deposed => return Err(stop),
            Stop::Source(error) => (Some(error), error.to_string()),
            Stop::Store(error) => (None, error.to_string()),
        };
        let is = |status| cause.is_some_and(|cause| cause.is(status));
        self.must_list |= is(StatusCode::GONE);
        // An expired version, a CRD that has just changed and a cache that is starting are routine, unless they last.
        let routine = [StatusCode::GONE, StatusCode::NOT_FOUND, StatusCode::NO_CONTENT].into_iter().any(is)
            && self.backoff.is_fresh();
        if !routine {
            METRICS.source_errors.get_or_create(&self.writer.labels()).inc();
            let complaint = if matches!(cause, Some(ClusterError::Unreachable(_))) {
                let earliest = self.reconciled.map_or_else(Instant::now, |last| last + RECONCILE_PAUSE);
                self.reconcile_at = self.reconcile_at.min(earliest);
                Complaint::Unreachable
            } else {
                Complaint::Other(message.clone())
            };
            if self.complaint.as_ref() != Some(&complaint) {
                self.complaint = Some(complaint);
                self.complain(&message, cause);
            }
            let state = if is(StatusCode::FORBIDDEN) { SyncState::Forbidden } else { SyncState::Stale };
            self.writer.commit(Batch::default(), Progress::Failed { state, error: &message }, None).await?;
        }
        self.backoff.wait(cause).await;
        Ok(())
    }

    /// `cause` is None for an error of the database.
    fn complain(&self, message: &str, cause: Option<&ClusterError>) {
        let (source, kind) = (&self.lease.source.name, &self.resource);
        let is = |status| cause.is_some_and(|cause| cause.is(status));
        let remedy = if is(StatusCode::FORBIDDEN) {
            "grant `list` and `watch` on it"
        } else {
            "serving what is stored, and trying again; `fleetgraph doctor` may help"
        };
        // When a whole source is down every kind fails alike, so only the first kind warns.
        let is_repeat =
            matches!(cause, Some(ClusterError::Unreachable(_))) && self.mirrors.wanted.resources.first() != Some(kind);
        if is_repeat || is(StatusCode::TOO_MANY_REQUESTS) {
            tracing::debug!(source, kind, "{message}")
        } else {
            tracing::warn!(source, kind, server = self.cluster().server, "{message}; {remedy}")
        }
    }
}
