//! The binary as its users meet it, on real PostgreSQL and a real kube-apiserver. `cargo xtask test` runs these.

mod access;
mod analysis;
mod cli;
mod console;
mod deploy;
mod docs;
mod faults;
mod frontends;
mod graphql;
mod history;
mod import;
mod kubectl;
mod limits;
mod mirror;
mod present;
mod problems;
mod promises;
mod redaction;
mod replicas;
mod reports;
mod rest;
mod stage;
mod story;
mod subscriptions;
