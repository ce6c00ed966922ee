//! The lab's own tests, in one binary.

mod cluster;
mod fleet;
mod incident;
mod postgres;
mod process;
mod proxy;
mod simulation;
