//! The lab's own tests, in one binary.

mod cluster;
mod fleet;
mod postgres;
mod process;
mod proxy;
mod simulation;
