//! Conditions, whose times come from replaying the states that an object has been in.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::timeline::Entry;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    True,
    False,
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Condition {
    pub name: &'static str,
    pub status: Status,
    pub reason: &'static str,
    pub message: &'static str,
}

pub struct Dated {
    pub condition: Condition,
    /// When its status last changed.
    pub transitioned: Timestamp,
    /// When its status, reason or message last changed.
    pub changed: Timestamp,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::True => "True",
            Self::False => "False",
            Self::Unknown => "Unknown",
        }
    }
}

impl Condition {
    pub fn new(name: &'static str, (status, reason): (Status, &'static str), message: &'static str) -> Self {
        Self { name, status, reason, message }
    }

    pub fn since(self, time: Timestamp) -> Value {
        let Self { name, status, reason, message } = self;
        json!({"type": name, "status": status.name(), "reason": reason, "message": message, "lastTransitionTime": time})
    }
}

impl Dated {
    pub fn to_json(&self) -> Value {
        self.condition.since(self.transitioned)
    }
}

/// The conditions of the last state in `past`.
pub fn replay<T: Copy>(past: &[Entry<T>], conditions_of: impl Fn(T) -> Vec<Condition>) -> Vec<Dated> {
    let mut current: Vec<Dated> = Vec::new();
    for &Entry { since, value } in past {
        let date = |condition: Condition| {
            let mut dated = Dated { condition, transitioned: since, changed: since };
            if let Some(old) = current.iter().find(|old| old.condition.name == condition.name) {
                if old.condition.status == condition.status {
                    dated.transitioned = old.transitioned;
                }
                if old.condition == condition {
                    dated.changed = old.changed;
                }
            }
            dated
        };
        current = conditions_of(value).into_iter().map(date).collect();
    }
    current
}
