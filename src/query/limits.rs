//! How much one request may ask for.

use std::time::Duration;

/// A longer time could overflow a deadline.
const FOR_EVER_SECONDS: u64 = u32::MAX as u64;

#[derive(Clone, Debug, serde::Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Limits {
    pub body_bytes: usize,
    /// How deeply brackets may nest in a query, its variables or a filter.
    pub nesting: usize,
    /// Fields in a query, once its fragments are expanded.
    pub fields: usize,
    pub page_size: usize,
    pub reply_objects: usize,
    pub reply_bytes: usize,
    /// Temporary files for the replies that wait for their clients, all together.
    pub spool_bytes: u64,
    pub timeline_steps: usize,
    pub query_seconds: u64,
    pub subscriptions_per_socket: usize,
    /// How long a client may take to send its headers, and again its body.
    pub request_seconds: u64,
    /// How long a client may take nothing of what is being sent to it.
    pub write_seconds: u64,
    /// Requests that may run or wait at once. More are turned away.
    pub concurrent_requests: usize,
    pub concurrent_requests_per_caller: usize,
    /// Subscriptions, watches and sockets that may be open at once.
    pub streams: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 1 << 20,
            nesting: 64,
            fields: 10_000,
            page_size: 1000,
            reply_objects: 100_000,
            reply_bytes: 128 << 20,
            spool_bytes: 4 << 30,
            timeline_steps: 10_000,
            query_seconds: 30,
            subscriptions_per_socket: 100,
            request_seconds: 10,
            write_seconds: 60,
            concurrent_requests: 1024,
            concurrent_requests_per_caller: 256,
            streams: 20_000,
        }
    }
}

impl Limits {
    /// The key of a limit of 0, under which no request would be answered. For streams, 0 turns them off.
    pub fn zero(&self) -> Option<String> {
        let limits = serde_json::json!(self);
        let mut zeros = limits.as_object()?.iter().filter(|(_, limit)| **limit == 0).map(|(key, _)| key);
        zeros.find(|key| !["streams", "subscriptionsPerSocket"].contains(&key.as_str())).cloned()
    }

    pub fn query_time(&self) -> Duration {
        Duration::from_secs(self.query_seconds.min(FOR_EVER_SECONDS))
    }

    pub fn write_time(&self) -> Duration {
        Duration::from_secs(self.write_seconds.min(FOR_EVER_SECONDS))
    }

    pub fn request_time(&self) -> Duration {
        Duration::from_secs(self.request_seconds.min(FOR_EVER_SECONDS))
    }
}
