//! What probes and Prometheus ask for. None of it needs a token or names an object.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use http::StatusCode;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;

use super::{Gateway, reply};
use crate::error::{ApiError, Result};
use crate::metrics::{Gauges, METRICS};
use crate::store::SyncState;

pub async fn alive() -> &'static str {
    "ok\n"
}

pub async fn ready(State(gateway): State<Arc<Gateway>>) -> Result<&'static str> {
    let reads = &gateway.store.reads;
    match reads.outage() {
        Some(outage) => Err(outage),
        None if reads.present.has_tried_to_load() => Ok("ok\n"),
        None => Err(ApiError::unavailable("the present is being loaded into memory")),
    }
}

pub async fn metrics(State(gateway): State<Arc<Gateway>>) -> Result<Response> {
    let reads = &gateway.store.reads;
    let (mut registry, known, usage) = (METRICS.registry(), reads.registry(), reads.usage().await);
    let [state, confirmed, set_aside, objects] = std::array::from_fn(|_| Gauges::default());
    for (source, status) in
        known.sources.iter().flat_map(|source| source.kinds.iter().map(move |status| (source, status)))
    {
        let kind = known.catalog.named(&status.resource).ok();
        let labels = vec![
            ("source", source.name.clone()),
            ("kind", kind.map_or(status.resource.as_str(), |kind| kind.name()).into()),
        ];
        for possible in SyncState::ALL {
            let labels = [&labels[..], &[("state", possible.as_str().into())]].concat();
            state.get_or_create(&labels).set(f64::from(status.state == possible));
        }
        status.confirmed_at.map(|at| confirmed.get_or_create(&labels).set(at.0 as f64 / 1e6));
        set_aside.get_or_create(&labels).set(status.set_aside as f64);
        if let Some((usage, kind)) = usage.as_ref().zip(kind) {
            objects
                .get_or_create(&labels)
                .set(usage.objects.get(&(kind.id, source.name.clone())).map_or(0.0, |count| *count as f64));
        }
    }
    registry.register("kind_state", "1 for the state that a kind of a source is in", state);
    registry.register("kind_confirmed_timestamp_seconds", "When the mirror last knew that it was complete", confirmed);
    registry.register("objects_set_aside", "Objects that could not be stored", set_aside);
    registry.register("objects", "Current objects", objects);
    let in_memory = Gauges::default();
    in_memory.get_or_create(&Vec::new()).set(reads.present.bytes() as f64);
    registry.register(
        "present_bytes",
        "Memory for the copy of the present; 0 while SQL answers in its place",
        in_memory,
    );
    let problems = Gauges::default();
    if let Some(open) = usage.as_ref().and_then(|usage| usage.problems.as_ref()) {
        let rules = known.rulebook.names();
        for (source, &rule) in itertools::iproduct!(&known.sources, &rules) {
            let count = open.get(&(source.name.clone(), rule.into())).copied().unwrap_or_default();
            problems.get_or_create(&vec![("source", source.name.clone()), ("rule", rule.into())]).set(count as f64);
        }
    }
    registry.register("problems", "Open problems", problems);
    let cache = reads.cache();
    let gauges = [
        ("database_up", "Whether queries can be answered", Some(i64::from(reads.outage().is_none()))),
        ("database_size_bytes", "The size of the database", usage.as_ref().map(|usage| usage.bytes)),
        ("cache_bytes", "Memory held by the document cache", Some(cache.bytes() as i64)),
    ];
    for (name, help, value) in gauges.into_iter().filter_map(|(name, help, value)| Some((name, help, value?))) {
        let gauge: Gauge = Gauge::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    }
    for (name, help, value) in [
        ("cache_hits", "Documents found in the cache", cache.hits()),
        ("cache_misses", "Documents read from the database", cache.misses()),
    ] {
        let counter: Counter = Counter::default();
        counter.inc_by(value);
        registry.register(name, help, counter);
    }
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(ApiError::internal)?;
    Ok(reply::with_body(StatusCode::OK, "application/openmetrics-text; version=1.0.0; charset=utf-8", text))
}
