//! Streams from the log, over every transport.

mod changes;
mod clients;
mod pace;
mod protocol;
pub mod socket;
