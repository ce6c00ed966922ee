//! Turns what a source sent into the events of one write.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::catalog::{Catalog, KindId, Resource};
use crate::ingest::{Intake, WantedKinds};
use crate::json;
use crate::store::{Event, Timing};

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
        wanted: &WantedKinds,
        catalog: Arc<Catalog>,
        kind: KindId,
        served: &Resource,
        arrivals: Vec<Arrival>,
    ) -> Self {
        let mut batch = Self::default();
        let mirrored = catalog.kind(kind).is_event().then(|| wanted.with(&catalog));
        for Arrival { object, deleted, after_gap } in arrivals {
            let parsed = json::parse(object.get());
            if let (Some(mirrored), Ok(event)) = (&mirrored, &parsed)
                && !wanted.events.has(event, mirrored)
            {
                continue;
            }
            let record = parsed.and_then(|mut object| {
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

    /// Takes its first events out, as a batch of their own.
    pub fn split_off_first(&mut self, count: usize) -> Self {
        let events = self.events.drain(..count).collect();
        Self { kind: self.kind.clone(), events, timing: self.timing, ..Self::default() }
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
