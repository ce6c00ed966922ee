//! What ships beside the binary: the Helm chart, the Compose file and the alert rules.

mod alerts;
mod chart;
mod compose;
mod entrance;
pub mod helm;
