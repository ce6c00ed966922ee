//! The past: `asOf`, histories, the feed, gaps and retention.

mod compact;
mod coverage;
mod feed;
pub mod live;
mod model;
mod noise;
mod past;
mod rebuilt;
mod retention;
pub mod series;
mod tracked_lists;
