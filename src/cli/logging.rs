//! Logs, as text or JSON lines on standard error.

use std::io::IsTerminal;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, Debug, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

pub fn start(format: Option<Format>, level: Option<Level>) {
    let level = match level.unwrap_or(Level::Info) {
        Level::Error => LevelFilter::ERROR,
        Level::Warn => LevelFilter::WARN,
        Level::Info => LevelFilter::INFO,
        Level::Debug => LevelFilter::DEBUG,
        Level::Trace => LevelFilter::TRACE,
    };
    // Libraries stay silent at every level: theirs would log objects, tokens and connection strings.
    let logger = tracing_subscriber::registry().with(Targets::new().with_target("fleetgraph", level));
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    match format {
        Some(Format::Json) => logger.with(layer.json().flatten_event(true).with_span_list(false)).init(),
        Some(Format::Text) | None => logger.with(layer.with_ansi(std::io::stderr().is_terminal())).init(),
    }
}
