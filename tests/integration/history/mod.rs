//! The past: `asOf`, histories, the feed, gaps and retention.

mod coverage;
mod feed;
pub mod live;
mod model;
mod noise;
mod past;
mod retention;
pub mod series;
