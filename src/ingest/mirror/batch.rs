//! From what a source sent to a commit. A batch is kept until it is in the database, however long that takes.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::kind::{KindMirror, Stop};
use crate::catalog::{Catalog, KindId, Resource};
use crate::cluster::Backoff;
use crate::error::{ApiError, Code, excerpt};
use crate::ingest::Intake;
use crate::json;
use crate::metrics::METRICS;
use crate::store::{Event, Progress, Tally, Timing, Update};

/// A write that takes longer has a dead connection.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Batch {
    /// The catalog that the events were prepared under, and their kind.
    pub kind: Option<(Arc<Catalog>, KindId)>,
    pub events: Vec<Event>,
    pub timing: Timing,
    /// By `NAMESPACE/NAME`.
    pub set_aside: BTreeMap<String, String>,
}

pub(super) struct Arrival {
    pub object: Box<RawValue>,
    pub deleted: bool,
    pub after_gap: bool,
}

impl Batch {
    pub fn prepare(
        intake: &Intake,
        catalog: Arc<Catalog>,
        kind: KindId,
        served: &Resource,
        arrivals: Vec<Arrival>,
    ) -> Self {
        let mut batch = Self::default();
        for Arrival { object, deleted, after_gap } in arrivals {
            let record = json::parse(object.get()).and_then(|mut object| {
                // The items of a built-in kind's list lack these.
                if let Some(fields) = object.as_object_mut().filter(|fields| !fields.contains_key("kind")) {
                    fields.extend([
                        ("apiVersion".into(), served.api_version().into()),
                        ("kind".into(), served.kind.clone().into()),
                    ]);
                    fields.sort_keys();
                }
                // Whoever can write one object must not be able to stop its whole kind.
                catch_unwind(AssertUnwindSafe(|| intake.prepare(catalog.kind(kind), object)))
                    .unwrap_or_else(|_| Err("the gateway failed on it, which is a bug".into()))
            });
            let event = match record {
                Ok(record) if deleted => Event::Deleted(record),
                Ok(record) => Event::Present { record, after_gap },
                Err(cause) => {
                    let (namespace, name) = address_of(&object);
                    if !deleted {
                        batch.set_aside.insert(format!("{namespace}/{name}"), cause);
                        continue;
                    }
                    Event::Missing { namespace, name, after_gap }
                }
            };
            if !batch.set_aside.is_empty() {
                batch.set_aside.remove(&format!("{}/{}", event.address().0, event.address().1));
            }
            batch.events.push(event);
        }
        Self { kind: Some((catalog, kind)), ..batch }
    }

    /// The namespace and name of every object in the batch, those set aside too.
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.events
            .iter()
            .map(Event::address)
            .chain(self.set_aside.keys().filter_map(|address| address.split_once('/')))
    }
}

/// Reads only the name, which works however deeply the rest nests.
fn address_of(object: &RawValue) -> (String, String) {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Head {
        metadata: Option<Box<Head>>,
        namespace: String,
        name: String,
    }
    let metadata = serde_json::from_str::<Head>(object.get()).ok().and_then(|head| head.metadata).unwrap_or_default();
    let [namespace, name] =
        [metadata.namespace, metadata.name].map(|text| text.chars().take(320).filter(|c| *c != '\0').collect());
    (namespace, name)
}

impl KindMirror {
    /// Writes a batch with the progress that it brings, waiting out a database that is down.
    pub(super) async fn commit(
        &self,
        mut batch: Batch,
        progress: Progress<'_>,
        heard: Option<Instant>,
    ) -> Result<Tally, Stop> {
        let store = &self.mirrors.store;
        let (token, mut backoff) = (Uuid::new_v4(), Backoff::default());
        loop {
            let events = batch
                .kind
                .as_ref()
                .map(|(catalog, kind)| (catalog.kind(*kind), catalog.index_version, &batch.events[..]));
            let update = Update {
                token,
                resource: &self.resource,
                events,
                set_aside: &batch.set_aside,
                progress,
                timing: batch.timing,
                heard,
            };
            let outcome = tokio::time::timeout(WRITE_TIMEOUT, store.mirror.record(&self.lease, &update)).await;
            match outcome.unwrap_or_else(|_| Err(ApiError::unavailable("the database does not answer"))) {
                Ok(tally) => {
                    self.note(&batch, tally);
                    return Ok(tally);
                }
                Err(error) if error.code == Code::Forbidden => return Err(Stop::Deposed),
                Err(error)
                    if matches!(error.code, Code::BadRequest | Code::LimitExceeded) && !batch.events.is_empty() =>
                {
                    return Box::pin(self.commit_apart(batch, &error, progress, heard)).await;
                }
                Err(error) => {
                    tracing::debug!(source = self.lease.source.name, kind = self.resource, "will write again: {error}")
                }
            }
            backoff.wait(None).await;
            let current = store.primary.registry().catalog.clone();
            if let Some((catalog, kind)) =
                batch.kind.as_mut().filter(|(old, _)| old.index_version < current.index_version)
            {
                for event in &mut batch.events {
                    if let Event::Present { record, .. } | Event::Deleted(record) = event {
                        record.reindex(current.kind(*kind));
                    }
                }
                *catalog = current;
            }
        }
    }

    /// Halves a batch that the database refuses, until the one object at fault can be set aside.
    async fn commit_apart(
        &self,
        mut batch: Batch,
        error: &ApiError,
        progress: Progress<'_>,
        heard: Option<Instant>,
    ) -> Result<Tally, Stop> {
        let mut tally = Tally::default();
        if let [only] = batch.events.as_slice() {
            batch
                .set_aside
                .insert(format!("{}/{}", only.address().0, only.address().1), excerpt(&error.message).into());
            batch.events.clear();
        } else {
            let events = batch.events.drain(..batch.events.len() / 2).collect();
            tally = self
                .commit(
                    Batch { kind: batch.kind.clone(), events, timing: batch.timing, ..Batch::default() },
                    Progress::Unchanged,
                    heard,
                )
                .await?;
        }
        tally += self.commit(batch, progress, heard).await?;
        Ok(tally)
    }

    fn note(&self, batch: &Batch, tally: Tally) {
        if !batch.events.is_empty() {
            METRICS.revisions.get_or_create(&self.labels()).inc_by(tally.revisions());
            METRICS
                .batch_events
                .get_or_create(&vec![("source", self.lease.source.name.clone())])
                .observe(batch.events.len() as f64);
        }
        for (object, cause) in &batch.set_aside {
            tracing::warn!(source = self.lease.source.name, kind = self.resource, object, "set aside: {cause}");
        }
    }
}
