//! Prometheus metrics. Labels name sources, kinds and routes, and never an object or a caller.

use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

pub type Labels = Vec<(&'static str, String)>;
pub type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;
type Histograms = Family<Labels, Histogram, fn() -> Histogram>;

/// What this process counts as it works. The rest is read when it is scraped.
pub struct Metrics {
    pub revisions: Family<Labels, Counter>,
    pub lists: Family<Labels, Counter>,
    pub source_errors: Family<Labels, Counter>,
    pub batch_events: Histograms,
    pub watch_lag: Histograms,
    pub leading: Gauges,
    pub requests: Histograms,
    pub statements: Counter,
    pub copy_statements: Counter,
    pub memory_reads: Counter,
    pub streams: Gauge,
}

pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| {
    let seconds =
        || Family::new_with_constructor((|| Histogram::new(exponential_buckets(0.001, 3.0, 11))) as fn() -> _);
    Metrics {
        revisions: Family::default(),
        lists: Family::default(),
        source_errors: Family::default(),
        batch_events: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1.0, 4.0, 6))),
        watch_lag: seconds(),
        leading: Family::default(),
        requests: seconds(),
        statements: Counter::default(),
        copy_statements: Counter::default(),
        memory_reads: Counter::default(),
        streams: Gauge::default(),
    }
});

impl Metrics {
    pub fn registry(&self) -> Registry {
        let mut registry = Registry::with_prefix("fleetgraph");
        registry.register("revisions", "Revisions that this replica has written", self.revisions.clone());
        registry.register("lists", "Full lists of a kind that this replica has begun", self.lists.clone());
        registry.register("source_errors", "Failed requests to a source", self.source_errors.clone());
        registry.register("batch_events", "Events in one write", self.batch_events.clone());
        registry.register(
            "watch_lag_seconds",
            "Time from a watch event's arrival to its commit",
            self.watch_lag.clone(),
        );
        registry.register("leading", "Whether this replica mirrors the source", self.leading.clone());
        registry.register("request_duration_seconds", "Time until a reply's headers", self.requests.clone());
        registry.register("statements", "SQL statements run for queries", self.statements.clone());
        registry.register("copy_statements", "SQL statements run to keep memory current", self.copy_statements.clone());
        registry.register(
            "memory_reads",
            "Reads that memory has answered in the place of SQL",
            self.memory_reads.clone(),
        );
        registry.register("subscribers", "Open subscriptions and watches", self.streams.clone());
        registry
    }
}
