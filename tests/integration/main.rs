//! The binary as its users meet it, on real PostgreSQL and a real kube-apiserver. `cargo xtask test` runs these.

mod stage;
