//! Kubernetes Events, which exist for an hour.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::minutes;
use super::object::{EVENT, Identity, rng_of};

/// The default of kube-apiserver's `--event-ttl`.
pub const LIFETIME: SignedDuration = minutes(60);

#[derive(Clone, Copy)]
pub enum Type {
    Normal,
    Warning,
}

pub(super) struct Event {
    pub about: Identity,
    pub time: Timestamp,
    pub r#type: Type,
    /// The controller that reports it.
    pub component: &'static str,
    pub reason: &'static str,
    pub message: String,
}

impl Event {
    pub fn exists(&self, now: Timestamp) -> bool {
        self.time <= now && now < self.time + LIFETIME
    }

    /// When it comes, and when it goes.
    pub fn moments(&self) -> [Timestamp; 2] {
        [self.time, self.time + LIFETIME]
    }

    /// See `makeEvent` in kubernetes/client-go, tools/record/event.go.
    pub fn object(&self) -> Value {
        let Self { about, time, component, reason, message, .. } = self;
        // The name ends in the time in nanoseconds. A made-up fraction keeps the Events of one second apart.
        let name = format!("{}.{:x}", about.name, time.as_nanosecond() + rng_of(message).i128(0..1_000_000_000));
        let mut involved = about.reference();
        involved["namespace"] = about.namespace.as_str().into();
        let mut event = EVENT.named(&about.namespace, &name, *time).complete(json!({
            "involvedObject": involved,
            "type": match self.r#type {
                Type::Normal => "Normal",
                Type::Warning => "Warning",
            },
            "reason": reason,
            "message": message,
            "count": 1,
            "firstTimestamp": time,
            "lastTimestamp": time,
            "source": {"component": component},
            "reportingComponent": component,
            "reportingInstance": "",
        }));
        // An API server gives an Event no generation, and spells out this null.
        if let Some(metadata) = event["metadata"].as_object_mut() {
            metadata.remove("generation");
        }
        event["eventTime"] = Value::Null;
        event
    }
}
