//! Real servers and a made-up fleet, for the demo, the tests and the benchmarks.
//!
//! Every server listens on loopback and keeps its files in a temporary folder. It ends, and its folder goes, when it
//! is dropped or when this process dies. Methods take `&self`, so that tests can share a server through a static.
//! The gateway is only ever run as a binary.

pub mod browser;
mod clock;
mod cluster;
pub mod fleet;
mod gateway;
mod http;
mod port;
mod postgres;
mod preload;
mod process;
mod proxy;
pub mod release;
mod scratch;
pub mod simulation;
pub mod tools;
mod wait;
mod watchdog;

pub use clock::Clock;
pub use cluster::{Cluster, EtcdSnapshot, User};
pub use gateway::{Binary, Gateway};
pub use http::{Client, Reply};
pub use port::free_port;
pub use postgres::{Backup, Database, Disk, FaultyPostgres, LaggingStandby, Postgres};
pub use process::{Process, Signal, output_of};
pub use proxy::Proxy;
pub use scratch::Scratch;
pub use wait::{eventually, eventually_within};
