//! Streams from the log, over every transport.

mod changes;
mod clients;
mod protocol;
pub mod socket;
